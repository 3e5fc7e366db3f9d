"""A learned distance mixed with plain resemblance under the clinician's feature weights."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Codes, Floats, Ints
from casekin.distances.base import Model, Origin, Points, Searcher
from casekin.distances.pipeline import Pipeline
from casekin.distances.plain import GRID, gower
from casekin.distances.recipe import Recipe
from casekin.preparation.encoding import Encoding

_CODES = "steering"


@dataclass(frozen=True, eq=False)
class Steered(Model):
    model: Model
    encoding: Encoding
    weights: Floats
    share: float
    references: Codes | None
    """Graded codes that show what a stored case's blank is expected to cost; None skips blanks."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        return self.model.place(codes, origin) | {_CODES: self.encoding.graded(codes)}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.mixed(self.model.distances(queries, cases), queries, cases)

    def mixed(self, learned: Floats, queries: Points, cases: Points) -> Floats:
        learned = learned / (self.model.scale if isinstance(self.model, Pipeline) else 1.0)
        if self.references is None:
            steered = gower(queries[_CODES], cases[_CODES], self.weights)
        else:
            steered = _expected_gower(queries[_CODES], cases[_CODES], self.weights, self.references)
        return np.where(np.isnan(steered), learned, learned + self.share * (steered - learned))

    def relevance(self) -> Floats:
        steered = self.weights / self.weights.sum()
        return (1 - self.share) * self.model.relevance() + self.share * steered

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        return queries | self.model.resampled(queries, rng)


class SteeredSearcher(Searcher):
    def __init__(self, model: Steered, cases: Points, learned: Searcher) -> None:
        super().__init__(model, cases)
        self._mixed = model.mixed
        self._learned = learned

    def distances(self, queries: Points) -> Floats:
        return self._mixed(self._learned.distances(queries), queries, self.cases)


@njit(nogil=True, cache=True)
def _expected_gower(queries: Codes, cases: Codes, weights: Floats, references: Codes) -> Floats:
    """Over the query's features, where a blank costs the mean difference of the ``references``."""
    distances = np.full((len(queries), len(cases)), np.nan)
    for query in range(len(queries)):
        own = queries[query]
        features = np.flatnonzero((weights > 0) & (own == own))
        usual, whole = np.ones(len(own)), 0.0
        for feature in features:
            total, count = 0.0, 0
            for value in references[:, feature]:
                if value == value:
                    total, count = total + min(abs(value - own[feature]), 1.0), count + 1
            usual[feature] = total / count if count else 1.0
            whole += weights[feature]
        for case in range(len(cases) if whole else 0):
            total = 0.0
            for feature in features:
                gap = abs(cases[case, feature] - own[feature])
                total += weights[feature] * (min(gap, 1.0) if gap == gap else usual[feature])
            distances[query, case] = np.rint(total / whole * GRID) / GRID
    return distances


def steer(
    model: Model,
    points: Points,
    codes: Codes,
    encoding: Encoding,
    recipe: Recipe,
    references: Ints | None,
) -> tuple[Model, Points]:
    """The model and its stored points under the recipe's steering, if it has any weights."""
    weights = np.array([recipe.feature_weights.get(name, 0.0) for name in encoding.names], float)
    weights /= [
        encoding.embeddings[n].width if n in encoding.embeddings else 1 for n in encoding.names
    ]
    if not weights.any():
        return model, points
    codes = encoding.graded(codes)
    sample = None if references is None else codes[references]
    return Steered(model, encoding, weights, recipe.steering, sample), points | {_CODES: codes}
