"""``casekin matrix``: the distance from every stored case to every other."""

from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, expand_groups
from casekin.cli.output import print_notes, progress_bar, writing
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.sources import open_matcher


def register(app: typer.Typer) -> None:
    app.command("matrix")(expand_groups(matrix))


def matrix(
    cases: CasesArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write the matrix.")],
    reading: CaseOptions,
    recipe: RecipeOptions,
) -> None:
    """Write the case by case distances. Each row is from a model that never saw that patient."""
    from casekin.retrieval.matrix import write_matrix

    with writing(out) as file:
        matcher = open_matcher(cases, reading, recipe)
        print_notes([*matcher.cases.warnings, *matcher.notes])
        with progress_bar("Writing the matrix") as progress:
            write_matrix(matcher, file, progress)
