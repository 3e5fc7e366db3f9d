"""The SQLite file under a project: its tables, its transactions, and what can go wrong with it."""

import json
import os
import re
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from casekin.errors import CasekinError
from casekin.project.sealing import Key, Locked, salt_of
from casekin.writing import PROJECT_SUFFIX, SQLITE

FORMAT = 3
SUFFIX = PROJECT_SUFFIX
_APPLICATION = b"CKIN"
_PATIENCE = 60  # seconds to wait for another writer
_TABLES = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {int.from_bytes(_APPLICATION)};
PRAGMA user_version = {FORMAT};
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO about VALUES ('lock', '""');
CREATE TABLE steps (number INTEGER PRIMARY KEY, action TEXT NOT NULL, root TEXT NOT NULL,
                    blocks TEXT NOT NULL);
CREATE TABLE blocks (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE history (number INTEGER PRIMARY KEY, time TEXT NOT NULL, who TEXT NOT NULL,
                      action TEXT NOT NULL, details TEXT NOT NULL, digest TEXT NOT NULL);
CREATE TABLE patients (browser TEXT PRIMARY KEY, patient TEXT NOT NULL);
"""


def is_project(path: Path) -> bool:
    """Whether ``path`` is meant as a project, by its name or by its first bytes."""
    return path.suffix.lower() == SUFFIX or (path.is_file() and _is_ours(_header(path)))


def is_project_upload(name: str, data: bytes) -> bool:
    return name.lower().endswith(SUFFIX) or _is_ours(data[:100])


def file_name(name: str) -> str:
    """For a download of the project with this name, which is often that of a table."""
    tables = "casekin|csv|tsv|txt|data?|xls[xmb]?|ods|z?sav|dta|sas7bdat|xpt|parquet|arff|(nd)?json"
    stem = re.sub(rf"(\.({tables}|zip|gz))+$", "", name, flags=re.IGNORECASE)
    stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]+', "-", stem).strip(". ")
    return f"{stem or 'project'}{SUFFIX}"


def damaged(name: str) -> CasekinError:
    return CasekinError(
        f"{name} is damaged, or is not a Casekin project. It was left as it is. "
        "Restore it from a backup, or make the project again from its tables."
    )


def newer(name: str) -> CasekinError:
    return CasekinError(
        f"{name} is in a newer format than this version of Casekin reads. It was left as it is. "
        "Update Casekin to open it."
    )


@contextmanager
def readable(name: str) -> Iterator[None]:
    """Around making sense of stored values."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError):
        raise damaged(name) from None


class Store(sqlite3.Connection):
    """A connection to a project, with the key to its values."""

    key = Key()

    @property
    def version(self) -> int:
        return self.execute("PRAGMA user_version").fetchone()[0]


class Database:
    """A project file or, with no path, the same in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.name = "The project" if path is None else path.name
        self.key = Key()
        self._lock = threading.RLock()
        self._memory = None
        if path is None:
            self._memory = sqlite3.connect(":memory:", check_same_thread=False, factory=Store)
            self._memory.executescript(_TABLES)

    def __del__(self) -> None:
        if self._memory is not None:
            self._memory.close()

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "Database":
        if not _is_ours(data):
            raise damaged(name)
        database = cls()
        database.name = name
        assert database._memory is not None
        database._memory.deserialize(data)
        return database

    def to_bytes(self) -> bytes:
        with self._connection(writing=False) as connection:
            return connection.serialize()

    def unlock(self, passphrase: str) -> None:
        """A project with no passphrase takes any."""
        with self.looking() as store:
            lock = self._stored_lock(store)
        if lock:
            if (key := Key.fitting(lock, passphrase)) is None:
                raise Locked("That is not this project's passphrase. Try again.")
            self.key = key

    @contextmanager
    def looking(self) -> Iterator[Store]:
        """For what can be read without the passphrase."""
        with self._connection(writing=False) as store:
            store.execute("BEGIN")
            try:
                _bring_up_to_date(store, lasting=False)
                yield store
            finally:
                store.rollback()

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self.looking() as store:
            yield self._keyed(store)

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """All of it is written or none, whenever the process dies."""
        with self._connection(writing=True) as store, store:
            store.execute("BEGIN IMMEDIATE")
            _bring_up_to_date(store, lasting=True)
            yield self._keyed(store)

    def compact(self) -> None:
        """Rebuild the file from its live rows alone."""
        with self._connection(writing=True) as connection:
            connection.execute("VACUUM")

    def copy(self, path: Path | None) -> "Database":
        """The same at ``path``, in place of any project there, or with None in memory."""
        target = Database(path)
        target.key = self.key
        with self._connection(writing=False) as source:
            if path is None or (path.exists() and path.stat().st_size):
                with target._connection(writing=True) as connection:
                    connection.execute("BEGIN IMMEDIATE")  # a backup would wait for ever
                    connection.rollback()
                    source.backup(connection)
            else:
                with target._explained(writing=True):
                    _create(path, source.serialize())
        return target

    def delete(self) -> None:
        if self.path is not None:
            with self._explained(writing=True):
                self.path.unlink(missing_ok=True)
                _journal(self.path).unlink(missing_ok=True)

    @contextmanager
    def _connection(self, writing: bool) -> Iterator[Store]:
        with self._explained(writing):
            if self._memory is not None:
                with self._lock:
                    yield _prepared(self.name, self._memory)
                return
            assert self.path is not None
            if not self.path.is_file():
                raise CasekinError(f"There is no project {self.path}. Check the name and folder.")
            address = _address(self.path.resolve())
            with closing(sqlite3.connect(address, _PATIENCE, factory=Store, uri=True)) as store:
                yield _prepared(self.name, store)

    def _keyed(self, store: Store) -> Store:
        """Somebody else may have changed the passphrase since it was given here."""
        lock = self._stored_lock(store)
        if lock and lock != self.key.lock:
            raise Locked(f"{self.name} is protected by a passphrase.")
        store.key = self.key = self.key if lock else Key()
        return store

    def _stored_lock(self, store: Store) -> str:
        with readable(self.name):
            (stored,) = store.execute("SELECT value FROM about WHERE key = 'lock'").fetchone()
            if lock := json.loads(stored):
                salt_of(lock)
            return lock

    @contextmanager
    def _explained(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(writing, (error.strerror or "the disk failed").lower()) from None
        except sqlite3.DatabaseError as error:
            causes = {
                sqlite3.SQLITE_FULL: "the disk is full",
                sqlite3.SQLITE_IOERR: "the disk is full or failing",
                sqlite3.SQLITE_BUSY: "another program is holding it",
                sqlite3.SQLITE_READONLY: "it or its folder is read-only",
                sqlite3.SQLITE_CANTOPEN: "permission is denied or the disk is full",
            }
            cause = causes.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            raise (self._failure(writing, cause) if cause else damaged(self.name)) from None
        except UnicodeDecodeError:
            raise damaged(self.name) from None

    def _failure(self, writing: bool, cause: str) -> CasekinError:
        place = self.path or self.name
        if not writing:
            return CasekinError(f"{place} could not be read: {cause}.")
        return CasekinError(
            f"{place} could not be saved: {cause}. What was saved before is intact. "
            "Free some space or check the folder, then try again."
        )


def _bring_up_to_date(store: Store, lasting: bool) -> None:
    if store.version < FORMAT:
        from casekin.project.migration import migrate_tables

        migrate_tables(store, lasting)


def _address(path: PurePath) -> str:
    """SQLite takes no host in a URI, so that of a Windows share goes into the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri()) + "?mode=rw"


def _prepared(name: str, connection: Store) -> Store:
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    if application != int.from_bytes(_APPLICATION) or connection.version < 1:
        raise damaged(name)
    if connection.version > FORMAT:
        raise newer(name)
    # Views and triggers are programs, and a project holds data only.
    if connection.execute(
        "SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')"
    ).fetchone():
        raise damaged(name)
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _create(path: Path, data: bytes) -> None:
    """The file appears whole or not at all, readable by its owner alone."""
    prefix = f".{path.name}.saving-"
    for left in path.parent.iterdir():
        if left.name.startswith(prefix):  # by a save that was killed; it holds patient data
            left.unlink(missing_ok=True)
    handle, draft = tempfile.mkstemp(prefix=prefix, dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        _journal(path).unlink(missing_ok=True)  # SQLite would play it back into the new file
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _header(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(100)
    except OSError:
        return b""


def _is_ours(header: bytes) -> bool:
    return header.startswith(SQLITE) and header[68:72] == _APPLICATION
