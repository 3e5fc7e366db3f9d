"""A distance is judged and recommended by the cases that it shows."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest

import casekin
from benchmarks.lists import synthetic
from casekin.distances.recipe import Recipe
from casekin.evaluation import folds
from casekin.evaluation.assessment import Assessment
from casekin.evaluation.external import read_test_cases
from casekin.evaluation.plan import make_plan
from casekin.evaluation.recalibrating import as_in_use, measure, offer_lines
from casekin.evaluation.validation import planned_splits, validate
from casekin.progress import silent
from casekin.project.workspace import Workspace
from casekin.report.dossier import render_dossier
from tests.cohorts import OUTCOME_OPTIONS, cases_of, clinic_cases, clinic_frame
from tests.evaluation.test_page import finish, labelled, open_page

KINDS = ("class", "number", "time")


@pytest.fixture(scope="module")
def wide():
    return synthetic("class", 600, idle=80)


def by_name(scores):
    return {row["distance"]: row["retrieval"] for row in scores.results}


def test_lists_that_mislead_are_never_recommended(wide):
    options = {"cv": "2x1", "trees": 150, "k": 10, "baselines": False}
    scores = casekin.evaluate(wide, "forest,posterior,gower", **options)
    forest, posterior, gower = by_name(scores).values()
    assert forest["balance"] < 0.5 < 0.8 < gower["balance"]
    assert posterior["variety"] < 0.2 < 0.8 < gower["variety"]
    assert forest["likeness"] > 2 * gower["likeness"] > 0
    assert [one["for_care"] for one in (forest, posterior, gower)] == [False, False, True]
    assert scores.to_dict()["recommended"] in (None, "gower")
    assert "“Random forest” is not for care. The cases it shows are out of" in scores.verdict


@pytest.mark.parametrize("kind", KINDS)
def test_lists_stand_beside_random_ones_and_the_regression_alone(kind):
    scores = casekin.evaluate(
        clinic_cases(200, outcome=kind), "gower,euclidean", cv="2x1", baselines=False
    )
    document = json.loads(json.dumps(scores.to_dict(), allow_nan=False))
    gower, euclidean = by_name(scores).values()
    by_lot = gower["random_cases"]
    assert by_lot["score"] == pytest.approx(-0.1 if kind == "number" else 0.5, abs=0.12)
    assert by_lot["likeness"] == pytest.approx(0, abs=0.08)
    assert gower["score"] > by_lot["score"] + 0.1 and gower["likeness"] > 0.3
    assert gower["regression_alone"] == pytest.approx(euclidean["regression_alone"], abs=1e-4)
    assert gower["regression_alone"] > gower["score"]
    assert document["recommended"] in ("gower", "euclidean")


@pytest.mark.parametrize("kind", KINDS)
def test_shuffled_outcomes_get_no_recommendation(kind):
    frame = clinic_frame(200, outcome=kind)
    outcomes = [name for name in ("outcome", "months", "status") if name in frame]
    frame[outcomes] = frame[outcomes].sample(frac=1, random_state=0).reset_index(drop=True)
    scores = casekin.evaluate(cases_of(frame, kind), "gower,forest", k=10, trees=30, cv="2x1")
    assert scores.to_dict()["recommended"] is None


def test_the_yardstick_never_sees_a_tested_outcome():
    frame = clinic_frame(200)
    cases = cases_of(frame)
    plan, (split, _) = planned_splits(cases, make_plan(cases, "gower", cv="2x1", k=10))
    frame.loc[split.test, "outcome"] = np.where(frame.noise[split.test] > 0, "ill", "well")
    fold = folds.Fold(replace(plan, baselines=()), split)
    one, other = (folds.run_fold_with_lists(c, fold, silent)[1] for c in (cases, cases_of(frame)))
    assert one.strongest == other.strongest and one.strongest[0] == "marker"
    assert (one.lists["gower"].likeness == other.lists["gower"].likeness).all()


def site(kind, seed, count=200):
    """Patients who fare worse than their values say."""
    frame = clinic_frame(count, outcome=kind, seed=seed)
    return frame.assign(marker=frame.marker - 2, case_id=frame.case_id + f"s{seed}")


def test_another_site_s_level_is_not_held_against_the_distance():
    scores = casekin.evaluate(clinic_cases(200), "gower", test=site("class", 1), baselines=False)
    assert by_name(scores)["gower"]["balance"] < 2 / 3
    assert scores.to_dict()["recommended"] == "gower" and "fared otherwise" in scores.verdict


def test_a_yardstick_is_not_offered_for_use():
    cases = clinic_cases(150)
    plan = make_plan(cases, "posterior", cv="2x1", settings={"trees": 20}, baselines=False)
    found = validate(cases, replace(plan, baselines=("gower",)))
    assert found.recommended is None
    assert "it was only a yardstick" in Assessment(found, cases).verdict.text


def test_commands_and_python_say_that_a_list_is_not_for_care(wide, run, tmp_path):
    retriever = casekin.fit(wide, "forest", trees=150)
    for said in (retriever.retrieve(wide.ids[0]), retriever.answer(wide.ids[0])):
        assert said.notices[0].code == "not-for-care"
    retriever.save(tmp_path / "p.casekin")
    printed = run("retrieve", tmp_path / "p.casekin", "--case", wide.ids[0], "--json")
    assert "not-for-care" in printed


def test_the_distance_page_objects_before_a_distance_is_learned(wide):
    app, work = open_page(wide)
    app.switch_page("pages/distance.py").run()
    for name, button in (
        ("forest", "Learn it for research only"),
        ("gower", "Learn this distance"),
    ):
        labelled(app.radio, "Distance").set_value(name).run()
        work.job("try-distance").wait()
        learning = [one.label for one in app.run().button if one.label.startswith("Learn")]
        assert learning == [button]
        assert any("out of proportion" in one.value for one in app.warning) == (name == "forest")
    assert work.matcher is None
    assert sum("Not for care" in one for one in labelled(app.radio, "Distance").proto.captions) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_removed_recalibration_leaves_the_test_as_if_it_had_never_been(kind):
    cases = clinic_cases(150, outcome=kind)
    first, later = (read_test_cases(cases, site(kind, seed, 120)) for seed in (1, 2))
    plan = make_plan(cases, "gower", baselines=False)
    shift = measure(validate(cases, plan, test=first), cases, plan.recipe)
    included = validate(cases, replace(plan, recalibration=shift), test=later)
    assert as_in_use(included, shift) is included
    removed, never = (
        Assessment(one, cases)
        for one in (as_in_use(included, None), validate(cases, plan, test=later))
    )
    assert removed.verdict.faults[0] == never.verdict.faults[0]
    assert "includes the recalibration" not in " ".join(removed.warnings)
    again = measure(removed.validation, cases, plan.recipe)
    assert "no clear reason" not in " ".join(
        offer_lines(again, removed.validation, cases, plan.recipe)
    )


def test_the_dossier_is_about_the_distance_in_use_and_warns_of_another_unit():
    stored, other = clinic_frame(150), clinic_frame(60, seed=1)
    cases = cases_of(stored.assign(age=stored.age.mask(stored.index < 20, 0)))  # 0 for a blank
    other = other.assign(age=other.age / 10, case_id=other.case_id + "q")
    other.loc[3, "noise"] = 999
    plan = make_plan(cases, "gower,posterior", settings={"trees": 20}, baselines=False)
    found = validate(cases, plan, test=read_test_cases(cases, other))

    def summary(recipe):
        page = render_dossier(Assessment(found, cases, in_use=recipe))
        assert "C0003q" not in page
        return page[page.index("<h2>Summary") : page.index("<h2>Introduction")]

    text = summary(plan.recipe_for("posterior"))
    assert "about “Same expected outcome”, the distance in use" in text
    assert "“Same expected outcome” is not for care" in text and "Plain matching" not in text
    assert "use the same unit" in text and "far out in 1 case: 999" in text
    assert "was not among those tested" in summary(Recipe("forest"))


def test_a_study_is_of_the_chosen_outcome_and_cancelling_says_so(run, tmp_path):
    frame = clinic_frame(40).assign(stay=clinic_frame(40, outcome="number").outcome)
    work = Workspace()
    app, work = open_page(casekin.read_cases(frame, **OUTCOME_OPTIONS["class"], also="stay"), work)
    labelled(app.selectbox, "Outcome").set_value("stay").run()
    labelled(app.selectbox, "Study").set_value("label-noise").run()
    labelled(app.multiselect, "Methods").set_value(["gower"])
    finish(app, work, "Run the study", "study-label-noise-of-stay")
    (found,) = work.findings.values()
    assert (found.metric, found.design["outcome"]) == ("r2", "stay")

    frame.to_csv(tmp_path / "c.csv", index=False)
    options = "--outcome outcome --also stay --for-outcome stay --distance gower -k 5 --cv 2x1"
    printed = run("study", "label-noise", tmp_path / "c.csv", *options.split(), "--json")
    assert json.loads(printed)["metric"] == "r2"

    gate = threading.Event()
    work.start("validate", "Testing", lambda _: gate.wait(60)).cancel()
    gate.set()
    assert any("Cancelled" in one.value for one in app.run().info)
