"""An erased patient stays erased, and can be found wherever the project holds them."""

from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import casekin
from casekin.project.adding import adding, addition_to
from casekin.project.erasing import Erasure, prepare_erasure
from casekin.project.files import open_file
from casekin.project.history import patient_label
from casekin.project.project import Project
from casekin.project.state import upload
from casekin.project.traces import ERASED
from casekin.reading.draft import Draft
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient
from tests.cohorts import cases_of, clinic_frame
from tests.project.test_erasing import cohort, decoded, erased, look_up


def add(project, frame, **options):
    addition = addition_to(
        project, read_further_cases(project.state.cases.schema, frame), **options
    )
    if addition.changes:
        project.commit(project.state, adding(project.state, addition))
    return addition


def erase(project, case):
    prepare_erasure(project, Erasure.of(project.state.cases, case))()


def test_adding_skips_an_erased_patient_until_they_are_restored_by_name(learned, command, tmp_path):
    frame = cohort()
    work = learned(cases_of(frame[:48]), "gower")
    erased(work, "ZX4471")
    frame.loc[7, "case_id"] = "another visit"
    frame.to_csv(old := tmp_path / "old.csv", index=False)
    status, output, notes = command("add", work.path, old)
    assert status == 0 and output.startswith("2 new") and "2 skipped as erased" in output
    assert '"ZX4471"' in notes and "--restore" in notes
    assert not [one for one in (b"ZX4471", b"PZ9Q", b"Quokkaville") if one in decoded(work.path)]

    later = pd.DataFrame({"case_id": ["zx-4471", "C0001"], "age": [70, 71]})
    later.to_csv(follow_up := tmp_path / "later.csv", index=False)
    assert command("add", work.path, follow_up)[1].startswith("0 new, 1 updated")
    later[:1].to_csv(follow_up, index=False)
    assert command("add", work.path, follow_up)[1].startswith("0 new, 0 updated")

    assert command("add", work.path, old, "--restore", "C0001")[0] == 2
    restoring = "--restore", "PZ9Q", "--accept", "unit-changed"  # their "noise" is far out
    assert command("add", work.path, old, *restoring)[1].startswith("2 new")
    assert "skipped" not in command("add", work.path, old)[1]
    command("undo", work.path)
    assert "2 skipped" in command("add", work.path, old)[1]


@settings(max_examples=10)
@given(st.lists(st.sampled_from(["erase", "add", "undo", "again"]), max_size=6), st.booleans())
def test_nobody_comes_back_and_no_id_is_given_twice(clicks, with_ids):
    frame = clinic_frame(20).assign(noise=[n + 0.5 for n in range(20)])
    frame = frame if with_ids else frame.drop(columns="case_id")
    project = Project.create(upload(casekin.read_cases(frame[:12], outcome="outcome")), "ana")
    holders, gone, count = {}, set(), 12
    for click in [*clicks, "again"]:
        cases = project.state.cases
        holders |= dict(zip(cases.ids, cases.frame["noise"], strict=True))
        if click == "erase":
            gone.add(cases.frame["noise"].iloc[-1])
            erase(project, cases.ids[-1])
        elif click == "undo" and project.undoable():
            project.undo()
        else:
            count += click == "add"
            add(project, frame[count - 1 : count] if click == "add" else frame[:count])
        now = dict(zip(project.state.cases.ids, project.state.cases.frame["noise"], strict=True))
        assert all(holders.get(case, noise) == noise for case, noise in now.items())
        assert gone.isdisjoint(now.values())
    assert len(now) == count - len(gone)


def test_a_correction_after_an_erasure_keeps_the_row_numbers(learned):
    work = learned(casekin.read_cases(clinic_frame(30).iloc[:, 1:], outcome="outcome"), "gower")
    erased(work, "12")
    work.revise_cases(Draft.of_cases(work.cases).with_outcome("smoker").cases)
    assert list(work.cases.ids[10:12]) == ["11", "13"]


def test_asking_about_an_erased_patient_does_not_write_them_back(learned, command, tmp_path):
    frame = cohort()
    work = learned(cases_of(frame), "gower")
    retriever = casekin.open_project(work.path)
    erased(work, "ZX4471")
    row = frame.loc[6].drop("outcome")
    for fields in (row, row.drop(["case_id", "patient"])):
        look_up(work, read_patient(work.cases.schema, fields.to_dict()), "Again")
    frame[6:7].to_csv(tmp_path / "query.csv", index=False)
    assert command("retrieve", work.path, "--query", tmp_path / "query.csv")[0] == 0
    retriever.answer("ZX4471")
    assert work.project.actions().count("query") == 4
    assert not [one for one in (b"ZX4471", b"PZ9Q", b"987.654") if one in decoded(work.path)]


