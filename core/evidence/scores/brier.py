"""The Brier score of risks by a time, when some cases were lost to follow-up (Graf et al. 1999)."""

import numpy as np

from casekin.arrays import Floats
from casekin.cases.outcomes import Target


def brier_errors(
    tested: Target,
    risks: Floats,
    times: Floats,
    cohort: Target | None = None,
    weights: Floats | None = None,
) -> Floats:
    """Each case's weighted squared error at each time, cases by times. Their mean is the score.

    ``risks`` is the chance of the event by each time. A competing status is a known "no event".
    Loss to follow-up is estimated from ``cohort`` under ``weights``, or else from ``tested``.
    """
    had = tested.events[:, None] & (tested.values[:, None] <= times)
    return known_weights(tested, times, cohort, weights) * (risks - had) ** 2


def known_weights(
    tested: Target, times: Floats, cohort: Target | None = None, weights: Floats | None = None
) -> Floats:
    """Cases by times: 0 for one lost before the time, else 1 over the chance of not being lost."""
    followed = tested.values[:, None]
    known = (tested.events | tested.competing)[:, None] | (followed >= times)
    cohort = tested if cohort is None else cohort
    kept = _not_lost_before(cohort, np.minimum(followed, times), weights)
    return np.divide(known, kept, out=np.zeros(kept.shape), where=kept > 0)


def _not_lost_before(cohort: Target, at: Floats, weights: Floats | None) -> Floats:
    """Kaplan–Meier of being lost. At equal times endings come first, and are not at risk of it."""
    weights = (np.ones(len(cohort.values)) if weights is None else weights)[cohort.known]
    cohort = cohort.take(cohort.known)
    times, step = np.unique(cohort.values, return_inverse=True)
    lost = np.bincount(step, weights * ~(cohort.events | cohort.competing))
    later = np.append(np.cumsum(np.bincount(step, weights)[::-1])[-2::-1], 0.0)
    staying = np.divide(later, later + lost, out=np.ones(len(times)), where=lost > 0)
    return np.append(1.0, np.cumprod(staying))[np.searchsorted(times, at)]
