"""Brings a forest up to date with added cases by regrowing a share of its trees."""

from dataclasses import replace

import numpy as np

from casekin.arrays import Ints
from casekin.distances.base import Model, Origin, Refreshable
from casekin.distances.merging import Merged, View, pipelines_of
from casekin.distances.pipeline import Pipeline
from casekin.distances.recipe import Recipe
from casekin.errors import CasekinError
from casekin.preparation.training import Training, patient_folds
from casekin.progress import Progress, part, silent
from casekin.retrieval.learning import Index, training_of
from casekin.retrieval.matcher import FOLDS, MAIN, Matcher


def can_refresh(matcher: Matcher) -> bool:
    pipelines = pipelines_of(matcher.indexes[MAIN].model)
    return all(isinstance(pipeline.model, Refreshable) for pipeline in pipelines)


def refresh(matcher: Matcher, share: float, progress: Progress = silent) -> Matcher:
    """Encoding, selection, imputation and view weights stay as they were learned."""
    if not can_refresh(matcher):
        raise CasekinError(
            f'The distance "{matcher.recipe.distance}" cannot be refreshed in part. Relearn it.'
        )
    if not 0 < share <= 1:
        raise CasekinError("The share of trees to replace must be above 0 and at most 1.")
    folds = matcher.complete().folds.copy()
    added = folds == MAIN
    if not added.all():
        # The main model is about to see the added patients, so they need a fold that does not.
        folds[added] = patient_folds(matcher.cases.patients[added], FOLDS, matcher.recipe.seed)
    indexes = {}
    for done, (key, index) in enumerate(sorted(matcher.indexes.items())):
        learn_from = np.ones(len(folds), dtype=bool) if key == MAIN else folds != key
        training, origin = training_of(
            matcher.cases, matcher.encoding, matcher.codes, matcher.distance, learn_from
        )
        training, origin = _keeping_numbers(training, origin, index.patients)
        step = part(progress, done / len(matcher.indexes), (done + 1) / len(matcher.indexes))
        model = _refreshed(index.model, training, matcher.recipe, share, step)
        indexes[key] = Index(model, model.place(matcher.codes, origin), origin.patients)
    return replace(matcher, folds=folds, indexes=indexes)


def _keeping_numbers(training: Training, origin: Origin, before: Ints) -> tuple[Training, Origin]:
    """Patients that the model knows keep their numbers, and the others come after them."""
    numbers = before.max() + 1 + np.arange(training.patients.max() + 1)
    known = (before >= 0) & (origin.patients >= 0)
    numbers[origin.patients[known]] = before[known]
    patients = np.where(origin.patients < 0, before, numbers[origin.patients])
    return replace(training, patients=numbers[training.patients]), replace(
        origin, patients=patients
    )


def _refreshed(
    model: Model, training: Training, recipe: Recipe, share: float, progress: Progress
) -> Model:
    def pipeline(old: Pipeline, own: Training, step: Progress) -> Pipeline:
        assert isinstance(old.model, Refreshable)
        own = replace(own.only(old.features).graded(), codes=old.prepared(own.codes))
        return replace(old, model=old.model.refreshed(own, recipe, share, step))

    if isinstance(model, Pipeline):
        return pipeline(model, training, progress)
    assert isinstance(model, Merged)
    views = []
    for done, view in enumerate(model.views):
        own, rows = training.having(view.features)
        step = part(progress, done / len(model.views), (done + 1) / len(model.views))
        patients = np.union1d(view.patients, own.patients)
        views.append(
            View(view.name, view.features, pipeline(view.pipeline, own, step), rows, patients)
        )
    joint = model.joint and pipeline(model.joint, training, silent)
    merged = replace(model, views=tuple(views), joint=joint)
    merged = merged.by_strengths() if merged.by_strength else merged
    return merged if model.references is None else merged.expecting(training)
