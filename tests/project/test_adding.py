import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

import casekin
from casekin.project.adding import plan_addition
from casekin.project.files import open_file
from casekin.project.staleness import reasons_to_relearn, refreshing
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient
from casekin.retrieval.asking import ask
from tests.cohorts import cases_of, clinic_frame
from tests.project.make_fixture import answers

FRAME = clinic_frame(32)


def plan(cases, frame):
    return plan_addition(cases, read_further_cases(cases.schema, frame))


def nearest(work, values):
    matcher = work.matcher
    return matcher.search(ask(matcher, read_patient(matcher.cases.schema, values)), 1)[0].ids[0]


@pytest.mark.parametrize("stored_ids", [True, False])
@pytest.mark.parametrize("file_ids", [True, False])
def test_adding_two_to_thirty_twice_gives_thirty_two(command, tmp_path, stored_ids, file_ids):
    first, more, project = (tmp_path / name for name in ("first.csv", "more.csv", "p.casekin"))
    FRAME.iloc[:30, int(not stored_ids) :].to_csv(first, index=False)
    FRAME.iloc[30:, int(not file_ids) :].to_csv(more, index=False)
    command("fit", first, "--outcome", "outcome", "--distance", "gower", "--out", project)
    before = open_file(project).state.cases
    assert (
        "2 new, 0 updated, 0 duplicates. Nothing" in command("add", project, more, "--preview")[1]
    )
    for new in (2, 0):
        status, output, _ = command("add", project, more, "--json")
        counts = json.loads(output)
        assert (status, counts["new"], counts["duplicates"], counts["cases"]) == (
            0,
            new,
            2 - new,
            32,
        )
    after = open_file(project).state.cases
    assert len(set(after.ids)) == 32
    pd.testing.assert_frame_equal(after.frame[:30], before.frame)
    assert "has 30 cases" in command("undo", project)[1]


def test_clicking_twice_adds_once(learned):
    work = learned(cases_of(FRAME[:30]))
    addition = plan(work.cases, FRAME[30:])
    work.add(addition), work.add(addition)
    assert len(work.cases) == open_file(work.path).about.cases == 32


@given(some.lists(some.integers(0, 31), min_size=1, max_size=12))
def test_without_ids_each_stored_case_accounts_for_one_equal_row(rows):
    cases = casekin.read_cases(FRAME.iloc[:30, 1:], outcome="outcome")
    further = FRAME.iloc[rows, 1:]
    addition = plan(cases, further)
    assert (addition.duplicates, addition.updated) == (len(set(rows) - {30, 31}), 0)
    assert plan(addition.after, further).new == 0


def test_the_preview_counts_new_updated_and_duplicate_rows():
    further = FRAME.iloc[28:].copy()
    further.loc[28, ["age", "marker"]] = [101, np.nan]
    cases = cases_of(FRAME[:30])
    addition = plan(cases, further)
    assert addition.summary == "2 new, 1 updated, 1 duplicate"
    assert addition.changed_cells(9) == [("C0028", "age", f"{FRAME.age[28]:.0f}", "101")]
    assert addition.after.frame.marker[28] == FRAME.marker[28]
    assert cases.frame.age[28] == FRAME.age[28]


def test_a_follow_up_file_updates_outcomes_and_may_bring_a_new_class(learned):
    work = learned(cases_of(FRAME))
    before = answers(work.matcher)
    work.add(plan(work.cases, pd.DataFrame({"case_id": ["C0003"], "outcome": ["moved away"]})))
    cases = open_file(work.path).state.matcher.cases
    assert cases.target.classes[int(cases.target.values[3])] == "moved away"
    assert answers(work.matcher) == before
    with pytest.raises(casekin.CasekinError, match='"C003" is not a stored case'):
        plan(work.cases, pd.DataFrame({"case_id": ["C003"], "outcome": ["ill"]}))


