import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from statsmodels.stats.contingency_tables import mcnemar as reference_mcnemar

from casekin import CasekinError
from casekin.cases.outcomes import Target
from casekin.evaluation import curves
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.metricity import breaches
from casekin.evaluation.models import cox
from casekin.evaluation.ranking import rank_methods
from casekin.evaluation.scoring import mcnemar, score
from casekin.evidence.scores.skill import concordance

seeds = st.integers(0, 10_000)


def truth_of(values, kind="class", *, classes=2, events=None, horizon=None, copies=1, repeats=1):
    count = len(values)
    events = np.zeros(count, bool) if events is None else np.array(events, bool)
    rows = np.tile(np.arange(count), copies * repeats)
    return HeldOut(
        kind,
        tuple("abc"[:classes]) if kind == "class" else (),
        horizon,
        np.array(values, float)[rows],
        events[rows],
        np.repeat(np.arange(repeats), count * copies),
        rows,
        np.tile(np.arange(count * copies), repeats),
    )


def chances(second):
    return Forecast(np.column_stack([1 - np.array(second), second]))


@given(seeds, st.sampled_from([2, 3]))
def test_class_scores_equal_scikit_learns(seed, classes):
    rng = np.random.default_rng(seed)
    values = np.r_[np.arange(classes), rng.integers(classes, size=30)]
    votes = rng.integers(1, 4, size=(len(values), classes))
    said = votes / votes.sum(axis=1, keepdims=True)
    scores = score(truth_of(values, classes=classes), Forecast(said))
    given_ = said[:, 1] if classes == 2 else said
    expected = {
        "accuracy": reference.accuracy_score(values, said.argmax(axis=1)),
        "balanced_accuracy": reference.balanced_accuracy_score(values, said.argmax(axis=1)),
        "auc": reference.roc_auc_score(values, given_, multi_class="ovr", average="weighted"),
        "brier": reference.brier_score_loss(values, given_),
    }
    if classes == 3:
        expected["auc:c"] = reference.roc_auc_score(values == 2, said[:, 2])
    assert {name: scores[name].value for name in expected} == pytest.approx(expected)
    assert all(one.low <= one.value <= one.high and one.low < one.high for one in scores.values())


def test_number_scores_equal_scikit_learns():
    values, said = np.random.default_rng(0).normal(1e6, 1, size=(2, 50))
    scores = score(truth_of(values, "number"), Forecast(said))
    assert scores["mae"].value == pytest.approx(reference.mean_absolute_error(values, said))
    assert scores["r2"].value == pytest.approx(reference.r2_score(values, said))


@given(seeds)
def test_concordance_equals_a_count_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    times, risks = rng.integers(1, 6, size=(2, 25)).astype(float)
    events, weights = rng.random(25) < 0.6, rng.exponential(size=25)
    outlived = (times[:, None] < times) | ((times[:, None] == times) & ~events)
    competing = ~events & (rng.random(25) < 0.3)
    outlived |= competing
    pairs = events[:, None] * outlived * np.outer(weights, weights)
    agreeing = (risks[:, None] > risks) + (risks[:, None] == risks) / 2
    expected = (pairs * agreeing).sum() / pairs.sum()
    target = Target("time", times, events, ruled_out=competing)
    assert concordance(target, risks, weights[None])[0] == pytest.approx(expected)


def test_the_brier_score_lets_those_still_followed_stand_in_for_the_lost():
    truth = truth_of([2, 4, 6, 8], "time", events=[0, 1, 0, 0], horizon=5.0)
    survival = np.array([0.5, 0.2, 0.9, 0.6])
    brier = score(truth, Forecast(1 - survival, survival))["brier"].value
    assert brier == pytest.approx((0.2**2 + 0.1**2 + 0.4**2) / 3)


def test_the_calibration_slope_equals_a_logistic_regression():
    rng = np.random.default_rng(0)
    logits = rng.uniform(-4, 4, 400)
    values = rng.random(400) < stats.logistic.cdf(logits / 2)
    fitted = sm.Logit(values, sm.add_constant(logits)).fit(disp=False)
    slope = score(truth_of(values), chances(stats.logistic.cdf(logits)), slope=True)
    assert slope["calibration_slope"].value == pytest.approx(fitted.params[1], abs=1e-4)


def test_a_perfect_score_keeps_an_interval():
    scores = score(truth_of([0, 1] * 10), chances([0.0, 1.0] * 10), slope=True)
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert scores["accuracy"].low == pytest.approx(wilson.low)
    assert scores["auc"].low < scores["accuracy"].low
    assert "calibration_slope" not in scores


