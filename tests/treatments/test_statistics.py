from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from statsmodels.duration.survfunc import CumIncidenceRight

import casekin
from benchmarks.treated import HORIZON, OPTIONS, simulate
from benchmarks.treated_otherwise import simulate_otherwise
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.model.variables import fit_variables
from casekin.evidence.treatments.balance import e_value
from casekin.evidence.treatments.censoring import (
    censoring_of,
    completed,
)
from casekin.evidence.treatments.gaps import GapCondition, find_gaps
from casekin.evidence.treatments.joint_gaps import find_joint_gaps
from casekin.evidence.treatments.modifiers import likeliest_pairs


@cache
def confounded():
    cohort = simulate(3000, 0, "subgroup", gap="rule")
    frame = cohort.frame(*OPTIONS)
    cases = casekin.read_cases(frame, treatment="given", also="died,score", **OPTIONS["time"])
    new = simulate(80, 1, "subgroup", gap="rule")
    answers = casekin.fit(cases, "gower").answer_many(new.features, horizon=HORIZON)
    return cohort, new, [answer.treatments[1] for answer in answers]


@pytest.mark.parametrize(
    ("kind", "name", "unit"), [("time", "status", 1), ("class", "died", 1), ("number", "score", 12)]
)
def test_a_benefit_in_a_subgroup_is_found_though_the_treated_did_worse(kind, name, unit):
    cohort, new, entries = confounded()
    assert cohort.later.groupby("given")["score"].mean().idxmax() == "drug"
    said = {at: one["outcomes"][name]["difference"] for at, one in enumerate(entries)}
    rows = [at for at in said if said[at]]
    value, low, high = np.transpose([(said[at]["value"], *said[at]["interval"]) for at in rows])
    true, benefits = new.differences[kind][rows], new.benefits[rows]
    # One cohort tells a subgroup's mean to about 0.03 in a share, and 0.06 of a number's spread.
    chance = 0.06 * unit if kind == "number" else 0.03
    assert max(abs((value - true)[own].mean()) for own in (benefits, ~benefits)) < 2.5 * chance
    assert np.mean((low <= true) & (true <= high)) >= 0.8  # its patients share its luck
    assert np.mean(high - low) < (0.4 if kind == "number" else 0.25) * unit


def test_patients_who_never_had_an_option_get_its_count_and_no_difference():
    _, new, entries = confounded()
    never = [one for one, chance in zip(entries, new.chances, strict=True) if chance == 0]
    assert len(never) > 10
    for one in never:
        assert (one["comparable"], one["difference"], one["estimate"]) == (False, None, None)
        assert one["cases"] <= 0.02 * one["among"]
    usual = [one for one, chance in zip(entries, new.chances, strict=True) if 0.1 < chance < 0.9]
    assert np.mean([one["comparable"] for one in usual]) > 0.9


@given(some.integers(0, 10**6))
def test_with_no_model_the_completed_outcomes_average_to_the_cumulative_incidence(seed):
    rng = np.random.default_rng(seed)
    times, status = rng.integers(1, 12, 80).astype(float), rng.integers(0, 3, 80)
    target = Target("time", times, status == 1, (), status == 2)
    expected = np.tile([[0.1, 0.3, 0.4], [0.05, 0.1, 0.2]], (80, 1, 1))
    got = completed(target, expected, np.array([2.0, 4.5, 7.0]), censoring_of(target))
    with np.errstate(all="ignore"):
        curve = CumIncidenceRight(times, status)
    assert got.mean() == pytest.approx(curve.cinc[0][curve.times <= 7][-1])


def test_the_outcome_model_makes_up_for_censoring_among_the_sick():
    rng = np.random.default_rng(0)
    hazards = rng.choice([0.05, 0.6], 40_000)
    ends, lost = rng.exponential(1 / hazards), rng.exponential(1.5 / hazards)
    target, times = Target("time", np.minimum(ends, lost), ends < lost), np.linspace(0.5, 3, 6)
    risks = -np.expm1(-hazards[:, None, None] * times)
    plain, modelled = (
        completed(target, r, times, censoring_of(target)) for r in (0 * risks, risks)
    )
    assert plain.mean() < risks[..., -1].mean() - 0.04
    assert modelled.mean() == pytest.approx(risks[..., -1].mean(), abs=0.01)


