"""A status for a registry that has none: whoever has a date of death has died."""

from dataclasses import dataclass

import pandas as pd

from casekin.cases.derived.base import Formula, no_or_yes
from casekin.storable import storable


@storable("recorded")
@dataclass(frozen=True)
class Recorded(Formula):
    """Whether ``source`` is filled in. A blank means "no" only where ``follow_up`` is known."""

    source: str
    follow_up: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source, self.follow_up)

    @property
    def description(self) -> str:
        return f"whether {self.source} is filled in"

    def apply(self, *sources: pd.Series) -> pd.Categorical:
        filled, followed = (cells.notna().to_numpy() for cells in sources)
        return no_or_yes(filled, filled | followed)
