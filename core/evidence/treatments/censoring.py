"""Whether the event came by the horizon, for cases some of whom were lost before it.

Rubin and van der Laan's (2007) doubly robust transformation. Its mean is the risk if either the
curve of losses or the model of the outcome is right.
"""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Floats
from casekin.cases.outcomes import Target

_LEAST_KEPT = 0.05


@dataclass(frozen=True, eq=False)
class Losses:
    """The Kaplan–Meier curve of staying in follow-up. At equal times an event comes first."""

    times: Floats
    kept: Floats
    """Before the first of the times, and after each."""

    @classmethod
    def of(cls, target: Target) -> "Losses":
        lost = ~(target.events | target.competing)
        times, counts = np.unique(target.values[lost], return_counts=True)
        later = len(lost) - np.searchsorted(np.sort(target.values), times, side="right")
        return cls(times, np.cumprod([1.0, *(later / (later + counts))]))

    def reach(self, time: float) -> bool:
        return bool(self.kept[np.searchsorted(self.times, time)] >= _LEAST_KEPT)

    def weights(self, times: Floats) -> Floats:
        """How many cases one stands for that was still followed at each time."""
        return 1 / np.maximum(self.kept[np.searchsorted(self.times, times)], _LEAST_KEPT)


def completed(target: Target, expected: Floats, times: Floats, losses: Losses) -> Floats:
    """``expected`` is cases by causes by ``times``, of which the last is the horizon.

    Each case starts at its expected risk. Whatever follow-up then shows, stretch by stretch,
    counts for it and for those like it who had been lost by then.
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
    at_end = losses.weights(np.minimum(followed, horizon))
    return (changes * losses.weights(starts)).sum(axis=1) + settled * surprise * at_end