@pytest.mark.parametrize("distance", ["gower", "forest", "rca", "blend"])
def test_added_and_updated_cases_are_found_at_once_under_the_same_model(learned, distance):
    work = learned(cases_of(FRAME[:30]), distance)
    models = [index.model for index in work.matcher.indexes.values()]
    further = FRAME.iloc[[0, 31]].copy()
    further.iloc[0, 1:] = FRAME.iloc[30, 1:]
    work.add(plan(work.cases, further))
    twins = FRAME.iloc[30:, 1:6].assign(noise=FRAME.noise + 0.02)  # a rounded copy is held out
    assert [nearest(work, row) for row in twins.to_dict("records")] == ["C0000", "C0031"]
    assert [index.model for index in work.matcher.indexes.values()] == models


def test_ids_that_seem_to_name_other_patients_are_queried():
    cases = cases_of(FRAME)
    assert "name the same patients" in plan(cases, clinic_frame(5, seed=1)).warnings[-1].text
    assert plan(cases, FRAME.assign(age=FRAME.age + 1)).warnings == ()


def test_a_project_can_be_added_to_another(learned, command):
    first, second = (learned(cases_of(FRAME[:count]), "gower").path for count in (30, 32))
    assert "2 new, 0 updated, 30 duplicates" in command("add", first, second)[1]


def test_the_sheet_to_add_can_be_named(learned, command, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "more.xlsx") as writer:
        FRAME[:20].to_excel(writer, sheet_name="old", index=False)
        FRAME[20:].to_excel(writer, sheet_name="new", index=False)
    path = learned(cases_of(FRAME[:30]), "gower").path
    assert "2 new, 0 updated, 10 duplicates" in command("add", path, book, "--sheet", "new")[1]


def test_a_case_cannot_be_moved_to_another_patient():
    frame = clinic_frame(10, copies=2)
    with pytest.raises(casekin.CasekinError, match='"C0000" is stored with another "patient"'):
        plan(cases_of(frame), frame[:1].assign(patient="P0003"))


def test_the_patient_is_told_who_entered_and_left_their_list(learned):
    work = learned(cases_of(FRAME[:30]), "gower")
    fields = FRAME.iloc[30, 1:6].to_dict() | {"age": FRAME.age[30] + 1}  # a copy would be held out
    work.set_patient(read_patient(work.cases.schema, fields))
    last = work.matcher.search(ask(work.matcher, work.patient), 10)[0].ids[-1]
    work.add(plan(work.cases, FRAME[30:31]))
    assert (work.list_change.entered, work.list_change.left) == (("C0030",), (last,))
    work.undo()
    assert (work.list_change.entered, work.list_change.left) == ((last,), ("C0030",))


def test_relearning_is_due_on_growth_drift_or_new_values_and_not_otherwise(learned):
    frame = clinic_frame(400)
    work = learned(cases_of(frame[:300]), "gower")

    def reasons(further):
        work.add(plan(work.cases, further))
        found = " ".join(reasons_to_relearn(work.project.state))
        work.undo()
        return found

    assert reasons(frame[300:350]) == ""
    assert "from 300 cases. Since then 60 were added" in reasons(frame[300:360])
    assert reasons(frame[300:350].assign(marker=frame.marker + 2)).endswith("ones in marker.")
    assert reasons(frame[300:301].assign(stage="IV")).endswith("never saw in stage.")


@pytest.mark.parametrize("distance", ["forest", "forest-product"])
def test_a_refresh_is_saved_and_leaves_part_of_the_backlog(learned, distance):
    frame = clinic_frame(60)
    work = learned(cases_of(frame[:40]), distance)
    work.add(plan(work.cases, frame[40:]))
    before = answers(work.matcher)
    work.start_change("Refreshing", lambda state, done: refreshing(state, 0.25, done)).wait()
    saved = open_file(work.path).state
    assert saved.added == 15 and answers(saved.matcher) == answers(work.matcher) != before


def test_the_command_refuses_other_labels_and_alike_ids_until_told(learned, command, tmp_path):
    path = learned(cases_of(FRAME), "gower").path
    (more := tmp_path / "more.csv").write_text("case_id,age,outcome\nc0003,99,1\n")
    told = []
    for flag, value in (("--recode", "1=ill"), ("--ids", "loose")):
        status, _, errors = command("add", path, more, *told)
        assert status == 2 and flag in errors
        told += [flag, value]
    assert "0 new, 1 updated" in command("add", path, more, *told)[1]
