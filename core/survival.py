"""The estimators for a time to an event: Kaplan–Meier, Aalen–Johansen and Nelson–Aalen.

All take weights. At equal times an event comes before a censoring.

Kaplan–Meier and Aalen–Johansen are written as one mass for each case. A case lost to follow-up
hands its weight on to those followed for longer (Efron's redistribution to the right, 1967). The
risk by any time is then a plain sum over cases, which a ledger can list.
"""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools, Floats, Ints


def ending_masses(times: Floats, ended: Bools, weights: Floats) -> Floats:
    """Each case's step in the curve, along the last axis; 0 for a censored case."""
    # At equal times an event comes before a censoring, so the censored case was still at risk.
    order = np.lexsort((~ended, times), axis=-1)
    weights = np.take_along_axis(weights, order, axis=-1)
    at_risk = np.cumsum(weights[..., ::-1], axis=-1)[..., ::-1]
    hazards = np.take_along_axis(ended, order, axis=-1) * _share(weights, at_risk)
    after = np.cumprod(1 - hazards, axis=-1)
    before = np.concatenate([np.ones_like(after[..., :1]), after[..., :-1]], axis=-1)
    masses = np.empty_like(hazards)
    np.put_along_axis(masses, order, before * hazards, axis=-1)
    return masses


def running_total(times: Floats, values: Floats, at: Floats, *, before: bool = False) -> Floats:
    """The sum of ``values`` up to each time in ``at``, or strictly ``before`` it."""
    order = np.argsort(times, kind="stable")
    totals = np.concatenate([[0.0], np.cumsum(values[order])])
    return totals[np.searchsorted(times[order], at, side="left" if before else "right")]


def cumulative_hazard(times: Floats, events: Bools, weights: Floats | None = None) -> Floats:
    """The Nelson–Aalen estimate at each case's own time."""
    _, step, weights, at_risk = _risk_sets(times, weights)
    return np.cumsum(_sums(step, weights * events) / at_risk)[step]


@dataclass(frozen=True, eq=False)
class CensoringCurve:
    """The Kaplan–Meier curve of staying in follow-up."""

    times: Floats
    kept: Floats
    """Before the first of the times, and after each."""

    @classmethod
    def of(cls, times: Floats, ended: Bools, weights: Floats | None = None) -> "CensoringCurve":
        """``ended`` marks the cases whose follow-up ended in an event of any kind."""
        distinct, step, weights, at_risk = _risk_sets(times, weights)
        lost, later = _sums(step, weights * ~ended), np.append(at_risk[1:], 0.0)
        return cls(distinct, np.cumprod([1.0, *(1 - _share(lost, later + lost))]))

    def before(self, at: Floats | float) -> Floats:
        """The chance of not having been lost before each time."""
        return self.kept[np.searchsorted(self.times, at)]


def _risk_sets(times: Floats, weights: Floats | None) -> tuple[Floats, Ints, Floats, Floats]:
    """The distinct times, each case's place among them, its weight, and the weight at risk."""
    weights = np.ones(len(times)) if weights is None else weights
    distinct, step = np.unique(times, return_inverse=True)
    return distinct, step, weights, np.cumsum(_sums(step, weights)[::-1])[::-1]


def _sums(step: Ints, weights: Floats) -> Floats:
    return np.bincount(step, weights).astype(float)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros(np.shape(whole)), where=whole > 0)
