"""What every registered distance promises, whatever it learns."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from casekin import threads
from casekin.distances.recipe import Recipe
from casekin.distances.registry import DISTANCES
from casekin.progress import Cancelled
from casekin.project.blocks import compressed
from casekin.project.codec import pack, unpack
from casekin.retrieval.matcher import Matcher, learn
from casekin.retrieval.queries import Queries
from tests.cohorts import cases_of, clinic_frame

SETTINGS = [
    (name, outcome, views)
    for name, distance in DISTANCES.items()
    for outcome, views in [*((outcome, False) for outcome in distance.outcomes), ("class", True)]
]
every_distance = pytest.mark.parametrize("name", DISTANCES)
every_setting = pytest.mark.parametrize(("name", "outcome", "views"), SETTINGS)


def recipe_of(name, **choices):
    return Recipe(name, **{"trees": 12, "pairs": 1500} | choices)


@cache
def frame_of(outcome, views):
    """Two rows a patient, with blanks, and one patient whose outcome is not recorded."""
    frame = clinic_frame(30, outcome=outcome, views=views, blanks=0.08, copies=2)
    frame.loc[58:, frame.columns.intersection(["outcome", "months"])] = np.nan
    return frame


@cache
def cohort_of(outcome, views):
    return cases_of(frame_of(outcome, views), outcome)


@cache
def fitted(name, outcome, views):
    return learn(cohort_of(outcome, views), recipe_of(name))


@cache
def newcomers(outcome, views):
    return cases_of(clinic_frame(20, outcome=outcome, views=views, seed=1, blanks=0.08), outcome)


def queries_of(matcher, cases):
    codes = matcher.encoding.encode(cases.frame)
    return Queries(tuple(cases.ids), codes, np.full(len(cases), -1), ((),) * len(cases))


def answers(matcher, queries):
    return [(near.ids, near.distances.tolist()) for near in matcher.search(queries, 8)]


def held_out(matcher, case_id="C0000"):
    return answers(matcher, matcher.stored([matcher.cases.row_of(case_id)]))


@every_setting
def test_distances_are_what_the_distance_declares(name, outcome, views):
    matcher, distance = fitted(name, outcome, views), DISTANCES[name]
    distances = matcher.distances(queries_of(matcher, newcomers(outcome, views)))
    assert distances.dtype == np.float64
    assert np.isfinite(distances).mean() > 0.95
    assert 0 <= np.nanmin(distances) < np.nanmax(distances)
    if distance.bounded:
        assert np.nanmax(distances) <= 1
    assert matcher.relevance.min() >= 0
    assert matcher.relevance.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "outcome", "views"), [s for s in SETTINGS if DISTANCES[s[0]].symmetric]
)
def test_a_symmetric_distance_is_the_same_both_ways(name, outcome, views):
    matcher = fitted(name, outcome, views)
    codes = queries_of(matcher, newcomers(outcome, views)).codes
    index = matcher.indexes[-1].adding(codes, {}, np.full(len(codes), -1))
    points = {key: values[-len(codes) :] for key, values in index.points.items()}
    distances = index.model.distances(points, points)
    np.testing.assert_allclose(distances, distances.T, atol=1e-9)


@every_setting
def test_the_search_finds_what_sorting_every_distance_finds(name, outcome, views):
    matcher = fitted(name, outcome, views)
    queries = queries_of(matcher, newcomers(outcome, views))
    naive = matcher.distances(queries, among=np.arange(len(matcher.cases)))
    np.testing.assert_allclose(matcher.distances(queries), naive, atol=1e-9)
    unrelated = matcher.indexes[-1].model.unrelated
    for row, near in zip(naive, matcher.search(queries, 8), strict=True):
        np.testing.assert_allclose(near.distances, np.sort(row[row < unrelated])[:8], atol=1e-9)
        np.testing.assert_allclose(near.distances, row[near.rows], atol=1e-9)


@every_setting
def test_one_query_gets_what_it_gets_in_a_batch(name, outcome, views):
    matcher = fitted(name, outcome, views)
    queries = queries_of(matcher, newcomers(outcome, views))
    singly = [answers(matcher, queries.take(np.array([q])))[0] for q in range(len(queries))]
    assert singly == answers(matcher, queries)


@every_setting
def test_order_of_rows_and_columns_and_number_of_threads_play_no_part(
    name, outcome, views, monkeypatch
):
    matcher = fitted(name, outcome, views)
    queries = queries_of(matcher, newcomers(outcome, views))
    expected = answers(matcher, queries), held_out(matcher)
    monkeypatch.setattr(threads, "CORES", 1 if threads.CORES > 1 else 3)
    other = learn(shuffled(outcome, views), recipe_of(name))
    assert (answers(other, queries), held_out(other)) == expected


@cache
def shuffled(outcome, views):
    return cases_of(frame_of(outcome, views).sample(frac=1, random_state=0).iloc[:, ::-1], outcome)


@every_setting
def test_a_saved_model_answers_like_the_live_one(name, outcome, views):
    matcher = fitted(name, outcome, views)
    queries = queries_of(matcher, newcomers(outcome, views))
    expected = answers(matcher, queries), held_out(matcher)
    packed = pack((matcher.recipe, matcher.encoding, matcher.codes, matcher.folds, matcher.indexes))
    opened = Matcher(matcher.cases, *unpack(packed.root, lambda d: compressed(packed.blocks[d])))
    assert (answers(opened, queries), held_out(opened)) == expected


@cache
def with_first_patient_changed(outcome, views):
    frame = frame_of(outcome, views).copy()
    if outcome == "class":
        frame.loc[:1, "outcome"] = "ill" if frame.loc[0, "outcome"] == "well" else "well"
    elif outcome == "number":
        frame.loc[:1, "outcome"] += 7.5
    elif outcome == "time":
        frame.loc[:1, "months"] = 0.5
        frame.loc[:1, "status"] = "died" if frame.loc[0, "status"] == "alive" else "alive"
    return cases_of(frame, outcome)


@pytest.mark.parametrize(("name", "outcome", "views"), [s for s in SETTINGS if s[1] != "none"])
def test_a_patients_own_outcome_leaves_their_row_unchanged(name, outcome, views):
    before = fitted(name, outcome, views)
    after = learn(with_first_patient_changed(outcome, views), recipe_of(name))
    rows = [matcher.distances(matcher.stored([0]))[0, 2:] for matcher in (before, after)]
    np.testing.assert_array_equal(*rows)
    assert held_out(before) == held_out(after)
    assert not {"C0000", "C0001"} & set(held_out(before)[0][0])


@every_distance
def test_nor_does_it_reach_their_row_through_preparation(name):
    recipe = recipe_of(name, select=3, imputation="forest")
    cohorts = cohort_of("class", False), with_first_patient_changed("class", False)
    before, after = (held_out(learn(cases, recipe)) for cases in cohorts)
    assert before == after


def share_right(matcher, queries, truth):
    values = matcher.cases.target.values
    votes = [values[near.rows].mean() if len(near) else 0.0 for near in matcher.search(queries, 7)]
    return np.mean((np.array(votes) > 0.5) == truth)


@cache
def noise_cases():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 300))).add_prefix("gene")
    frame["outcome"] = rng.permutation(["ill", "well"] * 50)
    frame["patient"] = [f"P{number}" for number in range(100)]
    frame = pd.concat([frame, frame], ignore_index=True)
    return cases_of(frame.assign(case_id=[f"C{number}" for number in range(200)]))


@every_distance
def test_noise_stays_at_chance_with_selection_and_copies_of_each_patient(name):
    matcher = learn(noise_cases(), recipe_of(name, select=10))
    stored = matcher.stored(np.arange(100))
    # Three standard errors above chance.
    assert share_right(matcher, stored, matcher.cases.target.values[:100]) <= 0.65


@cache
def learnable():
    return cases_of(clinic_frame(150)), cases_of(clinic_frame(150, seed=1))


@pytest.mark.parametrize("name", [name for name in DISTANCES if name != "logit-product"])
def test_neighbours_tell_a_real_outcome(name):
    cases, new = learnable()
    matcher = learn(cases, recipe_of(name, trees=30))
    assert share_right(matcher, queries_of(matcher, new), new.target.values) >= 0.7


def awkward_cohorts():
    cases = cohort_of("class", False)
    ill = np.flatnonzero(cases.target.values == 0)
    constant = cases.frame.assign(age=50.0, marker=1.0, noise=np.nan)
    constant[["smoker", "stage"]] = constant[["smoker", "stage"]].take([2] * 60).set_axis(range(60))
    yield cases.take(np.array([0]))
    yield cases.take(np.array([0, 1]))
    yield cases.take(ill)
    yield cases.take(np.array([ill[0], np.flatnonzero(cases.target.values == 1)[0]]))
    yield replace(cases, frame=constant)


@every_distance
def test_one_case_one_patient_one_class_or_constant_values_can_be_learned_from(name):
    for cases in awkward_cohorts():
        matcher = learn(cases, recipe_of(name, trees=3))
        distances = matcher.distances(queries_of(matcher, cases))
        assert np.isfinite(distances).all()
        assert distances.min() >= 0
        assert np.isfinite(matcher.relevance).all()


@every_distance
def test_learning_reports_progress_and_can_be_cancelled(name):
    reports = []
    learn(cohort_of("class", False), recipe_of(name), reports.append)
    assert np.all(np.diff([0, *reports]) >= -1e-12)
    assert reports[-1] == 1

    def cancel(done):
        raise Cancelled

    with pytest.raises(Cancelled):
        learn(cohort_of("class", False), recipe_of(name), cancel)
