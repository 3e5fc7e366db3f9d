import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit

import casekin
from casekin import CasekinError
from casekin.project.adding import adding, plan_addition
from casekin.project.erasing import Erasure, prepare_erasure
from casekin.project.files import open_file
from casekin.project.recalibrating import adopted
from casekin.reading.further import read_further_cases
from tests.cohorts import cases_of, clinic_frame
from tests.evaluation.test_dossier import spared

PATIENT = {"age": 70, "marker": 0.3, "noise": 0, "smoker": "no", "stage": "II"}


def site(outcome, count=300, seed=1):
    """Patients who fare better than the stored ones."""
    frame = clinic_frame(count, outcome=outcome, seed=seed)
    frame["case_id"] = f"S{seed}" + frame.case_id
    if outcome == "time":
        return frame.assign(months=frame.months * 2)
    return spared(frame, 0.5) if outcome == "class" else frame.assign(outcome=frame.outcome * 0.8)


def said(answer):
    return answer.statement.figure.value


def codes(answer):
    return [notice.code for notice in answer.notices]


@pytest.fixture(scope="module")
def fitted():
    kinds = "class", "number", "time"
    return {k: casekin.fit(cases_of(clinic_frame(200, outcome=k), k), "gower") for k in kinds}


@pytest.mark.parametrize("outcome", ["class", "number", "time"])
def test_estimates_move_to_the_sites_level_and_still_add_up(fitted, outcome):
    horizon = {"horizon": 30} if outcome == "time" else {}
    before, patients = fitted[outcome], site(outcome)
    after = before.recalibrated(patients, **horizon)
    old, new = (one.answer(PATIENT, **horizon) for one in (before, after))
    assert said(new) < 0.85 * said(old)
    assert new.statement.figure.low < said(new) < new.statement.figure.high
    assert list(new.neighbours.ids) == list(old.neighbours.ids) and new.precedent == old.precedent
    assert new.estimate["observed"] == old.estimate["observed"]
    assert "recalibrated-for-site" in set(codes(new)) - set(codes(old))

    ledger, falls = new.ledger(), new.telling.waterfall
    assert ledger.iloc[:, -1].sum() == pytest.approx(said(new))
    assert ledger.iloc[-1, 0] == "(recalibration)"
    assert (falls[-2].start, falls[-2].end) == pytest.approx((said(old), said(new)))
    assert said(new.what_if({"noise": 0})) == pytest.approx(said(new))
    assert after.recalibrated(None).answer(PATIENT, **horizon).to_dict() == old.to_dict()

    answers = after.answer_many(patients[list(PATIENT)], **horizon)
    mean = np.mean([said(one) for one in answers if one.statement and one.statement.figure])
    assert mean == pytest.approx(new.basis.calibration.recalibration.observed, rel=0.03)


def test_the_shift_is_statsmodels_intercept_with_the_logit_as_offset(fitted):
    patients, retriever = site("class"), fitted["class"]
    cases = retriever.answer(PATIENT).cases
    table = casekin.evaluate(cases, "gower", test=patients, baselines=False).predictions()
    offset = logit(table["probability:ill"])
    family = sm.families.Binomial()
    peer = sm.GLM(table.outcome == "ill", np.ones(300), family, offset=offset).fit()
    one = retriever.recalibrated(patients).answer(PATIENT).basis.calibration.recalibration
    assert one.shifts[one.label] - one.shifts[1 - one.label] == pytest.approx(peer.params.iloc[0])
    assert one.errors[one.label] == pytest.approx(peer.bse.iloc[0], rel=1e-4)


def test_the_commands_adopt_test_remove_and_undo_it(fitted, run, tmp_path):
    file = tmp_path / "p.casekin"
    fitted["class"].save(file)
    for seed in (1, 2):
        site("class", seed=seed).to_csv(tmp_path / f"{seed}.csv", index=False)

    def chance():
        return said(casekin.open_project(file).answer(PATIENT))

    def tested(name):
        out = run("evaluate", file, "--test", tmp_path / name, "--no-baselines", "--json")
        return json.loads(out)["results"][0]["level"]["off"]

    plain = chance()
    assert "Nothing was saved" in run("recalibrate", file, tmp_path / "1.csv", "--preview")
    assert (chance(), tested("2.csv")) == (plain, "too high")
    run("recalibrate", file, tmp_path / "1.csv")
    moved = chance()
    assert moved < 0.6 * plain
    assert (tested("1.csv"), tested("2.csv")) == ("too high", None)  # never on its own patients
    entry = json.loads(run("retrieve", file, "--case", "C0003", "--json"))["queries"][0]
    assert entry["estimate"] == casekin.open_project(file).answer("C0003").estimate
    run("recalibrate", file, "--remove")
    assert chance() == plain
    assert "nothing to remove" in run("recalibrate", file, "--remove", status=2)
    run("undo", file)
    assert chance() == moved
    casekin.open_project(file).recalibrated(None).save(file)
    assert chance() == plain


def test_it_outlasts_relearning_and_an_erasure_and_lapses_as_the_cohort_grows(fitted, tmp_path):
    file = tmp_path / "p.casekin"
    fitted["class"].recalibrated(site("class")).save(file)
    project = open_file(file)
    prepare_erasure(project, Erasure.of(project.state.cases, "C0001"))()
    state = project.state
    assert adopted(state.learned(state.matcher.recipe)) is adopted(state) is not None
    assert "changed since" in str(casekin.open_project(file).answer(PATIENT))
    further = read_further_cases(state.cases.schema, site("class", 40))
    project.commit(state, adding(state, plan_addition(state.cases, further)))
    retriever = casekin.open_project(file)
    assert "recalibration-lapsed" in codes(retriever.answer(PATIENT))
    assert said(retriever.answer(PATIENT)) == said(retriever.recalibrated(None).answer(PATIENT))


def test_too_few_events_or_stored_patients_give_no_recalibration(fitted):
    with pytest.raises(CasekinError, match="at least 10"):
        fitted["class"].recalibrated(site("class", 20))
    with pytest.raises(CasekinError, match="already learned"):
        fitted["class"].recalibrated(clinic_frame(200)[:80])
