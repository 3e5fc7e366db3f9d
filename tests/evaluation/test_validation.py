from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

import casekin
from benchmarks.cohorts import load, path_of
from casekin import CasekinError
from casekin.cases.further import read_further_cases
from casekin.distances.recipe import Recipe
from casekin.evaluation import curves, folds
from casekin.evaluation.damage import Damage
from casekin.evaluation.forecasts import Forecast
from casekin.evaluation.plan import make_plan
from casekin.evaluation.studies import STUDIES, plan_study, run_study
from casekin.evaluation.subgroups import subgroups
from casekin.evaluation.validation import planned_splits, validate
from casekin.evaluation.verdict import in_plain_words, verdict
from casekin.evidence.calibration import calibrate
from casekin.evidence.estimates import predict
from casekin.progress import Cancelled, silent
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers
from tests.cohorts import cases_of, clinic_cases, clinic_frame

QUICK = {"cv": "3x1", "trees": 15, "k": 7, "baselines": False}


def noise_cases(seed, width=400, copies=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(60, width))).add_prefix("gene")
    frame["outcome"] = rng.permutation(["a", "b"] * 30)
    frame["patient"] = [f"P{number}" for number in range(60)]
    frame = frame.loc[frame.index.repeat(copies)].reset_index(drop=True)
    return casekin.read_cases(frame, outcome="outcome", patient="patient")


@pytest.mark.parametrize(
    ("outcome", "metric", "least", "guess"),
    [("class", "auc", 0.75, 0.5), ("number", "r2", 0.4, 0.0), ("time", "c_index", 0.62, 0.5)],
)
def test_every_outcome_is_scored_beside_the_baselines(outcome, metric, least, guess):
    cases = clinic_cases(150, outcome=outcome, blanks=0.05)
    scores = casekin.evaluate(cases, ["forest", "model-linear"], cv="3x1", trees=40)
    assert scores.to_frame()["distance"].tolist() == ["forest", "model-linear"]
    *others, guessing = scores.baselines
    assert [row["distance"] for row in others] == ["gower", "model-forest", "model-boost"]
    assert guessing[metric] == pytest.approx(guess, abs=1e-9)
    for row in (*scores.results, *others):
        low, high = row["intervals"][metric]
        assert least < row[metric] and low < row[metric] < high
        assert outcome == "number" or row["brier"] < guessing["brier"]
    assert outcome == "time" or 0.82 < scores.results[0]["coverage"] < 0.99


def test_leave_one_out_equals_scikit_learns_neighbours():
    frame = clinic_frame(40).drop(columns=["smoker", "stage"])
    values, labels = frame[["age", "marker", "noise"]].to_numpy(), frame["outcome"].to_numpy()
    cases = cases_of(frame)
    result = validate(cases, make_plan(cases, "euclidean", cv="loo", k=7, baselines=False))
    forecast = result.methods[0].forecast
    for row, said, precision in zip(
        result.truth.ranks, forecast.estimates, forecast.precision, strict=True
    ):
        rest = np.arange(40) != row
        scaled = MinMaxScaler().fit(values[rest]).transform(values)
        model = KNeighborsClassifier(7, weights="distance").fit(scaled[rest], labels[rest])
        assert said == pytest.approx(model.predict_proba(scaled[[row]])[0], abs=1e-4)
        nearest = model.kneighbors(scaled[[row]])[1][0]
        assert precision == pytest.approx((labels[rest][nearest] == labels[row]).mean())


def test_scores_do_not_depend_on_the_order_of_rows_or_columns():
    frame = clinic_frame(60, blanks=0.1)
    other = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    names = ["forest", "model-linear", "model-boost"]
    first, second = (casekin.evaluate(cases_of(f), names, **QUICK) for f in (frame, other))
    assert first.results == second.results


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
    warnings = casekin.evaluate(cases_of(doubled), "gower", **QUICK).warnings
    assert any("30 of 60 cases repeat" in warning for warning in warnings)


def test_a_rare_class_lowers_folds_and_neighbours_with_a_note_that_names_it():
    frame = clinic_frame(60)
    frame.loc[:5, "outcome"] = "rare"
    cases = cases_of(frame)
    result = validate(cases, make_plan(cases, "gower", preset="tsymbal", baselines=False))
    assert (result.plan.cv, result.plan.counted) == ("6x3", 6)
    assert ['"rare" (6)' in note for note in result.plan.notes] == [True, True]
    assert set(result.methods[0].to_json()["auc_by_class"]) == {"ill", "rare", "well"}


