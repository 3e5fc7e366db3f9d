"""What holds for the estimate of any cohort: blanks, views, extremes, classes and weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import casekin
from benchmarks import records
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.estimates import predict
from casekin.evidence.estimate.intervals import coherent
from casekin.evidence.estimate.model.variables import fit_variables
from casekin.evidence.estimate.votes import case_weights
from casekin.evidence.scores.skill import mean_auc
from casekin.retrieval.queries import strangers
from tests.cohorts import cases_of, clinic_frame
from tests.evidence.asked import OUTCOMES, every_outlook, labelled, prepared


def figures_of(learnt, codes, horizon=None):
    found = (one.figure() for one in every_outlook(*learnt, strangers(codes), horizon))
    return np.array([(one.value, one.high - one.low) for one in found]).T


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_hiding_values_widens_the_interval_and_leaves_the_mean_estimate(outcome, seed):
    """In the cohort, only the sickest lack values. A new patient's blank must not say so."""
    frame = clinic_frame(400, outcome=outcome, seed=seed)
    frame.loc[frame.marker + (frame.age - 60) / 40 > 1, ["noise", "stage"]] = np.nan
    learnt = prepared(cases_of(frame, outcome), "blend")
    codes = learnt[0].encoding.encode(
        cases_of(clinic_frame(400, outcome=outcome, seed=seed), outcome).frame
    )
    hidden = np.random.default_rng(seed).random(codes.shape) < 0.4
    hidden[hidden.all(axis=1), 0] = False
    horizon = 15 if outcome == "time" else None
    whole, thin = (figures_of(learnt, x, horizon) for x in (codes, np.where(hidden, np.nan, codes)))
    assert abs(thin[0].mean() - whole[0].mean()) < 0.1 * whole[0].std()
    assert thin[1].mean() > 1.3 * whole[1].mean()


