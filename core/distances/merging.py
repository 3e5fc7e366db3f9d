"""One distance per view, merged by a weighted mean (Cao et al.) or learned together."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Bools, Codes, Floats, Ints, sets_at, wholly_blank
from casekin.distances.base import Distance, Model, Origin, Points, Searcher
from casekin.distances.pipeline import Pipeline, fit_pipeline
from casekin.distances.recipe import Recipe
from casekin.distances.view_weights import learn_view_weights
from casekin.preparation.training import Training, columns_of
from casekin.progress import Progress, part
from casekin.storable import storable

_REFERENCES = 100  # of each view
_CASES_A_FEATURE = 3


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
        return self.pipeline.place(codes, Origin(rows, patients, origin.sets)) | {
            "present": present
        }

    def scaled(self, distances: Floats, queries: Points, cases: Points) -> Floats:
        shared = queries["present"][:, None] & cases["present"]
        return np.where(shared, distances / self.pipeline.scale, np.nan)


@storable("merged")
@dataclass(frozen=True, eq=False)
class Merged(Model):
    views: tuple[View, ...]
    weights: Floats
    references: Points | None = None
    """A sample of cases, which shows what a view that a stored case lacks is expected to cost.
    Without it, two cases are compared on the views that they share."""
    by_strength: bool = False
    """Whether each query weighs the views by their models' strengths, which are held out."""
    as_sums: bool = False
    """Whether the distances are of the form s² / (s² + 1), and the sums s are averaged."""
    joint: Pipeline | None = None
    """One distance over all views' features. It answers until the user weighs the views."""

    @property
    def together(self) -> Pipeline | None:
        return self.joint if self.by_strength else None

    def shares(self) -> dict[str, float]:
        shares = (self.weights / self.weights.sum()).tolist()
        return {view.name: share for view, share in zip(self.views, shares, strict=True)}

    def weighted(self, weights: Mapping[str, float]) -> "Merged":
        """With the clinician's weights. A view that they leave out has none."""
        chosen = np.array([weights.get(view.name, 0) for view in self.views], float)
        return replace(self, weights=chosen, by_strength=False)

    def by_strengths(self) -> "Merged":
        """With each view counting as much as it tells."""
        weights = np.concatenate([view.pipeline.model.strength() for view in self.views])
        if self.joint:
            weights = np.array([self.joint.relevance()[view.features].sum() for view in self.views])
        return replace(self, weights=weights, by_strength=True)

    def place(self, codes: Codes, origin: Origin) -> Points:
        points = _packed(view.place(codes, origin) for view in self.views)
        return points | (self.joint.place(codes, origin) if self.joint else {})

    def by_view(self, queries: Points, cases: Points) -> dict[str, Floats]:
        sides = zip(self.views, self.unpacked(queries), self.unpacked(cases), strict=True)
        return {view.name: view.scaled(view.pipeline.distances(q, c), q, c) for view, q, c in sides}

    def distances(self, queries: Points, cases: Points) -> Floats:
        if self.together:
            return self.together.distances(queries, cases)
        ours, theirs = self.unpacked(queries), self.unpacked(cases)

        def measure(number: int) -> Floats:
            view, q, c = self.views[number], ours[number], theirs[number]
            return view.scaled(view.pipeline.distances(q, c), q, c)

        return self.merged(queries, measure)

    def merged(self, queries: Points, measure: Callable[[int], Floats]) -> Floats:
        """``measure`` gives a view's scaled distances by its number. One of no weight is spared."""
        numbers = np.flatnonzero(self.weights).tolist()
        weights = self._weights_of(queries)[numbers]
        total: Floats = np.zeros(())
        shared: Floats = np.zeros(())
        compared = []
        for number, weight in zip(numbers, weights, strict=True):
            distances = self._averaged(measure(number))
            compared.append(~np.isnan(distances))
            total = total + weight * np.where(compared[-1], distances, 0.0)
            shared = shared + weight * compared[-1]
        mean: Floats = total / np.where(shared > 0, shared, np.nan)
        if self.references is not None and len(numbers) > 1 and not all(map(np.all, compared)):
            sample = np.array(list(self.by_view(queries, self.references).values()))[numbers]
            mean = _with_lacking(mean, shared, compared, self._averaged(sample), weights)
            mean = mean if self.as_sums else np.minimum(mean, 1)
        return np.round(mean**2 / (mean**2 + 1) if self.as_sums else mean, 12)

    def _weights_of(self, queries: Points) -> Floats:
        """Views by queries, or by one for all of them, by one."""
        if not self.by_strength:
            return self.weights[:, None, None]
        sides = zip(self.views, self.unpacked(queries), strict=True)
        return np.array([view.pipeline.model.strength(q) for view, q in sides])[:, :, None]

    def _averaged(self, distances: Floats) -> Floats:
        return np.sqrt(distances / np.maximum(1 - distances, 1e-9)) if self.as_sums else distances

    def expecting(self, training: Training) -> "Merged":
        """With references from ``training``, the cases that it was fitted on."""
        order = np.random.default_rng(0).permutation(len(training))
        having = (order[view.training_rows[order] >= 0][:_REFERENCES] for view in self.views)
        rows = np.unique(np.concatenate(list(having)))
        origin = Origin(rows, training.patients[rows], sets_at(training.set_texts, rows))
        return replace(self, references=self.place(training.codes[rows], origin))

    def relevance(self) -> Floats:
        if self.together:
            return self.together.relevance()
        return (
            self.weights @ [view.pipeline.relevance() for view in self.views] / self.weights.sum()
        )

    @property
    def unrelated(self) -> float:
        return max(view.pipeline.unrelated for view in self.views)

    def searcher(self, cases: Points) -> Searcher:
        return MergedSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        if self.together:
            return self.together.resampled(queries, rng)
        sides = zip(self.views, self.unpacked(queries), strict=True)
        return _packed(q | view.pipeline.resampled(q, rng) for view, q in sides)

    def unpacked(self, points: Points) -> list[Points]:
        by_view: list[Points] = [{} for _ in self.views]
        for key, values in points.items():
            view, slash, name = key.partition("/")
            if slash:
                by_view[int(view)][name] = values
        return by_view