def test_a_class_of_one_is_named_whether_or_not_a_test_is_possible():
    frame = clinic_frame(30)
    frame.loc[0, "outcome"] = "lone"
    scores = casekin.evaluate(cases_of(frame), "forest", cv="3x1", trees=5)
    assert any('never be predicted: "lone"' in warning for warning in scores.warnings)
    with pytest.raises(CasekinError, match='"lone"'):
        casekin.evaluate(cases_of(frame.replace({"outcome": {"ill": "well"}})), "gower")


@pytest.mark.parametrize("outcome", ["class", "number", "time"])
def test_a_handful_of_cases_is_scored_with_no_fault(outcome):
    frame = clinic_frame(5, outcome=outcome, blanks=0.2)
    fixed = {"class": {"outcome": [*"aabbb"]}, "time": {"status": ["died"] * 2 + ["alive"] * 3}}
    scores = casekin.evaluate(
        cases_of(frame.assign(**fixed.get(outcome, {})), outcome), "forest", cv="10x1", trees=5
    )
    assert any("folds" in warning for warning in scores.warnings)
    assert len(scores.baselines) == 5


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("none", {}, "no outcome"),
        ("class", {"distances": "forrest"}, "model-linear"),
        ("time", {"distances": "lmnn"}, "cannot serve"),
        ("class", {"preset": "other"}, "tsymbal or cao"),
        ("class", {"k": 0}, "whole number"),
        ("class", {"horizon": 5}, "time-to-event"),
        ("time", {"horizon": 1e6}, "longest follow-up"),
        ("class", {"cv": "5x1", "test": "other.csv"}, "not both"),
    ],
)
def test_a_bad_request_is_refused(outcome, options, message):
    with pytest.raises(CasekinError, match=message):
        casekin.evaluate(clinic_cases(30, outcome=outcome), **options)


def test_options_override_a_preset():
    plan = make_plan(clinic_cases(30), "forest", preset="tsymbal", settings={"trees": 9}, k=3)
    assert (plan.recipe.trees, plan.recipe.select, plan.counted, plan.cv) == (9, 200, 3, "10x3")


def test_a_test_file_is_read_by_name_and_may_reuse_ids_and_bring_a_new_class():
    cases, frame = clinic_cases(80), clinic_frame(40, seed=1)
    options = {"k": 7, "baselines": False}
    plain = casekin.evaluate(cases, "gower", test=frame, **options)
    assert plain.results[0]["auc"] > 0.75
    assert any("40 ids are in both files" in warning for warning in plain.warnings)
    turned = casekin.evaluate(cases, "gower", test=frame.iloc[::-1, ::-1], **options)
    assert turned.results == plain.results
    coded = frame.replace({"outcome": {"ill": "1", "well": "0"}})
    with pytest.raises(CasekinError, match="recode"):
        casekin.evaluate(cases, "gower", test=coded, **options)
    recoded = casekin.evaluate(cases, "gower", test=coded, recode=["1=ill", "0=well"], **options)
    assert recoded.results == plain.results
    frame.loc[:3, "outcome"] = "aaa"
    new = casekin.evaluate(cases, "gower", test=frame, recode={"aaa": "aaa"}, **options)
    assert any('class "aaa"' in warning for warning in new.warnings)


@pytest.mark.parametrize("copies", [1, 2])
def test_patients_of_the_test_file_are_not_learned_from(copies):
    frame = clinic_frame(60, copies=copies)
    test = frame[: 20 * copies : copies]
    overlapping, apart = (
        casekin.evaluate(cases_of(stored), "gower", test=test, k=7, baselines=False)
        for stored in (frame, frame[20 * copies :])
    )
    assert overlapping.results == apart.results
    assert any(f"{20 * copies} cases" in warning for warning in overlapping.warnings)
    with pytest.raises(CasekinError, match="nobody is left"):
        casekin.evaluate(cases_of(frame), "gower", test=frame)
    with pytest.raises(CasekinError, match="no outcomes"):
        casekin.evaluate(cases_of(frame), "gower", test=test.drop(columns="outcome"))


