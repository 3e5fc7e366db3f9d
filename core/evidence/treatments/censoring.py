"""Whether the event came by the horizon, for cases some of whom were lost before it.

Rubin and van der Laan's (2007) doubly robust transformation. Its mean is the risk if either the
censoring curve or the model of the outcome is right.
"""

import numpy as np

from casekin.arrays import Floats
from casekin.cases.outcomes import Target
from casekin.survival import CensoringCurve

_LEAST_KEPT = 0.05


def censoring_of(target: Target) -> CensoringCurve:
    ended = target.events | target.competing
    return CensoringCurve.of(target.values, ended, target.weights, target.entries)


def reaches(censoring: CensoringCurve, time: float) -> bool:
    """Whether enough cases were followed that long to stand for the others."""
    return bool(censoring.before(time) >= _LEAST_KEPT)


def censoring_weights(censoring: CensoringCurve, times: Floats) -> Floats:
    """How many cases one stands for that was still followed at each time."""
    return 1 / np.maximum(censoring.before(times), _LEAST_KEPT)


def completed(target: Target, expected: Floats, times: Floats, censoring: CensoringCurve) -> Floats:
    """``expected`` is cases by causes by ``times``, of which the last is the horizon.

    Each case starts at its expected risk. Whatever follow-up then shows, stretch by stretch,
    counts for it and for those like it who had been lost by then, or were yet to enter.
    """
    horizon, followed = times[-1], target.values
    starts = np.append(0.0, times[:-1])
    risks = np.concatenate([np.zeros((*expected.shape[:2], 1)), expected], axis=2)
    middles = (risks[..., :-1] + risks[..., 1:]) / 2
    ahead = (risks[:, 0, -1:] - middles[:, 0]) / np.maximum(1 - middles.sum(axis=1), 1e-6)

    reached = followed[:, None] >= starts
    changes = np.diff(ahead.clip(0, 1), axis=1, prepend=0.0) * reached
    settled = target.events | target.competing | (followed >= horizon)
    surprise = (target.events & (followed <= horizon)) - changes.sum(axis=1)
    before: Floats = np.zeros(len(followed))
    if target.entries is not None:
        # The first change holds the expected risk, and what half a stretch without event tells.
        before, starts = risks[:, 0, -1], np.append(times[0] / 4, starts[1:])
        changes[:, 0] -= before
        changes *= target.entries[:, None] < starts
        settled &= target.entries < horizon
    at_end = censoring_weights(censoring, np.minimum(followed, horizon))
    along = (changes * censoring_weights(censoring, starts)).sum(axis=1)
    return before + along + settled * surprise * at_end
