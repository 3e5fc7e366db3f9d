from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.distances.recipe import Recipe
from casekin.distances.registry import DISTANCES
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers
from casekin.retrieval.refreshing import refresh
from tests.cohorts import cases_of, clinic_frame

LEVELS = ["none", "slight", "marked"]  # not in alphabetical order


def twins():
    """The same cases, with an ordered category and with its rank as a number."""
    frame = clinic_frame(50)
    ranks = frame["stage"].str.len() - 1
    ordered = pd.Categorical.from_codes(ranks, LEVELS, ordered=True)
    return cases_of(frame.assign(stage=ordered)), cases_of(frame.assign(stage=ranks * 2.5))


@pytest.mark.parametrize("name", DISTANCES)
def test_every_distance_reads_an_ordered_category_as_its_rank(name):
    recipe = Recipe(name, trees=6, pairs=300)
    ordered, number = (learn(cases, recipe) for cases in twins())
    assert ordered.encoding.ordered.sum() == 1 and not number.encoding.ordered.any()
    np.testing.assert_allclose(*(m.distances(strangers(m.codes)) for m in (ordered, number)))


def test_so_do_steering_and_refreshing():
    recipe = Recipe("blend", 6, feature_weights={"stage": 1.0}, steering=0.5)
    matchers = [refresh(learn(cases, recipe), 0.5) for cases in twins()]
    np.testing.assert_allclose(*(matcher.between(np.arange(50)) for matcher in matchers))


@pytest.mark.parametrize("name", [None, "gower", "euclidean"])
def test_nearer_stages_come_first(name):
    stages = ["I", "II", "III", "IV", "IV"]
    frame = pd.DataFrame({"case_id": [*"ABCDE"], "stage": stages, "age": [60, 60, 60, 40, 80]})
    near = casekin.fit(cases_of(frame, "none"), name).retrieve({"stage": "IV", "age": 60})
    assert [case for case in near.ids if case in "ABC"] == ["C", "B", "A"]


def test_an_imputed_level_is_one_of_the_levels():
    cases, _ = twins()
    frame = cases.frame.copy()
    frame.loc[:9, "stage"] = np.nan
    matcher = learn(replace(cases, frame=frame), Recipe("gower", imputation="knn"))
    filled = matcher.filled(matcher.stored(range(50)))[:, matcher.encoding.position["stage"]]
    assert set(filled[:10]) <= {0, 1, 2}
    assert filled[10:].tolist() == [LEVELS.index(level) for level in frame["stage"][10:]]
