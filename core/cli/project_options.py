"""What the commands on a project have in common."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from casekin.cli.output import print_notes
from casekin.errors import CasekinError
from casekin.writing import after_writing

if TYPE_CHECKING:
    from casekin.project.logbook import Logbook
    from casekin.project.project import Project

PASSPHRASE, NEW_PASSPHRASE = "CASEKIN_PASSPHRASE", "CASEKIN_NEW_PASSPHRASE"

ProjectArgument = Annotated[Path, typer.Argument(metavar="FILE.casekin", help="A saved project.")]
PreviewOption = Annotated[
    bool, typer.Option("--preview", help="Show what would change, and save nothing.")
]


def open_named(file: Path) -> "Project":
    """Asks for the passphrase, if there is one, and says what had to be learned again.

    Each file that the command then writes goes into the project's history.
    """
    project = unlocked(file)
    after_writing(logbook_of(project).exported)
    print_notes([notice.text for notice in project.notices])
    return project


def logbook_of(project: "Project") -> "Logbook":
    from casekin.project.logbook import Logbook

    return Logbook.of(project, "the command line")


def unlocked(file: Path) -> "Project":
    """For a command that needs no distance."""
    from casekin.project.files import open_file
    from casekin.project.sealing import Locked

    try:
        return open_file(file, os.environ.get(PASSPHRASE))
    except Locked:
        if os.environ.get(PASSPHRASE):
            raise
    if not sys.stdin.isatty():
        raise Locked(f"{file.name} is protected by a passphrase. Put it in {PASSPHRASE}.")
    return open_file(file, typer.prompt(f"Passphrase of {file.name}", hide_input=True, err=True))


def new_passphrase(variable: str) -> str:
    """Never an argument: other users can see those, and the shell keeps them."""
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise CasekinError(f"There is no terminal to ask at. Put the new passphrase in {variable}.")
    return typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True)