@pytest.mark.parametrize("again", [{"copies": 4}, {"repeats": 4}])
def test_neither_repeats_nor_copies_of_a_patient_narrow_an_interval(again):
    values, said = np.arange(100) % 2, np.random.default_rng(0).random(100)
    once = score(truth_of(values), chances(said))["accuracy"]
    more = score(truth_of(values, **again), chances(np.tile(said, 4)))["accuracy"]
    assert (more.low, more.high) == pytest.approx((once.low, once.high))
    wilson = stats.binomtest(round(100 * once.value), 100).proportion_ci(method="wilson")
    assert (once.low, once.high) == pytest.approx(wilson, abs=0.015)


def test_mcnemar_is_exact_and_pools_neither_repeats_nor_a_patients_rows():
    first, second = [1.0] * 9 + [0.0] * 2 + [1.0] * 5, [0.0] * 9 + [1.0] * 7
    truth = truth_of([1] * 16, repeats=2, copies=3)
    p = reference_mcnemar([[5, 9], [2, 0]], exact=True).pvalue
    tested = mcnemar(truth, chances(first * 6), chances(second * 6))
    assert tested == {"wins": [9, 9], "losses": [2, 2], "p": pytest.approx([p, p])}


def test_plots_count_each_case_once():
    truth, said = truth_of([0, 0, 1, 1], repeats=3), chances([0.1, 0.7, 0.2, 0.9] * 3)
    assert curves.confusion(truth, said).tolist() == [[1, 1], [1, 1]]
    bins = curves.calibration(truth, said, 1)
    assert [(b.patients, b.said, b.seen) for b in bins] == [
        (2, pytest.approx(0.15), 0.5),
        (2, pytest.approx(0.8), 0.5),
    ]
    false, true = curves.roc(truth, said, 1)
    assert np.trapezoid(true, false) == pytest.approx(0.75)


def test_calibration_does_not_count_the_lost_as_survivors():
    truth = truth_of([2, 4, 6, 8], "time", events=[0, 1, 0, 0], horizon=5.0)
    (only,) = curves.calibration(truth, Forecast(np.zeros(4), np.full(4, 0.5)))
    assert only.seen == pytest.approx(1 / 3)


def test_cox_equals_statsmodels():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(80, 3))
    times, events = np.ceil(rng.exponential(5 * np.exp(-design[:, 0]))), rng.random(80) < 0.7
    expected = sm.PHReg(times, design, events, ties="breslow").fit().params
    assert cox(design, Target("time", times, events), 0.0) == pytest.approx(expected, abs=1e-3)


def test_breaches_are_counted_over_pairs_and_triples():
    gaps = np.abs(np.arange(4.0)[:, None] - np.arange(4.0))
    assert breaches(gaps) == (0, 0)
    assert breaches(gaps**2) == (0, 1)
    gaps[2, 0] = 2.5  # longer than by way of 1, but not than by way of 3
    assert breaches(gaps) == pytest.approx((1 / 6, 1 / 4))


@given(seeds)
def test_friedman_equals_scipys_with_ties(seed):
    scores = pd.DataFrame(np.random.default_rng(seed).integers(5, size=(8, 4)), columns=[*"abcd"])
    expected = stats.friedmanchisquare(*scores.T.to_numpy())
    ranking = rank_methods(scores)
    assert (ranking.friedman, ranking.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_ranks_critical_difference_and_sign_test():
    ranking = rank_methods(pd.DataFrame([[0.1, 0.2, 0.3, 0.4]] * 14, columns=[*"abcd"]), better=-1)
    assert ranking.mean_ranks == {"a": 1, "b": 2, "c": 3, "d": 4}
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)  # Demšar's example
    assert ranking.cliques == [("a", "b"), ("b", "c"), ("c", "d")]
    assert ranking.sign_tests[0].p == pytest.approx(2 / 2**14)
    assert "ahead of c, d" in ranking.sentence


def test_equal_methods_do_not_differ_and_one_cohort_is_refused():
    same = pd.DataFrame({"a": [0.5] * 3, "b": [0.5] * 3, "c": [0.9, None, 0.9]})
    ranking = rank_methods(same)
    assert (ranking.p, ranking.sign_tests[0].ties, ranking.sign_tests[0].p) == (1, 3, 1)
    assert '"c" is left out' in ranking.warnings[0]
    with pytest.raises(CasekinError, match="two cohorts"):
        rank_methods(same[:1])
