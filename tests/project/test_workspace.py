import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest

import casekin
from casekin.cases.wording import outcome_words
from casekin.distances.recipe import Recipe
from casekin.project.feedback import Mark
from casekin.project.files import open_file
from casekin.project.folder import saved_projects
from casekin.project.jobs import Job
from casekin.project.state import Change, learning
from casekin.project.workspace import Workspace
from casekin.reading.queries import read_patient
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.project.make_fixture import PATIENT, answers


def resumed(browser):
    work = Workspace(browser)
    work.resume()
    return work


def held_learning(work):
    """A job that learns plain matching once the event is set."""
    go = threading.Event()
    job = work.start_change("Learning", lambda s, _: go.wait() and learning(s, Recipe("gower")))
    return job, go


def test_a_restart_gives_a_browser_its_own_work_back_and_no_other(learned):
    work = learned(cases_of(clinic_frame(40).assign(seen="2020-01-31")))
    work.set_patient(read_patient(work.cases.schema, PATIENT | {"seen": "2021-03-04"}))
    work.validation = {"auc": 0.8}
    again, other = resumed("first"), resumed("second")
    assert (again.patient, again.validation) == (work.patient, {"auc": 0.8})
    assert answers(again.matcher) == answers(work.matcher)
    assert other.cases is None
    other.open_project(work.path)
    assert other.patient is None


def test_only_the_owner_can_read_the_data_folder(learned, home):
    learned()
    assert {path.stat().st_mode & 0o077 for path in [home, *home.rglob("*")]} == {0}


def test_working_without_saving_writes_no_patient_data(home):
    Workspace("first").set_saving(False)
    work = resumed("first")
    work.open_cases(clinic_cases(30))
    work.learn(Recipe("gower")).wait()
    work.set_patient("C0001")
    assert [path.name for path in home.rglob("*.*")] == ["first.json"]
    work.save()
    assert resumed("first").patient == "C0001"
    work.delete_saved()
    assert saved_projects("") == ({}, []) and work.undo() == "Learned the distance"


def test_corrections_stay_in_one_project_and_can_be_undone(learned):
    work = learned()
    before = answers(work.matcher)
    work.revise_cases(casekin.read_cases(clinic_frame(40), outcome="smoker"))
    assert work.matcher is None and len(saved_projects("")[0]) == 1
    work.undo()
    assert answers(work.matcher) == before


def test_what_is_cached_lasts_until_the_distance_changes(learned):
    work = learned()
    assert [work.cached("key", lambda n=n: n) for n in (1, 2)] == [1, 1]
    work.learn(Recipe("gower")).wait()
    assert work.cached("key", lambda: 3) == 3


def test_a_cancelled_job_changes_nothing(learned):
    work = learned()
    job, go = held_learning(work)
    assert job.running and work.job("learn") is job
    job.cancel(), go.set(), job.wait()
    assert job.cancelled and work.recipe.distance == "forest"


def test_a_result_for_earlier_cases_never_reaches_the_new_ones(learned):
    work, go = learned(), threading.Event()
    job = work.start("validate", "Testing", lambda _: go.wait() and setattr(work, "validation", 1))
    work.open_cases(clinic_cases(20))
    go.set(), job.wait()
    assert work.validation is None and work.job("validate") is None


def test_a_mark_made_while_learning_is_kept(learned):
    work = learned()
    job, go = held_learning(work)
    work.mark((Mark("alike", "C0001", "C0002"),))
    go.set(), job.wait()
    assert work.recipe.distance == "gower" and len(work.project.state.feedback.marks) == 1


def test_a_job_that_another_writer_overtook_says_so(learned):
    work, other = learned(), Workspace("second")
    other.open_project(work.path)
    job, go = held_learning(work)
    other.learn(Recipe("euclidean")).wait()
    go.set(), job.wait()
    assert "changed elsewhere" in job.error
    work.catch_up()
    assert work.recipe.distance == "euclidean"


def test_a_patient_entered_while_a_colleague_marks_cases_is_kept(learned):
    work, other = learned(), Workspace("second")
    other.open_project(work.path)
    other.mark((Mark("alike", "C0001", "C0002"),))
    work.set_patient("C0005")
    assert work.patient == resumed("first").patient == "C0005"


def test_a_fault_in_a_job_keeps_patient_data_out_of_the_log(caplog):
    values = {"name": "Quokka"}
    job = Job("Work", lambda _: float(values["name"]))
    job.wait()
    assert "ValueError" in job.error and "ValueError" in caplog.text
    assert "Quokka" not in job.error + caplog.text


