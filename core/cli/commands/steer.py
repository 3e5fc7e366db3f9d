"""``casekin steer``: let a project's distance learn from clinicians' marks."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.output import progress_bar
from casekin.cli.project_options import PreviewOption, ProjectArgument, open_named
from casekin.errors import CasekinError

_MARKS = "A table with the columns case, closer, farther; or case, other, alike."


def register(app: typer.Typer) -> None:
    app.command("steer")(steer)


def steer(
    file: ProjectArgument,
    marks: Annotated[list[Path] | None, typer.Argument(metavar="[MARKS]...", help=_MARKS)] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FACTOR", help="Turn a feature up or down. Repeatable."),
    ] = None,
    remove: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help="Take out this mark of --list, and steer again. Repeatable."
        ),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Only list the marks.")] = False,
    preview: PreviewOption = False,
) -> None:
    """Steer a project's distance by pairs, triplets and feature weights."""
    from casekin.project.feedback import read_marks
    from casekin.project.history import mark_text
    from casekin.project.steering import propose

    project = open_named(file)
    state = project.state
    numbered = dict(enumerate(state.feedback.marks, 1))
    if listing:
        lines = [f"{number}. {mark_text(mark)}" for number, mark in numbered.items()]
        print("\n".join(lines) or "There are no marks.")
        return
    if unknown := set(remove or ()) - numbered.keys():
        raise CasekinError(f"There is no mark {min(unknown)}. See their numbers with --list.")
    feedback = state.feedback.without(tuple(numbered[number] for number in remove or ()))
    feedback = feedback.marking(read_marks(state.cases, marks) if marks else ())
    emphasis = feedback.emphasis | dict(map(_factor, feature or ()))
    if not (feedback.marks or emphasis or remove):
        raise CasekinError("There is nothing to steer by. Give a table of marks, or --feature.")
    with progress_bar("Learning from the marks") as progress:
        proposal = propose(replace(state, feedback=feedback), emphasis, progress)
    if not preview:
        project.commit(state, proposal.change)
    print(*proposal.lines(), sep="\n")
    print("Nothing was saved." if preview else f"Kept. To take it back: casekin undo {file}")


def _factor(entry: str) -> tuple[str, float]:
    name, _, factor = entry.rpartition("=")
    try:
        return name, float(factor)
    except ValueError:
        raise CasekinError(
            f'--feature takes a name and a factor, as in age=2, not "{entry}".'
        ) from None
