"""Project files that the user names, from Python and from the command line."""

import os
from pathlib import Path

from casekin.errors import CasekinError
from casekin.evidence.calibration import Calibration
from casekin.project.database import Database, is_project
from casekin.project.history import computer_user
from casekin.project.project import About, Project, read_about
from casekin.project.state import Change, State, recipe_details, upload
from casekin.retrieval.matcher import Matcher

PathLike = str | os.PathLike[str]


def open_file(path: PathLike) -> Project:
    return Project.open(Database(Path(path)), computer_user())


def open_learned(path: PathLike) -> tuple[Matcher, Calibration]:
    state = open_file(path).state
    if state.matcher is None or state.calibration is None:
        raise CasekinError(
            f"{Path(path).name} has cases but no learned distance yet. "
            f"Learn one with: casekin fit {path} --out {path}"
        )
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


def save_matcher(path: PathLike, matcher: Matcher, calibration: Calibration | None = None) -> None:
    """Start a project at ``path``, in place of any project there. No other file is replaced."""
    check_destination(Path(path))
    state = State(matcher.cases, matcher.complete(), calibration)
    project = Project.create(upload(matcher.cases), computer_user())
    learned = state.under(matcher) if calibration is None else state
    change = Change(learned, "learn", recipe_details(matcher.recipe))
    project.update(lambda _: change, undoable=False)
    project.move(Path(path))
