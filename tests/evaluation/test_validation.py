from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

import casekin
from benchmarks.cohorts import load
from casekin.distances.recipe import Recipe
from casekin.evaluation import curves, folds
from casekin.evaluation.forecasts import Forecast
from casekin.evaluation.plan import make_plan
from casekin.evaluation.subgroups import subgroups
from casekin.evaluation.validation import planned_splits, validate
from casekin.evaluation.verdict import in_plain_words
from casekin.evidence.estimate.calibration import calibrate
from casekin.evidence.estimate.estimates import predict
from casekin.progress import Cancelled, silent
from casekin.reading.further import read_further_cases
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers
from tests.cohorts import cases_of, clinic_cases, clinic_frame

QUICK = {"cv": "3x1", "trees": 15, "k": 7, "baselines": False}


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


@pytest.mark.parametrize(
    ("name", "paper"), [("liver", 0.698), ("thyroid", 0.969), ("heart", 0.829)]
)
def test_the_forest_reproduces_the_clinical_sets_of_tsymbal_et_al(shared, name, paper):
    scores = casekin.evaluate(load(shared, name), "forest", preset="tsymbal", baselines=False)
    assert scores.results[0]["accuracy"] >= paper - 0.03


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
