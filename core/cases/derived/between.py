"""The time between two dates: an age, a stay or a follow-up."""

from dataclasses import dataclass
from functools import reduce

import pandas as pd

from casekin.arrays import Floats
from casekin.cases.derived.base import Formula
from casekin.cases.units import DAYS_IN
from casekin.storable import storable


@storable("time-between")
@dataclass(frozen=True)
class TimeBetween(Formula):
    """From ``start`` to the first of ``ends`` that is filled in, such as death or last contact."""

    start: str
    ends: tuple[str, ...]
    unit: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.start, *self.ends)

    @property
    def description(self) -> str:
        return f"{self.unit} from {self.start} to {', or else '.join(self.ends)}"

    def apply(self, *sources: pd.Series) -> Floats:
        start, *ends = (dates.astype("datetime64[us]") for dates in sources)
        days = (reduce(pd.Series.fillna, ends) - start) / pd.Timedelta(days=1)
        return days.to_numpy(dtype=float) / DAYS_IN[self.unit]
