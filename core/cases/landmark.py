"""Treatments that start after the index time, compared from a landmark (Anderson et al. 1983).

Whoever is treated later had to live until then. So options are compared only among those still at
risk at one time, by what they had started by then. One who starts later counts as untreated, and is
followed only up to that start.
"""

from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import time_unit
from casekin.cases.outcomes import Target
from casekin.cases.units import DAYS_IN


@dataclass(frozen=True, eq=False)
class Landmark:
    time: float
    """On the main outcome's clock: the median start, to two digits. No outcome has a say in it."""
    unit: str
    given: Ints
    """Each case's option at that time; -1 if it had none, or was no longer at risk."""
    ended: Bools
    later: Bools
    """The cases that were still at risk, and started only afterwards."""

    @classmethod
    def of(cls, cases: CaseBase, given: Ints, unstarted: list[int]) -> "Landmark | None":
        """None if nobody started late.

        The ``unstarted`` options hold from the index time. The first is had until another starts.
        """
        if (starts := cases.timeline.treated) is None:
            return None
        treated, untreated = (given >= 0) & ~np.isin(given, unstarted), [*unstarted, -1][0]
        dated = treated & ~np.isnan(starts)
        if not (starts[dated] > 0).any():
            return None
        time = float(f"{max(np.median(starts[dated]), 0.0):.2g}")
        ended = (cases.target.values <= time) & (time > 0)
        later = dated & (starts > time) & ~ended
        given = np.where(ended | (treated & ~dated), -1, np.where(later, untreated, given))
        return cls(time, time_unit(cases), given, ended, later)

    def time_in(self, view: CaseBase) -> float:
        """In the unit of one outcome."""
        unit = time_unit(view)
        return self.time * DAYS_IN[self.unit] / DAYS_IN[unit] if unit and self.unit else self.time

    def target_of(self, view: CaseBase) -> Target:
        """One outcome, counted from the landmark. One that is no time can't be, and is blank."""
        target, starts, time = view.target, view.timeline.treated, self.time_in(view)
        if starts is None:
            return replace(target, values=np.full(len(view), np.nan))
        cut = self.later & (starts < target.values)
        ends = np.where(cut, starts, target.values) - time
        entries = None if target.entries is None else (target.entries - time).clip(0)
        at_risk = ends > (0 if entries is None else entries)
        return replace(
            target,
            values=np.where(at_risk | ((ends == 0) & (time == 0)), ends, np.nan),
            events=target.events & ~cut,
            ruled_out=None if target.ruled_out is None else target.ruled_out & ~cut,
            entries=entries,
        )
