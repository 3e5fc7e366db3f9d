"""The default counts what tells the outcome and what is essential, and next to nothing else."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.alike import alike
from benchmarks.alike_truths import OUTCOMES, TELLING, simulate
from casekin import read_cases
from casekin.distances.recipe import Recipe
from casekin.preparation.effects import single_effects
from casekin.preparation.essential import essential_columns
from casekin.retrieval.matcher import learn


def shares(cases):
    matcher = learn(cases, Recipe("blend"))
    return pd.Series(matcher.relevance, matcher.encoding.names)


def cohort(columns, score, rng, **options):
    outcome = np.where(rng.random(len(score)) < expit(score), "ill", "well")
    return read_cases(pd.DataFrame(columns).assign(outcome=outcome), outcome="outcome", **options)


def shown(cases, distance="blend"):
    matcher = learn(cases, Recipe(distance))
    return np.array([near.rows for near in matcher.search(matcher.stored(range(200)), 10)])


def test_two_copies_of_a_term_share_one_effect_and_an_idle_one_has_none():
    correlations = np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])
    covariances = np.array([[0.5], [0.5], [0.0]])
    found = single_effects(correlations, covariances, 1.0, np.full(3, 1e4), np.full(3, 1 / 3))
    assert found.coefficients[:, 0] == pytest.approx([0.25, 0.25, 0], abs=0.002)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(("truth", "added"), [("additive", 0), ("interacting", 100)])
def test_the_cases_shown_are_alike_in_what_sets_the_outcome(truth, added, outcome):
    cases = simulate(truth, outcome, 1200, added, seed=1)[0]
    assert alike(cases, "blend") > 0.78
    assert alike(cases, "gower") < 0.65


@pytest.mark.parametrize("added", [20, 150, 600])
def test_idle_columns_together_count_for_little_at_any_width(added):
    assert shares(simulate("additive", "class", 1000, added, seed=2)[0])[TELLING].sum() > 0.8


def test_hundreds_of_echoes_of_one_feature_do_not_switch_the_weights_off():
    assert alike(simulate("correlated", "number", 1200, 500, seed=2)[0], "blend") > 0.72


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("views", [False, True])
def test_many_summaries_of_one_measure_do_not_outvote_a_stronger_one(seed, views):
    rng = np.random.default_rng(seed)
    strong, weak = rng.normal(size=(2, 1000))
    copies = {f"{f'v{n % 3}:' * views}copy{n}": weak + rng.normal(0, 0.3, 1000) for n in range(30)}
    found = shares(cohort({"strong": strong} | copies, 1.2 * strong + 0.7 * weak, rng))
    assert found["strong"] > found[list(copies)].sum() > 0.15


@pytest.mark.parametrize("count", [150, 1000], ids=["view by view", "together"])
def test_an_idle_view_counts_for_little(count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(63, count))
    columns = {f"{'lab' if n < 3 else 'gene'}:x{n}": values for n, values in enumerate(x)}
    matcher = learn(cohort(columns, 1.5 * x[0] + x[1], rng), Recipe("blend"))
    assert matcher.view_weights["gene"] < 0.2


def test_an_outcome_that_teaches_nothing_leaves_plain_resemblance():
    """One such cohort in ten or twenty shows an effect by chance."""
    kept = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        cases = cohort(pd.DataFrame(rng.normal(size=(600, 8))).add_prefix("x"), np.zeros(600), rng)
        lists = zip(shown(cases), shown(cases, "resemblance"), strict=True)
        kept.append(np.mean([len({*ours} & {*plain}) for ours, plain in lists]))
    assert np.mean(kept) > 8


def ward(seed, **options):
    """Age, sex and the diagnosis say nothing about the outcome."""
    rng = np.random.default_rng(seed)
    labs = rng.normal(size=(8, 2000))
    columns = {f"lab{n}": values for n, values in enumerate(labs)} | {
        "Age (years)": rng.integers(20, 90, 2000),
        "Gender": rng.choice(["F", "M"], 2000),
        "main_diagnosis": rng.choice([f"disease {letter}" for letter in "abcdefghijklmnop"], 2000),
    }
    return cohort(columns, labs[:4].sum(axis=0) / 2, rng, **options)


def share_same(cases, name, distance="blend"):
    values = cases.frame[name].to_numpy()
    return (values[shown(cases, distance)] == values[:200, None]).mean()


@pytest.mark.parametrize("seed", range(2))
def test_essential_columns_count_whatever_they_foretell(seed):
    cases = ward(seed)
    assert essential_columns(cases) == ("Age (years)", "Gender", "main_diagnosis")
    assert share_same(cases, "main_diagnosis") > 0.8 and share_same(cases, "Gender") > 0.8
    assert share_same(cases, "main_diagnosis", "resemblance") > 0.6
    ages = cases.frame["Age (years)"].to_numpy()
    assert np.abs(ages[shown(cases)] - ages[:200, None]).mean() < 17  # strangers differ by 23


def test_the_user_may_name_other_essential_columns_or_none():
    assert share_same(ward(0, essential=""), "main_diagnosis") < 0.25
    chosen = ward(0, essential=["lab7"])
    assert essential_columns(chosen) == ("lab7",)
    assert shares(chosen)["lab7"] > 5 * shares(chosen)["lab6"]


@pytest.mark.parametrize(("effect", "counts"), [(0.3, False), (2.0, True)])
def test_how_often_something_was_charted_counts_only_if_it_tells_much(effect, counts):
    rng = np.random.default_rng(0)
    level, often = rng.normal(size=(2, 2000))
    columns = {f"lactate_{one}": level + rng.normal(0, 0.2, 2000) for one in ("min", "max", "last")}
    columns["lactate_count"] = np.rint(8 + 2 * often).clip(0)
    found = shares(cohort(columns, 1.5 * level + effect * often, rng))["lactate_count"]
    assert found > 0.1 if counts else found == 0
