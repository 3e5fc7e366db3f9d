"""From a regression's score to a number: a cumulative probit model (Liu et al. 2017).

The outcome is a rising function of the score plus normal noise, and that function is learned from
the outcome's ranks. So one model serves symmetric, skewed and tied numbers, a wild outcome has no
leverage, and no mean or range leaves the cohort's own.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from casekin.arrays import Floats
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.intervals import TINY, Z
from casekin.evidence.estimate.model.links import Link
from casekin.evidence.estimate.model.variables import KNOTS, knots_of
from casekin.storable import storable

_FINEST = (KNOTS[1] - KNOTS[0]) / 2  # with less noise, the mean would rise in stairs


@storable("number-link")
@dataclass(frozen=True, eq=False)
class NumberLink(Link):
    """The outcome is cut into bands, at quantiles."""

    ends: Floats
    """Bands by their lowest and highest outcome."""
    means: Floats
    """Of each band."""
    shares: Floats
    """Of the patients, below each cut between two bands."""
    cuts: Floats
    """On the scale of the scores."""
    noise: float = 1.0
    """A standard deviation, on that scale."""

    @classmethod
    def start(cls, target: Target, weights: Floats) -> Self:
        knots = knots_of(target.values[:, None])[0]
        # A wild outcome counts as twice as far from the median as the outermost knot.
        ends = knots[[0, -1]]
        reach = np.abs(ends - np.median(knots)) if np.ptp(knots) else np.inf
        values = target.values.clip(*(ends + reach * np.array([-1, 1])))
        tops = np.unique([*knots, values.max()])
        bands = np.searchsorted(tops, values)
        lows = [values[bands == band].min() for band in range(len(tops))]
        sizes = np.bincount(bands, weights)
        shares = np.cumsum(sizes)[:-1] / sizes.sum()
        means = np.bincount(bands, weights * values) / sizes
        return cls(np.column_stack([lows, tops]), means, shares, ndtri(shares))

    @property
    def columns(self) -> int:
        return 1

    @property
    def unit(self) -> float:
        """Logistic noise has a standard deviation of pi over the root of 3."""
        return float(self.noise * np.sqrt(3) / np.pi)

    def working(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        mean, square = self.errors(scores, target)
        return mean / self.noise, (1 - square + mean**2).clip(TINY, 1) / self.noise**2

    def errors(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        """The mean and mean square of each case's noise, in standard deviations, given its band."""
        bands = np.searchsorted(self.ends[:-1, 1], target.values)[:, None]
        edges = np.concatenate([[-1 / TINY], self.cuts, [1 / TINY]])
        low, high = ((edges[bands + end] - scores) / self.noise for end in (0, 1))
        side = np.where(low + high > 0, -1, 1)  # the lower tail keeps its precision
        near, far = np.maximum(side * low, side * high), np.minimum(side * low, side * high)
        mass = log_ndtr(near) + np.log(-np.expm1(log_ndtr(far) - log_ndtr(near) - TINY))
        at_near, at_far = (np.exp(-(end**2 + np.log(2 * np.pi)) / 2 - mass) for end in (near, far))
        return side * (at_far - at_near), 1 + far * at_far - near * at_near

    def refitted(self, scores: Floats, target: Target, weights: Floats) -> Self:
        """One step of expectation-maximisation, then cuts that give each band its share."""
        square = np.average(self.errors(scores, target)[1][:, 0], weights=weights)
        noise = max(self.noise * max(float(square), 0.0) ** 0.5, _FINEST)
        sizes, edges = np.histogram(scores[:, 0], 2 * len(KNOTS), weights=weights)
        middles = (edges[1:] + edges[:-1]) / 2
        reach = 2 * noise * KNOTS[-1]
        grid = np.linspace(edges[0] - reach, edges[-1] + reach, 2 * len(edges))
        below = ndtr((grid[:, None] - middles) / noise) @ sizes / sizes.sum()
        cuts = np.interp(ndtri(self.shares), ndtri(below.clip(TINY, 1 - TINY)), grid)
        return replace(self, noise=noise, cuts=cuts)

    def figures(self, scores: Floats, times: Floats) -> Floats:
        return self.blurred(scores, np.zeros_like(scores), times)

    def blurred(self, scores: Floats, variances: Floats, times: Floats) -> Floats:
        above = ndtr((scores - self.cuts) / np.sqrt(self.noise**2 + variances))
        return (self.means[0] + (above * np.diff(self.means)).sum(axis=1))[:, None, None]

    def bounds(self, scores: Floats, variances: Floats, times: Floats) -> tuple[Floats, Floats]:
        reach = Z * np.sqrt(variances)
        return self.figures(scores - reach, times), self.figures(scores + reach, times)

    def outcomes(self, noisy: Floats) -> Floats:
        """The outcome that goes with each score plus noise."""
        outer = [self.cuts[0], self.cuts[-1]] if len(self.cuts) else [0, 0]
        edges = np.concatenate([[outer[0] - _FINEST], self.cuts.repeat(2), [outer[1] + _FINEST]])
        return np.interp(noisy, edges, self.ends.ravel())
