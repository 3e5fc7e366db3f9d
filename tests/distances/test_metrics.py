from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_limits

from casekin.distances.base import Origin
from casekin.distances.papers.distboost import constrained
from casekin.distances.papers.metrics import lmnn_loss, within_classes
from casekin.distances.projection import principal_axes
from casekin.distances.recipe import Recipe
from casekin.distances.registry import DISTANCES
from casekin.progress import silent
from tests.trainings import between, training_of


def fit(name, training, **choices):
    return DISTANCES[name].fit(training, Recipe(name, **choices), silent)


def one_marker(count=100, width=4, seed=0):
    rng = np.random.default_rng(seed)
    codes, labels = rng.normal(size=(count, width)), np.arange(count) % 2
    codes[:, 2] += 5 * labels
    return training_of(codes, labels)


def test_the_axes_keep_standardised_distances_and_treat_levels_alike():
    rng = np.random.default_rng(0)
    numbers, levels = rng.random((30, 3)) * [1, 5, 0], rng.integers(3, size=30)
    training = training_of(np.c_[numbers, levels], [0] * 30, categorical=[3])
    projection = principal_axes(training, 50, rng)
    table = np.c_[numbers[:, :2] / numbers[:, :2].std(axis=0), np.eye(3)[levels]]
    points = projection.apply(training.codes)
    np.testing.assert_allclose(cdist(points, points), cdist(table, table), atol=1e-9)
    unseen = projection.apply(np.array([[0, 0, 0, 3.0], [0, 0, 0, 99.0]]))
    np.testing.assert_array_equal(*unseen)


@given(st.lists(st.integers(0, 4), min_size=6, max_size=12).filter(lambda p: len(set(p)) > 1))
def test_the_covariance_within_a_class_comes_from_pairs_of_two_patients(patients):
    points = np.random.default_rng(0).normal(size=(len(patients), 2))
    pairs = [(a, b) for a, b in permutations(range(len(points)), 2) if patients[a] != patients[b]]
    gaps = np.array([points[a] - points[b] for a, b in pairs])
    covariance = within_classes(points, np.zeros(len(points)), np.array(patients))
    np.testing.assert_allclose(covariance, gaps.T @ gaps / (2 * len(gaps)), atol=1e-12)


def test_rca_is_mahalanobis_within_classes_once_cases_abound():
    training = one_marker(20_000)
    codes, labels = training.codes, training.target.values
    within = np.mean([np.cov(codes[labels == label].T) for label in (0, 1)], axis=0)
    expected = cdist(codes[:5], codes[5:20], "mahalanobis", VI=np.linalg.inv(within)) / np.sqrt(4)
    np.testing.assert_allclose(
        between(fit("rca", training), codes[:5], codes[5:20]), expected, 5e-3
    )


def test_lmnn_has_the_published_loss_and_its_gradient():
    rng = np.random.default_rng(0)
    points, flat, labels = rng.normal(size=(8, 2)), rng.normal(size=4), np.arange(8) % 2
    targets = np.c_[(np.arange(8) + 2) % 8, np.full(8, -1)]
    impostors = labels[:, None] != labels
    apart = cdist(*[points @ flat.reshape(2, 2)] * 2, "sqeuclidean")
    reach = apart[np.arange(8), targets[:, 0]]
    expected = reach.sum() + (np.maximum(1 + reach[:, None] - apart, 0) * impostors).sum()
    loss, gradient = lmnn_loss(flat, points, targets, impostors)
    assert loss == pytest.approx(expected / 8)
    slopes = approx_fprime(flat, lambda at: lmnn_loss(at, points, targets, impostors)[0])
    assert gradient == pytest.approx(slopes, rel=1e-4)


@pytest.mark.parametrize("name", ["rca", "lmnn", "distboost", "posterior"])
def test_the_feature_that_separates_the_classes_matters_most(name):
    relevance = fit(name, one_marker(), trees=30).relevance()
    assert relevance[2] > 0.5 * relevance.sum()


@pytest.mark.parametrize("name", ["rca", "lmnn", "distboost"])
def test_wide_data_give_the_same_model_on_any_number_of_blas_threads(name):
    training = one_marker(220, 600)
    found = []
    for count in (1, 2):
        with threadpool_limits(count):
            found.append(between(fit(name, training), training.codes[:5], training.codes[5:]))
    np.testing.assert_array_equal(*found)


def test_a_chunklet_shares_a_component_and_unlike_cases_part():
    memberships = np.array([[0.8, 0.2], [0.4, 0.6], [0.9, 0.1], [0.6, 0.4], [0.3, 0.7]])
    after = constrained(memberships, np.array([0, 0, 1, 2, 3]), np.array([[2], [3]]))
    expected = [0.32 / 0.44, 0.32 / 0.44, 0.36 / 0.42, 0.06 / 0.42, 0.3]
    assert after[:, 0] == pytest.approx(expected, abs=2e-3)


def test_distboost_is_the_vote_of_its_gaussian_mixtures():
    training = one_marker(width=3)
    training.codes[:, 2] -= 3.5 * training.target.values
    model = fit("distboost", training)
    points, alike = model.projection.apply(training.codes[:9]), 0
    for say, mixture in zip(model.says, model.mixtures, strict=True):
        bells = [
            multivariate_normal(mean, np.linalg.inv(whitener.T @ whitener))
            for mean, whitener in zip(mixture.means, mixture.whiteners, strict=True)
        ]
        heights = np.array([bell.pdf(points) / bell.pdf(bell.mean) for bell in bells]).T
        heights *= np.exp(mixture.log_heights)
        best, sure = heights.argmax(axis=1), heights.max(axis=1) / heights.sum(axis=1)
        alike += say * np.where(best[:, None] == best, 1, -1) * np.outer(sure, sure)
    distances = between(model, training.codes[:9], training.codes[:9])
    assert len(model.mixtures) > 5
    np.testing.assert_allclose(distances, (1 - alike) / 2, atol=1e-6)


def test_distboost_finds_clusters_from_a_few_outcomes_and_many_cases_without():
    training = one_marker(200, 3)
    training.target.values[8:] = np.nan
    new = one_marker(60, 3, seed=1)
    distances = between(fit("distboost", training), new.codes, new.codes)
    same = new.target.values[:, None] == new.target.values
    assert distances[same].mean() < distances[~same].mean() - 0.25


def test_posterior_is_the_chance_that_two_independent_outcomes_differ():
    groups = np.repeat([0, 1], 200)
    labels = np.arange(400) % 10 < np.where(groups, 7, 1)
    model = fit("posterior", training_of(groups, labels), trees=100)
    expected = [[2 * 0.1 * 0.9, 0.1 * 0.3 + 0.9 * 0.7], [0.1 * 0.3 + 0.9 * 0.7, 2 * 0.7 * 0.3]]
    np.testing.assert_allclose(between(model, [[0], [1]], [[0], [1]]), expected, atol=0.015)


def test_a_stored_cases_risk_does_not_come_from_its_own_outcome():
    risks = []
    for own in (0, 1):
        training = one_marker(40)
        training.target.values[0] = own
        model = fit("posterior", training, trees=30)
        risks.append(model.place(training.codes, Origin.of(training))["risks"][0])
    np.testing.assert_array_equal(*risks)
