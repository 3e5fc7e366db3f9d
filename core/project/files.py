"""Project files that the user names, from Python and from the command line."""

import os
from pathlib import Path
from weakref import WeakKeyDictionary

from casekin.errors import CasekinError
from casekin.evidence.calibration import Calibration
from casekin.project.database import Database, is_project
from casekin.project.history import computer_user
from casekin.project.project import About, Conflict, Project, read_about
from casekin.project.state import Change, State, recipe_details, upload
from casekin.retrieval.matcher import Matcher

PathLike = str | os.PathLike[str]

# The revision in which a matcher was last read from, or written to, each file.
_REVISIONS: WeakKeyDictionary[Matcher, dict[Path, str]] = WeakKeyDictionary()


def open_file(path: PathLike) -> Project:
    return Project.open(Database(Path(path)), computer_user())


def open_learned(path: PathLike) -> tuple[Matcher, Calibration]:
    project = open_file(path)
    state = project.state
    if state.matcher is None or state.calibration is None:
        raise CasekinError(
            f"{Path(path).name} has cases but no learned distance yet. "
            f"Learn one with: casekin fit {path} --out {path}"
        )
    _REVISIONS[state.matcher] = {Path(path).resolve(): project.about.revision}
    return state.matcher, state.calibration


def check_destination(path: Path) -> About | None:
    """Refuses a place where no project can be saved. Gives the project that is there, if any."""
    if path.is_dir() or not path.parent.is_dir():
        raise CasekinError(
            f"A project cannot be saved as {path}. Name a file in a folder that exists."
        )
    if not (path.exists() and path.stat().st_size):
        return None
    if not is_project(path):
        raise CasekinError(f"{path} exists and is not a project. Choose another name.")
    return read_about(Database(path))


def publish(project: Project, path: Path, replaced: About | None) -> None:
    """``replaced`` is what ``check_destination`` found before the work began."""
    if check_destination(path) != replaced:
        raise Conflict(path.name)
    project.move(path)


def save_matcher(path: PathLike, matcher: Matcher, calibration: Calibration | None = None) -> None:
    """Start a project at ``path``, in place of any project there. No other file is replaced."""
    path = Path(path)
    there, revisions = check_destination(path), _REVISIONS.setdefault(matcher, {})
    if there is not None and path.resolve() in revisions:
        if there.revision != revisions[path.resolve()]:
            raise Conflict(path.name)
        return  # it holds this matcher already, and its history too
    state = State(matcher.cases, matcher.complete(), calibration)
    project = Project.create(upload(matcher.cases), computer_user())
    learned = state.under(matcher) if calibration is None else state
    change = Change(learned, "learn", recipe_details(matcher.recipe))
    project.update(lambda _: change, undoable=False)
    publish(project, path, there)
    revisions[path.resolve()] = project.about.revision
