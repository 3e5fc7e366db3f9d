"""The follow-up's clock, on which every case's index time is 0."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from casekin.arrays import Floats
from casekin.cases.derived import TimeBetween
from casekin.cases.derived.course import FromIndex
from casekin.cases.schema import Column, Schema
from casekin.cases.units import DAYS_IN, time_unit_in, time_unit_of


def unit_of_time(column: Column) -> str:
    """A key of ``DAYS_IN``, or empty if nothing says what the unit is."""
    return time_unit_of(column.unit) if column.unit else time_unit_in(column.title)


@dataclass(frozen=True, eq=False)
class Clock:
    """Puts dates, and times in any unit, on the clock of the column of follow-up ``time``."""

    frame: pd.DataFrame
    schema: Schema
    time: str

    @property
    def unit(self) -> str:
        return unit_of_time(self.schema.by_name[self.time])

    @cached_property
    def origin(self) -> str:
        """The column of dates from which the file counts the follow-up; empty if there is none."""
        schema, timing = self.schema, self.schema.timing
        for name in (self.time, *(one.column for one in schema.outcomes[:1])):
            if isinstance(made := self._typed(name).derivation, TimeBetween):
                return made.start
        index = schema.by_name.get(timing.column) if timing else None
        counts_from_it = not isinstance(schema.by_name[self.time].derivation, FromIndex)
        return index.name if index and index.kind == "date" and counts_from_it else ""

    def can_read(self, column: Column) -> bool:
        return column.kind == "number" or (column.kind == "date" and self.is_dated)

    @property
    def is_dated(self) -> bool:
        return bool(self.origin and self.unit)

    def read(self, name: str) -> Floats:
        """A column of times with no unit is taken to be in that of the follow-up."""
        column = self.schema.by_name[name]
        if column.kind == "date":
            return self.of_dates(self.frame[name])
        own = unit_of_time(column)
        factor = DAYS_IN[own] / DAYS_IN[self.unit] if own and self.unit else 1.0
        return np.round(self.frame[name].to_numpy(float) * factor - self._passed, 9)

    def of_dates(self, dates: pd.Series | pd.Timestamp) -> Floats:
        timing = self.schema.timing
        days = ((dates - self.frame[self.origin]) / pd.Timedelta(days=1)).to_numpy(float)
        spanned = isinstance(self._typed(self.time).derivation, TimeBetween)
        if timing and timing.start == "column" and self.origin == timing.column and not spanned:
            days = days - timing.offset / pd.Timedelta(days=1).total_seconds()
        return np.round(days / DAYS_IN[self.unit] - self._passed, 9)

    @cached_property
    def _passed(self) -> Floats | float:
        """From the start of the follow-up as the file has it to the index time."""
        typed = self._typed(self.time).name
        if typed == self.time:
            return 0.0
        return (self.frame[typed] - self.frame[self.time]).to_numpy(float)

    def _typed(self, name: str) -> Column:
        made = self.schema.by_name[name].derivation
        return self.schema.by_name[made.time if isinstance(made, FromIndex) else name]
