"""``CASES...`` on the command line: one table, several joined on the id, or a saved project."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from casekin.cli.case_options import CaseOptions
from casekin.cli.output import progress_bar
from casekin.cli.recipe_options import RecipeOptions

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase
    from casekin.retrieval.matcher import Matcher


def open_cases(paths: Sequence[Path], case_options: CaseOptions) -> "CaseBase":
    return case_options.read(paths)


def open_matcher(
    paths: Sequence[Path], case_options: CaseOptions, recipe_options: RecipeOptions
) -> "Matcher":
    from casekin.retrieval.matcher import learn

    cases = case_options.read(paths)
    with progress_bar("Learning the distance") as progress:
        return learn(cases, recipe_options.recipe(cases), progress)
