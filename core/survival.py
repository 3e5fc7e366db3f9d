"""The estimators for a time to an event: Kaplan–Meier, Aalen–Johansen and Nelson–Aalen.

All take weights, and times of entry: a case is at risk after its entry and up to its own time
(Andersen et al. 1993). An entry of 0 is from the start. At equal times an event comes before a
censoring, and that before an entry.

Kaplan–Meier and Aalen–Johansen are written as one mass for each case. A case lost to follow-up
hands its weight on to those followed for longer (Efron's redistribution to the right, 1967). The
risk by any time is then a plain sum over cases, which a ledger can list.
"""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools, Floats, Ints


def ending_masses(
    times: Floats, ended: Bools, weights: Floats, entries: Floats | None = None
) -> Floats:
    """Each case's step in the curve, along the last axis; 0 for a censored case."""
    count, ranks = times.shape[-1], 1 * ~ended
    if entries is not None:  # going back in time, an entry takes its case out of the risk set
        times = np.concatenate([times, _late(entries)], axis=-1)
        ranks = np.concatenate([ranks, np.full_like(ranks, 2)], axis=-1)
        weights = np.concatenate([weights, -weights], axis=-1)
    order = np.lexsort((ranks, times), axis=-1)
    weights = np.take_along_axis(weights, order, axis=-1)
    at_risk = np.cumsum(weights[..., ::-1], axis=-1)[..., ::-1]
    hazards = np.take_along_axis(ranks == 0, order, axis=-1) * _share(weights, at_risk).clip(0, 1)
    after = np.cumprod(1 - hazards, axis=-1)
    before = np.concatenate([np.ones_like(after[..., :1]), after[..., :-1]], axis=-1)
    masses = np.empty_like(hazards)
    np.put_along_axis(masses, order, before * hazards, axis=-1)
    return masses[..., :count]


def running_total(times: Floats, values: Floats, at: Floats, *, before: bool = False) -> Floats:
    """The sum of ``values`` up to each time in ``at``, or strictly ``before`` it."""
    order = np.argsort(times, kind="stable")
    totals = np.concatenate([[0.0], np.cumsum(values[order])])
    return totals[np.searchsorted(times[order], at, side="left" if before else "right")]


def not_yet_entered(entries: Floats | None, values: Floats, at: Floats) -> Floats:
    """The sum of ``values`` over the cases that come under observation at each time or later."""
    return (
        np.zeros(np.shape(at)) if entries is None else running_total(-_late(entries), values, -at)
    )


def cumulative_hazard(
    times: Floats, events: Bools, weights: Floats | None = None, entries: Floats | None = None
) -> Floats:
    """The Nelson–Aalen estimate that each case ran up, from its entry to its own time."""
    sets = RiskSets.of(times, weights, entries)
    return sets.exposures(_share(sets.sums(sets.weights * events), sets.at_risk))


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Who was at risk at each of the distinct ``times`` at which a case entered or left."""

    times: Floats
    places: Ints
    """Of each case's own time."""
    entered: Ints | None
    """How many of the times had passed at each case's entry."""
    weights: Floats
    at_risk: Floats

    @classmethod
    def of(
        cls, times: Floats, weights: Floats | None = None, entries: Floats | None = None
    ) -> "RiskSets":
        weights = np.ones(len(times)) if weights is None else weights
        every = times if entries is None else np.append(times, entries[entries > 0])
        distinct, places = np.unique(every, return_inverse=True)
        places = places[: len(times)]
        staying = np.cumsum(np.bincount(places, weights, len(distinct))[::-1])[::-1]
        at_risk = (staying - not_yet_entered(entries, weights, distinct)).clip(0)
        entered = None if entries is None else np.searchsorted(distinct, _late(entries), "right")
        return cls(distinct, places, entered, weights, at_risk.astype(float))

    def sums(self, values: Floats) -> Floats:
        """At each time, over the cases that left then."""
        return np.bincount(self.places, values, len(self.times)).astype(float)

    def exposures(self, hazards: Floats) -> Floats:
        """For each case, the sum of the hazards at the times at which it was at risk."""
        totals = np.append(0.0, np.cumsum(hazards))
        return totals[self.places + 1] - (0.0 if self.entered is None else totals[self.entered])


@dataclass(frozen=True, eq=False)
class CensoringCurve:
    """The chance of being under observation, for a case that is still free of any event.

    It is the share at risk over the Kaplan–Meier estimate. With no late entry, that is the
    Kaplan–Meier curve of staying in follow-up. With late entry it is known but for a constant,
    which is such that its inverse weights add up to the cohort (Geskus 2011).
    """

    times: Floats
    kept: Floats
    """Before the first of the times, and after each."""

    @classmethod
    def of(
        cls,
        times: Floats,
        ended: Bools,
        weights: Floats | None = None,
        entries: Floats | None = None,
    ) -> "CensoringCurve":
        """``ended`` marks the cases whose follow-up ended in an event of any kind."""
        sets = RiskSets.of(times, weights, entries)
        hazards = _share(sets.sums(sets.weights * ended), sets.at_risk).clip(0, 1)
        free = np.append(1.0, np.cumprod(1 - hazards))[:-1]
        kept = _share(sets.at_risk, free * sets.weights.sum())
        last = kept[-1:] * ended[sets.places == len(kept) - 1].all() if len(kept) else [1.0]
        return cls(sets.times, np.append(kept, last))

    def before(self, at: Floats | float) -> Floats:
        """The chance of being under observation just before each time."""
        return self.kept[np.searchsorted(self.times, at)]


def _late(entries: Floats) -> Floats:
    return np.where(entries > 0, entries, -np.inf)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros(np.shape(whole)), where=whole > 0)
