"""The options that say how to test, shared by ``evaluate`` and ``study``."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

SchedulerOption = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster. The cases are sent to it."),
]

_CV = "loo, FOLDSxREPEATS or half-xREPEATS, always by patient. Default: 5x1."
_K = "Count this many neighbours, with plain votes. Default: as the Patient page does."
_HORIZON = "The time at which survival is scored. Default: near the median follow-up."


@dataclass(frozen=True)
class ValidationOptions:
    cv: Annotated[str | None, Option(metavar="SPLITS", help=_CV)] = None
    preset: Annotated[
        str | None, Option(metavar="tsymbal|cao", help="Use that paper's settings.")
    ] = None
    k: Annotated[int | None, Option("-k", metavar="N", help=_K)] = None
    horizon: Annotated[float | None, Option(metavar="TIME", help=_HORIZON)] = None

    def given(self) -> dict[str, Any]:
        """As arguments of ``make_plan``."""
        return vars(self)