@pytest.mark.parametrize("by", ["smoker", "age"])
@pytest.mark.parametrize("separate", [False, True])
def test_subgroups_hold_every_case_once_and_add_up_to_the_whole(by, separate):
    frame = clinic_frame(120, blanks=0.15).sample(frac=1, random_state=0)
    cases = clinic_cases(60, seed=2) if separate else cases_of(frame)
    test = read_further_cases(cases.schema, frame) if separate else None
    result = validate(cases, make_plan(cases, "gower", k=7, baselines=False), test=test)
    method = result.methods[0]
    groups = subgroups(result, method, cases, by)
    assert (groups[-1].label, groups[-1].cases) == ("Not recorded", frame[by].isna().sum())
    right = sum(group.cases * group.scores["accuracy"].value for group in groups)
    assert right == pytest.approx(120 * method.scores["accuracy"].value)
    guessed = subgroups(result, result.methods[-1], cases, by)[-1]
    ill = (frame["outcome"][frame[by].isna()] == "ill").mean()
    assert abs(guessed.scores["accuracy"].value - 0.5) == pytest.approx(abs(ill - 0.5))


def test_a_view_alone_scores_as_a_cohort_of_only_that_view():
    frame = clinic_frame(80, views=True)
    cases = cases_of(frame)
    result = validate(cases, make_plan(cases, "gower", k=7, by_view=True, baselines=False))
    views = {method.variant: method.scores["auc"].value for method in result.of_role("view")}
    lab = cases_of(frame.filter(regex="^(lab|case_id|outcome)"))
    flat = cases_of(frame.rename(columns=lambda name: name.replace(":", " ")))
    for variant, alike in (("view:lab", lab), ("concatenated", flat)):
        scores = casekin.evaluate(alike, "gower", k=7, baselines=False)
        assert views[variant] == pytest.approx(scores.results[0]["auc"])
    assert views["view:lab"] > views["view:clinic"]


def test_the_second_stage_is_bounded_by_prototypes(monkeypatch):
    monkeypatch.setattr(folds, "PROTOTYPES", 20)
    scores = casekin.evaluate(
        clinic_cases(120, views=True), "forest", preset="cao", cv="half-x2", trees=25
    )
    assert scores.results[0]["auc"] > 0.8
    assert any("distances to 20 of the 60" in warning for warning in scores.warnings)


def test_the_verdict_names_the_distance_that_clearly_beats_plain_matching():
    frame = clinic_frame(200)
    noise = pd.DataFrame(np.random.default_rng(0).random((200, 60))).add_prefix("noise")
    cases = cases_of(frame.join(noise))
    said = verdict(
        validate(
            cases,
            make_plan(
                cases, "forest,gower", cv="3x1", k=33, settings={"trees": 80}, baselines=False
            ),
        ),
        cases,
    )
    assert said.best == "forest"
    assert "clearly ahead of plain matching" in said.sentence


def test_noise_in_a_skewed_outcome_does_not_pass_for_a_forecast():
    costs = np.random.default_rng(0).lognormal(0, 2.5, 1500)
    cases = cases_of(clinic_frame(1500).assign(outcome=costs), "number")
    scores = casekin.evaluate(cases, "gower", k=3, baselines=False)
    assert scores.verdict.startswith("No distance clearly beats guessing")


def test_a_perfect_score_on_a_handful_is_not_called_clear():
    frame = clinic_frame(6)[["case_id"]].assign(
        marker=[0.1, 0.2, 0.3, 5.1, 5.2, 5.3], outcome=[*"aaabbb"]
    )
    scores = casekin.evaluate(cases_of(frame), "gower", cv="3x1", k=1, baselines=False)
    assert scores.results[0]["auc"] == 1
    assert scores.verdict.startswith("No distance clearly beats guessing")


def test_progress_rises_to_one_and_can_cancel():
    cases, seen = clinic_cases(40), []
    plan = make_plan(cases, "gower", baselines=False)
    validate(cases, plan, progress=seen.append)
    assert np.diff(seen).min() > -1e-9 and seen[-1] == pytest.approx(1)

    def cancel(done):
        if done > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        validate(cases, plan, progress=cancel)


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


@pytest.mark.parametrize(
    ("name", "paper"), [("liver", 0.698), ("thyroid", 0.969), ("heart", 0.829)]
)
def test_the_forest_reproduces_the_clinical_sets_of_tsymbal_et_al(shared, name, paper):
    scores = casekin.evaluate(load(shared, name), "forest", preset="tsymbal", baselines=False)
    assert scores.results[0]["accuracy"] >= paper - 0.03


