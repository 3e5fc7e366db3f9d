"""What a request becomes, and when it is lowered or refused."""

import pytest

import casekin
from casekin import CasekinError
from casekin.evaluation import folds
from casekin.evaluation.plan import make_plan
from casekin.evaluation.validation import validate
from tests.cohorts import cases_of, clinic_cases, clinic_frame


def test_a_rare_class_lowers_folds_and_neighbours_with_a_note_that_names_it():
    frame = clinic_frame(60)
    frame.loc[:5, "outcome"] = "rare"
    cases = cases_of(frame)
    result = validate(cases, make_plan(cases, "gower", preset="tsymbal", baselines=False))
    assert (result.plan.cv, result.plan.counted) == ("6x3", 6)
    assert ['"rare" (6)' in note for note in result.plan.notes] == [True, True]
    assert set(result.methods[0].to_json()["auc_by_class"]) == {"ill", "rare", "well"}


def test_a_class_of_one_is_named_whether_or_not_a_test_is_possible():
    frame = clinic_frame(30)
    frame.loc[0, "outcome"] = "lone"
    scores = casekin.evaluate(cases_of(frame), "forest", cv="3x1", trees=5)
    assert any('never be predicted: "lone"' in warning for warning in scores.warnings)
    with pytest.raises(CasekinError, match='"lone"'):
        casekin.evaluate(cases_of(frame.replace({"outcome": {"ill": "well"}})), "gower")


@pytest.mark.parametrize("outcome", ["class", "number", "time"])
def test_a_handful_of_cases_is_scored_with_no_fault(outcome):
    frame = clinic_frame(5, outcome=outcome, blanks=0.2)
    fixed = {"class": {"outcome": [*"aabbb"]}, "time": {"status": ["died"] * 2 + ["alive"] * 3}}
    scores = casekin.evaluate(
        cases_of(frame.assign(**fixed.get(outcome, {})), outcome), "forest", cv="10x1", trees=5
    )
    assert any("folds" in warning for warning in scores.warnings)
    assert len(scores.baselines) == 5


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("none", {}, "no outcome"),
        ("class", {"distances": "forrest"}, "model-linear"),
        ("time", {"distances": "lmnn"}, "cannot serve"),
        ("class", {"preset": "other"}, "tsymbal or cao"),
        ("class", {"k": 0}, "whole number"),
        ("class", {"horizon": 5}, "time-to-event"),
        ("time", {"horizon": 1e6}, "longest follow-up"),
        ("class", {"cv": "5x1", "test": "other.csv"}, "not both"),
    ],
)
def test_a_bad_request_is_refused(outcome, options, message):
    with pytest.raises(CasekinError, match=message):
        casekin.evaluate(clinic_cases(30, outcome=outcome), **options)


def test_options_override_a_preset():
    plan = make_plan(clinic_cases(30), "forest", preset="tsymbal", settings={"trees": 9}, k=3)
    assert (plan.recipe.trees, plan.recipe.select, plan.counted, plan.cv) == (9, 200, 3, "10x3")


def test_the_second_stage_is_bounded_by_prototypes(monkeypatch):
    monkeypatch.setattr(folds, "PROTOTYPES", 20)
    scores = casekin.evaluate(
        clinic_cases(120, views=True), "forest", preset="cao", cv="half-x2", trees=25
    )
    assert scores.results[0]["auc"] > 0.8
    assert any("distances to 20 of the 60" in warning for warning in scores.warnings)
