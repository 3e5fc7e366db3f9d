"""From a regression's scores to the risk of an event, and of what competes with it.

Cause-specific proportional hazards in grouped time (Prentice and Gloeckler 1978), which is exact
under any number of ties: with no scores it gives the Kaplan–Meier and Aalen–Johansen estimates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.intervals import Z
from casekin.evidence.estimate.model.links import Link, log_ratios
from casekin.storable import storable

_MOST_TIMES = 200
_PERIODS = 3
_SLOPE_SPREAD = 0.2
_RIVAL_PRIOR = 16.0
_TINY = 1e-12
_HERMITE = ((-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6))


@storable("model-time-link")
@dataclass(frozen=True, eq=False)
class TimeLink(Link):
    times: Floats
    """At which follow-up can end."""
    hazards: Floats
    """Times by causes, at scores of 0."""
    events: Floats
    """Times by causes: how many the hazards rest on."""
    periods: Ints
    """Of each time."""
    slopes: Floats
    """Periods by causes. A score may count for more early on than later."""
    average: Floats
    """Times by causes: the hazards with no regard to scores."""

    @classmethod
    def starts(cls, target: Target, weights: Floats) -> list[Link]:
        causes = 1 if target.ruled_out is None else 2
        times = _ending_times(target)
        nothing, periods = np.zeros((len(times), causes)), np.zeros(len(times), dtype=np.int64)
        link = cls(times, nothing, nothing, periods, np.ones((1, causes)), nothing)
        places = link._places(target)
        events = [np.bincount(places, weights * had, len(times) + 1) for had in link._had(target).T]
        link = replace(link, events=np.array(events, float).T[:-1])
        for _ in range(4):
            link = link.refitted(np.zeros((len(weights), causes)), target, weights)
        return [replace(link, average=link.hazards)]

    @property
    def columns(self) -> int:
        return self.hazards.shape[1]

    def working(self, scores: Floats, target: Target, column: int) -> tuple[Floats, Floats]:
        expected = self._expected(scores, target)[..., column].sum(axis=1)
        return self._had(target)[:, column] - expected, expected + _TINY

    def refitted(self, scores: Floats, target: Target, weights: Floats) -> Self:
        places, relative = self._places(target), self._relative(scores)
        ended, _, share = self._last_stretch(relative, places, target)
        count = len(self.times)
        at_risk = np.zeros_like(self.hazards)
        for period, cause in np.ndindex(self.slopes.shape):
            risks = weights * relative[:, period, cause]
            later = np.cumsum(np.bincount(places, risks, count + 1)[::-1])[::-1][1:]
            within = np.bincount(places[ended], risks[ended] * share, count)
            at_risk[self.periods == period, cause] = (later + within)[self.periods == period]
        return replace(self, hazards=self.events / np.maximum(at_risk, _TINY))

    def finished(self, scores: Floats, target: Target, weights: Floats) -> Self:
        """Follow-up is cut into periods of equally many events, each with its slope."""
        before = np.cumsum(self.events[:, 0]) - self.events[:, 0]
        periods = (_PERIODS * before / (self.events[:, 0].sum() + 1e-6)).astype(np.int64)
        periods = periods.clip(max=_PERIODS - 1)
        link = replace(self, periods=periods, slopes=np.ones((_PERIODS, self.columns)))
        for _ in range(3):
            link = link.refitted(scores, target, weights)
            seen, expected = (
                weights[:, None, None] * tally.reshape(len(scores), _PERIODS, -1)
                for tally in link.tallies(scores, target)
            )
            centres = (expected * scores[:, None]).sum(axis=0) / (expected.sum(axis=0) + _TINY)
            apart = scores[:, None] - centres
            pull = ((seen - expected) * apart).sum(axis=0) + (1 - link.slopes) / _SLOPE_SPREAD**2
            step = pull / ((expected * apart**2).sum(axis=0) + _SLOPE_SPREAD**-2)
            # Their mean stays 1: fitted to these very cases, it would undo the shrinkage.
            slopes = link.slopes + step
            link = replace(link, slopes=(slopes - slopes.mean(axis=0) + 1).clip(0.2, 2))
        return link.refitted(scores, target, weights).refitted(scores, target, weights)

    def tallies(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        """By period and cause."""
        period = self.periods[self._places(target).clip(max=len(self.times) - 1)]
        within = period[:, None] == np.arange(len(self.slopes))
        seen = 1.0 * (within[..., None] & self._had(target)[:, None])
        shape = len(scores), self.slopes.size
        return seen.reshape(shape), self._expected(scores, target).reshape(shape)

    def shifts(self, seen: Floats, expected: Floats, patients: Floats, prior: float) -> Floats:
        """One departure for all of follow-up, and a warier one from that in each period.

        ``prior`` was chosen for the event, so what competes with it is never trusted as readily.
        """
        priors = np.array([prior, max(prior, _RIVAL_PRIOR)])[: self.columns]
        periods = len(self.slopes)
        totals = (self._by_cause(tally) for tally in (seen, expected))
        whole = np.tile(log_ratios(next(totals), next(totals), patients, priors), periods)
        return whole + log_ratios(
            seen, expected * np.exp(whole), patients, np.tile(2 * priors, periods)
        )

    def figures(self, scores: Floats, shifts: Floats, times: Floats) -> Floats:
        relative = self._relative(scores) * np.exp(shifts).reshape(-1, *self.slopes.shape)
        return self._incidence(relative[:, self.periods] * self.hazards, times)

    def blurred(self, scores: Floats, variances: Floats, shifts: Floats, times: Floats) -> Floats:
        figures = self.figures(scores, shifts, times)
        if (vague := variances[:, 0] > 0).any():
            spread = np.sqrt(variances[vague]) * (np.arange(self.columns) == 0)
            figures[vague] = sum(
                weight * self.figures(scores[vague] + node * spread, shifts[vague], times)
                for node, weight in _HERMITE
            )
        return figures

    def bounds(
        self, figures: Floats, scores: Floats, reach: Floats, shifts: Floats, times: Floats
    ) -> tuple[Floats, Floats]:
        """The delta method, on the log of minus the log of being free of the event."""

        def scaled(risks: Floats) -> Floats:
            return np.log(-np.log1p(-risks.clip(_TINY, 1 - _TINY)))

        # An early hazard rests on fewer events than the intercept, whose doubt is in the reach.
        events = self._read(np.cumsum(self.events, axis=0)[None], times) + 0.5
        squares = Z**2 * (1 / events - 1 / (self.events.sum(axis=0)[:, None] + 0.5)).clip(0)
        for moved in np.eye(self.columns):
            low, high = (
                scaled(self.figures(scores + side * moved * reach.clip(max=3), shifts, times))
                for side in (-1, 1)
            )
            squares = squares + ((high - low) / 2) ** 2
        centre, half = scaled(figures), np.sqrt(squares).clip(max=10)
        return -np.expm1(-np.exp(centre - half)), -np.expm1(-np.exp(centre + half))

    def overall(self, times: Floats) -> Floats:
        return self._incidence(self.average[None], times)[0]

    def chance(self, expected: Floats) -> Floats:
        return 1 / (self._by_cause(expected) + _TINY)

    def coarse(self, times: Floats) -> Self:
        asked = np.searchsorted(self.times, times, side="right")
        starts = np.unique([0, *asked, *(np.flatnonzero(np.diff(self.periods)) + 1)])
        starts = starts[starts < len(self.times)]
        hazards, events, average = (
            np.add.reduceat(values, starts) for values in (self.hazards, self.events, self.average)
        )
        ends = np.maximum.reduceat(self.times, starts)
        return type(self)(ends, hazards, events, self.periods[starts], self.slopes, average)

    def _incidence(self, hazards: Floats, times: Floats) -> Floats:
        total = hazards.sum(axis=2, keepdims=True)
        ending = np.exp(total - np.cumsum(total, axis=1)) * -np.expm1(-total)
        shares = hazards / np.maximum(total, 1e-300)
        return self._read(np.cumsum(ending * shares, axis=1), times).clip(0, 1)

    def _read(self, totals: Floats, times: Floats) -> Floats:
        """Cases by own times by causes, as cases by causes by ``times``."""
        reached = np.searchsorted(self.times, times, side="right")
        return totals[:, reached - 1].transpose(0, 2, 1) * (reached > 0)

    def _by_cause(self, tally: Floats) -> Floats:
        return tally.reshape(-1, *self.slopes.shape).sum(axis=1)

    def _relative(self, scores: Floats) -> Floats:
        """Cases by periods by causes."""
        return np.exp((scores[:, None] * self.slopes).clip(-20, 20))

    def _had(self, target: Target) -> Bools:
        return np.column_stack([target.events, target.competing][: self.columns])

    def _places(self, target: Target) -> Ints:
        """How many of the times each case came through."""
        ending = np.searchsorted(self.times, target.values).clip(max=len(self.times) - 1)
        passed = np.searchsorted(self.times, target.values, side="right")
        return np.where(target.events | target.competing, ending, passed)

    def _last_stretch(
        self, relative: Floats, places: Ints, target: Target
    ) -> tuple[Ints, Floats, Floats]:
        """The cases that ended, their hazards then, and the share of those that they ran."""
        ended = np.flatnonzero(target.events | target.competing)
        hazards = self.hazards[places[ended]] * relative[ended, self.periods[places[ended]]]
        total = hazards.sum(axis=1).clip(1e-4)
        return ended, hazards, 1 / total - np.exp(-total) / -np.expm1(-total)

    def _expected(self, scores: Floats, target: Target) -> Floats:
        """The hazard that each case ran, by period and cause."""
        places, relative = self._places(target), self._relative(scores)
        expected = self._cumulative[places] * relative
        ended, hazards, share = self._last_stretch(relative, places, target)
        expected[ended, self.periods[places[ended]]] += share[:, None] * hazards
        return expected

    @cached_property
    def _cumulative(self) -> Floats:
        steps = np.zeros((len(self.times) + 1, *self.slopes.shape))
        steps[np.arange(len(self.times)) + 1, self.periods] = self.hazards
        return np.cumsum(steps, axis=0)


def _ending_times(target: Target) -> Floats:
    """All of them if few; else some that are evenly spread over the endings, and over time."""
    endings = np.sort(target.values[target.events | target.competing])
    if len(endings) == 0:
        return np.array([target.values.max()])
    if len(distinct := np.unique(endings)) <= _MOST_TIMES:
        return distinct
    by_count = np.linspace(0, len(endings) - 1, _MOST_TIMES * 3 // 4).astype(int)
    by_time = np.searchsorted(endings, np.linspace(endings[0], endings[-1], _MOST_TIMES // 4))
    return np.unique(endings[np.concatenate([by_count, by_time])])
