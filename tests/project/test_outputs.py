"""What commands and Python write: never over data, and always on record."""

import pickle

import pytest

import casekin
from casekin.project.files import open_file
from tests.cohorts import clinic_cases, clinic_frame
from tests.project.test_commands import project as project
from tests.project.test_commands import table as table

RECIPE = ("--outcome", "outcome", "--distance", "gower")
WRITERS = [
    ("retrieve", "--case", "C0003", "--report"),
    ("matrix", "--out"),
    ("groups", "--out"),
    ("evaluate", "--report"),
    ("evaluate", "--predictions"),
]


@pytest.mark.parametrize("writer", WRITERS, ids=" ".join)
def test_no_output_replaces_a_project_or_an_input(command, table, project, tmp_path, writer):
    (renamed := tmp_path / "backup.bak").write_bytes(project.read_bytes())
    (link := tmp_path / "link.csv").symlink_to(table)
    records = tmp_path / "records.csv"
    records.write_text("case_id,day,name,value\nC0001,-1,hb,9\nC0002,-2,hb,12\nC0003,-2,hb,11\n")
    for target in (project, renamed, table, link, records):
        before = target.read_bytes()
        reading = (f"--records={records}",) if target == records else ()
        status, _, said = command(writer[0], table, *RECIPE, *reading, *writer[1:], target)
        assert status == 2 and "left as it is" in said and target.read_bytes() == before


def test_an_earlier_output_is_replaced_and_python_spares_what_it_read(command, table, project):
    for _ in range(2):
        assert command("matrix", table, *RECIPE, "--out", table.with_name("m.csv"))[0] == 0
    answer = casekin.fit(casekin.read_cases(table, outcome="outcome"), "gower").answer("C0001")
    for target in (table, project):
        with pytest.raises(casekin.CasekinError, match="left as it is"):
            answer.report(target)


def test_another_project_is_replaced_only_when_that_is_asked_for(command, table, project):
    before = project.read_bytes()
    status, _, said = command("fit", table, *RECIPE, "--out", project)
    assert status == 2 and "--replace" in said and project.read_bytes() == before
    assert command("fit", project, "--out", project)[0] == 0
    assert command("fit", table, *RECIPE, "--out", project, "--replace")[0] == 0


def test_a_script_can_save_again_until_somebody_has_used_the_project(tmp_path):
    path, cases = tmp_path / "ward.casekin", clinic_cases(20)
    for _ in range(2):
        casekin.fit(cases, "gower").save(path, "correct horse")
    with pytest.raises(casekin.CasekinError, match="replace=True"):
        casekin.fit(cases, "gower").save(path, "another horse")
    casekin.open_project(path, "correct horse").retrieve("C0001")
    with pytest.raises(casekin.CasekinError, match="replace=True"):
        casekin.fit(cases, "gower").save(path, "correct horse")
    casekin.fit(cases, "gower").save(path, "correct horse", replace=True)


def test_look_ups_and_exports_are_in_the_history(command, project, tmp_path):
    command("retrieve", project, "--case", "C0003", "--report", tmp_path / "r.html")
    command("matrix", project, "--out", tmp_path / "m.csv")
    command("fit", project, "--out", tmp_path / "copy.casekin")
    retriever = pickle.loads(pickle.dumps(casekin.open_project(project)))
    retriever.answer({"age": 61}).report(tmp_path / "p.html")
    retriever.retrieve("C0004")
    retriever.answer_many(clinic_frame(42)[40:])
    retriever.retrieve_many(clinic_frame(43)[42:])
    entries = open_file(project).entries()[-3::-1]
    said = [e.details.get("file") or e.details["patient"]["id"] for e in entries]
    assert said[:6] == ["C0003", "r.html", "m.csv", "copy.casekin", "new-1", "p.html"]
    assert said[6:] == ["C0004", "C0040", "C0041", "C0042"]
    assert entries[0].has_result and entries[0].details["through"] == "the command line"


def test_a_long_list_is_on_record_patient_by_patient(project):
    patients = clinic_frame(141)[40:]
    casekin.open_project(project).retrieve_many(patients)
    noted = [entry.details["patient"] for entry in open_file(project).entries(101)][::-1]
    assert [(one["id"], one["values"]["age"]) for one in noted] == list(
        zip(patients.case_id, patients.age, strict=True)
    )


def test_a_project_that_cannot_be_written_still_answers(project, caplog):
    retriever = casekin.open_project(project)
    project.unlink()
    assert len(retriever.retrieve("C0001").ids) == len(retriever.retrieve("C0002").ids) == 10
    assert caplog.text.count("not in the project's history") == 1
