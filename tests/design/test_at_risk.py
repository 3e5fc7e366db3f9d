"""Delayed entry and weights in the estimators, against statsmodels and by hand."""

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from casekin.cases.outcomes import Target
from casekin.evaluation.models import cox
from casekin.evidence.curves import Curve
from casekin.evidence.estimate.model.hazards import TimeLink
from casekin.evidence.estimate.votes import case_weights, design_effect
from casekin.evidence.scores.brier import known_weights
from casekin.evidence.scores.skill import concordance
from casekin.evidence.treatments.censoring import censoring_of, completed
from casekin.survival import cumulative_hazard, ending_masses


def entering(seed, count=150):
    """With many ties among entries, events and losses."""
    rng = np.random.default_rng(seed)
    entries = 1.0 * rng.integers(0, 12, count) * (rng.random(count) < 0.6)
    times = entries + rng.integers(1, 15, count)
    return Target("time", times, rng.random(count) < 0.6, entries=entries), rng


def test_a_late_entrant_is_at_risk_only_after_entry():
    times, entries = np.array([2.0, 4, 5, 6]), np.array([0.0, 0, 2, 4])
    ended = np.array([True, True, True, False])
    # 1 of 2 at time 2; 1 of 2 at time 4; 1 of 2 at time 5.
    assert ending_masses(times, ended, np.ones(4), entries).tolist() == [0.5, 0.25, 0.125, 0]
    assert cumulative_hazard(times, ended, None, entries).tolist() == [0.5, 1, 1, 0.5]


@pytest.mark.parametrize("seed", range(4))
def test_curves_equal_those_of_statsmodels(seed):
    target, rng = entering(seed)
    copies = rng.integers(1, 5, len(target.values))
    each = target.take(np.repeat(np.arange(len(copies)), copies))
    theirs = SurvfuncRight(each.values, each.events, entry=each.entries)
    curve, at = Curve.of(target, 1.0 * copies, 1), theirs.surv_times
    assert curve.risk(at) == pytest.approx(1 - theirs.surv_prob)
    assert Curve.of(each, np.ones(len(each.values)), 1).at_risk(at) == pytest.approx(theirs.n_risk)

    link = TimeLink.start(target, 1.0 * copies)
    early = at[theirs.surv_prob > 0.2]
    risks = link.figures(np.zeros((1, 1)), early)[0, 0]
    assert risks == pytest.approx(curve.risk(early), abs=1e-3)

    weights = copies * known_weights(target, at[5:6], weights=1.0 * copies)[:, 0] / copies.sum()
    had = target.events & (target.values <= at[5])
    assert weights @ had == pytest.approx(1 - theirs.surv_prob[5])


def test_cox_slopes_equal_those_of_statsmodels():
    target, rng = entering(0)
    design = rng.normal(size=(len(target.values), 2))
    # There a case is at risk at its very time of entry, so it enters a little later.
    theirs = PHReg(target.values, design, target.events, entry=target.entries + 0.5).fit().params
    assert cox(design, target, 0.0) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_concordance_counts_only_pairs_that_were_observed_together(seed):
    target, rng = entering(seed, 60)
    risks, weights = 1.0 * rng.integers(0, 8, 60), rng.uniform(1, 3, 60)
    time, theirs = target.values[:, None], target.values
    outlived = (theirs > time) | ((theirs == time) & ~target.events)
    pairs = np.outer(weights * target.events, weights) * (outlived & (target.entries < time))
    agree = (np.sign(risks[:, None] - risks) + 1) / 2
    assert concordance(target, risks, weights[None])[0] == pytest.approx(
        (pairs * agree).sum() / pairs.sum()
    )


@pytest.mark.parametrize("expected_rate", [1.0, 0.5])
def test_completed_outcomes_have_the_true_mean_whatever_was_expected(expected_rate):
    rng = np.random.default_rng(0)
    death, entries = rng.exponential(size=40_000), rng.uniform(-0.5, 1.5, 40_000).clip(0)
    last = entries + rng.uniform(0.2, 2, len(death))
    target = Target("time", np.minimum(death, last), death <= last, entries=entries)
    target, times = target.take(death > entries), np.linspace(0, 1, 7)[1:]
    expected = np.tile(-np.expm1(-expected_rate * times), (len(target.values), 1, 1))
    mean = completed(target, expected, times, censoring_of(target)).mean()
    assert mean == pytest.approx(1 - np.exp(-1), abs=0.015)


def test_weights_of_a_case_control_sample_by_hand():
    ill = np.repeat([1.0, 0.0], 100)
    target = Target("class", ill, ill < 0, ("no", "yes"), weights=np.where(ill, 1.0, 19.0))
    weights = case_weights(target, np.arange(200))
    assert (weights.sum(), weights @ ill) == pytest.approx((200, 10))
    # The linearised variance of the share, over that of 200 drawn by lot.
    variance = (100 * 0.95**2 + 100 * (19 * 0.05) ** 2) / 2000**2
    assert design_effect(target) == pytest.approx(variance / (0.05 * 0.95 / 200))
