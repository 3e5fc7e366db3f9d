from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casekin.distances import pruning
from casekin.distances.base import Origin
from casekin.distances.nearest import Wanted, closest
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import MAIN, learn
from casekin.retrieval.queries import strangers
from tests.cohorts import cases_of, clinic_frame


def three_classes():
    frame = clinic_frame(300, blanks=0.05)
    return frame.assign(outcome=frame["outcome"].mask(frame["stage"] == "III", "unsure"))


def coarse():
    """Few distinct patients, so nearly every list ends in a tie."""
    frame = clinic_frame(300).drop(columns=["age", "noise"])
    return frame.assign(marker=np.sign(frame["marker"]))


COHORTS = {
    "complete": (lambda: clinic_frame(300), "class", "blend"),
    "thin": (lambda: clinic_frame(300, outcome="time", blanks=0.55), "time", "blend"),
    "repeated": (lambda: clinic_frame(100, outcome="number", copies=3), "number", "blend"),
    "three classes": (three_classes, "class", "blend"),
    "one class": (lambda: coarse().assign(outcome=["ill"] * 298 + ["well"] * 2), "class", "blend"),
    "coarse": (coarse, "class", "blend"),
    "no outcome": (lambda: clinic_frame(300, outcome="none", blanks=0.3), "none", "resemblance"),
    "coarse, no outcome": (lambda: coarse().drop(columns="outcome"), "none", "resemblance"),
}


@cache
def matcher_of(name):
    """The last 30 cases are added after learning, so they have no fold."""
    frame, outcome, distance = COHORTS[name]
    cases = cases_of(frame(), outcome)
    recipe = Recipe(distance, 12 if distance == "blend" else None)
    return learn(cases.take(np.arange(270)), recipe).adding(cases)


def pruning_searcher(index, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pruning, "LEAST_CASES", 0)
        patch.setattr(pruning, "BLOCK", block)
        searcher = index.model.searcher(index.points)
        assert len(searcher._index[0].steps) == -(-300 // block)
    return searcher


def listed(found):
    return [sorted(zip(rows.tolist(), apart.tolist(), strict=True)) for rows, apart in found]


@pytest.mark.parametrize("name", COHORTS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    k=st.sampled_from([1, 2, 10, 75, 300]),
    block=st.sampled_from([1, 7, 32, 512]),
    share_allowed=st.sampled_from([1.0, 0.5, 0.02, 0.0]),
    resampled=st.booleans(),
)
def test_pruning_finds_what_a_full_scan_finds_ties_included(
    name, seed, k, block, share_allowed, resampled
):
    matcher, rng = matcher_of(name), np.random.default_rng(seed)
    index, patients = matcher.indexes[MAIN], matcher.cases.patients
    rows = rng.integers(300, size=24)
    codes = matcher.codes[rows]
    wild = rng.normal(size=codes.shape) * rng.choice([0.01, 1, 1000], (24, 1))
    codes[8:] += np.where(matcher.encoding.categorical, 0, wild)[8:]
    codes[16:][rng.random(codes[16:].shape) < 0.5] = np.nan
    stored = rng.random(24) < 0.5
    origin = Origin(np.full(24, -1), np.where(stored, index.patients[rows], -1))
    queries = index.model.place(codes, origin)
    if resampled:
        queries = index.model.resampled(queries, rng)
    allowed = rng.random(300) < share_allowed
    wanted = Wanted(k, allowed, patients, np.where(stored, patients[rows], -1))

    everything = index.model.distances(queries, index.points)
    searcher = pruning_searcher(index, block)
    assert listed(searcher.nearest(queries, wanted)) == listed(closest(everything, np.inf, wanted))
    np.testing.assert_array_equal(searcher.distances(queries), everything)


def test_a_large_cohort_is_pruned_and_lists_what_a_scan_lists(monkeypatch):
    frame = pd.concat([coarse().drop(columns="case_id")] * 11, ignore_index=True)
    cases = cases_of(frame.assign(case_id=[f"C{n}" for n in range(len(frame))]))
    matcher = learn(cases, Recipe("blend"))
    queries = strangers(matcher.codes[:20] * 0.9 * ~matcher.encoding.categorical)
    found = matcher.search(queries, 10)
    assert isinstance(matcher.indexes[MAIN].searcher._index[0], pruning.Blocks)

    monkeypatch.setattr(pruning, "LEAST_CASES", 10**9)
    scanned = learn(cases, Recipe("blend")).search(queries, 10)
    assert [(n.ids, n.distances.tolist(), n.tied) for n in found] == [
        (n.ids, n.distances.tolist(), n.tied) for n in scanned
    ]
    assert any(near.tied for near in found)
