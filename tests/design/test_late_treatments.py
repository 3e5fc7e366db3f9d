"""Treatments that start late, or belong to other years or sites."""

import numpy as np
import pandas as pd
import pytest

import casekin
from benchmarks import designed
from benchmarks.designed import HORIZON, TIMED
from casekin.cases.treatment import options_of
from casekin.evidence.treatments.models import fit_models
from casekin.evidence.treatments.setting import Setting


def fitted(one, **design):
    return casekin.fit(casekin.read_cases(one.frame, **one.options, **design), "gower")


def differences(answers):
    return [answer.to_dict()["treatments"][1]["difference"] for answer in answers]


@pytest.mark.parametrize("never", [None, 0, 9999])
def test_options_are_as_at_the_landmark_by_hand(never):
    frame = pd.DataFrame(
        {
            "age": [50, 55, 60, 65, 70],
            "care": ["drug", "drug", "drug", "none", "none"],
            "wait": [10, 20, 70, never, never],
            "days": [15, 100, 100, 5, 50],
            "status": ["dead", "dead", "dead", "dead", "alive"],
        }
    )
    cases = casekin.read_cases(frame, treatment="care", treated_at="wait", **TIMED)
    options = options_of(cases)
    target = options.target_of(cases)
    assert options.landmark.time == 20
    assert options.given.tolist() == [-1, 0, 1, -1, 1]
    assert target.values == pytest.approx([np.nan, 80, 50, np.nan, 30], nan_ok=True)
    assert target.events[target.known].tolist() == [True, False, False]


@pytest.mark.parametrize("ratio", [1.0, 0.4])
def test_a_late_treatment_shows_its_true_effect(ratio):
    one = designed.late_treatment(0, 5000, ratio)
    retriever = fitted(one, **one.design)
    answers = retriever.answer_many(one.patients[:12], horizon=HORIZON)
    landmark = answers[0].to_dict()["treatment"]["landmark"]
    truth = designed.true_difference(one.patients[:12], ratio, landmark).mean()
    assert np.mean([d["value"] for d in differences(answers)]) == pytest.approx(truth, abs=0.04)
    assert f"landmark at {landmark:g} days" in " ".join(str(answers[0]).split())
    early = retriever.answer_many(one.patients[:1], horizon=landmark)[0].to_dict()
    assert early["treatments"][1]["obstacle"] == "landmark"


def test_an_unknown_start_withholds_the_comparison_but_not_the_estimate():
    one = designed.late_treatment(0, 500)
    answer = fitted(one).answer_many(one.patients[:1], horizon=HORIZON)[0].to_dict()
    assert answer["estimate"]
    assert [own["obstacle"] for own in answer["treatments"]] == ["start-unknown"] * 2


@pytest.mark.parametrize("by_site", [False, True])
def test_calendar_time_and_site_are_adjusted_for(by_site):
    one = designed.later_years(0, 4000, by_site=by_site)
    crude = (one.frame["ill"] == "yes").groupby(one.frame["care"]).mean()
    assert crude["drug"] - crude["none"] < -0.1
    answers = fitted(one).answer_many(one.patients[:12])
    assert np.mean([d["value"] for d in differences(answers) if d]) == pytest.approx(0, abs=0.05)
    assert ("hospital" if by_site else "seen") in answers[0].to_dict()["treatment"]["adjusted_for"]


def test_calendar_time_is_neither_a_birth_nor_an_end():
    frame = designed.late_treatment(0, 200).frame.drop(columns="wait")
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.arange(200) * 7, "D")
    frame["nacido"] = start - pd.to_timedelta(365 * frame["age"], "D")
    frame["visto"] = start + pd.to_timedelta(frame["days"].round(), "D")

    def setting(frame):
        return Setting.of(casekin.read_cases(frame, treatment="care", **TIMED)).columns

    assert setting(frame.assign(calendar=start)) == ("calendar",)
    assert "visto" not in setting(frame)


def test_options_of_different_years_are_not_compared():
    one = designed.later_years(0, 1000, sharp=True)
    answers = fitted(one).answer_many(one.patients[:3])
    assert differences(answers) == [None] * 3
    assert "different times or sites" in " ".join(str(answers[0]).split())


def test_a_rule_that_nobody_had_it_is_true_of_all_whom_it_describes(shared):
    """Nobody without nodes had the drug, so a rule against the other option can't cover them."""
    options = {"time": "dtime", "event": "death=1", "ignore": "pid,rtime,recur"}
    cases = casekin.read_cases(shared / "cohorts/rotterdam.csv", treatment="hormon", **options)
    gaps = fit_models(casekin.fit(cases, "gower")._matcher).gaps
    assert gaps and all(gap.had <= 0.04 * gap.cases for gap in gaps)
