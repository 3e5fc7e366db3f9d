"""``casekin compare``: methods over several cohorts, or two versions of one model."""

from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.commands.sync import TestOption, TestRecordsOption, read_test
from casekin.cli.options import JsonOption
from casekin.cli.output import print_json, print_notes, print_table, writing
from casekin.cli.project_options import open_named
from casekin.errors import CasekinError

_METRIC = "The score to rank by. Default: accuracy, c_index or r2, as fits each cohort."


def register(app: typer.Typer) -> None:
    app.command("compare")(compare)


def compare(
    paths: Annotated[list[Path], typer.Argument(metavar="FILES...", show_default=False)],
    metric: Annotated[str | None, typer.Option(metavar="NAME", help=_METRIC)] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Save the critical-difference diagram.")
    ] = None,
    test: TestOption = None,
    test_records: TestRecordsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank methods over several cohorts, or compare two versions of one model.

    Each file is what evaluate --json printed for one cohort. Or give two projects, the older first,
    or one project, to compare it with what it was before its last step.
    """
    from casekin.evaluation.score_files import rank_files
    from casekin.figures.validation_studies import ranks_figure, standalone
    from casekin.project.database import is_project

    if any(map(is_project, paths)):
        if len(paths) > 2 or metric or out:
            raise CasekinError("Give one project or two, with neither --metric nor --out.")
        _compare_versions(paths, test, test_records, as_json)
        return
    if test:
        raise CasekinError("Only projects are compared on a --test file.")
    try:
        files = [(path.name, path.read_bytes()) for path in paths]
    except OSError as error:
        raise CasekinError(f"{error.filename} cannot be read: {error.strerror}.") from None
    ranking = rank_files(files, metric)
    if out:
        with writing(out) as file:
            file.write(standalone(ranks_figure(ranking)).encode())
    print_notes(ranking.warnings)
    if as_json:
        print_json(ranking.to_json())
        return
    print(f"{ranking.sentence} The critical difference is {ranking.critical_difference:.2f}.\n")
    print_table(["method", "mean rank"], ranking.mean_ranks.items())
    print()
    header = ["method", "against", "wins", "ties", "losses", "sign test p"]
    print_table(header, (list(vars(test).values()) for test in ranking.sign_tests))


def _compare_versions(
    paths: list[Path], test: Path | None, records: list[Path] | None, as_json: bool
) -> None:
    from casekin.project.loading.versions import compare_versions
    from casekin.reading.doubts import refuse_open_questions

    first, *others = map(open_named, paths)
    old, new = (first.state, others[0].state) if others else (first.previous_state(), first.state)
    for state in (old, new):
        refuse_open_questions(state.cases)
    compared = compare_versions(old, new, read_test(old.cases, test, records))
    if compared is None:
        raise CasekinError(
            "The two cannot be compared. Both need a learned distance, and at least 20 patients in "
            "common whose outcomes are known and not all alike, or as many in a --test file."
        )
    if as_json:
        print_json(compared.to_json())
        return
    for name in compared.scores:
        print(compared.sentence(name) + " That is clearly worse." * compared.worse(name))
