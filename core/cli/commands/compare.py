"""``casekin compare``: which method ranks best over several cohorts."""

from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.options import JsonOption
from casekin.cli.output import print_json, print_notes, print_table, writing
from casekin.errors import CasekinError

_METRIC = "The score to rank by. Default: accuracy, c_index or r2, as fits each cohort."


def register(app: typer.Typer) -> None:
    app.command("compare")(compare)


def compare(
    paths: Annotated[list[Path], typer.Argument(metavar="SCORES.json...", show_default=False)],
    metric: Annotated[str | None, typer.Option(metavar="NAME", help=_METRIC)] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Save the critical-difference diagram.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank methods over several cohorts.

    Each file is what evaluate --json printed for one cohort.
    """
    from casekin.evaluation.score_files import rank_files
    from casekin.figures.validation_studies import ranks_figure, standalone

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
