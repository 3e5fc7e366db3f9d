import numpy as np
import pytest

from casekin import CasekinError
from casekin.evaluation import folds
from casekin.evaluation.damage import Damage
from casekin.evaluation.plan import make_plan
from casekin.evaluation.studies import STUDIES, plan_study, run_study
from casekin.evaluation.validation import planned_splits
from tests.cohorts import clinic_cases


def test_damage_has_the_stated_size_and_spares_the_tested_outcomes():
    cases, rng = clinic_cases(1000), np.random.default_rng(0)
    features = [column.name for column in cases.schema.features]
    blanked = Damage(blanks=0.2).to_features(cases, rng).frame
    assert blanked[features].isna().mean().tolist() == pytest.approx([0.2] * 5, abs=0.04)
    swapped = Damage(swaps=0.3).to_features(cases, rng).frame
    assert (swapped["marker"] != cases.frame["marker"]).mean() == pytest.approx(0.3, abs=0.04)
    plan, (split, *_) = planned_splits(cases, make_plan(cases, "gower"))
    train, test = folds.Fold(plan, split, Damage(mislabels=0.3)).sides(cases)
    wrong = train.target.values != cases.target.values[split.train]
    assert wrong.mean() == pytest.approx(0.3, abs=0.04)
    assert np.array_equal(test.target.values, cases.target.values[split.test])


@pytest.mark.parametrize("study", [name for name in STUDIES if name != "metricity"])
def test_each_study_gives_a_curve_that_moves_with_its_setting(study):
    cases = clinic_cases(60)
    plan = plan_study(study, cases, STUDIES[study].names[0], {"trees": 7}, cv="2x1", k=7)
    points = run_study(study, cases, plan).points
    assert [point.at for point in points] == [step.at for step in STUDIES[study].steps]
    assert len({point.value for point in points}) > 1


def test_metrics_break_no_rule_and_learned_distances_do():
    cases = clinic_cases(60)
    names = ["gower", "euclidean", "forest", "forest-gap", "forest-difference"]
    found = run_study("metricity", cases, plan_study("metricity", cases, names, {"trees": 10}))
    broken = {(point.distance, point.at) for point in found.points if point.value}
    assert {name for name, _ in broken} == {"forest-gap", "forest-difference"}
    assert ("forest-gap", "symmetry") in broken


def test_a_study_refuses_a_method_that_its_setting_cannot_move():
    with pytest.raises(CasekinError, match="forest-product"):
        plan_study("pairs", clinic_cases(30), "gower")
