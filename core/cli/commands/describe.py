"""``casekin describe``: how many cases meet some conditions, and what happened to them."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, progress_bar
from casekin.cli.project_options import logbook_of
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.sources import basis_from, saved_project

if TYPE_CHECKING:
    from casekin.evidence.treatments.studies import Studies
    from casekin.retrieval.matcher import Matcher

_WHERE = "Such as 'age>=70', sex=f or 'diag=250.1*'. Repeatable; all must hold."
_HORIZON = "When to read the risk: in the follow-up's unit, or as 5y, 6m or 30d."
_SHAREABLE = "Give a summary with no id, no single case and no small count."


def register(app: typer.Typer) -> None:
    app.command("describe")(expand_groups(describe))


def describe(
    cases: CasesArgument,
    *,
    where: Annotated[list[str] | None, Option(metavar="CONDITION", help=_WHERE)] = None,
    horizon: Annotated[str | None, Option(metavar="TIME", help=_HORIZON)] = None,
    shareable: Annotated[bool, Option("--shareable", help=_SHAREABLE)] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a printable report.")
    ] = None,
    reading: CaseOptions,
    recipe: RecipeOptions,
    as_json: JsonOption = False,
) -> None:
    """Say how many cases meet some conditions, and what happened to them."""
    from casekin.answer.group import Group
    from casekin.distances.recipe import Recipe
    from casekin.evidence.treatments.studies import Studies
    from casekin.report.description import Description
    from casekin.retrieval.matcher import learn

    project = saved_project(cases, reading)
    basis = basis_from(project, cases, reading, recipe) if project else None
    stored = basis.cases if basis else reading.read(cases)

    @cache
    def matcher() -> "Matcher":
        """Only the pictures need a distance."""
        if basis:
            return basis.matcher
        with progress_bar("Learning the distance") as progress:
            return learn(stored, recipe.recipe(stored), progress)

    def studies() -> "Studies":
        return basis.studies if basis else Studies.fitted_on(learn(stored, Recipe("gower")))

    group = Group.of(stored, where, studies, horizon)
    description = Description(group, matcher, shareable)
    print_notes(stored.warnings)
    if project:
        logbook_of(project).described(group.conditions)
    if report is not None:
        description.report(report)
    if as_json:
        print_json(description.to_dict() | ({} if shareable else {"warnings": stored.warnings}))
    else:
        print(description)
