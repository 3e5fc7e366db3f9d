from casekin.project.steering import propose
from tests.cohorts import clinic_cases


def test_steering_that_harms_a_number_lowers_r_squared_and_is_called_worse(learned):
    work = learned(clinic_cases(200, outcome="number"))
    effect = propose(work.project.state, {"marker": 0.01, "noise": 100}).outcome
    assert "R²" in effect.title and effect.verdict == "worse"
    assert effect.after < effect.before and 0.5 < effect.before < 1
