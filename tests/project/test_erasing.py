import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import casekin
from casekin.project.adding import plan_addition
from casekin.project.codec import pack
from casekin.project.erasing import Erasure
from casekin.project.feedback import Mark
from casekin.project.files import open_file
from casekin.project.gate import Outdated
from casekin.project.history import result_details
from casekin.project.steering import propose, steered_recipe, unsteered_recipe
from casekin.project.traces import ERASED
from casekin.project.workspace import Workspace
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient
from casekin.retrieval.matcher import learn
from tests.cohorts import cases_of, clinic_frame

NUMBER = 987.654321
TRACES = [
    b"ZX4471",
    b"PZ9Q",
    b"Quokkaville",
    b"<0.0771",
    b"987.654321",
    np.float64(NUMBER).tobytes(),
]


def cohort():
    frame = clinic_frame(25, copies=2).assign(town=["Ash", "Elm"] * 25)
    frame["marker"] = frame["marker"].astype(object)
    frame.loc[[6, 7], ["case_id", "patient"]] = [["ZX4471", "PZ9Q"], ["ZX4471b", "PZ9Q"]]
    frame.loc[6, ["town", "noise", "marker"]] = ["Quokkaville", NUMBER, "<0.0771"]
    return frame


def decoded(path):
    """The file as it lies on disk, free pages included, and each of its blocks unpacked."""
    with closing(sqlite3.connect(path)) as connection:
        blocks = [data for (data,) in connection.execute("SELECT data FROM blocks")]
    streams = [pa.CompressedInputStream(pa.BufferReader(data), "zstd") for data in blocks]
    return b"".join([path.read_bytes(), *(stream.read() for stream in streams)])


def look_up(work, patient, reason=""):
    work.ask(patient=patient, k=50)
    if reason:
        work.give_verdict(False, reason)


def erased(work, name, **choices):
    job = work.erase(replace(Erasure.of(work.cases, name), **choices))
    job.wait()
    assert job.error is None


def test_no_trace_of_an_erased_patient_is_left_anywhere(learned, home):
    frame = cohort()
    work = learned(cases_of(frame[:48]), "gower")
    schema = work.cases.schema
    work.add(
        plan_addition(work.cases, replace(read_further_cases(schema, frame), name="ZX4471.csv"))
    )
    typed = read_patient(schema, {"noise": NUMBER, "smoker": frame.smoker[6]})
    work.mark((Mark("alike", "C0001", "ZX4471"),))
    work.mark((Mark("closer", typed, "C0002", "C0003"), Mark("alike", "C0010", "C0020")))
    work.project.commit(work.project.state, propose(work.project.state, {}).change)
    look_up(work, "C0001", "Not like zx4471, or PZ9Q from Quokkaville")
    work.record("report", {"ids": ["C0002", "ZX4471b"]})
    look_up(work, typed)
    other = Workspace("second")
    other.open_project(work.path)
    look_up(other, "ZX4471")
    assert all(trace in decoded(work.path) for trace in TRACES)

    erased(work, "ZX4471b")
    assert other.patient == "ZX4471"
    with pytest.raises(Outdated):
        other.set_patient(typed)  # from a browser that has not heard of it yet
    assert other.patient is work.patient is None and len(other.cases) == 48

    files = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    everything = b"".join([decoded(work.path), *files]).lower()
    assert [trace for trace in TRACES if trace.lower() in everything] == []
    project = open_file(work.path)
    assert project.undoable() is None
    assert project.state.feedback.kept == (Mark("alike", "C0010", "C0020"),)
    (override,) = (entry for entry in project.entries() if entry.action == "override")
    assert override.details["reason"] == f"Not like {ERASED}, or {ERASED} from {ERASED}"
    assert [one["id"] for one in override.details["neighbours"]].count(ERASED) == 2


@pytest.mark.parametrize("distance", ["forest", "rca"])
def test_the_model_is_the_one_learned_without_the_patient(learned, distance):
    frame = cohort()
    work = learned(cases_of(frame), distance)
    marks = (Mark("not alike", "C0001", "C0030"), Mark("alike", "C0002", "ZX4471"))
    work.mark(marks)
    work.project.commit(work.project.state, propose(work.project.state, {}).change)
    erased(work, "ZX4471")
    saved = open_file(work.path).state.matcher
    fresh = learn(cases_of(frame.drop([6, 7])), unsteered_recipe(saved.recipe)).complete()
    assert pack((saved.encoding, saved.indexes)).root == pack((fresh.encoding, fresh.indexes)).root
    assert saved.recipe == steered_recipe(fresh, marks[:1], {})


