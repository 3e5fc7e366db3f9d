"""From a regression's scores to the risk of an event, and of what competes with it.

Cause-specific proportional hazards in grouped time (Prentice and Gloeckler 1978), which is exact
under any number of ties: with no scores it gives the Kaplan–Meier and Aalen–Johansen estimates.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.intervals import TINY, Z
from casekin.evidence.estimate.model.links import MASSES, NODES, Link
from casekin.storable import storable

_MOST_TIMES = 200


@storable("time-link")
@dataclass(frozen=True, eq=False)
class TimeLink(Link):
    times: Floats
    """At which follow-up can end."""
    hazards: Floats
    """Times by causes, at scores of 0."""
    events: Floats
    """Times by causes: how many the hazards rest on."""

    @classmethod
    def start(cls, target: Target, weights: Floats) -> Self:
        causes = 1 if target.ruled_out is None else 2
        times = _ending_times(target)
        link = cls(times, np.zeros((len(times), causes)), np.zeros(0))
        places = link._places(target)
        events = [np.bincount(places, weights * had, len(times) + 1) for had in link._had(target).T]
        link = replace(link, events=np.array(events, float).T[:-1])
        return link.refitted(np.zeros((len(weights), causes)), target, weights)

    @property
    def columns(self) -> int:
        return self.hazards.shape[1]

    def working(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        places, relative = self._places(target), _relative(scores)
        totals = np.pad(np.cumsum(self.hazards, axis=0), ((1, 0), (0, 0)))
        expected = (totals[places] - totals[self._missed(target, places)]) * relative
        ended, hazards, share = self._last_stretch(relative, places, target)
        expected[ended] += share[:, None] * hazards
        return self._had(target) - expected, expected + TINY

    def refitted(self, scores: Floats, target: Target, weights: Floats) -> Self:
        """Each hazard is its events over the time at risk, which depends on it a little in turn."""
        link, places, relative = self, self._places(target), _relative(scores)
        count, missed = len(self.times), self._missed(target, places)
        through = [
            np.bincount(places, risks, count + 1) - np.bincount(missed, risks, count + 1)
            for risks in weights * relative.T
        ]
        for _ in range(4):
            ended, _, share = link._last_stretch(relative, places, target)
            at_risk = [
                np.cumsum(own[::-1])[::-1][1:]
                + np.bincount(places[ended], risks[ended] * share, count)
                for own, risks in zip(through, weights * relative.T, strict=True)
            ]
            link = replace(link, hazards=self.events / np.maximum(np.transpose(at_risk), TINY))
        return link

    def figures(self, scores: Floats, times: Floats) -> Floats:
        return self._incidence(_relative(scores)[:, None] * self.hazards, times)

    def blurred(self, scores: Floats, variances: Floats, times: Floats) -> Floats:
        figures = self.figures(scores, times)
        if (vague := variances[:, 0] > 0).any():
            spread = np.sqrt(variances[vague]) * (np.arange(self.columns) == 0)
            figures[vague] = sum(
                mass * self.figures(scores[vague] + node * spread, times)
                for node, mass in zip(NODES, MASSES, strict=True)
            )
        return figures

    def bounds(self, scores: Floats, variances: Floats, times: Floats) -> tuple[Floats, Floats]:
        """The delta method, on the log of minus the log of being free of the event."""

        def scaled(scores: Floats) -> Floats:
            return np.log(-np.log1p(-self.figures(scores, times).clip(TINY, 1 - TINY)))

        # An early hazard rests on fewer events than the intercept, whose doubt is in ``variances``.
        events = self._read(np.cumsum(self.events, axis=0)[None], times) + 0.5
        squares = Z**2 * (1 / events - 1 / (self.events.sum(axis=0)[:, None] + 0.5)).clip(0)
        for moved in Z * np.sqrt(variances) * np.eye(self.columns)[:, None]:
            squares = squares + ((scaled(scores + moved) - scaled(scores - moved)) / 2) ** 2
        centre, half = scaled(scores), np.sqrt(squares).clip(max=-np.log(TINY))
        return -np.expm1(-np.exp(centre - half)), -np.expm1(-np.exp(centre + half))

    def coarse(self, times: Floats) -> Self:
        asked = np.searchsorted(self.times, times, side="right")
        starts = np.unique([0, *asked])
        starts = starts[starts < len(self.times)]
        hazards, events = (np.add.reduceat(part, starts) for part in (self.hazards, self.events))
        ends = np.maximum.reduceat(self.times, starts)
        return type(self)(ends, hazards, events)

    def _incidence(self, hazards: Floats, times: Floats) -> Floats:
        total = hazards.sum(axis=2, keepdims=True)
        ending = np.exp(total - np.cumsum(total, axis=1)) * -np.expm1(-total)
        shares = hazards / np.maximum(total, 1e-300)
        return self._read(np.cumsum(ending * shares, axis=1), times).clip(0, 1)

    def _read(self, totals: Floats, times: Floats) -> Floats:
        """Cases by own times by causes, as cases by causes by ``times``."""
        reached = np.searchsorted(self.times, times, side="right")
        return totals[:, reached - 1].transpose(0, 2, 1) * (reached > 0)

    def _had(self, target: Target) -> Bools:
        return np.column_stack([target.events, target.competing][: self.columns])

    def _places(self, target: Target) -> Ints:
        """How many of the times each case came through."""
        ending = np.searchsorted(self.times, target.values).clip(max=len(self.times) - 1)
        passed = np.searchsorted(self.times, target.values, side="right")
        return np.where(target.events | target.competing, ending, passed)

    def _missed(self, target: Target, places: Ints) -> Ints:
        """How many of the times had passed before each case came under observation."""
        if target.entries is None:
            return np.zeros_like(places)
        passed = np.searchsorted(self.times, target.entries, side="right")
        return np.minimum(passed * (target.entries > 0), places)

    def _last_stretch(
        self, relative: Floats, places: Ints, target: Target
    ) -> tuple[Ints, Floats, Floats]:
        """The cases that ended, their hazards then, and the share of those that they ran."""
        ended = np.flatnonzero(target.events | target.competing)
        hazards = self.hazards[places[ended]] * relative[ended]
        total = hazards.sum(axis=1).clip(TINY**0.5)
        return ended, hazards, 1 / total - np.exp(-total) / -np.expm1(-total)


def _relative(scores: Floats) -> Floats:
    return np.exp(scores.clip(np.log(TINY), -np.log(TINY)))


def _ending_times(target: Target) -> Floats:
    """All of them if few; else some that are evenly spread over the endings, and over time."""
    endings = np.sort(target.values[target.events | target.competing])
    if len(endings) == 0:
        return np.array([target.values.max()])
    if len(distinct := np.unique(endings)) <= _MOST_TIMES:
        return distinct
    by_count = np.linspace(0, len(endings) - 1, _MOST_TIMES // 2).astype(int)
    by_time = np.searchsorted(endings, np.linspace(endings[0], endings[-1], _MOST_TIMES // 2))
    return np.unique(endings[np.concatenate([by_count, by_time])])
