"""Nothing that is fitted sees a tested patient."""

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.evaluation import folds
from casekin.evaluation.plan import make_plan
from casekin.evaluation.validation import planned_splits
from casekin.progress import silent
from casekin.retrieval.matcher import learn
from tests.cohorts import cases_of, clinic_frame
from tests.evaluation.test_validation import QUICK


def noise_cases(seed, width=400, copies=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(60, width))).add_prefix("gene")
    frame["outcome"] = rng.permutation(["a", "b"] * 30)
    frame["patient"] = [f"P{number}" for number in range(60)]
    frame = frame.loc[frame.index.repeat(copies)].reset_index(drop=True)
    return casekin.read_cases(frame, outcome="outcome", patient="patient")


@pytest.mark.parametrize("copies", [1, 3])
def test_selection_and_copies_of_a_patient_do_not_lift_noise_above_chance(copies):
    names = ["euclidean", "forest", "forest-product", "model-linear"]
    runs = [
        casekin.evaluate(noise_cases(s, copies=copies), names, select=10, **QUICK) for s in range(5)
    ]
    assert (np.mean([run.to_frame()["accuracy"] for run in runs], axis=0) <= 0.58).all()
    assert sum("No distance clearly beats guessing" in run.verdict for run in runs) >= 4


def test_selecting_once_for_all_methods_keeps_what_the_recipe_would():
    cases = noise_cases(0, width=50)
    plan = make_plan(cases, "euclidean", settings={"select": 5})
    matcher = learn(cases, plan.recipe)
    own = {matcher.encoding.names[feature] for feature in np.flatnonzero(matcher.relevance)}
    assert {column.name for column in folds._selected(cases, plan).schema.features} == own


@pytest.mark.parametrize("options", [{}, {"k": 5}, {"second_stage": True}])
def test_a_held_out_outcome_changes_no_forecast(options):
    frame = clinic_frame(45, blanks=0.1)
    cases = cases_of(frame)
    settings = {"trees": 8, "select": 3, "imputation": "forest"}
    plan, (split, *_) = planned_splits(
        cases, make_plan(cases, "forest", settings=settings, **options)
    )
    frame.loc[split.test, "outcome"] = "ill"
    before, after = (
        folds.run_fold(c, folds.Fold(plan, split), silent) for c in (cases, cases_of(frame))
    )
    assert len(before) == 5
    for name in before:
        assert np.array_equal(before[name].estimates, after[name].estimates)


def test_copies_with_no_patient_column_are_pointed_out():
    frame = clinic_frame(30)
    doubled = pd.concat([frame, frame.assign(case_id=frame["case_id"] + "b")])
    apart = casekin.read_cases(doubled, id="case_id", outcome="outcome", accept="copied-rows")
    warnings = casekin.evaluate(apart, "gower", **QUICK).warnings
    assert any("30 of 60 cases repeat" in warning for warning in warnings)
