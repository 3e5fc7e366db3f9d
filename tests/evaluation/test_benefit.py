import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight
from statsmodels.stats.proportion import proportion_confint

from casekin.evaluation import curves
from casekin.evaluation.benefit import THRESHOLDS, acting_on_all, at_threshold, decision_curve
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.metrics import calibration_slope
from tests.evaluation.test_level import classes, follow_up


def held(target, risks):
    who, timed = np.arange(len(risks)), target.kind == "time"
    parts = target.values, target.events, 0 * who, who, who, target.ruled_out
    truth = HeldOut(target.kind, target.classes, 1.0 if timed else None, *parts)
    return truth, Forecast(risks, 1 - risks) if timed else Forecast(np.c_[1 - risks, risks])


@pytest.fixture(scope="module")
def binary():
    rng = np.random.default_rng(0)
    risks = rng.beta(1.2, 3, 600)
    had = rng.random(600) < risks
    return had, risks, *held(classes(had), risks)


def test_threshold_figures_are_those_of_scikit_learn_and_statsmodels(binary):
    had, risks, truth, forecast = binary
    (tn, fp), (fn, tp) = confusion_matrix(had, risks >= 0.3)
    found = at_threshold(truth, forecast, 1, 0.3)
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (right, wrong) in counts.items():
        ends = proportion_confint(right, right + wrong, method="wilson")
        assert found.shares[name] == pytest.approx((right / (right + wrong), *ends))
    assert found.flagged == pytest.approx((tp + fp) / 600)


def test_net_benefit_follows_from_scikit_learns_counts(binary):
    had, risks, truth, forecast = binary
    curve, everyone = decision_curve(truth, forecast, 1), acting_on_all(truth, forecast, 1)
    for place in (0, 19, 49, 98):
        odds = THRESHOLDS[place] / (1 - THRESHOLDS[place])
        (_, fp), (_, tp) = confusion_matrix(had, risks >= THRESHOLDS[place])
        assert curve[place] == pytest.approx((tp - fp * odds) / 600)
        assert everyone[place] == pytest.approx(had.mean() - (1 - had.mean()) * odds)


def test_a_threshold_that_nobody_reaches_has_no_predictive_value(binary):
    found = at_threshold(*binary[2:], 1, 0.999).to_json()
    assert (found["sensitivity"], found["specificity"], found["ppv"]) == (0, 1, None)


def test_the_calibration_curve_is_that_of_scikit_learn(binary):
    had, risks, truth, forecast = binary
    seen, said = calibration_curve(had, risks, n_bins=10, strategy="quantile")
    bins = curves.calibration(truth, forecast, 1)
    assert [one.seen for one in bins] == pytest.approx(seen)
    assert [one.said for one in bins] == pytest.approx(said)


def test_figures_for_a_time_follow_from_statsmodels_incidence_on_each_side():
    target, risks = follow_up(np.random.default_rng(3), 800, competing=True)

    def incidence(inside):
        peer = CumIncidenceRight(
            target.values[inside], (target.events + 2 * target.competing)[inside]
        )
        return peer.cinc[0][np.searchsorted(peer.times, 1) - 1]

    truth, forecast = held(target, risks)
    share, above, below = (risks >= 0.3).mean(), incidence(risks >= 0.3), incidence(risks < 0.3)
    found = at_threshold(truth, forecast, 0, 0.3).to_json()
    assert (found["ppv"], found["npv"]) == pytest.approx((above, 1 - below))
    assert found["sensitivity"] == pytest.approx(
        share * above / (share * above + (1 - share) * below)
    )
    assert found["net_benefit"] == pytest.approx(share * (above - (1 - above) * 0.3 / 0.7))
    top = curves.calibration(truth, forecast)[-1]
    assert top.seen == pytest.approx(incidence(risks > np.quantile(risks, 0.9)))


def test_intervals_for_a_time_hold_what_uncensored_patients_would_show():
    rng = np.random.default_rng(4)
    risks = follow_up(rng, 200_000)[1]
    flagged = risks >= 0.3
    true = {
        "sensitivity": risks[flagged].sum() / risks.sum(),
        "specificity": (1 - risks[~flagged]).sum() / (1 - risks).sum(),
        "ppv": risks[flagged].mean(),
        "npv": 1 - risks[~flagged].mean(),
    }
    found = [at_threshold(*held(*follow_up(rng, 300)), 0, 0.3).shares for _ in range(200)]
    for name, value in true.items():
        assert np.mean([one[name][1] <= value <= one[name][2] for one in found]) >= 0.91


def test_the_slope_for_a_time_is_statsmodels_weighted_logistic_slope():
    target, risks = follow_up(np.random.default_rng(5), 1500)
    lost = SurvfuncRight(target.values, ~target.events)
    kept = np.r_[1, lost.surv_prob][np.searchsorted(lost.surv_times, np.minimum(target.values, 1))]
    known, had = target.events | (target.values >= 1), target.events & (target.values <= 1)
    design = sm.add_constant(logit(risks.clip(1e-3, 1 - 1e-3)))[known]
    peer = sm.GLM(had[known], design, sm.families.Binomial(), var_weights=1 / kept[known]).fit()
    (slope,) = calibration_slope(*held(target, risks), np.ones((1, 1500)))
    assert slope == pytest.approx(peer.params[1], abs=1e-3)
    assert slope == pytest.approx(1, abs=0.2)
