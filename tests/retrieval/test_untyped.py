"""A field left untyped is unknown, not "not measured": no case is drawn in for its blanks."""

import numpy as np
import pandas as pd
import pytest

import casekin
from tests.cohorts import cases_of, clinic_frame
from tests.records.wards import ward

TYPED = ["age", "marker", "smoker"]
LABS = ["urea", "lactate", "sodium", "albumin"]


def thinly_recorded(outcome, seed, count=500):
    """A third lack the laboratory values, whatever their typed fields. They do far worse."""
    rng = np.random.default_rng(seed)
    frame = clinic_frame(count, outcome=outcome, seed=seed)
    thin = rng.random(count) < 1 / 3
    frame[LABS] = np.where(thin[:, None], np.nan, rng.normal(10, 1, (count, len(LABS))).round(2))
    if outcome == "class":
        frame.loc[thin & (rng.random(count) < 0.7), "outcome"] = "ill"
    elif outcome == "number":
        frame["outcome"] += 4 * thin
    else:
        frame.loc[thin, "months"] = (frame["months"] / 5).round(2) + 0.01
    return frame, thin


def share_shown(found, among):
    return np.mean([among[near.rows].mean() for near in found])


@pytest.mark.parametrize(("seed", "outcome"), list(enumerate(["class", "number", "time"])))
def test_cases_that_lack_the_untyped_fields_are_shown_no_more_often_than_others(seed, outcome):
    frame, thin = thinly_recorded(outcome, seed)
    retriever = casekin.fit(cases_of(frame, outcome))
    new = clinic_frame(100, seed=seed + 10)[TYPED]
    assert share_shown(retriever.retrieve_many(new), thin) == pytest.approx(thin.mean(), abs=0.08)


@pytest.mark.parametrize("seed", range(2))
def test_a_measure_with_no_record_draws_in_no_case_that_never_had_it(seed):
    stays, records = ward(300, seed)
    never = np.random.default_rng(seed).random(len(stays)) < 1 / 3
    stays.loc[never, "died"] = "yes"
    gone = records["stay_id"].isin(stays["stay_id"][never]) & (records["name"] == "pulse")
    cases = casekin.read_cases(stays, records=records[~gone], at="48h", outcome="died")
    new, own = ward(60, seed + 10)
    answers = casekin.fit(cases).answer_many(
        new.drop(columns="died"), records=own[own["name"] != "pulse"]
    )
    names = np.array(answers[0].matcher.encoding.names)
    for answer in answers:
        assert not any(name.startswith("pulse") for name in names[~np.isnan(answer.query.codes[0])])
    assert share_shown([answer.neighbours for answer in answers], never) < never.mean() + 0.08


@pytest.mark.parametrize("seed", range(2))
def test_a_patient_typed_without_earlier_visits_draws_in_no_first_visits(seed):
    rng = np.random.default_rng(seed)
    visits = pd.DataFrame({"id": np.repeat(range(150), 4), "day": np.tile([0, 90, 180, 270], 150)})
    visits["bili"] = rng.lognormal(0.5, 0.8, len(visits)).round(2)
    visits["albumin"] = rng.normal(3.5, 0.4, len(visits)).round(2)
    visits["died"] = np.where(
        np.log(visits["bili"]) + rng.normal(0, 1, len(visits)) > 1, "yes", "no"
    )
    cases = casekin.read_cases(visits, patient="id", visit="day", outcome="died")
    new = pd.DataFrame({"bili": rng.lognormal(0.5, 0.8, 100), "albumin": rng.normal(3.5, 0.4, 100)})
    first = cases.frame["day"].to_numpy() == 0
    assert share_shown(casekin.fit(cases).retrieve_many(new), first) == pytest.approx(
        0.25, abs=0.08
    )


def test_a_patient_with_no_record_in_the_file_has_no_diagnosis_ruled_out():
    stays, records = ward()
    retriever = casekin.fit(casekin.read_cases(stays, records=records, at="48h"), "gower")
    new, own = ward(2, seed=3)
    silent = retriever.answer_many(new, records=own[own["stay_id"] == new["stay_id"][0]])[1]
    names = np.array(silent.matcher.encoding.names)
    assert set(names[~np.isnan(silent.query.codes[0])]) == {"age", "died"}


def test_a_forest_says_when_it_has_drawn_in_cases_for_their_blanks():
    frame, thin = thinly_recorded("class", 0, 200)
    retriever = casekin.fit(cases_of(frame), "forest", trees=40)
    whole = frame.loc[~thin, TYPED + LABS].iloc[0].to_dict() | {"marker": 0.1, "urea": 9.7}
    for fields, told in ((whole, False), ({name: whole[name] for name in TYPED}, True)):
        assert ("shared-blanks" in [one.code for one in retriever.answer(fields).notices]) == told
