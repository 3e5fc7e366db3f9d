"""What happened to the cases: which columns say so, and the same as arrays for learners."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Floats, Ints
from casekin.storable import storable

OutcomeKind = Literal["class", "number", "time", "none"]


@storable("class-outcome")
@dataclass(frozen=True)
class ClassOutcome:
    kind: ClassVar[OutcomeKind] = "class"
    column: str
    follow: str = field(default="", repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@storable("number-outcome")
@dataclass(frozen=True)
class NumberOutcome:
    kind: ClassVar[OutcomeKind] = "number"
    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@storable("time-outcome")
@dataclass(frozen=True)
class TimeOutcome:
    """Follow-up time in ``column``; it ended in the event where ``status`` is in ``events``."""

    kind: ClassVar[OutcomeKind] = "time"
    column: str
    status: str
    event: str
    # Out of the repr, which the fingerprints of stored projects hash.
    competing: tuple[str, ...] = field(default=(), repr=False)
    """Statuses that rule the event out. A distance learns from them as from a censoring."""
    name: str = field(default="", repr=False)
    """What the user calls the event."""
    other_events: tuple[str, ...] = field(default=(), repr=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.status

    @property
    def events(self) -> tuple[str, ...]:
        """Every status that is the event."""
        return (self.event, *self.other_events)


Outcome = ClassOutcome | NumberOutcome | TimeOutcome


@dataclass(frozen=True, eq=False)
class Target:
    """The outcome of every case. ``values`` is a class number, a number or a time; NaN if blank."""

    kind: OutcomeKind
    values: Floats
    events: Bools
    classes: tuple[str, ...] = ()
    ruled_out: Bools | None = None
    entries: Floats | None = None
    """After which time each case is at risk; None if all are from the start."""
    weights: Floats | None = None
    """How many patients each case stands for; None if each stands for one."""

    @property
    def competing(self) -> Bools:
        """The cases whose follow-up ended in something that rules the event out."""
        return np.zeros_like(self.events) if self.ruled_out is None else self.ruled_out

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    def take(self, rows: Ints | Bools) -> "Target":
        return replace(
            self,
            values=self.values[rows],
            events=self.events[rows],
            ruled_out=None if self.ruled_out is None else self.ruled_out[rows],
            entries=None if self.entries is None else self.entries[rows],
            weights=None if self.weights is None else self.weights[rows],
        )


def target_of(frame: pd.DataFrame, outcome: Outcome | None) -> Target:
    """Read ``outcome`` from the typed columns of ``frame``."""
    no_events = np.zeros(len(frame), dtype=bool)
    if outcome is None:
        return Target("none", np.full(len(frame), np.nan), no_events)
    column = frame[outcome.column]
    if isinstance(outcome, ClassOutcome):
        codes = column.cat.codes.to_numpy()
        classes = tuple(column.cat.categories)
        return Target("class", np.where(codes < 0, np.nan, codes.astype(float)), no_events, classes)
    if isinstance(outcome, NumberOutcome):
        return Target("number", column.to_numpy(dtype=float), no_events)
    status = frame[outcome.status]
    times = np.where(status.isna(), np.nan, column.to_numpy(dtype=float))
    ruled_out = status.isin(outcome.competing).to_numpy(dtype=bool) if outcome.competing else None
    return Target("time", times, status.isin(outcome.events).to_numpy(dtype=bool), (), ruled_out)
