"""``casekin recalibrate``: move a project's estimates to the level seen at a new site."""

from typing import Annotated

import typer

from casekin.cli.commands.add import RecodeOption
from casekin.cli.output import print_notes, progress_bar
from casekin.cli.project_options import PreviewOption, ProjectArgument, open_named
from casekin.cli.validation_options import ForOutcomeOption, HorizonOption, TestRecordsOption
from casekin.errors import CasekinError

_CASES = "The site's own patients, with outcomes. They are not added to the project."


def register(app: typer.Typer) -> None:
    app.command("recalibrate")(recalibrate)


def recalibrate(
    file: ProjectArgument,
    cases: Annotated[list[str] | None, typer.Argument(metavar="[CASES]...", help=_CASES)] = None,
    test_records: TestRecordsOption = None,
    recode: RecodeOption = None,
    horizon: HorizonOption = None,
    for_outcome: ForOutcomeOption = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Go back to the stored cases' own level.")
    ] = False,
    preview: PreviewOption = False,
) -> None:
    """Move a project's estimates to the level seen at a new site."""
    from casekin.evaluation.external import read_test_cases
    from casekin.evaluation.outcomes import chosen_outcome
    from casekin.project.recalibrating import measured_at_site, recalibrating
    from casekin.tables.records import with_records

    if remove == bool(cases):
        raise CasekinError("Give either a file of the site's patients, or --remove.")
    project = open_named(file)
    state = project.state
    if state.matcher is None:
        raise CasekinError(f"{file.name} has no distance yet. Run: casekin fit {file} --out {file}")
    name = chosen_outcome(state.cases, for_outcome)
    if remove:
        change = recalibrating(state, None, name)
        print("Without the recalibration, estimates are at the stored cases' own level.")
    else:
        test = read_test_cases(state.cases, with_records(cases, test_records), recode)
        with progress_bar("Testing") as progress:
            found, lines, notes = measured_at_site(state.matcher, test, name, horizon, progress)
        change = recalibrating(state, found, name)
        print_notes(notes)
        print(*lines, sep="\n")
    if not preview:
        project.commit(state, change)
    print("Nothing was saved." if preview else f"Kept. To take it back: casekin undo {file}")
