"""Observed against expected: whether estimates are at the right level on average."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from casekin.arrays import Floats, Ints
from casekin.cases.outcomes import Target
from casekin.evidence.curves import Curve
from casekin.evidence.estimate.intervals import Z, wilson
from casekin.evidence.estimate.votes import case_weights, design_effect, effective_patients

_SLIGHT = 1.1  # a smaller factor between observed and expected odds is not called off
_SLIGHT_SPREADS = 0.05  # likewise for a number, in standard deviations of the outcome


@dataclass(frozen=True)
class Level:
    """What happened to a group of patients, beside the mean of what was said of them."""

    patients: int
    events: int | None
    """The patients seen to have the class, or the event by the horizon. None for a number."""
    observed: float
    """A share, a mean, or a risk by Kaplan-Meier or Aalen-Johansen."""
    expected: float
    worth: float
    """The patients that ``observed`` is worth, after losses to follow-up."""
    spread: float | None = None
    """For a number: the standard deviation of the errors."""
    slight: float = 0.0
    """For a number: a difference too small to matter."""

    @property
    def rarer(self) -> int | None:
        """The fewer of those with the event and those without."""
        return None if self.events is None else min(self.events, self.patients - self.events)

    def interval(self, tries: int = 1) -> tuple[float, float]:
        """Of ``observed``, at 95%; wider for the most striking of ``tries`` (Bonferroni)."""
        tail = 1 - 0.025 / tries
        if self.spread is None:
            low, high = wilson(np.array(self.observed), self.worth * (Z / ndtri(tail)) ** 2)
            return float(low), float(high)
        reach = float(stdtrit(max(self.worth - 1, 1), tail)) * self.spread / self.worth**0.5
        return self.observed - reach, self.observed + reach

    @property
    def ratio(self) -> tuple[float, float, float] | None:
        """Observed over expected, and its 95% interval. None for a number."""
        if self.spread is not None or self.expected <= 0:
            return None
        low, high = self.interval()
        return self.observed / self.expected, low / self.expected, high / self.expected

    def off(self, tries: int = 1) -> int:
        """1 if the estimates ran too high, beyond chance and enough to matter; -1 if too low."""
        low, high = self.interval(tries)
        less, more = sorted((self.observed, self.expected))
        if self.spread is None:
            matters = more * (1 - less) > _SLIGHT * less * (1 - more)
        else:
            matters = more - less > self.slight
        return matters * ((self.expected > high) - (self.expected < low))

    def to_json(self) -> dict[str, Any]:
        return {
            "patients": self.patients,
            "events": self.events,
            "observed": self.observed,
            "observed_interval": list(self.interval()),
            "expected": self.expected,
        }


def level_of(
    target: Target,
    said: Floats,
    patients: Ints,
    *,
    label: int = 0,
    horizon: float | None = None,
    weights: Floats | None = None,
) -> Level | None:
    """``said`` is each case's chance of the class ``label``, number, or risk by the ``horizon``.

    Every outcome is known. Rows weigh as in ``case_weights``, unless ``weights`` are given. None
    if there is nobody, or if follow-up ends before the horizon with some still free of the event.
    """
    if not len(said):
        return None
    weights = case_weights(target, patients) if weights is None else weights
    group = _Group(target, said, patients, weights / weights.sum(), label, horizon)
    return _KINDS[target.kind](group)


@dataclass(frozen=True, eq=False)
class _Group:
    target: Target
    said: Floats
    patients: Ints
    shares: Floats
    label: int
    horizon: float | None

    @property
    def effective(self) -> float:
        return effective_patients(self.shares, self.patients)

    def worth_for(self, had: Any) -> float:
        """As ``effective``, where sampling weights may have gone by the outcome."""
        if self.target.weights is None:
            return self.effective
        own = replace(self.target, values=1.0 * had, classes=("no", "yes"))
        return len(np.unique(self.patients)) / design_effect(own)

    def level(self, had: Any, observed: float, worth: float, **more: float) -> Level:
        size = len(np.unique(self.patients))
        seen = self.shares if self.target.weights is None else self.shares / self.target.weights
        events = None if had is None else round(size * float(seen @ had / seen.sum()))
        return Level(size, events, observed, float(self.shares @ self.said), worth, **more)


def _of_class(group: _Group) -> Level:
    had = group.target.values == group.label
    return group.level(had, min(float(group.shares @ had), 1.0), group.worth_for(had))


def _of_number(group: _Group) -> Level:
    values, worth = group.target.values, group.effective

    def deviation(of: Floats) -> float:
        squares = group.shares @ (of - group.shares @ of) ** 2
        return float(np.sqrt(squares * worth / max(worth - 1, 1)))

    spread, slight = deviation(values - group.said), _SLIGHT_SPREADS * deviation(values)
    return group.level(None, float(group.shares @ values), worth, spread=spread, slight=slight)


def _of_time(group: _Group) -> Level | None:
    target, horizon = group.target, group.horizon
    assert horizon is not None
    curve = Curve.of(target, group.shares, group.effective)
    # A group in which every follow-up has ended early is known beyond its last time.
    if horizon > curve.end and curve.masses.sum() < 1 - 1e-9:
        return None
    at, had = np.array([min(horizon, curve.end)]), target.events & (target.values <= horizon)
    return group.level(had, float(curve.risk(at)[0]), float(curve.worth(at)[0]))


_KINDS: dict[str, Callable[[_Group], Level | None]] = {
    "class": _of_class,
    "number": _of_number,
    "time": _of_time,
}
