"""One number from several columns, such as the days to death or else to the last follow-up."""

from dataclasses import dataclass
from functools import reduce

import pandas as pd

from casekin.arrays import Floats
from casekin.cases.derived.base import Formula
from casekin.storable import storable


@storable("first-filled")
@dataclass(frozen=True)
class FirstFilled(Formula):
    """``factors`` bring the columns to one unit."""

    names: tuple[str, ...]
    factors: tuple[float, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return self.names

    @property
    def description(self) -> str:
        return ", or else ".join(self.names)

    def apply(self, *sources: pd.Series) -> Floats:
        scaled = (s.astype(float) * factor for s, factor in zip(sources, self.factors, strict=True))
        return reduce(pd.Series.fillna, scaled).to_numpy(dtype=float)
