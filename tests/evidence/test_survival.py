import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import casekin
from casekin.evidence.followup import usual_horizon
from casekin.evidence.intervals import conformal_limit, wilson
from casekin.evidence.survival import Curve
from tests.evidence.asked import prepared, question

FOLLOW_UPS = st.lists(
    st.tuples(st.integers(1, 6), st.integers(0, 2), st.integers(1, 4)), min_size=2, max_size=25
).filter(lambda rows: {1, 2} <= {status for _, status, _ in rows})


def curve(times, events, weights=None, competing=None):
    weights = np.ones(len(times)) if weights is None else weights
    competing = np.zeros(len(times), bool) if competing is None else competing
    effective = weights.sum() ** 2 / (weights**2).sum()
    return Curve(times, events, competing, weights / weights.sum(), effective)


def followed(months, statuses, **options):
    frame = pd.DataFrame({"age": 60, "months": months, "status": statuses})
    frame["age"] += np.arange(len(frame)) % 2 * 2
    cases = casekin.read_cases(frame, time="months", event="status=2")
    return question(*prepared(cases), {"age": 61.0}, **options).summary


def test_four_cases_give_two_thirds_at_month_five_and_no_median():
    summary = followed([2, 4, 6, 8], [1, 2, 1, 1], horizon=5)
    estimate = summary.to_json()["estimate"]
    assert estimate["survival"] == estimate["cohort"]["survival"] == pytest.approx(2 / 3)
    assert estimate["median"] is None
    assert estimate["at_risk"] == 2
    assert "Median time to the event: not reached" in " ".join(summary.lines())


def test_there_is_no_estimate_beyond_the_follow_up():
    summary = followed([2, 4, 6, 8], [1, 2, 1, 1], horizon=60)
    assert summary.to_json()["estimate"]["survival"] is None
    assert "no estimate, as follow-up ends at 8" in summary.lines()[1]


def test_a_third_status_is_named_and_can_compete():
    months, statuses = [2, 4, 6, 8], [1, 2, 0, 0]
    censored = followed(months, statuses, horizon=5)
    assert "status = 0, 1 all count as censored" in " ".join(censored.lines())
    competing = followed(months, statuses, horizon=5, competing=("1",))
    assert competing.to_json()["estimate"]["incidence"] == pytest.approx(1 / 4)
    with pytest.raises(casekin.CasekinError, match="Choose among: 0, 1"):
        followed(months, statuses, competing=("2",))


@pytest.mark.parametrize("horizon", [-1, float("nan"), float("inf")])
def test_a_horizon_that_is_no_time_is_refused(horizon):
    with pytest.raises(casekin.CasekinError, match="horizon"):
        followed([2, 4, 6, 8], [1, 2, 1, 1], horizon=horizon)


@given(FOLLOW_UPS)
def test_weighted_curves_with_ties_equal_those_of_statsmodels(rows):
    times, statuses, weights = np.array(rows, dtype=float).T
    with np.errstate(all="ignore"):
        meier = SurvfuncRight(times, statuses == 1, freq_weights=weights)
        johansen = CumIncidenceRight(times, statuses.astype(int), freq_weights=weights)
    plain = curve(times, statuses == 1, weights)
    assert 1 - plain.risk(meier.surv_times) == pytest.approx(meier.surv_prob, abs=1e-9)
    rivalled = curve(times, statuses == 1, weights, statuses == 2)
    assert rivalled.risk(johansen.times) == pytest.approx(johansen.cinc[0], abs=1e-9)


@given(FOLLOW_UPS)
def test_the_interval_rests_on_the_weights_that_the_ledger_lists(rows):
    times, statuses, weights = np.array(rows, dtype=float).T
    ours = curve(times, statuses == 1, weights, statuses == 2)
    at = np.arange(0, times.max() + 0.1, 0.5)
    listed = np.array([ours.weights_at(time) for time in at])
    assert listed.sum(axis=1) == pytest.approx(1)
    low, high = ours.interval(at)
    expected = wilson(ours.risk(at), 1 / (listed**2).sum(axis=1))
    assert np.array([low, high]) == pytest.approx(np.array(expected), abs=1e-7)
    assert (high - low > 0.1).all()


def test_the_interval_covers_the_true_risk_under_heavy_censoring():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        death, lost = rng.exponential(10, 40), rng.uniform(0, 12, 40)
        ours = curve(np.minimum(death, lost), death <= lost, rng.uniform(0, 1, 40))
        low, high = ours.interval(np.array([5.0]))
        covered.append(low[0] <= 1 - np.exp(-0.5) <= high[0])
    assert 0.93 <= np.mean(covered) <= 0.995


@pytest.mark.parametrize("count", [0, 3, 10])
def test_wilson_equals_scipy(count):
    expected = stats.binomtest(count, 10).proportion_ci(method="wilson")
    assert wilson(np.array(count / 10), 10) == pytest.approx(tuple(expected))


def test_a_conformal_limit_needs_nine_cases():
    assert conformal_limit(np.arange(8.0)) is None
    assert conformal_limit(np.arange(9.0)) == 8
    assert conformal_limit(np.arange(1.0, 100.0)) == 90


@pytest.mark.parametrize(("name", "horizon"), [("days", 1825), ("time", 1000)])
def test_the_horizon_is_a_calendar_time_only_where_the_unit_is_named(name, horizon):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], name: [900, 1730, 4000], "dead": [1, 0, 1]})
    assert usual_horizon(casekin.read_cases(frame, time=name, event="dead=1")) == horizon
