"""A project's passphrase: Argon2id (RFC 9106) for the key, and AES-256-SIV (RFC 5297) for the data.

Values are sealed one by one, so a protected project is saved in the same transactions as any other.
"""

import hashlib
import secrets
import unicodedata
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from casekin.errors import CasekinError

SHORTEST = 8
_CHECK = "casekin"


class Locked(CasekinError):
    """The project has a passphrase, and it was not given or is wrong."""


@dataclass(frozen=True)
class Key:
    """``Key()`` is that of a project with no passphrase, and leaves every value as it is.

    A value opens only under the ``place`` that it was sealed for. Damage raises ValueError.
    """

    lock: str = ""
    """What the file keeps to know its passphrase: a salt, a sealed word and a digest of both."""
    secret: bytes = field(default=b"", repr=False)

    @classmethod
    def new(cls, passphrase: str) -> "Key":
        """An empty passphrase is none."""
        if passphrase == "":
            return cls()
        if len(passphrase) < SHORTEST:
            raise CasekinError(f"A passphrase needs at least {SHORTEST} characters.")
        return cls._derived(passphrase, secrets.token_hex(16))

    @classmethod
    def fitting(cls, lock: str, passphrase: str) -> "Key | None":
        """None for a wrong passphrase. The lock's own digest tells that apart from damage."""
        key = cls._derived(passphrase, salt_of(lock))
        return key if secrets.compare_digest(key.lock, lock) else None

    @classmethod
    def _derived(cls, passphrase: str, salt: str) -> "Key":
        # The RFC's second recommended setting. Keyboards differ in how they compose an accent.
        stretching = Argon2id(
            salt=bytes.fromhex(salt), length=64, iterations=3, lanes=4, memory_cost=64 * 1024
        )
        typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
        secret = stretching.derive(typed)
        body = f"{salt} {cls(secret=secret).seal(_CHECK.encode(), 'lock').hex()}"
        return cls(f"{body} {_digest(body)}", secret)

    def seal(self, data: bytes, place: str) -> bytes:
        return AESSIV(self.secret).encrypt(data, [place.encode()]) if self.secret else data

    def open(self, data: bytes, place: str) -> bytes:
        try:
            return AESSIV(self.secret).decrypt(data, [place.encode()]) if self.secret else data
        except InvalidTag:
            raise ValueError("a sealed value has changed") from None

    def seal_text(self, text: str, place: str) -> str | bytes:
        return self.seal(text.encode(), place) if self.secret else text

    def open_text(self, stored: str | bytes, place: str) -> str:
        if isinstance(stored, bytes):
            return self.open(stored, place).decode()
        if self.secret or not isinstance(stored, str):
            raise ValueError("a value is not what was stored")
        return stored

    def seal_name(self, digest: str) -> str:
        """A block's digest would let anyone test a guess at its bytes."""
        return self.seal(bytes.fromhex(digest), "name").hex()

    def open_name(self, name: str) -> str:
        return self.open(bytes.fromhex(name), "name").hex()


def salt_of(lock: str) -> str:
    salt, check, digest = lock.split(" ")
    if digest != _digest(f"{salt} {check}"):
        raise ValueError("the lock has changed")
    return salt


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