@pytest.mark.parametrize("width", [6, 300])
def test_a_blank_has_the_mean_and_variance_that_the_other_values_leave_it(width):
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, width))
    variables = fit_variables(codes, np.ones(width, bool), np.ones(width, bool))
    known = width // 3
    gappy = np.where(np.arange(width) < known, codes, np.nan)[:500]
    slopes = np.full((width, 1), 1 / width)
    missed = (variables.read(codes[:500]).lines - variables.read(gappy).lines) @ slopes
    blanks = width - known
    exact = (blanks + blanks**2 / (known + 1)) / 2 / width**2
    assert np.mean(missed**2) == pytest.approx(exact, rel=0.25)
    assert variables.unknown(gappy, slopes) == pytest.approx(exact, rel=0.25)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_missing_view_costs_only_what_the_others_do_not_know(seed):
    """All three views measure the same three things, so any two know as much as all."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, 210)
    state = 2 * np.eye(3)[labels] + rng.normal(size=(210, 3)) / 2
    values = state @ rng.normal(size=(3, 300)) + rng.normal(size=(210, 300))
    frame = pd.DataFrame(values, columns=[f"{view}:g{n}" for view in "abc" for n in range(100)])
    learnt = prepared(labelled(frame[:150], np.array(list("xyz"))[labels[:150]]))
    lacking = frame[150:].assign(**dict.fromkeys(frame.columns[200:], np.nan))
    whole, part = (
        figures_of(learnt, learnt[0].encoding.encode(new)) for new in (frame[150:], lacking)
    )
    assert np.mean((part[0] > 0.5) == (whole[0] > 0.5)) > 0.95
    assert part[1].mean() < whole[1].mean() + 0.03 < 0.3


SHAPES = {
    "skewed": lambda z: 0.3 + np.exp(1.2 * z),
    "skewed downwards": lambda z: 100 - np.exp(z),
    "mostly zero": lambda z: np.maximum(z - 0.3, 0),
    "two groups": lambda z: z + 8 * (z > 0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_number_stays_inside_the_cohorts_range_and_is_right_in_the_extreme_tenths(shape):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1300, 3)), columns=list("abc"))
    score = (0.7 * frame.a + 0.4 * frame.b).to_numpy()
    outcomes = SHAPES[shape](score + 0.6 * rng.normal(size=1300))
    true = SHAPES[shape](score[1000:, None] + 0.6 * rng.normal(size=2000)).mean(axis=1)
    learnt = prepared(labelled(frame[:1000], outcomes[:1000]))
    found = every_outlook(*learnt, strangers(learnt[0].encoding.encode(frame[1000:])))
    ends = np.array(
        [(o.expected[0], o.interval[0], o.mean, o.interval[1], o.expected[1]) for o in found]
    )
    assert (np.diff(ends) >= 0).all()
    assert outcomes[:1000].min() <= ends.min() and ends.max() <= outcomes[:1000].max()
    assert outcomes[:1000].min() < ends[:, 2].min() and ends[:, 2].max() < outcomes[:1000].max()
    assert np.mean((ends[:, 0] <= outcomes[1000:]) & (outcomes[1000:] <= ends[:, 4])) > 0.85
    for tenth in np.array_split(np.argsort(true), 10)[::9]:
        assert ends[tenth, 2].mean() == pytest.approx(true[tenth].mean(), abs=0.25 * outcomes.std())
    if shape == "skewed":
        assert np.median((ends[:, 4] - ends[:, 2]) / (ends[:, 2] - ends[:, 0])) > 1.5


@pytest.mark.parametrize("seed", range(3))
def test_two_cases_of_a_third_class_do_not_cost_a_project_its_skill(seed):
    frame = clinic_frame(200, seed=seed)
    before = prepared(cases_of(frame))[1].score.value
    frame.loc[[3, 77], "outcome"] = "unknown syndrome"
    calibration = prepared(cases_of(frame))[1]
    assert calibration.skilled
    assert calibration.score.value == pytest.approx(before, abs=0.03)


def test_the_auc_of_several_classes_weighs_each_by_its_share():
    rng = np.random.default_rng(0)
    labels, chances = rng.choice(3, 90, p=[0.6, 0.3, 0.1]), rng.dirichlet(np.ones(3), 90)
    target = Target("class", 1.0 * labels, np.zeros(90, bool), ("a", "b", "c"))
    expected = roc_auc_score(labels, chances, multi_class="ovr", average="weighted")
    assert mean_auc(target, chances, np.ones((1, 90))) == pytest.approx(expected)


def test_an_end_that_the_other_classes_rule_out_is_dropped():
    low, high = coherent(np.array([0.8, 0.0, 0.05]), np.array([1.0, 0.6, 0.1]))
    assert [*low, *high] == pytest.approx([0.8, 0.0, 0.05, 0.95, 0.15, 0.1])


@pytest.mark.parametrize("classes", [3, 60])
def test_any_number_of_classes_gets_honest_chances_and_intervals_that_agree(classes):
    rng = np.random.default_rng(0)
    labels, centres = np.arange(800) % classes, rng.normal(size=(classes, 8))
    frame = pd.DataFrame(centres[labels] + rng.normal(size=(800, 8))).add_prefix("x")
    matcher, calibration = prepared(labelled(frame[:500], [f"c{n:02}" for n in labels[:500]]))
    queries = strangers(matcher.encoding.encode(frame[500:]))
    said = predict(matcher, calibration, queries)
    best = ((frame.to_numpy()[500:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    right = np.mean(said.probabilities.argmax(axis=1) == labels[500:])
    assert right > np.mean(best == labels[500:]) - 0.12
    assert said.probabilities.max(axis=1).mean() == pytest.approx(right, abs=0.1)
    assert said.sets[np.arange(300), labels[500:]].mean() > 0.85
    assert said.sets.mean() < 0.6
    for low, high in (
        o.interval for o in every_outlook(matcher, calibration, queries.take(np.arange(30)))
    ):
        assert (high + low.sum() - low <= 1 + 1e-9).all()
        assert (low + high.sum() - high >= 1 - 1e-9).all()


@pytest.mark.parametrize("seed", range(2))
def test_a_view_disagrees_only_if_it_holds_information(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=["lab:a", "scan:b", "idle:c"])
    ill = rng.random(400) < expit(2.5 * frame["lab:a"] + 2.5 * frame["scan:b"] - 1.5)
    retriever = casekin.fit(labelled(frame, np.where(ill, "ill", "well")))

    def said(patient):
        return [
            one.text for one in retriever.answer(patient).notices if one.code == "views-disagree"
        ]

    assert not any(said({"lab:a": 1.8, "idle:c": idle}) for idle in (-1.5, 0, 1.5))
    (text,) = said({"lab:a": 1.8, "scan:b": -1.5, "idle:c": 0})
    assert "lab alone" in text and "scan alone" in text and "idle" not in text


@pytest.mark.parametrize("seed", range(3))
def test_no_single_outcome_moves_the_cohorts_rate_far(seed):
    """Nine of 100 patients are ill, and have 20 rows each. Their rows get well one by one."""
    patients = np.repeat(np.arange(100), np.where(np.arange(100) < 9, 20, 1))
    ill, rates = 1.0 * (patients < 9), []
    for row in np.random.default_rng(seed).permutation(180)[:90]:
        weights = case_weights(Target("class", ill, np.zeros(len(ill), bool), ("a", "b")), patients)
        assert weights.sum() == pytest.approx(100)
        rates.append(np.average(ill, weights=weights))
        ill[row] = 0
    assert rates[0] == pytest.approx(0.09)
    assert rates[-1] == pytest.approx(91 / 271)
    assert np.abs(np.diff(rates)).max() < 0.03


def test_counting_each_patients_closest_visit_does_not_raise_the_mean_risk():
    visits = records._clinic(200, 0).drop(columns="truth")
    matcher, calibration = prepared(casekin.read_cases(visits, **records.VISITS))
    queries = matcher.stored(np.arange(0, len(visits), 2))
    corrected, alone = (
        predict(matcher, own, queries, times=[730]).survival.mean()
        for own in (calibration, calibration.without_cases())
    )
    assert corrected == pytest.approx(alone, abs=0.01)
