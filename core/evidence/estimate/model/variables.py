"""Features as the regression reads them. The outcome plays no part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.storable import storable
from casekin.threads import blocks

_KNOTS = 25
_REACH = 2.8  # the normal score of the outermost knots; beyond them a number counts for no more
_MOST_LEVELS = 30
_FEWEST = 3  # cases, for a category or a blank to get an indicator
_INDICATOR = 1.5  # so that a usual effect of a category is that of a standard deviation
_MOST_PLAIN = 250  # with more variables, the regression is on their principal components
_COMPONENTS = 120
_COMPONENT_ROWS = 1000
_COMPONENT_VARIANCE = 10.0
_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Values:
    """Some cases, as codes and as variables."""

    codes: Codes
    lines: Floats
    """Cases by variables, centred. A blank holds what the other values suggest."""
    base: Floats
    """What every regression starts from: the lines, or their principal components."""

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints | slice) -> "Values":
        lines = self.lines[rows]
        return Values(
            self.codes[rows], lines, lines if self.base is self.lines else self.base[rows]
        )


@storable("model-variables")
@dataclass(frozen=True, eq=False)
class Variables:
    """The normal score of each number, then an indicator for each common category and blank.

    Normal scores go by rank, so neither skew nor a wild value has any leverage.
    """

    features: Ints
    """The feature behind each variable."""
    knots: Floats
    """Numbers by quantiles."""
    scores: Floats
    """The normal score at each knot."""
    moments: Floats
    """The numbers' means and standard deviations, once kept within the knots."""
    levels: Floats
    """The category of each indicator, or NaN for a blank."""
    centres: Floats
    precision: Floats
    """The inverse of the variables' covariance; empty when they are too many."""
    components: Floats
    """Variables by principal components; empty unless the variables are too many."""

    @property
    def numbers(self) -> int:
        """So many variables, the first, are numbers."""
        return len(self.knots)

    @property
    def wide(self) -> bool:
        return self.components.size > 0

    @cached_property
    def marks_blank(self) -> Bools:
        return np.concatenate([np.zeros(self.numbers, bool), np.isnan(self.levels)])

    @cached_property
    def can_bend(self) -> Bools:
        """The variables with three values or more."""
        bends = (np.diff(self.knots, axis=1) > 0).sum(axis=1) > 1
        return np.concatenate([bends, np.zeros(len(self.levels), bool)])

    def read(self, codes: Codes, *, base: bool = True) -> Values:
        """Without ``base``, the principal components are not worked out."""
        lines = self._uncentred(codes) - self.centres
        blank = np.isnan(lines)
        lines[blank] = 0.0
        for rows, places, precision in self._gaps(blank[:, : self.numbers]):
            pulls = np.einsum("rbv,rv->rb", self.precision[places], lines[rows])
            lines[rows[:, None], places] = -np.linalg.solve(precision, pulls[..., None])[..., 0]
        return Values(codes, lines, lines @ self.components if self.wide and base else lines)

    def standard(self, codes: Codes, variables: Ints) -> Floats:
        """Some numbers on their own scale, in standard deviations."""
        knots, (means, spreads) = self.knots[variables], self.moments[:, variables]
        return (
            codes[:, self.features[variables]].clip(knots[:, 0], knots[:, -1]) - means
        ) / spreads

    def unknown(self, codes: Codes, slopes: Floats) -> Floats:
        """The variance that blank numbers leave in ``lines @ slopes``, given the other values."""
        variances = np.zeros((len(codes), slopes.shape[1]))
        for rows, places, precision in self._gaps(
            np.isnan(codes[:, self.features[: self.numbers]])
        ):
            solved = np.linalg.solve(precision, slopes[places])
            variances[rows] = (slopes[places] * solved).sum(axis=1)
        return variances

    def _uncentred(self, codes: Codes) -> Floats:
        lines = np.empty((len(codes), len(self.features)))
        if self.numbers:
            places = self._placed(codes[:, self.features[: self.numbers]].T)
            lines[:, : self.numbers] = np.interp(places, self._axis, self.scores.ravel()).T
        flagged = codes[:, self.features[self.numbers :]]
        blank = np.isnan(flagged)
        levels = np.where(blank, np.nan, flagged == self.levels)
        lines[:, self.numbers :] = _INDICATOR * np.where(np.isnan(self.levels), blank, levels)
        return lines

    def _placed(self, values: Floats) -> Floats:
        """Numbers by cases, laid end to end on one axis so that one interpolation does for all."""
        low, high = self.knots[:, :1], self.knots[:, -1:]
        return ((values - low) / (high - low)).clip(0, 1) + 2 * np.arange(self.numbers)[:, None]

    @cached_property
    def _axis(self) -> Floats:
        return self._placed(self.knots).ravel()

    def _gaps(self, blank: Bools) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Rows with equally many blank numbers, the places of those, and their precision."""
        counts = blank.sum(axis=1) * (self.precision.size > 0)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for block in blocks(len(alike), _CELLS // (count * len(self.precision))):
                rows = alike[block]
                places = np.nonzero(blank[rows])[1].reshape(len(rows), count)
                yield rows, places, self.precision[places[:, :, None], places[:, None, :]]


def fit_variables(codes: Codes, numeric: Bools, used: Bools) -> Variables:
    """From a sample of cases in random order. Features that are not ``used`` get no variable."""
    numbers = np.flatnonzero(used & numeric & ~np.isnan(codes).all(axis=0))
    knots, scores = _quantiles(codes[:, numbers])
    varies = knots[:, -1] > knots[:, 0]
    numbers, knots, scores = numbers[varies], knots[varies], scores[varies]
    within = codes[:, numbers].clip(knots[:, 0], knots[:, -1])
    moments = np.stack([np.nanmean(within, axis=0), np.nanstd(within, axis=0)])

    fewest = max(_FEWEST, len(codes) // 500)
    flags = [
        (feature, level)
        for feature in np.flatnonzero(used & ~numeric)
        for level in _common_levels(codes[:, feature], fewest)
    ]
    blanks = np.isnan(codes).sum(axis=0)
    gappy = np.flatnonzero(used & (blanks >= fewest) & (blanks <= len(codes) - fewest))
    if len(numbers) + len(flags) + len(gappy) <= _MOST_PLAIN:
        flags += [(feature, np.nan) for feature in gappy]
    features = np.array([*numbers, *(feature for feature, _ in flags)], dtype=np.int64)
    levels = np.array([level for _, level in flags], dtype=float)

    empty = np.empty((0, 0))
    variables = Variables(features, knots, scores, moments, levels, np.zeros(0), empty, empty)
    uncentred = variables._uncentred(codes)
    variables = replace(variables, centres=np.nanmean(uncentred, axis=0))
    lines = variables.read(codes).lines
    if len(features) > _MOST_PLAIN:
        return replace(variables, components=_components(lines[:_COMPONENT_ROWS]))
    return replace(variables, precision=_precision(lines, (~np.isnan(uncentred)).sum(axis=0)))


def _quantiles(values: Floats) -> tuple[Floats, Floats]:
    """Knots and their normal scores. The lowest and the highest value are no knots."""
    counts = (~np.isnan(values)).sum(axis=0)[:, None]
    ranks = np.rint(ndtr(np.linspace(-_REACH, _REACH, _KNOTS)) * (counts - 1)).astype(int)
    spared = counts >= 10
    ranks = ranks.clip(spared, counts - 1 - spared)
    knots = np.take_along_axis(np.sort(values.T, axis=1), ranks, axis=1)
    middles = [(values < knot).sum(axis=0) + (values == knot).sum(axis=0) / 2 for knot in knots.T]
    return knots, ndtri(np.transpose(middles) / counts)


def _common_levels(column: Floats, fewest: int) -> Floats:
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    common = common[(counts[common] >= fewest) & (counts[common] < counts.sum())]
    return levels[common[:1] if len(levels) == 2 else common]


def _precision(lines: Floats, filled: Ints) -> Floats:
    """Correlations are shrunk by how few cases they rest on."""
    covariance = lines.T @ lines / np.sqrt(np.outer(filled, filled))
    trust = 0.97 * len(lines) / (len(lines) + 2 * len(filled))
    return np.linalg.inv(trust * covariance + (1 - trust) * np.diag(np.diag(covariance) + 1e-6))


def _components(lines: Floats) -> Floats:
    """Not whitened, so that one variance for all of them is ridge regression on the variables."""
    strengths, directions = np.linalg.eigh(lines @ lines.T)
    strengths, directions = strengths[::-1][:_COMPONENTS], directions[:, ::-1][:, :_COMPONENTS]
    kept = strengths > 1e-9 * strengths[0]
    scale = np.sqrt(_COMPONENT_VARIANCE * len(lines) / strengths.sum())
    return (lines.T @ (directions[:, kept] * scale / np.sqrt(strengths[kept]))).astype(np.float32)