def test_a_rule_is_found_at_its_edge_and_a_lottery_has_none():
    rng = np.random.default_rng(0)
    codes, drawn = rng.integers(40, 90, (1000, 5)).astype(float), rng.integers(0, 2, 1000)
    every = np.ones(5, bool)
    assert find_gaps(codes, drawn, every, every) == ()
    (gap,) = find_gaps(codes, drawn * (codes[:, 2] <= 80), every, every)
    assert (gap.option, gap.conditions, gap.had) == (1, (GapCondition(2, "above", 80),), 0)


@pytest.mark.parametrize("rule", ["none", "both", "score"])
def test_a_rule_of_several_features_is_found_and_plain_confounding_is_none(rule):
    rng, every = np.random.default_rng(0), np.ones(6, bool)
    codes = rng.integers(0, 40, (3000, 6)).astype(float)
    a, b, c = codes.T[:3]
    closed = {"none": a < 0, "both": (a > 26) & (b < 15), "score": a + b - c > 40}[rule]
    had = ((rng.logistic(size=3000) < (a - 20) / 12) & ~closed).astype(int)
    variables = fit_variables(codes, every, every)
    gaps = find_joint_gaps(codes[:2000], had[:2000], every, every, variables, ())
    assert [gap.option for gap in gaps] == [1] * (rule != "none")
    for gap in gaps:
        assert np.mean(gap.holds(codes[2000:]) == closed[2000:]) > 0.96
    if rule == "both":
        assert {*gaps[0].conditions} == {GapCondition(0, "above", 26), GapCondition(1, "below", 15)}


def test_many_weak_confounders_and_repeated_visits_make_no_rule():
    frame = simulate_otherwise(150, 0, "30 weak confounders, no effect").frame()
    visits = pd.concat([frame.assign(who=frame.index)] * 4)
    cases = casekin.read_cases(visits, patient="who", treatment="given")
    assert casekin.fit(cases, "gower").answer("1").compared.peers.practice.models.gaps == ()


def test_a_subgroup_that_takes_two_features_is_found_on_either_side_of_each():
    rng = np.random.default_rng(0)
    marks, had = 1.0 * (rng.random((2000, 8)) < 0.5), rng.integers(0, 2, 2000)
    subgroup = marks[:, 2] * (1 - marks[:, 5])
    errors = (had - 0.5) * (subgroup - 0.25) + rng.normal(0, 0.5, 2000)
    pairs = likeliest_pairs(marks, np.ones(8), had, 2, errors, np.ones(2000))
    assert pairs.read(marks)[:, 0].tolist() == subgroup.tolist()


def test_the_e_value_is_that_of_the_paper():
    assert e_value(3.9) == pytest.approx(7.26, abs=0.005) == e_value(1 / 3.9)
    assert e_value(1) == 1


def test_a_stored_patients_own_outcomes_play_no_part_in_their_comparison():
    frame = simulate(300, 3).frame("class", "number")

    def scores(frame):
        cases = casekin.read_cases(frame, outcome="died", also="score", treatment="given")
        results = casekin.fit(cases, "gower").answer("1").compared.results
        return [np.diff(own[0].comparison.scores).ravel() for own in results.values()]

    changed = frame.copy()
    changed.loc[0, ["died", "score"]] = "no" if frame["died"][0] == "yes" else "yes", 90.0
    for before, after in zip(scores(frame), scores(changed), strict=True):
        assert after == pytest.approx(before, abs=2e-3)


def test_the_colon_trial_agrees_with_its_own_curves(shared):
    path = shared / "records" / "colon_trial.csv"
    cases = casekin.read_cases(
        path, time="time", event="status=1", endpoint="etype", treatment="rx"
    )
    retriever = casekin.fit(cases, "gower")
    asked = [retriever.answer(case, horizon=1826).treatments for case in cases.ids[::20]]
    assert [one["name"] for one in asked[0]] == ["Obs", "Lev", "Lev+5FU"]
    said = pd.Series([one[2]["outcomes"]["2"]["difference"] for one in asked]).dropna()
    # Moertel's five-year survival: 53% under observation and 63% under both drugs.
    assert np.mean([one["value"] for one in said]) == pytest.approx(-0.108, abs=0.04)
