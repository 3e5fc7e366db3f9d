"""Estimates in the history, scored against outcomes that are added later."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import casekin
from benchmarks.monitoring import Scenario, first_alarm
from casekin.cases.outcomes import ClassOutcome
from casekin.project.adding import adding, plan_addition
from casekin.project.files import open_file
from casekin.project.finding import erasure_in
from casekin.project.history import result_details
from casekin.project.monitoring.report import monitoring_of
from casekin.project.workspace import Workspace
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient
from casekin.service.served import Served
from tests.cohorts import OUTCOME_OPTIONS, clinic_frame

FEATURES = ["age", "marker", "noise", "smoker", "stage"]


def later_patients(count, outcome="class", seed=1):
    frame = clinic_frame(count, outcome=outcome, seed=seed)
    return frame.assign(case_id=[f"L{number:04}" for number in range(count)])


def saved(folder, outcome="class", frame=None):
    frame = clinic_frame(200, outcome=outcome) if frame is None else frame
    cases = casekin.read_cases(frame, id="case_id", **OUTCOME_OPTIONS[outcome])
    casekin.fit(cases, "gower").save(folder / "clinic.casekin")
    return folder / "clinic.casekin"


def ask_about(path, patients, action="query", details=None, **options):
    answers = casekin.open_project(path).answer_many(patients, **options)
    entries = []
    for answer, fields in zip(answers, patients.to_dict("records"), strict=True):
        question = replace(answer.question, patient=read_patient(answer.cases.schema, fields))
        vars(answer)["question"] = question
        entries.append(("a doctor", action, result_details(answer) | (details or {})))
    open_file(path).record_many(lambda _: entries)
    return [answer.estimate for answer in answers]


def add(path, frame):
    project = open_file(path)
    state = project.state
    further = read_further_cases(state.cases.schema, frame)
    project.commit(state, adding(state, plan_addition(state.cases, further)))


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    """Fifty older patients were asked about, and two of them overridden."""
    path = saved(tmp_path_factory.mktemp("ward"))
    later = later_patients(120).query("age > 62")[:50]
    estimates = ask_about(path, later[["case_id", *FEATURES]])
    reason = {"reason": "fitter", "feedback": {"code": "too-high"}}
    ask_about(path, later[["case_id", *FEATURES]][:2], "override", reason)
    said = [estimate and estimate["probabilities"]["ill"] for estimate in estimates]
    return path.read_bytes(), later.assign(said=said)


@pytest.fixture
def asked(ward, tmp_path):
    (tmp_path / "clinic.casekin").write_bytes(ward[0])
    return tmp_path / "clinic.casekin", ward[1].drop(columns="said"), ward[1]["said"]


def test_what_was_said_at_the_time_is_scored(asked, command):
    path, later, said = asked
    assert "No estimate can be scored yet" in command("monitor", path)[1]
    add(path, later[:40][::-1])
    report = json.loads(command("monitor", path, "--json")[1])
    assert report == casekin.monitor(path).to_dict()
    given = said[:40].notna()
    assert (report["asked"], report["scored"], report["notices"]) == (50, given.sum(), [])
    assert report["overall"]["expected"] == pytest.approx(said[:40].mean())
    assert report["overall"]["events"] == (later[:40][given]["outcome"] == "ill").sum()
    overridden, rest = report["verdicts"]
    assert (overridden["name"], overridden["patients"]) == ("Overridden as too high", 2)
    assert overridden["expected"] == pytest.approx(said[:2].mean())
    assert rest["patients"] == given.sum() - 2
    assert [shift["column"] for shift in report["patients"]["shifts"]] == ["age"]
    assert "10 with no outcome" in command("monitor", path)[1]


def test_a_drift_is_a_notice_on_every_surface_until_it_is_undone(asked, command, tmp_path):
    path, later, _ = asked
    later.assign(outcome="well").to_csv(more := tmp_path / "more.csv", index=False)
    before = path.read_bytes()
    preview = json.loads(command("add", path, more, "--preview", "--json")[1])
    assert path.read_bytes() == before
    served, added = Served(open_file(path)), json.loads(command("add", path, more, "--json")[1])
    assert (preview["relearn"], preview["notices"]) == (added["relearn"], added["notices"])
    assert "differ from the earlier ones in age" in added["relearn"][-1]
    (notice,) = added["notices"]
    assert notice["code"] == "level-drift" and "running too high" in notice["text"]

    work = Workspace()
    work.open_project(path)
    work.set_patient("C0001")
    (entry,) = json.loads(command("retrieve", path, "--case", "C0001", "--json")[1])["queries"]
    assert notice in entry["notices"]
    assert entry == work.answer.to_dict() == casekin.open_project(path).answer("C0001").to_dict()
    assert notice["text"] in [one.text for one in served.current().basis.notices]
    work.undo()
    assert "level-drift" not in [one.code for one in work.answer.notices]


def test_an_erased_patient_leaves_the_score_and_the_others_stay(asked, command):
    path, later, said = asked
    add(path, later)
    command("erase", path, "--case", "C0000")
    command("erase", path, "--case", later["case_id"].iloc[0])
    assert casekin.monitor(path).to_dict()["overall"]["expected"] == pytest.approx(said[1:].mean())


def test_a_patient_who_was_only_asked_about_can_be_erased(asked, command):
    path, later, _ = asked
    name, before = later["case_id"].iloc[0], casekin.open_project(path).answer("C0001").to_dict()
    assert "emptied: 4" in command("erase", path, "--case", name)[1]
    assert name.encode() not in path.read_bytes()
    assert casekin.monitor(path).to_dict()["asked"] == 49
    assert casekin.open_project(path).answer("C0001").to_dict() == before
    assert command("erase", path, "--case", name)[0] == 2

    work = Workspace()
    work.open_project(path)
    work.set_patient(read_patient(work.cases.schema, {"case_id": "OPEN77", "age": 61}))
    work.erase(erasure_in(work.opened, "OPEN77", False, ())).wait()
    assert work.patient is None and b"OPEN77" not in path.read_bytes()


def test_a_new_patient_with_a_stored_cases_values_is_scored_by_their_own_id(tmp_path):
    work, twin = Workspace(), clinic_frame(200)[2:3].assign(case_id="NEW")
    work.open_project(path := saved(tmp_path))
    work.set_patient(
        read_patient(work.cases.schema, twin.iloc[0][["case_id", *FEATURES]].to_dict())
    )
    assert "already-stored" in [notice.code for notice in work.answer.notices]
    add(path, twin.assign(noise=9.5))
    assert monitoring_of(open_file(path)).scored.rows.tolist() == [200]


def test_hindsight_half_filled_forms_and_what_ifs_are_not_scored(tmp_path):
    stored, later = clinic_frame(200), later_patients(3)
    stored.loc[5, [*FEATURES[:3], "outcome"]] = 60, 0.1, 0.2, None
    work = Workspace()
    work.open_project(path := saved(tmp_path, frame=stored))

    def enter(fields):
        work.set_patient(read_patient(work.cases.schema, fields))
        return work.answer.estimate and work.answer.estimate["probabilities"]["ill"]

    work.set_patient("C0001")
    enter(stored.loc[2, FEATURES].to_dict())
    work.set_patient("C0005")
    said = [work.answer.estimate["probabilities"]["ill"]]
    for count in range(1, 6):  # typed into the form, with no id
        typed = enter(later.loc[0, FEATURES[:count]].to_dict())
    named = later.loc[1, ["case_id", *FEATURES]].to_dict()
    said += [typed, enter(named)]
    enter(named | {"marker": named["marker"] + 1})

    add(path, pd.concat([later, stored[5:6].assign(outcome="ill")]))
    work.catch_up()
    work.set_patient("L0002")
    monitoring = monitoring_of(work.opened)
    assert len(monitoring.asked) == 3
    assert monitoring.scored.said(0).tolist() == pytest.approx(said)

    other = work.cases.schema.with_main_outcome(ClassOutcome("stage"))
    state = replace(work.opened.state, cases=replace(work.cases, schema=other))
    assert not monitoring_of(work.opened, state).asked


def test_a_risk_is_scored_by_kaplan_meier_once_patients_could_have_reached_the_horizon(tmp_path):
    path, later = saved(tmp_path, "time"), later_patients(30, "time")
    later.loc[24, ["months", "status"]] = 60, "alive"
    later.loc[25:, ["months", "status"]] = 1, "died"  # of the latest, only bad news is in
    estimates = ask_about(path, later[["case_id", *FEATURES]], horizon=24)
    ask_about(path, later[["case_id", *FEATURES]][:3], horizon=12)
    add(path, later)
    report = casekin.monitor(path).to_dict()
    due = later.assign(said=[one and 1 - one["survival"] for one in estimates])[:25].dropna()
    curve = SurvfuncRight(due["months"], due["status"] == "died")
    assert (report["horizon"], report["scored"]) == (24, len(due))
    assert report["overall"]["expected"] == pytest.approx(due["said"].mean())
    survival = curve.surv_prob[curve.surv_times <= 24][-1]
    assert report["overall"]["observed"] == pytest.approx(1 - survival)


def test_a_number_that_has_risen_is_noticed(tmp_path):
    path, later = saved(tmp_path, "number"), later_patients(25, "number")
    ask_about(path, later[FEATURES])
    add(path, later.assign(outcome=later["outcome"] + 2))
    (notice,) = casekin.monitor(path).notices
    assert "running too low" in notice.text and "the average outcome was 1" in notice.text


def test_the_alarm_is_rare_by_chance_and_follows_a_drift_that_comes_and_goes():
    def alarms(runs, **options):
        scenario = Scenario("class", patients=600, step=150, **options)
        return [first_alarm(scenario, np.random.default_rng(seed)) for seed in range(runs)]

    assert sum(at is not None for at in alarms(100)) <= 5
    assert all(at in (450, 600) for at in alarms(10, factor=4, drifted=(300, 600)))
    mended = Scenario("class", patients=900, step=900, factor=4, drifted=(0, 450))
    assert first_alarm(mended, np.random.default_rng(0)) is None
    assert first_alarm(replace(mended, drifted=(0, 900)), np.random.default_rng(0))
