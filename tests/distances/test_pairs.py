from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from casekin.distances.papers import pair_sampling
from casekin.distances.papers.pair_growing import BINS, Shape, bin_column, grow
from casekin.distances.papers.pair_sampling import constraints_of, sample_pairs
from casekin.distances.recipe import Recipe
from casekin.distances.registry import DISTANCES
from casekin.errors import CasekinError
from casekin.progress import silent
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers
from tests.cohorts import clinic_cases
from tests.trainings import between, training_of

PAIR_DISTANCES = [name for name in DISTANCES if name.endswith(("-product", "-difference"))]


def fit(name, training, **choices):
    return DISTANCES[name].fit(training, Recipe(name, **choices), silent)


def noisy(count=40, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.c_[rng.random((count, 3)), rng.integers(4, size=count)]
    return training_of(codes, codes[:, 0] + rng.normal(size=count) / 5 > 0.5, categorical=[3])


def drawn(patients, **choices):
    pairs = sample_pairs(np.array(patients), Recipe("x", **choices), np.random.default_rng(0))
    return sorted(tuple(sorted(pair)) for pair in pairs.T.tolist())


def written_out(training, pairs, product):
    first, second = training.codes[np.hstack([pairs, pairs[::-1]]) if product else pairs]
    if product:
        return np.hstack([first, second])
    return np.where(training.categorical, first != second, abs(first - second))


@given(st.lists(st.integers(0, 6), min_size=1, max_size=15))
def test_within_budget_every_pair_of_two_patients_is_used_once(patients):
    rows = range(len(patients))
    assert drawn(patients) == [
        (a, b) for a, b in combinations(rows, 2) if patients[a] != patients[b]
    ]


def test_budget_and_share_limit_the_pairs_however_large_the_cohort():
    patients = np.arange(200_000) // 2
    pairs = drawn(patients, pairs=1000, pair_share=0.3)
    assert len(set(pairs)) == len(pairs) == 300
    assert np.mean(pairs) == pytest.approx(100_000, rel=0.1)
    assert len(drawn(range(10), pair_share=0.2)) == 9


def test_too_many_differences_are_refused(monkeypatch):
    monkeypatch.setattr(pair_sampling, "_MOST_CELLS", 1000)
    with pytest.raises(CasekinError, match="at most 250 pairs"):
        fit("forest-difference", noisy())


@given(st.lists(st.floats(-10, 10, width=32), min_size=1, max_size=300))
def test_a_bin_is_the_number_of_cuts_below_the_value(values):
    values = np.array(values, np.float32)
    bins, cuts = bin_column(values)
    assert bins.tolist() == (values[:, None] > cuts).sum(axis=1).tolist()
    assert bins.max() < BINS


@pytest.mark.parametrize("product", [True, False])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_tree_is_scikit_learns_on_the_written_out_pairs(product, criterion):
    rng = np.random.default_rng(0)
    training = training_of(rng.integers(16, size=(50, 3)) / 16, rng.integers(3, size=50))
    pairs = sample_pairs(training.patients, Recipe("x"), rng)
    constraints, table = (
        constraints_of(training, pairs, product),
        written_out(training, pairs, product),
    )
    weights = rng.random(len(table))
    shape = Shape(constraints.columns, 3, 2, criterion == "entropy")
    ours = grow(constraints.binned, constraints.differ, weights, shape, 0)
    peer = DecisionTreeClassifier(criterion=criterion, max_depth=3, random_state=0)
    peer.fit(table, constraints.differ, sample_weight=weights)
    np.testing.assert_allclose(ours.fitted, peer.predict_proba(table)[:, 1], atol=1e-6)


def test_boosting_weighs_its_trees_like_scikit_learns_adaboost():
    rng = np.random.default_rng(1)
    codes = rng.integers(16, size=(40, 3)) / 16
    training = training_of(codes, codes[:, 0] + rng.normal(size=40) / 8 > 0.5)
    pairs = sample_pairs(training.patients, Recipe("x"), rng)
    peer = AdaBoostClassifier(
        DecisionTreeClassifier(criterion="entropy", max_depth=2), n_estimators=5
    )
    peer.fit(written_out(training, pairs, False), constraints_of(training, pairs, False).differ)
    says = fit("boost-difference", training, trees=5).trees.worth[:, 1]
    assert says == pytest.approx(peer.estimator_weights_ / peer.estimator_weights_.mean())


def walked(trees, pair):
    score = 0.0
    for root, worth in zip(np.cumsum(trees.sizes) - trees.sizes, trees.worth, strict=True):
        node = root
        while trees.column[node] >= 0:
            node = root + trees.left[node] + (pair[trees.column[node]] > trees.value[node])
        score += worth[int(trees.value[node])]
    return score


@pytest.mark.parametrize("name", PAIR_DISTANCES)
@pytest.mark.parametrize(
    ("queries", "cases"), [(0, 5), (5, 0), (1, 1), (1, 300), (37, 71), (3, 4200)]
)
def test_scores_are_those_of_walking_each_pair_down_each_tree(name, queries, cases):
    model = fit(name, noisy(), trees=6)
    first, second = (noisy(n + 1, n).codes[1:].astype(np.float32) for n in (queries, cases))
    scores = model.trees.scores(first, second, model.product)
    assert scores.shape == (queries, cases)
    for cell in np.unique(np.linspace(0, scores.size - 1, min(scores.size, 120), dtype=int)):
        a, b = first[cell // cases], second[cell % cases]
        pair = np.r_[a, b] if model.product else abs(a - b)
        assert scores.flat[cell] == pytest.approx(walked(model.trees, pair))


@pytest.mark.parametrize("learner", ["forest", "logit"])
def test_the_distance_is_the_chance_of_another_class_and_levels_have_no_order(learner):
    levels = np.repeat([0, 1, 2], 20)
    labels = (np.arange(60) % 20 < 2) ^ (levels == 1)
    model = fit(f"{learner}-difference", training_of(levels, labels, categorical=[0]), trees=400)
    first, second = np.triu_indices(60, 1)
    same, differ = levels[first] == levels[second], labels[first] != labels[second]
    distances = between(model, [[0]], [[0], [1], [2]])[0]
    assert distances[1] == distances[2]
    assert distances[:2] == pytest.approx([differ[same].mean(), differ[~same].mean()], abs=0.06)


def test_stumps_on_pairs_rank_the_cases_alike_for_every_patient():
    distances = between(fit("logit-product", noisy()), noisy(5, 1).codes, noisy(20, 2).codes)
    assert np.ptp(distances) > 0
    assert (np.diff(distances[:, np.argsort(distances[0])]) >= -1e-12).all()


def test_of_very_many_features_the_most_telling_200_are_used():
    codes = np.random.default_rng(0).random((30, 900))
    model = fit("boost-difference", training_of(codes, codes[:, 777] > 0.5))
    assert len(model.features) == 200
    assert model.relevance().argmax() == 777


@pytest.mark.parametrize("name", ["forest-product", "forest-difference"])
def test_refreshing_replaces_the_oldest_trees(name):
    codes = np.random.default_rng(0).random((40, 2))
    old, new = (training_of(codes, codes[:, feature] > 0.5) for feature in (0, 1))
    model = fit(name, old, trees=8)
    once = model.refreshed(new, Recipe(name), 0.25, silent)
    assert len(once.trees) == 8
    kept = model.trees.without_first(2).value
    np.testing.assert_array_equal(once.trees.value[: len(kept)], kept)
    for _ in range(3):
        once = once.refreshed(new, Recipe(name), 0.25, silent)
    assert (model.relevance().argmax(), once.relevance().argmax()) == (0, 1)
    assert len({tuple(sizes) for sizes in once.trees.sizes.reshape(4, 2)}) > 1


@pytest.mark.parametrize("name", ["forest-difference", "boost-product"])
def test_a_large_cohort_is_ranked_whole(name):
    matcher = learn(clinic_cases(4500), Recipe(name, trees=5, pairs=500))
    queries = strangers(matcher.codes[:5])
    found = [near.distances for near in matcher.search(queries, 10)]
    np.testing.assert_array_equal(found, np.sort(matcher.distances(queries))[:, :10])
