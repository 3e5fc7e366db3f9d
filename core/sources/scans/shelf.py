"""Keeps previews out of memory, in a temporary file that has no name and ends with the process.

Each is encrypted under its own key, which only its case holds. Without the case it can't be read.
"""

import sqlite3
import threading
from functools import cache

from casekin.sources.scans.cache import digest, sealed, unsealed

_LOCK = threading.Lock()


def shelve(text: str) -> str | None:
    """Gives its key, or None where the disk is full."""
    key = digest([text.encode()])
    try:
        with _LOCK:
            row = digest([key]), sealed(key, text)
            _database().execute("INSERT OR IGNORE INTO shelf VALUES (?, ?)", row)
    except sqlite3.Error:
        return None
    return key.hex()


def fetch(key: str) -> str | None:
    own = bytes.fromhex(key)
    with _LOCK:
        query = _database().execute("SELECT sealed FROM shelf WHERE name = ?", [digest([own])])
        row = query.fetchone()
    return row and unsealed(own, row[0])


@cache
def _database() -> sqlite3.Connection:
    """SQLite holds the first 2 MB in memory, so a few scans never reach the disk."""
    database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    database.execute("CREATE TABLE shelf (name BLOB UNIQUE, sealed BLOB)")
    return database
