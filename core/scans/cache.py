"""What was worked out from a file, kept on disk so that an unchanged file is not encoded again.

Each entry is encrypted under a digest of the file that it came from. Without that file it can be
neither found nor read, so the cache tells nothing of a patient who has been erased.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import platformdirs
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_MOST_BYTES = 2**30
_NONCE = 12


def digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


class Cache:
    """Where the disk is full or locked, nothing is kept and nothing fails."""

    def __enter__(self) -> Self:
        self._database: sqlite3.Connection | None = None
        self._grown = False
        home = os.environ.get("CASEKIN_HOME") or platformdirs.user_cache_dir("casekin", False)
        with suppress(OSError, sqlite3.Error):
            Path(home).mkdir(0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(Path(home) / "encoded.cache", 1, isolation_level=None)
        self._run("PRAGMA synchronous = OFF")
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
        for (sealed,) in self._run("SELECT sealed FROM entries WHERE name = ?", digest([key])):
            with suppress(InvalidTag, ValueError):
                return AESGCM(key).decrypt(sealed[:_NONCE], sealed[_NONCE:], None).decode()
        return None

    def put(self, key: bytes, text: str) -> None:
        nonce, self._grown = os.urandom(_NONCE), True
        sealed = nonce + AESGCM(key).encrypt(nonce, text.encode(), None)
        self._run("REPLACE INTO entries VALUES (?, ?)", digest([key]), sealed)

    def _run(self, statement: str, *values: object) -> list[tuple[bytes, ...]]:
        with suppress(sqlite3.Error):
            return self._database.execute(statement, values).fetchall() if self._database else []
        return []
