"""Columns that come from a patient's records as they stood at the index time."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from casekin.cases.derived.base import Derivation
from casekin.storable import storable
from casekin.tables.text import fold

Summary = Literal["latest", "ever", "lowest", "highest", "mean", "trend", "count", "since"]
Fact = Literal["age", "index", "follow-up", "status", "zone", "visit"]

_SUMMARIES = {
    "latest": "the latest {}",
    "ever": "whether {} was recorded",
    "lowest": "the lowest {}",
    "highest": "the highest {}",
    "mean": "the mean {}",
    "trend": "the rise or fall of {}",
    "count": "how often {} was recorded",
    "since": "how long ago {} was last recorded",
}
_FACTS = {
    "age": "the age at the index time",
    "index": "the index time",
    "follow-up": "the time from the index to the first event in the records",
    "status": "how the follow-up in the records ended",
    "zone": "the hours by which the index time's clock is ahead of UTC",
    "visit": "the patient and the time of the visit",
}


class FromRecords(Derivation):
    """It reads no other column of its row: ``casekin.sources.records.columns`` works it out."""

    @property
    def sources(self) -> tuple[str, ...]:
        return ()


@storable("measure")
@dataclass(frozen=True)
class Measure:
    """One thing that is recorded over time. A ``code``, such as a diagnosis, has no value."""

    name: str
    kind: Literal["number", "category", "code"]
    view: str = ""
    unit: str = ""
    codes: tuple[str, ...] = ()
    """As ``system|code``, its own first and then its translations."""
    answers: tuple[tuple[str, str], ...] = ()
    """A category's coded values, each with the one wording that it goes by."""
    limits: tuple[float, ...] = ()
    """As for ``casekin.cases.plausible.Limits``. A record outside them cannot be right."""

    @property
    def column(self) -> str:
        return f"{self.view}:{self.name}" if self.view else self.name


@storable("course")
@dataclass(frozen=True)
class Course(FromRecords):
    measure: Measure
    summary: Summary
    steady: float = 0.0
    """A smaller trend is called neither rising nor falling. It plays no part in the distance."""
    fewest: float = 0.0
    """The least count among the cases. A new patient with fewer has come with only some records."""

    @property
    def description(self) -> str:
        return f"{_SUMMARIES[self.summary].format(self.measure.name)} up to the index time"

    @property
    def has_own_levels(self) -> bool:
        return self.summary == "latest"

    @property
    def is_tally(self) -> bool:
        """Whether it says "no" or 0 where there is no record."""
        return self.summary in ("ever", "count")

    def is_used(self, values: pd.Series) -> bool:
        nothing = {"ever": ["no"], "count": [0]}.get(self.summary, [])
        return bool((values.notna() & ~values.isin(nothing)).any())

    def among(self, levels: tuple[str, ...]) -> "Course":
        """Without the wording of other coded values, which may be an erased patient's."""
        kept = set(map(fold, levels))
        answers = tuple(one for one in self.measure.answers if fold(one[1]) in kept)
        return replace(self, measure=replace(self.measure, answers=answers))

    def compared(self, patient: Any, case: Any) -> str:
        """A trend in words, such as "creatinine rising in both"; empty for any other summary."""
        if self.summary != "trend":
            return ""
        own, theirs = self._direction(patient), self._direction(case)
        unit = f" {self.measure.unit}".rstrip()
        amounts = [f"{float(f'{round(v, 9):.2g}'):+g}" for v in (case, patient)]
        if own == theirs:
            return f"{self.measure.name} {own} in both ({amounts[0]}{unit}; patient {amounts[1]})"
        return f"{self.measure.name} {theirs} ({amounts[0]}{unit}), patient's {own} ({amounts[1]})"

    def _direction(self, trend: float) -> str:
        return "steady" if abs(trend) <= self.steady else "rising" if trend > 0 else "falling"


@storable("at-index")
@dataclass(frozen=True)
class AtIndex(FromRecords):
    fact: Fact

    @property
    def description(self) -> str:
        return _FACTS[self.fact]


@storable("from-index")
@dataclass(frozen=True)
class FromIndex(FromRecords):
    """What is left at the index time of the follow-up in the column ``time``.

    That counts from the ``origin``: the zero of the records' own clock, the date in the column
    ``start``, the patient's first visit, or the index column itself before any delay was added.
    """

    time: str
    seconds: float
    """In one unit of the follow-up; 1 where neither it nor the records have a known unit."""
    origin: Literal["zero", "start", "first visit", "index"]
    start: str = ""
    main: bool = True
    """Whether a row is left out if it ended before the index. A further outcome is just blank."""

    @property
    def description(self) -> str:
        return f"{self.time}, counted from the index time"