def test_the_history_keeps_a_result_as_it_was(learned):
    work = learned(user="ana@example.org")
    work.ask(patient="C0001", k=3), work.ask(patient="C0001")
    near = work.answer.neighbours
    work.learn(Recipe("gower", seed=4)).wait()
    _, relearned, query, *earlier = work.project.entries()
    assert [entry.action for entry in earlier] == ["learn", "upload"]
    assert (relearned.who, relearned.summary) == ("ana@example.org", "distance: gower, seed: 4")
    first = {
        "id": near.ids[0],
        "distance": near.distances[0],
        "outcome": outcome_words(work.cases, near.rows)[0],
    }
    assert query.details["neighbours"][0] == first and query.details["distance"] == "forest"


def test_a_project_is_private_to_its_owner_until_shared(learned):
    ana, ben = learned(user="ana@example.org"), Workspace("second", "ben@example.org")
    assert saved_projects(ben.user)[0] == saved_projects("")[0] == {}
    with pytest.raises(casekin.CasekinError, match="not shared with you"):
        ben.open_project(ana.path)
    ana.share((ben.user,))
    ben.open_project(*saved_projects(ben.user)[0])
    for act in (ben.delete_saved, lambda: ben.unshare(ben.user)):
        with pytest.raises(casekin.CasekinError, match="Only the project's owner"):
            act()
    ana.unshare(ben.user)
    ben.catch_up()
    assert ben.cases is None and "no longer shared" in ben.notices[0]


def test_a_downloaded_copy_belongs_to_whoever_opens_it(learned):
    ana, ben = learned(user="ana@example.org"), Workspace("first", "ben@example.org")
    ana.share(("cy@example.org",)), ana.set_patient("C0001")
    data = ana.project.portable().database.to_bytes()
    ben.import_project("copy.casekin", data)
    assert (ben.project.about.owner, ben.project.about.shared_with) == (ben.user, ())
    assert ben.patient is None and answers(ben.matcher) == answers(ana.matcher)
    with pytest.raises(casekin.CasekinError, match=r"cut\.casekin is damaged"):
        ben.import_project("cut.casekin", data[:-9000])


def test_the_history_tells_typed_in_patients_apart(learned):
    work = learned(distance="gower")
    for noise in (0.1, 0.2):
        work.set_patient(read_patient(work.cases.schema, PATIENT | {"site": "A", "noise": noise}))
    second, first = (entry.summary for entry in work.project.entries(2))
    assert first != second and "age 61" in first


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE history SET details = replace(details, 'Frailer', 'Fitter') WHERE number = 4",
        "UPDATE history SET who = 'somebody else' WHERE number = 3",
        "DELETE FROM history WHERE number = 1",
        "DELETE FROM history WHERE number = 4",
    ],
)
def test_an_altered_history_says_so_for_good_and_keeps_the_rest(learned, command, statement):
    work = learned(distance="gower")
    work.set_patient("C0001"), work.give_verdict(False, "Frailer")
    assert command("history", work.path)[0] == 0
    with closing(sqlite3.connect(work.path)) as connection, connection:
        connection.execute(statement)
    for entries in (4, 5):
        actions = [entry.action for entry in work.project.entries()]
        assert len(actions) == entries and actions.count("damaged") == 1
        status, output, message = command("history", work.path)
        assert status == 2 and "Learned" in output and "or deleted: 1." in message
        command("erase", work.path, "--case", "C0002")


def test_another_label_keeps_the_distance_and_its_validation(learned):
    work = learned()
    work.validation, before, cases = 1, answers(work.matcher), work.cases
    columns = tuple(replace(column, label=column.name.upper()) for column in cases.schema.columns)
    work.revise_cases(replace(cases, schema=replace(cases.schema, columns=columns)), cases)
    assert answers(work.matcher) == before and work.validation == 1
    assert work.matcher.cases is work.cases is not cases
    with pytest.raises(casekin.CasekinError, match="changed elsewhere"):
        work.revise_cases(cases, before=cases)


def test_a_conflict_names_the_project_as_the_user_knows_it(learned, tmp_path):
    work = learned(distance="gower")
    work.rename("Ward 7")
    for path, title in ((work.path, "Ward 7"), (tmp_path / "mine.casekin", "mine.casekin")):
        if not path.exists():
            work.project.database.copy(path)
        one, other = open_file(path), open_file(path)
        one.update(lambda state: Change(state, "validate"))
        with pytest.raises(casekin.CasekinError, match=f"^{title} was changed elsewhere"):
            other.undo()
