import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import casekin
from casekin.cases.outcomes import Target
from casekin.evidence.curves import Curve
from casekin.evidence.estimate.intervals import conformal_limit, wilson
from casekin.evidence.estimate.model.hazards import TimeLink
from casekin.evidence.outlooks.times import Tally
from tests.evidence.asked import prepared, summary_of

FOLLOW_UPS = st.lists(
    st.tuples(st.integers(1, 6), st.integers(0, 2), st.integers(1, 4)), min_size=2, max_size=25
).filter(lambda rows: {1, 2} <= {status for _, status, _ in rows})


def curve(times, events, weights=None, competing=None):
    weights = np.ones(len(times)) if weights is None else weights
    competing = np.zeros(len(times), bool) if competing is None else competing
    effective = weights.sum() ** 2 / (weights**2).sum()
    return Curve(times, events, competing, weights / weights.sum(), effective)


def followed(months, statuses, competing=(), **options):
    frame = pd.DataFrame({"age": 60, "months": months, "status": statuses})
    frame["age"] += np.arange(len(frame)) % 2 * 2
    cases = casekin.read_cases(frame, time="months", event="status=2").with_competing(competing)
    return summary_of(*prepared(cases), {"age": 61.0}, **options)


def test_four_cases_give_two_thirds_at_month_five_and_no_median():
    estimate = followed([2, 4, 6, 8], [1, 2, 1, 1], horizon=5).to_json()["estimate"]
    for part in (estimate["observed"], estimate["cohort"]):
        assert part["survival"] == pytest.approx(2 / 3)
        assert part["median"] is None
    assert estimate["survival"] == pytest.approx(2 / 3, abs=0.02)
    assert estimate["at_risk"] == 2


def test_there_is_no_estimate_beyond_the_follow_up():
    estimate = followed([2, 4, 6, 8], [1, 2, 1, 1], horizon=60).to_json()["estimate"]
    assert estimate["survival"] is estimate["observed"]["survival"] is None
    assert estimate["adjustments"] == []


def test_a_competing_status_rules_the_event_out_and_has_a_risk_of_its_own():
    summary = followed([2, 4, 3, 8, 9], [1, 2, 0, 0, 0], ("1",), horizon=5)
    observed = summary.to_json()["estimate"]["observed"]
    assert observed["incidence"] == pytest.approx(4 / 5 / 3)
    assert observed["competing"]["incidence"] == pytest.approx(1 / 5)
    assert summary.outlook.tally == Tally(1, 1, 2, 1)


@given(FOLLOW_UPS)
def test_hazards_with_no_scores_give_the_aalen_johansen_curve_under_any_ties(rows):
    times, statuses, weights = np.array([*rows, (7, 0, 30)], dtype=float).T
    target = Target("time", times, statuses == 1, (), statuses == 2)
    link = TimeLink.start(target, weights)
    plain, at = curve(times, statuses == 1, weights, statuses == 2), np.arange(0, 7, 0.5)
    expected = np.array([plain.risk(at), plain.rival.risk(at)])
    assert link.figures(np.zeros((1, 2)), at)[0] == pytest.approx(expected, abs=2e-3)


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


def test_an_assured_limit_is_unlikely_to_cover_less_than_85_percent():
    rng = np.random.default_rng(0)
    covered = [conformal_limit(rng.random(40), assured=True) for _ in range(500)]
    assert np.mean(np.array(covered) < 0.85) <= 0.07
    assert conformal_limit(np.arange(1.0, 1000.0), assured=True) == 900
