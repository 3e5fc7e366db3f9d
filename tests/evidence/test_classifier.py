import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from casekin import CasekinError, NeighboursClassifier
from casekin.distances.registry import DISTANCES
from tests.cohorts import clinic_frame


def table(count, **options):
    frame = clinic_frame(count, **options)
    return frame.drop(columns=["case_id", "outcome"]), frame["outcome"]


@parametrize_with_checks([NeighboursClassifier(trees=10), NeighboursClassifier("rca")])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_euclidean_votes_are_those_of_scikit_learns_neighbours():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 4)) * [1, 10, 100, 1], rng.integers(12, size=80)
    peer = make_pipeline(MinMaxScaler(), KNeighborsClassifier(7, weights="distance"))
    ours = NeighboursClassifier("euclidean").fit(X[:60], y[:60]).predict_proba(X[60:])
    np.testing.assert_allclose(ours, peer.fit(X[:60], y[:60]).predict_proba(X[60:]), atol=1e-5)


@pytest.mark.parametrize("name", DISTANCES)
def test_every_distance_takes_text_blanks_and_views_and_can_be_pickled(name):
    X, y = table(50, blanks=0.1, views=True)
    classifier = NeighboursClassifier(name, trees=5).fit(X[:40], y[:40])
    probabilities = classifier.predict_proba(X[40:])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    copy = pickle.loads(pickle.dumps(classifier))
    np.testing.assert_array_equal(copy.predict_proba(X[40:]), probabilities)


def test_categories_are_matched_by_name_and_an_unknown_one_is_a_blank():
    X, _ = table(60)
    classifier = NeighboursClassifier("gower").fit(X[["smoker", "stage"]], X["stage"])
    new = X[["smoker", "stage"]][:3].assign(smoker="no", stage=["III", "IV", None])
    probabilities = classifier.predict_proba(new)
    assert probabilities[0] == pytest.approx([0, 0, 1], abs=1e-4)
    np.testing.assert_array_equal(probabilities[1], probabilities[2])


def test_a_grid_search_can_choose_the_distance():
    grid = {"distance": ["logit-product", "rca"]}
    search = GridSearchCV(NeighboursClassifier(), grid, cv=2).fit(*table(80))
    assert search.best_params_ == {"distance": "rca"}


def test_an_unknown_distance_is_refused_with_the_choices():
    with pytest.raises(CasekinError, match="Choose one of"):
        NeighboursClassifier("nearest").fit(*table(20))
