"""``casekin groups``: a group for every case, and on request the graph and the review list."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, print_table, progress_bar, writing
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.sources import open_matcher
from casekin.errors import CasekinError

_MOST_GROUPS = 50
_MOST_LINKS = 100


def register(app: typer.Typer) -> None:
    app.command("groups")(expand_groups(groups))


def groups(
    cases: CasesArgument,
    *,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write id and group.")],
    count: Annotated[
        int | None,
        typer.Option(
            "--groups", min=1, max=_MOST_GROUPS, metavar="N", help="Default: the number suggested."
        ),
    ] = None,
    method: Annotated[
        Literal["hierarchy", "network", "rules"], typer.Option(help="How groups are formed.")
    ] = "hierarchy",
    graph: Annotated[
        Path | None,
        typer.Option(metavar="FILE.graphml", help="Also write each case's links to its nearest."),
    ] = None,
    k: Annotated[
        int, typer.Option("-k", min=1, max=_MOST_LINKS, metavar="N", help="Links from each case.")
    ] = 5,
    review: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Also write all cases, those to review first."),
    ] = None,
    horizon: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The time by which each group's risk is given, as 5y."),
    ] = None,
    reading: CaseOptions,
    recipe: RecipeOptions,
    json: JsonOption = False,
) -> None:
    """Divide the cohort into groups of similar cases."""
    from casekin.cases.horizons import parse_horizon, usual_horizon
    from casekin.cohort.graphml import nearest_graphml
    from casekin.cohort.grouping import survey
    from casekin.cohort.outcome_table import outcome_table
    from casekin.cohort.overview import summarise_groups
    from casekin.cohort.review import review as review_cases
    from casekin.cohort.space import place_cases
    from casekin.progress import part
    from casekin.tables.export import csv_bytes

    paths = [path for path in (out, graph, review) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise CasekinError("--out, --graph and --review name the same file. Give each its own.")
    with ExitStack() as stack:
        files = {path: stack.enter_context(writing(path)) for path in paths}
        matcher = open_matcher(cases, reading, recipe)
        time = None if horizon is None else parse_horizon(matcher.cases, horizon)
        with progress_bar("Finding groups") as progress:
            space = place_cases(matcher, part(progress, 0, 0.7))
            surveyed = survey(space, method, count, part(progress, 0.7, 1))
        grouping = surveyed.grouping(surveyed.suggested)
        files[out].write(csv_bytes(grouping.to_frame()))
        if graph is not None:
            with progress_bar("Linking the cases") as progress:
                files[graph].write(nearest_graphml(grouping, k, progress))
        if review is not None:
            with progress_bar("Checking the cases") as progress:
                files[review].write(csv_bytes(review_cases(matcher, None, progress).to_frame()))

    warnings = [*matcher.cases.warnings, *matcher.notes, *grouping.notes]
    print_notes(warnings)
    summaries = summarise_groups(grouping)
    tables = [outcome_table(matcher.cases, summary.described, time) for summary in summaries]
    found = grouping.to_json()
    if json:
        found = [group | table.risks for group, table in zip(found, tables, strict=True)]
        at = {"horizon": usual_horizon(matcher.cases) if time is None else time}
        whole = {"groups": found, "separation": grouping.separation, "warnings": warnings}
        print_json(whole | at if tables[0].risks else whole)
        return
    print_table(list(found[0]), [list(group.values()) for group in found])
    print(grouping.separation_words)
    for summary, table in zip(summaries, tables, strict=True):
        print(f"\nGroup {summary.number}: {summary.description or 'nothing sets it apart'}")
        for what, here, rest in table.headlines:
            print(f"  {what}: {here}; the rest {rest}")
