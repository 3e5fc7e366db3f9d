"""``casekin erase``: take a patient out of a project for good."""

from typing import Annotated

import typer

from casekin.cli.output import print_notes, progress_bar
from casekin.cli.project_options import ProjectArgument
from casekin.errors import CasekinError


def register(app: typer.Typer) -> None:
    app.command("erase")(erase_patient)


def erase_patient(
    file: ProjectArgument,
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="The id of any of the patient's cases.")
    ] = None,
    patient: Annotated[
        str | None, typer.Option(metavar="ID", help="Their value in the patient column.")
    ] = None,
) -> None:
    """Erase a patient from the cases, the distance and the history. This cannot be undone."""
    from casekin.project.erasing import Erasure, erase
    from casekin.project.files import open_file
    from casekin.tables.text import counted

    if (case is None) == (patient is None):
        raise CasekinError("Name the patient to erase, with either --case ID or --patient ID.")
    project = open_file(file)
    before = project.state
    erasure = Erasure.of(before.cases, case or patient or "", by_patient=case is None)
    with progress_bar("Relearning without the patient") as progress:
        after = erase(project, erasure, progress)
    if before.matcher and not after.matcher:
        print_notes(["No distance could be learned from the cases that are left."])
    print(
        f"Erased {counted(len(erasure.rows), 'case')}. {file.name} has {len(after.cases):,} left."
    )
