"""Standard models that predict without finding similar cases, for comparison."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.distances.recipe import Recipe
from casekin.evaluation.forecasts import Forecast
from casekin.preparation.growing import grow_forest, growth_for, martingale_residuals
from casekin.preparation.imputation import fit_typical_values
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training, columns_of
from casekin.progress import Progress

_MOST_LEVELS = 30
_MOST_BOOSTED_FEATURES = 200
_BOOSTING_ROUNDS = 100
_LARGE = 2_000


@dataclass(frozen=True, eq=False)
class Problem:
    """Labelled training cases, and the codes of the cases to predict."""

    training: Training
    unseen: Codes
    recipe: Recipe
    horizon: float | None


@dataclass(frozen=True)
class PlainModel:
    title: str
    forecast: Callable[[Problem, Progress], Forecast]


def guess(target: Target, count: int, horizon: float | None) -> Forecast:
    """The same answer for everyone: the cohort's shares, mean or survival."""
    if target.kind == "time":
        return _proportional(target, np.zeros(len(target.values)), np.zeros(count), horizon)
    mean = _responses(target).mean(axis=0)
    return Forecast(np.tile(mean, (count, 1)) if target.kind == "class" else np.repeat(mean, count))


def forest(problem: Problem, progress: Progress) -> Forecast:
    """The very trees of the ``forest`` distance, read as a predictor."""
    training, recipe, target = problem.training, problem.recipe, problem.training.target
    grown = grow_forest(training, growth_for(training, recipe.trees), [recipe.seed], progress)
    leaves, drawn = grown.trees.leaves(training.codes), grown.drawn(training.patients)
    unseen = grown.trees.leaves(problem.unseen)
    sizes = np.bincount(leaves.ravel(), drawn.ravel())
    means = [
        np.bincount(leaves.ravel(), (drawn * response[:, None]).ravel()) / sizes
        for response in _responses(target).T
    ]
    estimates = np.column_stack([mean[unseen].mean(axis=1) for mean in means])
    if target.kind != "time":
        return Forecast(estimates if target.kind == "class" else estimates[:, 0])
    # A residual only ranks. Its out-of-bag values show how it scales the hazard.
    out = drawn == 0
    out_of_bag = (means[0][leaves] * out).sum(axis=1) / np.maximum(out.sum(axis=1), 1)
    slope = max(cox(out_of_bag[:, None], target, penalty=0.1)[0], 1e-3)
    return _proportional(target, slope * out_of_bag, slope * estimates[:, 0], problem.horizon)