class MergedSearcher(Searcher):
    model: Merged

    def __init__(self, model: Merged, cases: Points) -> None:
        super().__init__(model, cases)
        sides = zip(model.views, model.unpacked(cases), strict=True)
        self._searchers = [view.pipeline.searcher(c) for view, c in sides]
        self._joint = model.joint and model.joint.searcher(cases)

    def under(self, model: Merged) -> Searcher:
        """For the same views under other weights, sharing what is already built."""
        if self._joint and model.together:
            return self._joint
        other = copy(self)
        other.model = model
        return other

    def distances(self, queries: Points) -> Floats:
        if self._joint and self.model.together:
            return self._joint.distances(queries)
        ours = self.model.unpacked(queries)

        def measure(number: int) -> Floats:
            searcher, q = self._searchers[number], ours[number]
            return self.model.views[number].scaled(searcher.distances(q), q, searcher.cases)

        return self.model.merged(queries, measure)


def _packed(by_view: Iterable[Points]) -> Points:
    return {
        f"{view}/{name}": values
        for view, points in enumerate(by_view)
        for name, values in points.items()
    }


def _with_lacking(
    mean: Floats, shared: Floats, compared: list[Bools], sample: Floats, weights: Floats
) -> Floats:
    """``mean``, over views of weight ``shared``, with each view that a case lacks as expected.

    That is the query's usual distance in the view, moved by as much of the case's nearness in the
    other views as carries over between views. ``sample`` is views by queries by references.
    """
    known = ~np.isnan(sample)
    usual = np.nansum(sample, axis=2) / np.maximum(known.sum(axis=2), 1)
    apart = np.nan_to_num(sample - usual[:, :, None])
    views, squares = known.sum(axis=0), (apart**2).sum(axis=0)
    products = (apart.sum(axis=0) ** 2 - squares).sum(axis=1)
    carried = np.clip(products / np.maximum(((views - 1) * squares).sum(axis=1), 1e-12), 0, 1)

    lacking, expected, usual_shared = np.zeros((3, *mean.shape))
    for weight, own, asked, has in zip(
        weights, usual, np.asarray(known.any(axis=2)), compared, strict=True
    ):
        lacks = weight * (asked[:, None] & ~has)
        lacking += lacks
        expected += lacks * own[:, None]
        usual_shared += weight * has * own[:, None]
    expected += lacking * carried[:, None] * (mean - usual_shared / np.maximum(shared, 1e-300))
    filled = np.maximum((mean * shared + expected) / np.maximum(shared + lacking, 1e-300), 0)
    return np.where(lacking > 0, filled, mean)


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
    everything = np.arange(len(training.categorical))
    if len(views) == 1 or recipe.merge == "concatenate":
        return fit_pipeline(distance, training, everything, recipe, progress)
    if recipe.merge == "average":
        # Learned together, views don't repeat each other. That takes enough cases for the features.
        enough = len(training) >= _CASES_A_FEATURE * len(everything) and recipe.select is None
        if not (distance.weighs_views and enough):
            return _fit_each(distance, training, views, recipe, progress)
        merged = _fit_each(distance, training, views, recipe, part(progress, 0, 0.5))
        joint = fit_pipeline(distance, training, everything, recipe, part(progress, 0.5, 1))
        return replace(merged, joint=joint).by_strengths()

    def held_out(inner: Training, asked: Training, report: Progress) -> dict[str, Floats]:
        model = _fit_each(distance, inner, views, recipe, report)
        queries = model.place(asked.codes, Origin.strangers(len(asked), asked.set_texts))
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
    merged = Merged(tuple(fitted), np.ones(len(fitted)), as_sums=distance.weighs_views)
    merged = merged.by_strengths() if distance.weighs_views else merged
    return merged.expecting(training) if distance.expects_blanks else merged
