"""An open project: its current state, kept the same as what its database holds."""

import json
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from casekin.errors import CasekinError
from casekin.project import history, steps
from casekin.project.codec import pack
from casekin.project.database import Database, damaged
from casekin.project.state import Change, State


class Conflict(CasekinError):
    """The project is no longer in the state that a change was made from."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} was changed elsewhere in the meantime, so this change was not made and "
            "nothing was overwritten. Look at the project as it is now, then try again."
        )


@dataclass(frozen=True)
class About:
    """What a list of projects needs, and who may open this one."""

    name: str = ""
    owner: str = ""
    """Empty without sign-in."""
    shared_with: tuple[str, ...] = ()
    cases: int = 0
    distance: str = ""
    changed: str = ""
    revision: str = ""
    """New with each change of state. A writer must know the last one."""

    def admits(self, user: str) -> bool:
        return user == self.owner or (bool(user) and user in self.shared_with)


def read_about(database: Database) -> About:
    with database.reading() as connection:
        return _about(connection, database.name)


class Project:
    """A change is in memory only once it is in the database, so the two never differ."""

    def __init__(self, database: Database, who: str, about: About, state: State) -> None:
        self.database = database
        self.who = who
        self.about = about
        self.state = state
        self._lock = threading.RLock()

    @classmethod
    def create(cls, change: Change, who: str, owner: str = "") -> "Project":
        """In memory, until it is moved."""
        about = About(change.state.cases.name, owner)
        project = cls(Database(), who, about, change.state)
        with project.database.writing() as connection:
            _write_about(connection, about)
        project.commit(project.state, change)
        return project

    @classmethod
    def open(cls, database: Database, who: str) -> "Project":
        with database.reading() as connection:
            about = _about(connection, database.name)
            return cls(database, who, about, steps.read_step(connection, database.name))

    def move(self, path: Path | None) -> None:
        """Go on in a copy at ``path``, or with None in memory."""
        with self._lock:
            self.database = self.database.copy(path)

    def catch_up(self) -> bool:
        """Take over what another writer has saved, and say whether the state changed."""
        if not self._lock.acquire(blocking=False):  # a job is saving, and checks for itself
            return False
        try:
            with self.database.reading() as connection:
                about = _about(connection, self.database.name)
                changed = about.revision != self.about.revision
                if changed:
                    self.state = steps.read_step(connection, self.database.name)
                self.about = about
                return changed
        finally:
            self._lock.release()

    def commit(self, base: State, change: Change) -> None:
        """Make ``change``, which was worked out from ``base``, a step that can be undone."""
        self.update(lambda current: self._rebased(base, change, current))

    def update(self, make: Callable[[State], Change], *, undoable: bool = True) -> None:
        """For a quick change of whatever the state is by now."""
        with self._lock:
            change = make(self.state)
            packed = pack(change.state)
            with self._changing(change.state) as connection:
                action = change.action if undoable else steps.drop_last(connection)
                steps.write_step(connection, action, packed)
                if change.action:
                    history.write_entry(connection, self.who, change.action, change.details)

    def rewrite(self, base: State, change: Change, scrub: Callable[[Connection], None]) -> None:
        """Make ``change`` the only step, and leave no trace of what is deleted."""
        with self._lock:
            if base is not self.state:
                raise Conflict(self.about.name)
            packed = pack(change.state)
            with self._changing(change.state) as connection:
                connection.execute("DELETE FROM steps")
                steps.write_step(connection, change.action, packed)
                scrub(connection)
                history.write_entry(connection, self.who, change.action, change.details)
            self.database.compact()

    def undoable(self) -> str | None:
        """The title of the step that ``undo`` would take back."""
        with self.database.reading() as connection:
            actions = steps.actions(connection)
        return history.TITLES.get(actions[-1], actions[-1]) if len(actions) > 1 else None

    def undo(self) -> str:
        with self._lock:
            title = self.undoable()
            if title is None:
                raise CasekinError(f"{self.about.name} has no step to undo.")
            with self.database.reading() as connection:
                earlier = steps.read_step(connection, self.database.name, back=1)
            with self._changing(earlier) as connection:
                steps.drop_last(connection)
                history.write_entry(connection, self.who, "undo", {"step": title})
            return title

    def describe(self, **fields: Any) -> None:
        """Change fields of ``about``."""
        with self._lock:
            with self.database.writing() as connection:
                _write_about(connection, replace(_about(connection, self.database.name), **fields))
            self.about = replace(self.about, **fields)

    def record(self, action: str, details: Mapping[str, Any]) -> None:
        with self._noting() as connection:
            history.write_entry(connection, self.who, action, details)

    def entries(self, most: int = -1) -> list[history.Entry]:
        with self.database.reading() as connection, _readable(self.database.name):
            return history.read_entries(connection, most)

    def patient_of(self, browser: str) -> dict[str, Any] | None:
        with self.database.reading() as connection, _readable(self.database.name):
            rows = connection.execute("SELECT patient FROM patients WHERE browser = ?", [browser])
            return next((json.loads(patient) for (patient,) in rows.fetchall()), None)

    def keep_patient(self, browser: str, patient: Mapping[str, Any] | None) -> None:
        """The patient that a browser has open lives here, within the reach of erasure."""
        with self._noting() as connection:
            connection.execute("DELETE FROM patients WHERE browser = ?", [browser])
            if patient is not None:
                row = browser, json.dumps(patient)
                connection.execute("INSERT INTO patients VALUES (?, ?)", row)

    def portable(self, owner: str = "") -> "Project":
        """A copy in memory, shared with nobody and with no browser's patient."""
        with self._lock:
            copy = Project(self.database.copy(None), self.who, self.about, self.state)
        copy.describe(owner=owner, shared_with=())
        with copy.database.writing() as connection:
            connection.execute("DELETE FROM patients")
        return copy

    def _rebased(self, base: State, change: Change, current: State) -> Change:
        """Marks and validation results that came in while a job ran are no conflict."""
        if current is base:
            return change
        state = change.state
        if current.cases is not base.cases or current.matcher is not base.matcher:
            raise Conflict(self.about.name)
        if current.feedback != base.feedback:
            if state.feedback != base.feedback:
                raise Conflict(self.about.name)
            state = replace(state, feedback=current.feedback)
        if state.cases is base.cases:
            state = replace(state, validation=current.validation)
        return replace(change, state=state)

    @contextmanager
    def _noting(self) -> Iterator[Connection]:
        """A note made from an outdated state could name a patient who has been erased since."""
        with self._lock, self.database.writing() as connection:
            if _about(connection, self.database.name).revision != self.about.revision:
                raise Conflict(self.about.name)
            yield connection

    @contextmanager
    def _changing(self, state: State) -> Iterator[Connection]:
        with self._noting() as connection:
            yield connection
            steps.prune(connection)
            about = replace(
                _about(connection, self.database.name),
                cases=len(state.cases),
                distance=state.matcher.recipe.distance if state.matcher else "",
                changed=history.now(),
                revision=secrets.token_hex(16),
            )
            _write_about(connection, about)
        self.about, self.state = about, state


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError):
        raise damaged(name) from None


def _about(connection: Connection, name: str) -> About:
    with _readable(name):
        stored = dict(connection.execute("SELECT key, value FROM about").fetchall())
        about = About(**{key: json.loads(stored[key]) for key in asdict(About())})
        return replace(about, shared_with=tuple(about.shared_with))


def _write_about(connection: Connection, about: About) -> None:
    rows = [(key, json.dumps(value)) for key, value in asdict(about).items()]
    connection.executemany("INSERT OR REPLACE INTO about VALUES (?, ?)", rows)
