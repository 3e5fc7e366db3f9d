import numpy as np
import pandas as pd

import casekin
from casekin.evaluation.plan import make_plan
from casekin.evaluation.validation import validate
from casekin.evaluation.verdict import verdict
from tests.cohorts import cases_of, clinic_frame


def test_the_verdict_names_the_distance_that_clearly_beats_plain_matching():
    frame = clinic_frame(200)
    noise = pd.DataFrame(np.random.default_rng(0).random((200, 60))).add_prefix("noise")
    cases = cases_of(frame.join(noise))
    said = verdict(
        validate(
            cases,
            make_plan(
                cases, "forest,gower", cv="3x1", k=33, settings={"trees": 80}, baselines=False
            ),
        ),
        cases,
    )
    assert said.best == "forest"
    assert "clearly ahead of plain matching" in said.sentence


def test_noise_in_a_skewed_outcome_does_not_pass_for_a_forecast():
    costs = np.random.default_rng(0).lognormal(0, 2.5, 1500)
    cases = cases_of(clinic_frame(1500).assign(outcome=costs), "number")
    scores = casekin.evaluate(cases, "gower", k=3, baselines=False)
    assert scores.verdict.startswith("No distance clearly beats guessing")


def test_a_perfect_score_on_a_handful_is_not_called_clear():
    frame = clinic_frame(6)[["case_id"]].assign(
        marker=[0.1, 0.2, 0.3, 5.1, 5.2, 5.3], outcome=[*"aaabbb"]
    )
    scores = casekin.evaluate(cases_of(frame), "gower", cv="3x1", k=1, baselines=False)
    assert scores.results[0]["auc"] == 1
    assert scores.verdict.startswith("No distance clearly beats guessing")
