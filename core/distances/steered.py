"""A learned distance mixed with plain resemblance under the clinician's feature weights."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Codes, Floats
from casekin.distances.base import Model, Origin, Points, Searcher
from casekin.distances.pipeline import Pipeline
from casekin.distances.plain import gower
from casekin.distances.recipe import Recipe
from casekin.preparation.encoding import Encoding

_CODES = "steering"


@dataclass(frozen=True, eq=False)
class Steered(Model):
    model: Model
    weights: Floats
    share: float

    def place(self, codes: Codes, origin: Origin) -> Points:
        return self.model.place(codes, origin) | {_CODES: codes}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.mixed(self.model.distances(queries, cases), queries, cases)

    def mixed(self, learned: Floats, queries: Points, cases: Points) -> Floats:
        learned = learned / (self.model.scale if isinstance(self.model, Pipeline) else 1.0)
        steered = gower(queries[_CODES], cases[_CODES], self.weights)
        return np.where(np.isnan(steered), learned, learned + self.share * (steered - learned))

    def relevance(self) -> Floats:
        steered = self.weights / self.weights.sum()
        return (1 - self.share) * self.model.relevance() + self.share * steered

    def searcher(self, cases: Points) -> Searcher:
        return _SteeredSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        return queries | self.model.resampled(queries, rng)


class _SteeredSearcher(Searcher):
    def __init__(self, model: Steered, cases: Points) -> None:
        super().__init__(model, cases)
        self._mixed = model.mixed
        self._learned = model.model.searcher(cases)

    def distances(self, queries: Points) -> Floats:
        return self._mixed(self._learned.distances(queries), queries, self.cases)


def steer(
    model: Model, points: Points, codes: Codes, encoding: Encoding, recipe: Recipe
) -> tuple[Model, Points]:
    """The model and its stored points under the recipe's steering, if it has any."""
    if not recipe.steering:
        return model, points
    weights = np.array([recipe.feature_weights.get(name, 0.0) for name in encoding.names], float)
    if not weights.any():
        return model, points
    return Steered(model, weights, recipe.steering), points | {_CODES: codes}