def boost(problem: Problem, progress: Progress) -> Forecast:
    """Gradient boosting. Times are fitted as Poisson counts against the cohort's hazard."""
    kept = select_features(problem.training, _MOST_BOOSTED_FEATURES)
    kept = kept[~np.isnan(problem.training.codes[:, kept]).all(axis=0)]
    training, unseen = problem.training.only(kept), columns_of(problem.unseen, kept)
    target, large = training.target, len(training) > _LARGE
    settings = {
        "max_iter": problem.recipe.trees or _BOOSTING_ROUNDS,
        "learning_rate": 0.1 if large else 0.05,
        "max_leaf_nodes": 16 if large else 6,
        "min_samples_leaf": int(np.clip(len(training) // 10, 1, 20)),
        "l2_regularization": 1.0,
        "early_stopping": False,
        "random_state": problem.recipe.seed,
    }
    with threadpool_limits(1, "openmp"):  # its threads spin, and crawl on a busy machine
        if target.kind == "class":
            return _classified(HistGradientBoostingClassifier(**settings), training, unseen)
        if target.kind == "number":
            model = HistGradientBoostingRegressor(**settings).fit(training.codes, target.values)
            return Forecast(model.predict(unseen))
        exposure = np.maximum(target.events - martingale_residuals(target), 1e-9)
        model = HistGradientBoostingRegressor(loss="poisson", **settings)
        model.fit(training.codes, target.events / exposure, sample_weight=exposure)
        fitted, risks = (np.log(model.predict(codes)) for codes in (training.codes, unseen))
        return _proportional(target, fitted, risks, problem.horizon)


def adaboost(problem: Problem, progress: Progress) -> Forecast:
    """Tsymbal et al.'s boosting. Entropy trees of limited size stand in for C4.5."""
    if problem.training.target.kind != "class":
        return boost(problem, progress)
    training, unseen = _standardised(problem)
    tree = DecisionTreeClassifier(
        criterion="entropy",
        random_state=problem.recipe.seed,
        min_weight_fraction_leaf=2 / max(len(training), 4),
        max_depth=6,
    )
    labels = training.target.values
    if tree.fit(training.codes, labels).score(training.codes, labels) == 1:
        tree.set_params(max_depth=max(1, tree.get_depth() - 1))  # a perfect tree ends the boosting
    model = AdaBoostClassifier(
        tree,
        n_estimators=problem.recipe.trees or _BOOSTING_ROUNDS,
        random_state=problem.recipe.seed,
    )
    try:
        return _classified(model, training, unseen)
    except ValueError:  # not even the first tree beats chance
        return guess(training.target, len(unseen), None)


def linear(problem: Problem, progress: Progress) -> Forecast:
    """Logistic, ridge or Cox regression."""
    training, unseen = _standardised(problem)
    target = training.target
    # Grows with the features, so that the prior spread of the whole predictor stays the same.
    penalty = max(1.0, training.codes.shape[1] / 10)
    if target.kind == "number":
        ridge = RidgeCV(penalty * np.logspace(-2, 4, 13)).fit(training.codes, target.values)
        return Forecast(ridge.predict(unseen))
    if target.kind == "time":
        slopes = cox(training.codes, target, penalty)
        return _proportional(target, training.codes @ slopes, unseen @ slopes, problem.horizon)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return _classified(LogisticRegression(C=1 / penalty, max_iter=300), training, unseen)


def cox(design: Floats, target: Target, penalty: float) -> Floats:
    """Ridge-penalised Cox slopes with Breslow's ties. Unlike statsmodels, it copes with width."""

    def loss(slopes: Floats) -> tuple[float, Floats]:
        risks = design @ slopes
        risks -= risks.max()
        _, step, deaths, at_risk = _risk_sets(target, risks)
        expected = np.cumsum(deaths / at_risk)[step] * np.exp(risks)
        value = deaths @ np.log(at_risk) - risks[target.events].sum()
        gradient = (expected - target.events) @ design
        return value + penalty * slopes @ slopes / 2, gradient + penalty * slopes

    return optimize.minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x


def _risk_sets(target: Target, risks: Floats) -> tuple[Floats, Ints, Array, Floats]:
    """The distinct times, each case's place among them, and the events and the risk at each."""
    times, step = np.unique(target.values, return_inverse=True)
    at_risk = np.cumsum(np.bincount(step, np.exp(risks))[::-1])[::-1]
    return times, step, np.bincount(step, target.events), np.maximum(at_risk, 1e-300)


def _proportional(target: Target, fitted: Floats, risks: Floats, horizon: float | None) -> Forecast:
    """From log relative hazards to survival, by Breslow's baseline on the training cases."""
    assert horizon is not None
    centre = fitted.mean()
    times, _, deaths, at_risk = _risk_sets(target, fitted - centre)
    hazard = (deaths / at_risk)[times <= horizon].sum()
    risks = risks - centre
    return Forecast(risks, survival=np.exp(-hazard * np.exp(risks.clip(max=30))))


def _responses(target: Target) -> Floats:
    if target.kind == "class":
        return 1.0 * (target.values[:, None] == np.arange(len(target.classes)))
    return (martingale_residuals(target) if target.kind == "time" else target.values)[:, None]


def _classified(model: Any, training: Training, unseen: Codes) -> Forecast:
    model.fit(training.codes, training.target.values.astype(int))
    probabilities = np.zeros((len(unseen), len(training.target.classes)))
    probabilities[:, model.classes_] = model.predict_proba(unseen)
    return Forecast(probabilities)


def _standardised(problem: Problem) -> tuple[Training, Codes]:
    """Numbers with mean 0 and spread 1, a column for each common category, and one for blanks."""
    training = problem.training
    typical, numeric = fit_typical_values(training, 0), ~training.categorical
    numbers = typical.fill(training.codes)[:, numeric]
    centre, spread = numbers.mean(axis=0), numbers.std(axis=0)
    spread[spread < 1e-12] = np.inf
    blanks = np.isnan(training.codes)
    gappy = blanks.any(axis=0) & ~blanks.all(axis=0)
    levels = {}
    for feature in np.flatnonzero(training.categorical):
        counts = np.bincount(training.codes[~blanks[:, feature], feature].astype(int))
        levels[feature] = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]

    def design(codes: Codes) -> Codes:
        # One wild value should not decide a linear score.
        scaled = ((typical.fill(codes)[:, numeric] - centre) / spread).clip(-6, 6)
        flags = [codes[:, [feature]] == common for feature, common in levels.items()]
        return np.hstack([scaled, np.isnan(codes[:, gappy]), *flags])

    codes = design(training.codes)
    wide = replace(training, codes=codes, categorical=np.zeros(codes.shape[1], dtype=bool))
    return wide, design(problem.unseen)


MODELS = {
    "model-forest": PlainModel("Standard model: random forest", forest),
    "model-boost": PlainModel("Standard model: boosting", boost),
    "model-linear": PlainModel("Standard model: regression", linear),
}
