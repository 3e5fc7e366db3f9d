"""One distance per view, merged over the views that two cases share (Cao et al.)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Codes, Floats, Ints, wholly_blank
from casekin.distances.base import Distance, Model, Origin, Points, Searcher
from casekin.distances.pipeline import Pipeline, fit_pipeline
from casekin.distances.recipe import Recipe
from casekin.distances.view_weights import learn_view_weights
from casekin.preparation.training import Training, columns_of
from casekin.progress import Progress, part
from casekin.storable import storable


@storable("view")
@dataclass(frozen=True, eq=False)
class View:
    name: str
    features: Ints
    pipeline: Pipeline
    training_rows: Ints
    """For each of the merged model's training rows, this view's; -1 if the case lacks the view."""
    patients: Ints
    """The numbers of the patients that this view was fitted on."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        rows = np.where(origin.rows < 0, -1, self.training_rows[origin.rows])
        patients = np.where(np.isin(origin.patients, self.patients), origin.patients, -1)
        present = ~wholly_blank(columns_of(codes, self.features))
        return self.pipeline.place(codes, Origin(rows, patients)) | {"present": present}

    def scaled(self, distances: Floats, queries: Points, cases: Points) -> Floats:
        shared = queries["present"][:, None] & cases["present"]
        return np.where(shared, distances / self.pipeline.scale, np.nan)


@storable("merged")
@dataclass(frozen=True, eq=False)
class Merged(Model):
    views: tuple[View, ...]
    weights: Floats

    def shares(self) -> dict[str, float]:
        shares = (self.weights / self.weights.sum()).tolist()
        return {view.name: share for view, share in zip(self.views, shares, strict=True)}

    def weighted(self, weights: Mapping[str, float]) -> "Merged":
        """With the clinician's weights. A view that they leave out has none."""
        return replace(self, weights=np.array([weights.get(v.name, 0) for v in self.views], float))

    def place(self, codes: Codes, origin: Origin) -> Points:
        return _packed(view.place(codes, origin) for view in self.views)

    def by_view(self, queries: Points, cases: Points) -> dict[str, Floats]:
        sides = zip(self.views, self.unpacked(queries), self.unpacked(cases), strict=True)
        return {view.name: view.scaled(view.pipeline.distances(q, c), q, c) for view, q, c in sides}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return _weighted_mean(zip(self.weights, self.by_view(queries, cases).values(), strict=True))

    def relevance(self) -> Floats:
        return (
            self.weights @ [view.pipeline.relevance() for view in self.views] / self.weights.sum()
        )

    @property
    def unrelated(self) -> float:
        return max(view.pipeline.unrelated for view in self.views)

    def searcher(self, cases: Points) -> Searcher:
        return _MergedSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        sides = zip(self.views, self.unpacked(queries), strict=True)
        return _packed(q | view.pipeline.resampled(q, rng) for view, q in sides)

    def unpacked(self, points: Points) -> list[Points]:
        by_view: list[Points] = [{} for _ in self.views]
        for key, values in points.items():
            view, slash, name = key.partition("/")
            if slash:
                by_view[int(view)][name] = values
        return by_view


class _MergedSearcher(Searcher):
    model: Merged

    def __init__(self, model: Merged, cases: Points) -> None:
        super().__init__(model, cases)
        sides = zip(model.views, model.unpacked(cases), strict=True)
        self._searchers = [(view.pipeline.searcher(c), c) for view, c in sides]

    def distances(self, queries: Points) -> Floats:
        model = self.model
        sides = zip(
            model.weights, model.views, self._searchers, model.unpacked(queries), strict=True
        )
        return _weighted_mean(
            (weight, view.scaled(searcher.distances(q), q, cases))
            for weight, view, (searcher, cases), q in sides
        )


def _packed(by_view: Iterable[Points]) -> Points:
    return {
        f"{view}/{name}": values
        for view, points in enumerate(by_view)
        for name, values in points.items()
    }


def _weighted_mean(views: Iterable[tuple[float, Floats]]) -> Floats:
    total: Floats = np.zeros(())
    shared: Floats = np.zeros(())
    for weight, distances in views:
        total = total + weight * np.nan_to_num(distances)
        shared = shared + weight * ~np.isnan(distances)
    return np.round(total / np.where(shared > 0, shared, np.nan), 12)


def pipelines_of(model: Model) -> list[Pipeline]:
    if isinstance(model, Merged):
        return [view.pipeline for view in model.views]
    assert isinstance(model, Pipeline)
    return [model]


def fit_views(
    distance: Distance,
    training: Training,
    views: Mapping[str, Ints],
    recipe: Recipe,
    progress: Progress,
) -> Model:
    """A pipeline if there is one view or the recipe joins them all, else their merge."""
    if len(views) == 1 or recipe.merge == "concatenate":
        everything = np.arange(len(training.categorical))
        return fit_pipeline(distance, training, everything, recipe, progress)
    if recipe.merge == "average":
        return _fit_each(distance, training, views, recipe, progress)

    def held_out(inner: Training, codes: Codes, report: Progress) -> dict[str, Floats]:
        model = _fit_each(distance, inner, views, recipe, report)
        queries = model.place(codes, Origin.strangers(len(codes)))
        return model.by_view(queries, model.place(inner.codes, Origin.of(inner)))

    merged = _fit_each(distance, training, views, recipe, part(progress, 0, 0.3))
    names = [view.name for view in merged.views]
    return merged.weighted(
        learn_view_weights(training, names, held_out, recipe.seed, part(progress, 0.3, 1))
    )


def _fit_each(
    distance: Distance,
    training: Training,
    views: Mapping[str, Ints],
    recipe: Recipe,
    progress: Progress,
) -> Merged:
    """Each view learns from the cases that have it. A view that no case has is left out."""
    fitted = []
    for done, (name, features) in enumerate(views.items()):
        own, rows = training.having(features)
        if len(own):
            step = part(progress, done / len(views), (done + 1) / len(views))
            pipeline = fit_pipeline(distance, own, features, recipe, step)
            fitted.append(View(name, features, pipeline, rows, np.unique(own.patients)))
    return Merged(tuple(fitted), np.ones(len(fitted)))