@pytest.mark.parametrize(("kept", "left"), [(("Ash", "Elm"), 48), (("Ash",), 24)])
def test_a_patient_whom_a_correction_left_out_can_be_erased(learned, command, kept, left):
    work = learned(cases_of(cohort()), "gower")
    look_up(work, "ZX4471")
    work.revise_cases(Draft.of_cases(work.cases).setting("only", "town", kept).cases)
    assert "ZX4471" not in work.cases.ids and b"ZX4471" in decoded(work.path)
    status, output, _ = command("erase", work.path, "--case", "ZX4471")
    assert status == 0 and "left out" in output and open_file(work.path).about.cases == left
    assert not [one for one in (b"ZX4471", b"PZ9Q", b"Quokkaville") if one in decoded(work.path)]


def test_one_typed_in_patient_is_erased_and_the_others_stay(learned, command):
    work = learned(distance="gower")
    for fields in ({"age": 47.25}, {"age": 47.25, "marker": 3.5}, {"age": 81, "marker": 1}):
        look_up(work, read_patient(work.cases.schema, fields))
    label = patient_label(work.project.entries()[1].details["patient"])
    status, _, said = command("erase", work.path, "--case", "new-1")
    assert status == 2 and label in said
    assert command("erase", work.path, "--case", label.split()[1])[0] == 0
    asked = [e.details["patient"] for e in open_file(work.path).entries() if e.action == "query"]
    assert asked[1:] == [ERASED, ERASED] and asked[0]["id"] == "new-1"


def test_rare_words_a_full_name_and_a_sole_diagnosis_go_by_default(learned):
    frame = clinic_frame(40).assign(
        note=[f"Seen on day {n} with cough and fever, and sent home on fluids" for n in range(40)]
    )
    frame.loc[5, "note"] = "Zebulon Quarrington, a retired falconer, was bitten by his goshawk"
    frame.loc[5, "outcome"] = "psittacosis"
    work = learned(casekin.read_cases(frame, outcome="outcome", text="note"), "gower")
    for note in ("zebulon quarrington is back", "falconer with a goshawk wound", "cough, fever"):
        look_up(work, read_patient(work.cases.schema, {"age": 33, "note": note}))
    look_up(work, "C0001", "Unlike the falconer and his goshawk")
    words = [b"zebulon", b"quarrington", b"falconer", b"goshawk", b"psittacosis"]
    assert all(word in decoded(work.path).lower() for word in words)
    erased(work, "C0005")
    left = decoded(work.path).lower()
    assert [word for word in words if word in left] == [] and b"cough, fever" in left


def test_a_case_counts_once_towards_relearning():
    frame = clinic_frame(24)
    project = Project.create(upload(replace(cases_of(frame[:20]), name="ward")), "ana")
    add(project, frame[20:])
    for age in (31.5, 32.5):
        add(project, frame[19:].assign(age=age))
    assert (project.state.added, project.state.updated) == (4, 1)


def test_records_of_an_erased_patient_do_not_come_back(command, tmp_path):
    frame, project = clinic_frame(30).assign(seen="2024-03-01"), tmp_path / "p.casekin"
    frame.to_csv(table := tmp_path / "cases.csv", index=False)
    results = {"date": "2024-02-20", "name": "hb", "value": frame.age / 5}
    frame[["case_id"]].assign(**results).to_csv(records := tmp_path / "records.csv", index=False)
    reading = "--outcome", "outcome", "--records", records, "--at", "seen"
    assert command("fit", table, *reading, "--distance", "gower", "--out", project)[0] == 0
    command("erase", project, "--case", "C0007")
    frame[["case_id"]].assign(**results | {"date": "2024-02-25"}).to_csv(records, index=False)
    for files in ((), (table,)):
        assert command("add", project, *files, "--records", records)[0] == 0
        assert b"C0007" not in decoded(project)


def test_row_numbers_that_a_correction_left_out_are_erased_and_not_given_again(learned, command):
    frame = clinic_frame(31).iloc[:, 1:].assign(town=["Ash", "Elm"] * 15 + ["Ash"])
    work = learned(casekin.read_cases(frame[:30], outcome="outcome"), "gower")
    work.revise_cases(Draft.of_cases(work.cases).setting("only", "town", ("Ash",)).cases)
    assert "left out" in command("erase", work.path, "--case", "2")[1]
    assert list(add(open_file(work.path), frame[30:]).after.ids[-2:]) == ["29", "31"]
