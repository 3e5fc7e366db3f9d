"""From a regression's scores to a chance or a mean, for classes and numbers.

A *figure* is what is estimated, as an array of cases by labels by times. The labels are the
classes, or the one number, or the event and its competitors. Only the last has several times.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from casekin.arrays import Floats
from casekin.cases.outcomes import Target
from casekin.storable import storable

_TINY = 1e-12
_SKEWED = 1.0
_POWER = 1.5  # on the log scale, the variance grows as this power of the mean
_LEAST_NOISE = 1e-4


class Link(ABC):
    """Scores are cases by ``columns``."""

    @property
    @abstractmethod
    def columns(self) -> int: ...

    @abstractmethod
    def working(self, scores: Floats, target: Target, column: int) -> tuple[Floats, Floats]:
        """Each case's gradient of the log likelihood in one column, and its information."""

    def refitted(self, scores: Floats, target: Target, weights: Floats) -> Self:
        """With its own parameters fitted to these scores."""
        return self

    def finished(self, scores: Floats, target: Target, weights: Floats) -> Self:
        return self.refitted(scores, target, weights)

    @abstractmethod
    def tallies(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        """What was seen in each case, and what its scores led one to expect."""

    @abstractmethod
    def shifts(self, seen: Floats, expected: Floats, patients: Floats, prior: float) -> Floats:
        """How groups depart from the regression, from their mean tallies. No departure is 0.

        ``prior`` is the number of expected events at which a departure is half believed.
        """

    @abstractmethod
    def figures(self, scores: Floats, shifts: Floats, times: Floats) -> Floats: ...

    @abstractmethod
    def blurred(self, scores: Floats, variances: Floats, shifts: Floats, times: Floats) -> Floats:
        """The mean of ``figures`` when the scores are uncertain."""

    @abstractmethod
    def bounds(
        self, figures: Floats, scores: Floats, reach: Floats, shifts: Floats, times: Floats
    ) -> tuple[Floats, Floats]:
        """How low and high ``figures`` would be with scores that are off by ``reach``."""

    @abstractmethod
    def overall(self, times: Floats) -> Floats:
        """Labels by times, among the cases learned from."""

    @abstractmethod
    def chance(self, expected: Floats) -> Floats:
        """Groups by columns: the variance of the score as measured on one of their patients."""

    @property
    def unit(self) -> float:
        """A score's size beside one of log odds."""
        return 1.0

    def coarse(self, times: Floats) -> Self:
        """Quicker, and as good as the same at ``times``."""
        return self


def log_ratios(seen: Floats, expected: Floats, patients: Floats, prior: Floats | float) -> Floats:
    """Observed over expected events, with ``prior`` added to both."""
    return np.log((patients[:, None] * seen + prior) / (patients[:, None] * expected + prior))


@storable("model-class-link")
@dataclass(frozen=True, eq=False)
class ClassLink(Link):
    """Multinomial logistic. Of two classes, only the second has a score."""

    shares: Floats
    start: Floats
    """The log odds at scores of 0."""

    @classmethod
    def starts(cls, target: Target, weights: Floats) -> list[Link]:
        counts = np.bincount(target.values.astype(int), weights, len(target.classes))
        return [cls(counts / counts.sum(), np.log(counts + 0.1))]

    @property
    def columns(self) -> int:
        return 1 if len(self.shares) == 2 else len(self.shares)

    def working(self, scores: Floats, target: Target, column: int) -> tuple[Floats, Floats]:
        label = column + len(self.shares) - self.columns
        chances = _softmax(self._logs(scores))[:, label]
        return (target.values == label) - chances, chances * (1 - chances) + _TINY

    def tallies(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        seen = target.values[:, None] == np.arange(len(self.shares))
        return 1.0 * seen, _softmax(self._logs(scores))

    def shifts(self, seen: Floats, expected: Floats, patients: Floats, prior: float) -> Floats:
        return log_ratios(seen, expected, patients, prior)

    def figures(self, scores: Floats, shifts: Floats, times: Floats) -> Floats:
        return _softmax(self._logs(scores) + shifts)[..., None]

    def blurred(self, scores: Floats, variances: Floats, shifts: Floats, times: Floats) -> Floats:
        # MacKay's probit approximation, on the variance of a difference between two classes.
        between = variances.mean(axis=1, keepdims=True) * min(self.columns, 2)
        return _softmax((self._logs(scores) + shifts) / np.sqrt(1 + between * np.pi / 8))[..., None]

    def bounds(
        self, figures: Floats, scores: Floats, reach: Floats, shifts: Floats, times: Floats
    ) -> tuple[Floats, Floats]:
        odds = logit(figures.clip(_TINY, 1 - _TINY))
        return expit(odds - reach[..., None]), expit(odds + reach[..., None])

    def overall(self, times: Floats) -> Floats:
        return self.shares[:, None]

    def chance(self, expected: Floats) -> Floats:
        return 1 / (expected * (1 - expected) + _TINY)[:, -self.columns :]

    def _logs(self, scores: Floats) -> Floats:
        logs = np.tile(self.start, (len(scores), 1))
        logs[:, -self.columns :] += scores
        return logs


def _softmax(logs: Floats) -> Floats:
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@storable("model-number-link")
@dataclass(frozen=True, eq=False)
class NumberLink(Link):
    """A score is in standard deviations, or if ``logged`` the log of a ratio to the mean."""

    mean: float
    scale: float
    fences: Floats
    """A wild outcome counts as if it lay on the nearer of these."""
    logged: bool
    noise: float = 1.0
    """The variance of an outcome about its estimate, in units of ``scale``."""

    @classmethod
    def starts(cls, target: Target, weights: Floats) -> list[Link]:
        """A skewed outcome that is never negative is tried on the log scale too."""
        values = np.sort(target.values)
        spared = max(len(values) // 500, int(len(values) >= 10))
        low, high = values[spared], values[-1 - spared]
        reach = high - low or np.inf
        fences = np.array([max(low - reach, values[0]), min(high + reach, values[-1])])
        values = target.values.clip(*fences)
        mean = float(np.average(values, weights=weights))
        spread = float(values.std()) or 1.0
        links: list[Link] = [cls(mean, spread, fences, False)]
        if fences[0] >= 0 and np.mean(((values - mean) / spread) ** 3) > _SKEWED:
            links.append(cls(mean, mean, fences, True))
        return links

    @property
    def columns(self) -> int:
        return 1

    @property
    def unit(self) -> float:
        return min(float(np.sqrt(self.noise)) / 2, 1.0)

    def working(self, scores: Floats, target: Target, column: int) -> tuple[Floats, Floats]:
        seen, expected = (tally[:, 0] for tally in self.tallies(scores, target))
        size = np.exp(scores[:, 0]) if self.logged else np.ones(len(scores))
        weight = size ** (1 - _POWER) / self.noise
        return (seen - expected) / self.scale * weight, size * weight

    def refitted(self, scores: Floats, target: Target, weights: Floats) -> Self:
        gradient, information = self.working(scores, target, 0)
        noise = self.noise * np.average(gradient**2 / information, weights=weights)
        # Halfway, so that a fit with many terms cannot talk itself into having no noise.
        return replace(self, noise=max(float(noise), self.noise / 2, _LEAST_NOISE))

    def tallies(self, scores: Floats, target: Target) -> tuple[Floats, Floats]:
        return target.values.clip(*self.fences)[:, None], self._means(scores)

    def shifts(self, seen: Floats, expected: Floats, patients: Floats, prior: float) -> Floats:
        if self.logged:
            return log_ratios(seen / self.scale, expected / self.scale, patients / 2, prior)
        return (seen - expected) / self.scale * (patients / (patients + 2 * prior))[:, None]

    def figures(self, scores: Floats, shifts: Floats, times: Floats) -> Floats:
        return self._means(scores + shifts).clip(*self.fences)[..., None]

    def blurred(self, scores: Floats, variances: Floats, shifts: Floats, times: Floats) -> Floats:
        return self.figures(scores + self.logged * variances / 2, shifts, times)

    def bounds(
        self, figures: Floats, scores: Floats, reach: Floats, shifts: Floats, times: Floats
    ) -> tuple[Floats, Floats]:
        reach = reach[..., None]
        if self.logged:
            return figures * np.exp(-reach), figures * np.exp(reach.clip(max=5))
        return figures - self.scale * reach, figures + self.scale * reach

    def overall(self, times: Floats) -> Floats:
        return np.array([[self.mean]])

    def chance(self, expected: Floats) -> Floats:
        size = np.maximum(expected / self.scale, 0.01) if self.logged else np.ones_like(expected)
        return self.noise * size ** (_POWER - 2)

    def spreads(self, means: Floats, dispersion: Floats, variances: Floats) -> Floats:
        """The standard deviation of one patient's outcome, if the noise is ``dispersion`` times."""
        size = np.maximum(means, 0.01 * self.scale) if self.logged else self.scale
        return size * np.sqrt(self.chance(means) * dispersion + variances)

    def _means(self, scores: Floats) -> Floats:
        return self.mean * np.exp(scores) if self.logged else self.mean + self.scale * scores
