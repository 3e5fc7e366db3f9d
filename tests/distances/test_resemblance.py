"""The defaults: blanks earn no rank, no value defeats the scale, and wide views are told apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin.distances.differences import differences
from casekin.distances.plain import gower
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers
from tests.cohorts import cases_of, clinic_frame

DEFAULTS = [("blend", "class"), ("blend", "time"), ("resemblance", "none")]


def summed(query, steps, doubts, rivals):
    steps, doubts = np.array(steps, np.int16).T.copy(), np.array(doubts, np.uint8).T.copy()
    query, rivals = np.array(query, np.int16), np.array(rivals, np.uint8)
    weights = np.ones(len(query), np.uint16)
    sums = np.zeros(steps.shape[1], np.uint32)
    means = differences(sums, query, weights, rivals, steps, doubts, doubts.any(axis=1))
    return np.round(means * 255 * len(query), 6)


@given(st.integers(0, 1000), st.sampled_from([3, 700]))
def test_with_no_blanks_the_differences_are_gowers(seed, width):
    rng = np.random.default_rng(seed)
    categorical = rng.random(width) < 0.4
    steps = np.where(
        categorical, rng.integers(4, size=(9, width)), rng.integers(-510, 766, (9, width))
    )
    totals = summed(steps[0], steps, np.zeros_like(steps), categorical)
    codes = np.where(categorical, steps, steps / 255)
    assert totals / width / 255 == pytest.approx(gower(codes[:1], codes, np.ones(width))[0])


def test_a_blank_costs_its_expected_difference_by_hand():
    steps = [[100, 1], [120, 1], [250, 1], [100, 1], [100, 0], [100, 1]]
    doubts = [[40, 0], [40, 0], [40, 0], [0, 50], [0, 50], [40, 50]]
    totals = summed([100, 1], steps, doubts, rivals=[0, 2])
    np.testing.assert_array_equal(totals, [40, 50, 150, 50, 255 - 25, np.nan])
    assert summed([100, 1, 0], [[100, 1, 0]], [[40, 50, 0]], rivals=[0, 2, 0]) == [90]


def thin_shares(recipe, outcome, *, views=False, thin_patients=False):
    """Of the top ten and of first place, when a quarter of the stored cases is thin."""
    rng = np.random.default_rng(0)
    frame = clinic_frame(400, outcome=outcome, views=views)
    names = frame.columns[1:6]
    thin = (np.arange(400) % 4 == 0) | (thin_patients & (np.arange(400) >= 300))
    blank = names.str.startswith("lab") if views else rng.random((400, 5)).argsort(axis=1) < 3
    frame[names] = frame[names].mask(blank & thin[:, None])
    cases = cases_of(frame, outcome)
    matcher = learn(cases.take(np.arange(300)), recipe)
    asked = cases.frame[300:] if thin_patients else cases.frame[300:][~thin[300:]]
    found = matcher.search(strangers(matcher.encoding.encode(asked)), 10)
    top = np.array([thin[near.rows] for near in found])
    return top.mean(), top[:, 0].mean()


@pytest.mark.parametrize("views", [False, True], ids=["cells", "views"])
@pytest.mark.parametrize(("name", "outcome"), DEFAULTS)
def test_thin_cases_get_no_more_than_their_share(name, outcome, views):
    assert max(thin_shares(Recipe(name, 40), outcome, views=views)) <= 0.25
    assert min(thin_shares(Recipe("gower"), outcome, views=views)) > 0.35


@pytest.mark.parametrize(("name", "outcome"), DEFAULTS)
def test_nor_do_they_for_a_thin_patient(name, outcome):
    assert max(thin_shares(Recipe(name, 40), outcome, thin_patients=True)) <= 0.25


def test_nor_do_they_under_steering():
    weights = dict.fromkeys(["age", "marker", "noise", "smoker"], 1.0)
    assert (
        max(thin_shares(Recipe("blend", 40, feature_weights=weights, steering=0.8), "class"))
        <= 0.25
    )


@pytest.mark.parametrize("views", [False, True], ids=["cells", "views"])
def test_a_blank_costs_little_when_the_rest_of_the_case_tells_it(views):
    rng = np.random.default_rng(0)
    names = ["a:height", "b:span"] if views else ["height", "span"]
    height = rng.normal(170, 10, 200)
    spans = {"told": height + rng.normal(size=200), "unrelated": rng.normal(170, 10, 200)}
    apart = {}
    for key, span in spans.items():
        frame = pd.DataFrame({"case_id": range(200), names[0]: height, names[1]: span})
        frame.loc[0, names] = 180, np.nan
        matcher = learn(cases_of(frame, "none"), Recipe("resemblance"))
        patient = strangers(matcher.encoding.encode_one(dict.fromkeys(names, 180)))
        apart[key] = matcher.distances(patient)[0, 0]
    assert 0 < apart["told"] < 0.7 * apart["unrelated"]


@pytest.mark.parametrize(("name", "outcome"), DEFAULTS)
def test_one_wild_value_does_not_switch_its_feature_off(name, outcome):
    cases = cases_of(clinic_frame(150, outcome=outcome), outcome)
    wild = cases.frame.copy()
    wild.loc[wild["marker"].idxmax(), "marker"] = 4.8e9
    lists = []
    for stored in (cases, replace(cases, frame=wild)):
        matcher = learn(stored, Recipe(name, 100))
        lists.append([set(near.rows) for near in matcher.search(matcher.stored(range(100)), 10)])
    assert np.mean([len(a & b) for a, b in zip(*lists, strict=True)]) > 9


def test_sparse_word_counts_find_their_topic_whatever_the_length():
    rng = np.random.default_rng(0)
    topics = np.arange(240) % 3
    rates = rng.dirichlet(np.full(600, 0.2), 3) + 1 / 600
    counts = rng.poisson(rates[topics] * rng.uniform(15, 90, (240, 1)))
    frame = pd.DataFrame(counts).add_prefix("word").assign(case_id=range(240), outcome=topics)
    cases = cases_of(frame.replace({"outcome": dict(enumerate("abc"))}))

    def share_alike(name):
        matcher = learn(cases.take(np.arange(180)), Recipe(name, 20))
        found = matcher.search(strangers(matcher.encoding.encode(cases.frame[180:])), 7)
        return np.mean([topics[near.rows] for near in found] == topics[180:, None])

    assert share_alike("gower") < 0.6
    assert share_alike("blend") > 0.9 and share_alike("resemblance") > 0.75
