"""The risk over time in one weighted group of cases, with its interval."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.intervals import wilson
from casekin.evidence.estimate.votes import ratio
from casekin.survival import ending_masses, not_yet_entered, running_total


@dataclass(frozen=True, eq=False)
class Curve:
    """The follow-up of one weighted group of cases."""

    times: Floats
    events: Bools
    competing: Bools
    """Cases whose follow-up ended in something that rules the event out."""
    weights: Floats
    """They add up to 1."""
    effective: float
    entries: Floats | None = None
    """As ``Target.entries``."""

    @classmethod
    def of(cls, target: Target, weights: Floats, effective: float) -> "Curve":
        shares = weights / weights.sum()
        return cls(
            target.values, target.events, target.competing, shares, effective, target.entries
        )

    @cached_property
    def masses(self) -> Floats:
        return ending_masses(self.times, self._ended, self.weights, self.entries)

    @cached_property
    def end(self) -> float:
        """The longest follow-up. Nothing is estimated beyond it."""
        return float(self.times.max())

    @cached_property
    def median(self) -> float | None:
        """The first time by which half had the event; None if that is not reached."""
        times = np.unique(self.times[self.events])
        reached = times[self.risk(times) >= 0.5 - 1e-9]
        return float(reached[0]) if len(reached) else None

    def risk(self, at: Floats) -> Floats:
        """The share who had the event by each time; NaN beyond the follow-up."""
        risk = np.minimum(running_total(self.times, self.masses * self.events, at), 1.0)
        return np.where(at > self.end, np.nan, risk)

    @cached_property
    def rival(self) -> "Curve":
        """The same follow-up, with the competing statuses as the event."""
        return replace(self, events=self.competing, competing=self.events)

    def interval(self, at: Floats) -> tuple[Floats, Floats]:
        return wilson(self.risk(at), self.worth(at))

    def worth(self, at: Floats) -> Floats:
        """The patients that the cases are worth once the lost have handed their weight on."""
        left = np.maximum(1 - running_total(self.times, self.masses, at), 0)
        squares = self.weights**2
        concentration = running_total(self.times, self.masses**2, at)
        concentration += ratio(left, self._followed(self.weights, at)) ** 2 * self._followed(
            squares, at
        )
        return self.effective * ratio(squares.sum(), concentration)

    def at_risk(self, at: Floats) -> Ints:
        """The number of cases under observation at each time."""
        later = not_yet_entered(self.entries, np.ones(len(self.times)), at).astype(np.int64)
        return len(self.times) - np.searchsorted(np.sort(self.times), at, side="left") - later

    def observed_at(self, time: float) -> Bools:
        """The cases that ``at_risk`` counts."""
        return (self.times >= time) & (True if self.entries is None else self.entries < time)

    def weights_at(self, time: float) -> Floats:
        """Each case's weight once those lost before ``time`` have handed theirs on."""
        over = self._ended & (self.times <= time)
        followed = self.weights * (~over & self.observed_at(time))
        left = max(1 - self.masses[over].sum(), 0.0)
        return self.masses * over + left * ratio(followed, followed.sum())

    @property
    def _ended(self) -> Bools:
        return self.events | self.competing

    def _followed(self, values: Floats, at: Floats) -> Floats:
        """The sum of ``values`` over the cases known to be free of any ending at each time."""
        ended = running_total(-self.times, values * self._ended, -at, before=True)
        free = ended + running_total(-self.times, values * ~self._ended, -at)
        return (free - not_yet_entered(self.entries, values, at)).clip(0)
