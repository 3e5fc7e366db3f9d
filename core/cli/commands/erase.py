"""``casekin erase``: take a patient out of a project for good."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from casekin.cli.output import print_notes, progress_bar
from casekin.cli.project_options import PreviewOption, ProjectArgument, open_named
from casekin.errors import CasekinError


def register(app: typer.Typer) -> None:
    app.command("erase")(erase_patient)


def erase_patient(
    file: ProjectArgument,
    case: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="Any of their cases, or a label in the history such as #6aca."
        ),
    ] = None,
    patient: Annotated[
        str | None, typer.Option(metavar="ID", help="Their value in the patient column.")
    ] = None,
    word: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A name to take out of the history too. Repeatable."),
    ] = None,
    remove: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Erase this doubtful entry of the preview. Repeatable."),
    ] = None,
    keep: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Keep this doubtful entry of the preview. Repeatable."),
    ] = None,
    preview: PreviewOption = False,
) -> None:
    """Erase a patient from the cases, the distance and the history. This cannot be undone."""
    from casekin.project.erasing import prepare_erasure
    from casekin.project.finding import erasure_in
    from casekin.tables.text import counted

    if (case is None) == (patient is None):
        raise CasekinError("Name the patient to erase, with either --case ID or --patient ID.")
    project = open_named(file)
    before = project.state
    words = tuple(filter(None, map(str.strip, word or ())))
    erasure = erasure_in(project, case or patient or "", case is None, words)
    doubts = dict(enumerate(erasure.preview(project).doubts, 1))
    chosen = dict.fromkeys(remove or (), True) | dict.fromkeys(keep or (), False)
    if chosen.keys() - doubts.keys() or set(remove or ()) & set(keep or ()):
        raise CasekinError("--remove and --keep take different numbers from the list of --preview.")
    if sys.stdin.isatty() and not preview:
        for number in sorted(doubts.keys() - chosen.keys()):
            doubt = doubts[number]
            chosen[number] = typer.confirm(f"{doubt.text}. Erase?", doubt.suggested, err=True)
    erasure = replace(erasure, decided={doubts[n].subject: gone for n, gone in chosen.items()})
    print(erasure.preview(project).summary)
    for number, doubt in doubts.items():
        fate = "erase" if chosen.get(number, doubt.suggested) else "keep"
        print(f"Doubtful {number}, {fate}: {doubt.text}")
    if erasure.whereabouts:
        print(erasure.whereabouts)
    if preview:
        print(f"This would erase {counted(len(erasure.rows), 'case')}. Nothing was changed.")
        return
    with progress_bar("Relearning without the patient") as progress:
        prepare_erasure(project, erasure, progress)()
    after = project.state
    if before.matcher and not after.matcher:
        print_notes(["No distance could be learned from the cases that are left."])
    print(
        f"Erased {counted(len(erasure.rows), 'case')}. {file.name} has {len(after.cases):,} left."
    )
