"""Curves, thresholds and interactions: each term is the product of two factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.evidence.estimate.model.variables import KNOTS, SAMPLE, Values, Variables
from casekin.evidence.estimate.votes import ratio
from casekin.storable import storable


class TermShape(IntEnum):
    """What a factor makes of its variable. Project files hold the numbers."""

    ONE = 0
    LINE = 1
    SKEW = 2
    """From the normal score to the number on its own scale."""
    WAVE = 3
    ABOVE = 4
    BELOW = 5


# Cosines over the range of normal scores. Finer ones are smaller, so that under one prior variance
# their sum is a smooth curve (Solin and Särkkä 2020).
_SHAPES: dict[TermShape, Callable[[Floats, Floats], Floats]] = {
    TermShape.WAVE: lambda z, k: np.cos((k + 1) * np.pi * (z / KNOTS[-1] + 1) / 2) / k,
    TermShape.ABOVE: lambda z, cuts: 2.0 * (z > cuts),
    TermShape.BELOW: lambda z, cuts: 2.0 * (z <= cuts),
}


class Factor(NamedTuple):
    variable: int
    shape: TermShape
    cut: float = 0.0
    """Where a threshold lies, or which wave it is."""


ONE = Factor(0, TermShape.ONE)
Term = tuple[Factor, Factor]


@storable("regression-terms")
@dataclass(frozen=True, eq=False)
class Terms:
    variables: Ints
    shapes: Ints
    cuts: Floats
    means: Floats
    tilts: Floats
    """These five are by factor. A blank gets the straight line, in its variable, that fits best."""
    pairs: Ints
    """The two factors of each term."""

    def __len__(self) -> int:
        return len(self.pairs)

    def factors(self, variables: Variables, values: Values) -> Floats:
        """Factors by cases."""
        factors = values.lines.T[self.variables]
        factors[self.shapes == TermShape.ONE] = 1.0
        for shape, function in _SHAPES.items():
            if (which := self.shapes == shape).any():
                factors[which] = function(factors[which], self.cuts[which, None])
        if (skews := self.shapes == TermShape.SKEW).any():
            own = variables.standard(values.codes, self.variables[skews])
            factors[skews] = own.T - factors[skews]
        blank = np.isnan(values.codes).T[variables.features[self.variables]]
        straight = self.means[:, None] + self.tilts[:, None] * values.lines.T[self.variables]
        np.copyto(factors, straight, where=blank & (self.shapes > TermShape.LINE)[:, None])
        return factors

    def read(self, variables: Variables, values: Values) -> Floats:
        """Terms by cases."""
        factors = self.factors(variables, values)
        products = factors[self.pairs[:, 0]]
        paired = np.flatnonzero(self.shapes[self.pairs[:, 1]] != TermShape.ONE)
        products[paired] *= factors[self.pairs[paired, 1]]
        return products


def fit_terms(terms: Sequence[Term], variables: Variables, values: Values) -> Terms:
    factors = list(dict.fromkeys(factor for term in terms for factor in term))
    place = {factor: number for number, factor in enumerate(factors)}
    blanked = Terms(
        np.array([factor.variable for factor in factors], dtype=np.int64),
        np.array([factor.shape for factor in factors], dtype=np.int64),
        np.array([factor.cut for factor in factors], dtype=float),
        np.full(len(factors), np.nan),
        np.zeros(len(factors)),
        np.array([[place[a], place[b]] for a, b in terms], dtype=np.int64).reshape(-1, 2),
    )
    sample = blanked.factors(variables, values.take(slice(SAMPLE)))
    filled = ~np.isnan(sample)
    sample, lines = np.nan_to_num(sample), values.lines[:SAMPLE].T[blanked.variables] * filled
    tilts = ratio((sample * lines).sum(axis=1), (lines**2).sum(axis=1))
    return replace(blanked, means=ratio(sample.sum(axis=1), filled.sum(axis=1)), tilts=tilts)
