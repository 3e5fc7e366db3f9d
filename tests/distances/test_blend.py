import numpy as np
import pandas as pd
import pytest

from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.retrieval.matcher import MAIN, learn
from casekin.retrieval.queries import strangers
from tests.cohorts import cases_of, clinic_cases, clinic_frame


def test_it_is_the_default_for_every_outcome():
    kinds = ("class", "number", "time", "none")
    assert [default_distance(kind) for kind in kinds] == ["blend"] * 3 + ["resemblance"]


def wide_frame():
    frame = clinic_frame(60)
    genes = np.random.default_rng(0).normal(size=(60, 400))
    return pd.concat([frame, pd.DataFrame(genes).add_prefix("gene")], axis=1)


def flipped(frame, row):
    frame = frame.copy()
    frame.loc[row, "outcome"] = "ill" if frame.loc[row, "outcome"] == "well" else "well"
    return frame


@pytest.mark.parametrize("frame", [clinic_frame(60), wide_frame()], ids=["narrow", "wide"])
def test_a_cases_own_outcome_is_no_term_of_its_risk_nor_of_its_row(frame):
    before, after = (learn(cases_of(f), Recipe("blend", 20)) for f in (frame, flipped(frame, 7)))
    risks = [matcher.indexes[MAIN].points["risks"] for matcher in (before, after)]
    assert np.array_equal(risks[0][7], risks[1][7])
    assert not np.allclose(*risks)
    assert np.array_equal(*(m.distances(m.stored([7])) for m in (before, after)))


def test_a_copy_of_a_case_is_nearest_to_it():
    matcher = learn(clinic_cases(), Recipe("blend", 20))
    found = matcher.search(strangers(matcher.codes[:20]), 1)
    assert [near.rows[0] for near in found] == list(range(20))
    assert max(near.distances[0] for near in found) < 1e-9


def test_the_outcomes_unit_plays_no_part_in_the_risk():
    frame = clinic_frame(outcome="number")
    rows = np.arange(30)
    plain, scaled = (
        learn(cases_of(frame.assign(outcome=values), "number"), Recipe("blend", 10)).between(rows)
        for values in (frame["outcome"], frame["outcome"] / 2**30)
    )
    assert plain == pytest.approx(scaled, abs=1e-5)


def test_neighbours_still_include_other_outcomes():
    cases = clinic_cases(300)
    matcher, labels = learn(cases, Recipe("blend")), cases.target.values
    shown = np.array([near.rows for near in matcher.search(matcher.stored(range(300)), 10)])
    assert (labels[shown] != labels[:, None]).any(axis=1).mean() > 0.4
