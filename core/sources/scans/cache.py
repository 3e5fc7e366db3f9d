"""What was worked out from a file, kept on disk so that an unchanged file is not encoded again.

Each entry is encrypted under a digest of the file that it came from, so without that file it can be
neither found nor read.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import platformdirs

_MOST_BYTES = 2**30
_NONCE = 12


def digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


def sealed(key: bytes, text: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(_NONCE)
    return nonce + AESGCM(key).encrypt(nonce, text.encode(), None)


def unsealed(key: bytes, data: bytes) -> str | None:
    """None if it is damaged."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    with suppress(InvalidTag, ValueError, TypeError):
        return AESGCM(key).decrypt(data[:_NONCE], data[_NONCE:], None).decode()
    return None


def cache_file() -> Path:
    home = os.environ.get("CASEKIN_HOME") or platformdirs.user_cache_dir("casekin", False)
    return Path(home) / "encoded.cache"


def empty_cache() -> None:
    """All of it, as nothing says whose an entry is. Projects keep their own features."""
    with suppress(OSError):
        if cache_file().exists():
            with Cache(writing=True) as cache:
                cache._run("DELETE FROM entries")
            cache_file().unlink()


class Cache:
    """Where the disk is full or locked, nothing is kept and nothing fails."""

    def __init__(self, writing: bool) -> None:
        self._writing, self._grown = writing, False
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        path = cache_file()
        with suppress(OSError, sqlite3.Error):
            if self._writing:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)
            address = f"{path.absolute().as_uri()}?mode={'rw' if self._writing else 'ro'}"
            self._database = sqlite3.connect(address, 1, isolation_level=None, uri=True)
        for setting in ("synchronous = OFF", "journal_mode = MEMORY", "secure_delete = ON"):
            self._run(f"PRAGMA {setting}")
        self._run("CREATE TABLE IF NOT EXISTS entries (name BLOB UNIQUE, sealed BLOB)")
        return self

    def __exit__(self, *_: object) -> None:
        if self._grown:
            sizes = "SELECT rowid, sum(length(sealed)) OVER (ORDER BY rowid DESC) size FROM entries"
            oldest = f"SELECT rowid FROM ({sizes}) WHERE size > ?"
            self._run(f"DELETE FROM entries WHERE rowid IN ({oldest})", _MOST_BYTES)
        if self._database:
            self._database.close()

    def get(self, key: bytes) -> str | None:
        rows = self._run("SELECT sealed FROM entries WHERE name = ?", digest([key]))
        return unsealed(key, rows[0][0]) if rows else None

    def put(self, key: bytes, text: str) -> None:
        if self._writing:
            self._grown = True
            self._run("REPLACE INTO entries VALUES (?, ?)", digest([key]), sealed(key, text))

    def _run(self, statement: str, *values: object) -> list[tuple[bytes, ...]]:
        try:
            return self._database.execute(statement, values).fetchall() if self._database else []
        except sqlite3.OperationalError:
            return []
        except sqlite3.DatabaseError:  # damaged, so the next reading starts a new one
            with suppress(OSError):
                cache_file().unlink()
            return []