def test_erasing_case_12_leaves_other_twelves_alone(learned):
    work = learned(casekin.read_cases(clinic_frame(30).iloc[:, 1:], outcome="outcome"), "gower")
    look_up(work, "3")
    lines = {"reason": "Unlike 12 or 121", "lines": ["12 of 29 were ill"]}
    work.record("override", result_details(work.answer) | lines)
    erased(work, "12")
    details = work.project.entries()[2].details
    assert details["reason"] == f"Unlike {ERASED} or 121" and details["lines"] == [
        "12 of 29 were ill"
    ]
    assert "12" not in [one["id"] for one in details["neighbours"]]
    assert list(work.cases.ids[10:12]) == ["11", "13"] and work.patient == "3"


def test_erasure_goes_ahead_when_nothing_can_be_learned_from_the_rest(learned, command):
    frame = clinic_frame(12).assign(outcome=["ill"] + ["well"] * 11)
    path = learned(cases_of(frame)).path
    status, output, notes = command("erase", path, "--case", "C0000")
    assert status == 0 and "11 left" in output and "No distance could be learned" in notes
    assert b"C0000" not in decoded(path)


def test_the_command_finds_a_patient_and_refuses_a_stranger(learned, command):
    path = learned(cases_of(cohort()), "gower").path
    assert command("erase", path, "--patient", "nobody")[0] == command("erase", path)[0] == 2
    assert "Erased 2 cases" in command("erase", path, "--patient", "PZ9Q")[1]


@pytest.fixture
def ward(learned):
    """Case C0005 is Anna Müller-Quokka. A colleague has looked up somebody of her age and habit."""
    frame = clinic_frame(60).assign(name=[f"Pat Number{n}" for n in range(60)])
    frame.loc[5, "name"] = "Anna Müller-Quokka"
    work = learned(cases_of(frame), "gower")
    row, schema = frame.loc[5], work.cases.schema
    other = Workspace("second", "")
    other.open_project(work.path)
    other.project.who = "ben"
    look_up(other, read_patient(schema, row[["age", "smoker"]].to_dict()), "Mine is frailer")
    look_up(work, read_patient(schema, row[["age"]].to_dict()))
    look_up(work, read_patient(schema, row[[c.name for c in schema.features]].to_dict()), "Her")
    look_up(work, "C0001", "Like Mrs QUOKKA's course, says Dr Mueller. Pat agrees, and so does Nan")
    return work


def reasons(path):
    entries = open_file(path).entries()[::-1]
    return [entry.details.get("reason") for entry in entries if entry.action == "override"]


def test_a_look_alike_stays_and_a_surname_goes_unless_the_user_decides_otherwise(ward, tmp_path):
    copy = ward.project.database.copy(tmp_path / "copy.casekin").path
    preview = Erasure.of(ward.cases, "C0005").preview(ward.project)
    assert [doubt.suggested for doubt in preview.doubts] == [False, True, True]
    assert [entry.action for entry in preview.emptied] == ["query", "query", "override"]
    erased(ward, "C0005")
    said = f"Like Mrs {ERASED}'s course, says Dr {ERASED}. Pat agrees, and so does Nan"
    assert reasons(ward.path) == ["Mine is frailer", None, said]
    emptied = [e.number for e in ward.project.entries()[::-1] if e.details == {"patient": ERASED}]
    assert emptied == [entry.number for entry in preview.emptied]

    ward.open_project(copy)
    erased(ward, "C0005", decided={doubt.subject: not doubt.suggested for doubt in preview.doubts})
    assert reasons(copy)[:2] == [None, None] and "QUOKKA" in reasons(copy)[2]


def test_the_command_previews_and_takes_decisions_and_further_words(ward, command):
    before, asked = ward.path.read_bytes(), ("erase", ward.path, "--case", "C0005")
    output = command(*asked, "--preview")[1]
    assert "emptied: 3." in output and "Doubtful 1, keep" in output and "3, erase" in output
    assert command(*asked, "--remove", "4")[0] == 2 and ward.path.read_bytes() == before
    assert command(*asked, "--remove", "1", "--word", "nan")[0] == 0
    assert reasons(ward.path)[0] is None and reasons(ward.path)[2].endswith(f"does {ERASED}")
