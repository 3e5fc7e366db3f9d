"""The options that say how to test, shared by ``evaluate`` and ``study``."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from casekin.cli.case_options import CaseOptions
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.sources import saved_project

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase
    from casekin.project.state import State

SchedulerOption = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster. The cases are sent to it."),
]

_CV = (
    "loo, FOLDSxREPEATS or half-xREPEATS, always by patient; by:COL leaves out each site in turn; "
    "after:COL=VALUE tests from a date or year on. Default: 5x1."
)
_K = "Count this many neighbours, with plain votes. Default: as the Patient page does."
_HORIZON = "The time by which risk is scored, such as 5y. Default: near the median follow-up."
ForOutcomeOption = Annotated[
    str | None, Option(metavar="NAME", help="Of several outcomes, only this one.")
]
HorizonOption = Annotated[str | None, Option(metavar="TIME", help=_HORIZON)]
TestRecordsOption = Annotated[
    list[Path] | None, Option(metavar="FILE", help="The long records of those cases. Repeatable.")
]


@dataclass(frozen=True)
class ValidationOptions:
    cv: Annotated[str | None, Option(metavar="SPLITS", help=_CV)] = None
    preset: Annotated[
        str | None, Option(metavar="tsymbal|cao", help="Use that paper's settings.")
    ] = None
    k: Annotated[int | None, Option("-k", metavar="N", help=_K)] = None
    horizon: HorizonOption = None

    def given(self) -> dict[str, Any]:
        """As arguments of ``make_plan``."""
        return vars(self)

    def open(
        self, paths: Sequence[Path | str], case_options: CaseOptions, recipe_options: RecipeOptions
    ) -> tuple["CaseBase", dict[str, Any], "State | None"]:
        """The cases, the fields of a Recipe, and a project's state.

        A project's own recipe applies unless a preset is given.
        """
        project = saved_project(paths, case_options)
        if project is None:
            return case_options.read(paths), recipe_options.given(), None
        matcher = project.state.matcher
        saved = asdict(matcher.recipe) if matcher and not self.preset else {}
        cases = case_options.applied_to(project.state.cases)
        return cases, saved | recipe_options.given(), project.state
