"""How much of a regression's score a patient's blanks hide."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Codes, Floats
from casekin.evidence.estimate.model.terms import Terms, TermShape
from casekin.evidence.estimate.model.variables import Values, Variables, by_case
from casekin.storable import storable


@storable("regression-blanks")
@dataclass(frozen=True, eq=False)
class Blanks:
    """The score as straight lines, which the other values partly foretell, and a remainder."""

    slopes: Floats
    """Variables by columns."""
    remainders: Floats
    """Features by columns: the variance of their terms about those lines."""

    def variances(self, variables: Variables, codes: Codes) -> Floats:
        """Cases by columns."""
        remaining = by_case(1.0 * np.isnan(codes), self.remainders)
        return variables.unknown(codes, self.slopes) + remaining


def fit_blanks(
    variables: Variables, terms: Terms, values: Values, slopes: Floats, coefficients: Floats
) -> Blanks:
    """``slopes`` are those of the lines, and ``coefficients`` those of the ``terms``."""
    tilts = np.zeros_like(slopes)
    for moved, other in (terms.pairs.T, terms.pairs.T[::-1]):
        own = terms.tilts[moved] * terms.means[other] * (terms.shapes[moved] != TermShape.ONE)
        np.add.at(tilts, terms.variables[moved], own[:, None] * coefficients)
    sources = np.where(terms.shapes == TermShape.ONE, -1, variables.features[terms.variables])
    sources, read = sources[terms.pairs], terms.read(variables, values)
    remainders = np.zeros((values.codes.shape[1], slopes.shape[1]))
    for feature in np.unique(sources[sources >= 0]):
        its, lines = (sources == feature).any(axis=1), variables.features == feature
        left = read[its].T @ coefficients[its] - values.lines[:, lines] @ tilts[lines]
        if (filled := ~np.isnan(values.codes[:, feature])).any():
            remainders[feature] = left[filled].var(axis=0)
    return Blanks(slopes + tilts, remainders)
