"""One view's preparation and distance, fitted together."""

from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Codes, Floats, Ints
from casekin.distances.base import Distance, Model, Origin, Points, Searcher
from casekin.distances.recipe import Recipe
from casekin.errors import CasekinError
from casekin.preparation.imputation import IMPUTATIONS, Imputer
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training, columns_of
from casekin.progress import Progress
from casekin.storable import storable

_SCALE_SAMPLE = 200


@storable("pipeline")
@dataclass(frozen=True, eq=False)
class Pipeline(Model):
    width: int
    """The number of features in the whole encoding."""
    features: Ints
    """Those that belong to this view and were selected."""
    imputer: Imputer | None
    model: Model
    scale: float
    """Dividing by this puts the distances on the scale 0 to about 1."""
    grades: Floats | None = None
    """Of ``features``, as in ``Encoding``. The model reads an ordered category as a number."""

    def prepared(self, codes: Codes) -> Codes:
        return _prepared(columns_of(codes, self.features), self.grades, self.imputer)

    def filled(self, codes: Codes) -> Codes:
        """The codes of ``features``, with what the imputer puts in their blanks."""
        prepared = self.prepared(codes)
        if self.grades is None:
            return prepared
        return np.where(self.grades > 0, np.rint(prepared * self.grades), prepared)

    def place(self, codes: Codes, origin: Origin) -> Points:
        return self.model.place(self.prepared(codes), origin)

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.model.distances(queries, cases)

    def relevance(self) -> Floats:
        relevance = np.zeros(self.width)
        relevance[self.features] = self.model.relevance()
        return relevance / (relevance.sum() or 1.0)

    @property
    def unrelated(self) -> float:
        return self.model.unrelated

    def searcher(self, cases: Points) -> Searcher:
        return self.model.searcher(cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        return self.model.resampled(queries, rng)


def fit_pipeline(
    distance: Distance, training: Training, features: Ints, recipe: Recipe, progress: Progress
) -> Pipeline:
    """Select among ``features``, fill their blanks if the recipe or the distance asks, and fit."""
    width = len(training.categorical)
    if _selects(recipe, len(features)):
        assert recipe.select is not None
        features = features[select_features(training.only(features).graded(), recipe.select)]
    own = training.only(features)
    training = own.graded()

    imputer = None
    if recipe.imputation != "none" or not distance.takes_blanks:
        name = "mean" if recipe.imputation == "none" else recipe.imputation
        imputer = IMPUTATIONS[name].fit(training, recipe.seed)
        training = replace(training, codes=_prepared(own.codes, own.grades, imputer))

    model = distance.fit(training, recipe, progress)
    scale = 1.0 if distance.bounded else _spread(model, training, recipe.seed)
    return Pipeline(width, features, imputer, model, scale, own.grades)


def _prepared(codes: Codes, grades: Floats | None, imputer: Imputer | None) -> Codes:
    if grades is None:
        return codes if imputer is None else imputer.fill(codes)
    steps = np.maximum(grades, 1)
    codes = _prepared(codes / steps, None, imputer)
    return np.where(grades > 0, np.rint(codes * steps) / steps, codes)


def check_preparation(recipe: Recipe, has_outcome: bool) -> None:
    if recipe.imputation not in ("none", *IMPUTATIONS):
        raise CasekinError(
            f'There is no imputation called "{recipe.imputation}". '
            f"Choose one of: none, {', '.join(IMPUTATIONS)}."
        )
    if not has_outcome and (recipe.select is not None or _imputes_by_outcome(recipe)):
        step = "Selecting features" if recipe.select else f'The imputation "{recipe.imputation}"'
        raise CasekinError(f"{step} needs an outcome. Name one, or leave this step out.")


def preparation_reads_outcomes(recipe: Recipe, width: int) -> bool:
    return _selects(recipe, width) or _imputes_by_outcome(recipe)


def _selects(recipe: Recipe, width: int) -> bool:
    return recipe.select is not None and recipe.select < width


def _imputes_by_outcome(recipe: Recipe) -> bool:
    return recipe.imputation != "none" and IMPUTATIONS[recipe.imputation].supervised


def _spread(model: Model, training: Training, seed: int) -> float:
    """The distance that 95% of pairs of training cases lie within."""
    rows = np.random.default_rng(seed).permutation(len(training))[:_SCALE_SAMPLE]
    points = model.place(training.codes[rows], Origin.strangers(len(rows)))
    distances = model.distances(points, points)
    apart = distances[distances > 0]
    return float(np.quantile(apart, 0.95)) if len(apart) else 1.0
