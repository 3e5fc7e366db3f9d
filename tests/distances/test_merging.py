import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.distances.postings import Postings
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from tests.cohorts import cases_of, clinic_cases, clinic_frame


@pytest.fixture(scope="module")
def gappy():
    frame = pd.DataFrame(
        {
            "case_id": ["A", "B", "C", "D"],
            "lab:x": [0.5, 10.5, 5.5, None],
            "scan:p": [0.5, 2.5, None, 4.5],
            "scan:q": [0.5, 0.5, None, 4.5],
        }
    )
    return cases_of(frame, "none")


def test_views_count_alike_whatever_their_width_and_only_where_shared(gappy):
    distances = learn(gappy, Recipe("gower")).between(np.arange(4))
    assert distances[0].tolist() == [0, (1 + 0.25) / 2, 0.5, 1]
    joined = learn(gappy, Recipe("gower", merge="concatenate")).between(np.arange(4))
    assert joined[0, 1] == 0.5


def test_cases_with_no_view_in_common_are_not_neighbours(gappy):
    near = casekin.fit(gappy).retrieve("C")
    assert sorted(near.ids) == ["A", "B"]
    assert near.warnings == ("The patient has no values in scan, and is compared on lab only.",)


@pytest.mark.parametrize("distance", ["forest", "lmnn"])
def test_a_missing_view_is_skipped_not_filled_in(distance):
    frame = clinic_frame(60, views=True)
    frame.loc[:9, ["lab:marker", "lab:noise"]] = np.nan
    matcher = learn(cases_of(frame), Recipe(distance, 20))
    query, rows = matcher.stored([20]), np.arange(15)
    by_view = matcher.view_distances(query, rows)
    assert np.isnan(by_view["lab"]).tolist() == [True] * 10 + [False] * 5
    expected = np.nanmean(list(by_view.values()), axis=0)
    assert matcher.distances(query, rows)[0] == pytest.approx(expected)


def test_unbounded_distances_come_to_a_common_scale():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((80, 400))).add_prefix("wide:")
    frame["narrow:x"] = rng.random(80)
    matcher = learn(casekin.read_cases(frame), Recipe("euclidean"))
    rows = np.arange(80)
    by_view = [matcher.view_distances(matcher.stored([row]), rows) for row in rows]
    for view in ("wide", "narrow"):
        assert np.quantile([one[view] for one in by_view], 0.95) == pytest.approx(1, abs=0.02)


def test_sliders_rerank_without_relearning():
    matcher = learn(clinic_cases(60, views=True), Recipe("forest", 20))
    adjusted = matcher.adjusted(Recipe("forest", 20, view_weights={"clinic": 3, "lab": 1}))
    assert adjusted.indexes is matcher.indexes
    assert adjusted.view_weights == {"clinic": 0.75, "lab": 0.25}
    query, rows = matcher.stored([0]), np.arange(60)
    by_view = matcher.view_distances(query, rows)
    assert adjusted.distances(query)[0] == pytest.approx(
        0.75 * by_view["clinic"] + by_view["lab"] / 4
    )


def test_a_weight_for_an_unknown_view_is_refused(gappy):
    with pytest.raises(casekin.CasekinError, match=r'no view "genes".*lab, scan'):
        learn(gappy, Recipe("gower", view_weights={"genes": 1}))


@pytest.mark.parametrize("outcome", ["class", "number", "time"])
def test_learned_weights_favour_the_view_that_tells_the_outcome(outcome):
    frame = clinic_frame(240, outcome=outcome).rename(
        columns={"marker": "good:marker", "age": "good:age", "noise": "idle:noise"}
    )
    cases = cases_of(frame.drop(columns=["smoker", "stage"]), outcome)
    assert learn(cases, Recipe("forest", 30, merge="learned")).view_weights["good"] > 0.65


def test_a_view_alone_is_that_views_distance_and_builds_nothing_anew(monkeypatch):
    frame = clinic_frame(60, views=True)
    frame.loc[:9, ["lab:marker", "lab:noise"]] = np.nan
    matcher = learn(cases_of(frame), Recipe("blend", 20))
    query = matcher.stored([20])
    matcher.search(query, 5)
    expected = matcher.view_distances(query, np.arange(60))["lab"]
    monkeypatch.delattr(Postings, "of")
    alone = matcher.adjusted(Recipe("blend", 20, view_weights={"lab": 1}))
    np.testing.assert_allclose(alone.distances(query)[0], expected, atol=1e-11)
    assert alone.search(query, 60)[0].rows.min() == 10