def test_a_test_file_that_lacks_a_whole_view_is_still_classified(shared):
    test = path_of(shared, "tcga_breast_test")
    scores = casekin.evaluate(
        load(shared, "tcga_breast"), "forest", test=test, preset="cao", baselines=False
    )
    assert scores.results[0]["accuracy"] >= 0.85
    assert any("no values in the view protein" in warning for warning in scores.warnings)


def competing_cases(count):
    """Constant hazards, so the risk by any time is known. Age acts on the competing one alone."""
    rng = np.random.default_rng(0)
    marker, age = rng.normal(size=(2, count))
    own, rival = 0.02 * np.exp(marker / 2), 0.04 * np.exp(age)
    ends = rng.exponential([1 / own, 1 / rival, np.full(count, 80)])
    frame = pd.DataFrame({"marker": marker, "age": age, "months": ends.min(axis=0) + 1e-3})
    frame["status"] = np.array(["relapsed", "died", "alive"])[ends.argmin(axis=0)]
    frame["id"] = [f"C{number:05}" for number in range(count)]
    cases = casekin.read_cases(frame, id="id", time="months", event="status=relapsed")
    return cases.with_competing(["died"]), own / (own + rival) * -np.expm1(-24 * (own + rival))


def test_plain_models_give_the_true_incidence_when_a_status_competes():
    cases, risk = competing_cases(2000)
    plan = make_plan(cases, "model-linear,model-boost", cv="2x1", horizon="2y", baselines=False)
    result = validate(cases, plan)
    linear, boost, guess = (1 - method.forecast.survival for method in result.methods)
    risk = risk[result.truth.ranks]
    assert np.abs(linear - risk).mean() < 0.02 and np.abs(boost - risk).mean() < 0.07
    assert guess == pytest.approx(risk.mean(), abs=0.02)
    for one in curves.calibration(result.truth, Forecast(risk, 1 - risk)):
        assert one.seen == pytest.approx(one.said, abs=0.09)
    times = round(100 * result.methods[0].scores["c_index"].value)
    assert f"who had relapse first as the higher risk {times} times in 100" in in_plain_words(
        cases, result, "model-linear"
    )


def test_a_patient_with_many_rows_counts_once_in_a_score():
    frame = clinic_frame(60).assign(patient=lambda frame: frame["case_id"])
    frame = frame.loc[frame.index.repeat(np.where(frame["outcome"] == "ill", 1, 5))]
    cases = cases_of(frame.assign(case_id=[f"R{row:03}" for row in range(len(frame))]))
    guess = casekin.evaluate(cases, "gower", **QUICK).baselines[-1]
    ill = (frame.drop_duplicates("patient")["outcome"] == "ill").mean()
    assert guess["accuracy"] == pytest.approx(max(ill, 1 - ill))
    assert guess["brier"] == pytest.approx(ill * (1 - ill))


def test_coverage_is_reported_for_each_class():
    cases = clinic_cases(150)
    row = casekin.evaluate(cases, "gower", cv="3x1", baselines=False).results[0]
    shares = cases.frame["outcome"].value_counts(normalize=True)
    assert set(row["coverage_by_class"]) == {"ill", "well"}
    assert (pd.Series(row["coverage_by_class"]) * shares).sum() == pytest.approx(row["coverage"])


@pytest.mark.parametrize(("names", "adjust"), [("gower", True), ("model-linear", False)])
def test_a_distance_is_scored_as_it_answers_and_a_baseline_unadjusted(names, adjust):
    cases = clinic_cases(150)
    plan, (split, *_) = planned_splits(cases, make_plan(cases, names, baselines=False))
    plan = replace(plan, baselines=() if adjust else ("gower",))
    scored = folds.run_fold(cases, folds.Fold(plan, split), silent)["gower"].estimates
    matcher = learn(cases.take(split.train), Recipe("gower"))
    asked = strangers(matcher.encoding.encode(cases.take(split.test).frame))
    for adjusted in (True, False):
        said = predict(matcher, calibrate(matcher, adjust=adjusted), asked).probabilities
        assert np.allclose(scored, said) == (adjusted == adjust)
