"""A project keeps who was left out, and a visit is its patient and its time."""

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.cases.flow import flow_of
from casekin.project.adding import plan_addition
from casekin.project.codec import pack
from casekin.project.database import Database
from casekin.project.erasing import prepare_erasure
from casekin.project.finding import erasure_in
from casekin.project.project import Project
from casekin.project.returning import screened
from casekin.reading.doubts import open_questions
from casekin.reading.draft import Draft
from casekin.reading.entering_records import read_patient_with, with_own_records
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient, read_patients
from casekin.tables import Upload
from casekin.tables.records import with_records
from tests.records.wards import features, frame, row, ward, ward_cases


def dying_ward():
    """The first six die at 30 hours. One of them has a ward and a record that nobody else has."""
    stays, records = ward(24)
    stays["ward"] = ["Zanzibar", *["north", "south"] * 11, "north"]
    more = [(stay, 30, "death", "", "") for stay in stays["stay_id"][:6]]
    more.append(("S0-00", 1, "Quixotic fever", "", ""))
    return stays, pd.concat([records, pd.DataFrame(more, columns=records.columns)])


def read(at, rows=slice(None)):
    stays, records = dying_ward()
    records = records[records["stay_id"].isin(stays["stay_id"][rows])]
    return casekin.read_cases(stays[rows], records=records, at=at, outcome="died")


def reopened(cases, tmp_path):
    casekin.fit(cases, distance="resemblance").save(tmp_path / "ward.casekin")
    return Project.open(Database(tmp_path / "ward.casekin"), "tester")


def stored_bytes(cases):
    return b"".join(block.tobytes() for block in pack(cases).blocks.values())


def test_moving_the_index_after_reopening_gives_what_the_files_give(tmp_path):
    cases = reopened(read("48h"), tmp_path).state.cases
    assert flow_of(cases)[0].lost == (("had died before the index time", 6),)
    moved = Draft.of_cases(cases).choosing(at="24h").cases
    assert moved.ids.tolist() == read("24h").ids.tolist() and len(moved) == 24
    pd.testing.assert_frame_equal(features(moved), features(read("24h")))
    assert Draft.of_cases(moved).choosing(at="48h").cases.fingerprint == cases.fingerprint


def test_added_rows_that_are_not_at_risk_are_kept_too():
    cases, (stays, records) = read("48h", slice(3, None)), dying_ward()
    further = read_further_cases(cases.schema, with_records([stays], records))
    moved = Draft.of_cases(plan_addition(cases, further).after).choosing(at="24h").cases
    pd.testing.assert_frame_equal(features(moved), features(read("24h")))


def test_a_patient_who_was_left_out_can_be_erased_and_does_not_return(tmp_path):
    project = reopened(read("48h"), tmp_path)
    traces = (b"S0-00", b"Zanzibar", b"Quixotic")
    assert all(word in stored_bytes(project.state.cases) for word in traces)
    prepare_erasure(project, erasure_in(project, "S0-00", False, ()))()
    cases = project.state.cases
    assert len(Draft.of_cases(cases).choosing(at="24h").cases) == 23
    further = read_further_cases(cases.schema, with_records([dying_ward()[0]], dying_ward()[1]))
    after = plan_addition(cases, screened(cases, further, project.state.erased).further).after
    for kept in (cases, after):
        assert not [word for word in traces if word in stored_bytes(kept)]


def clinic():
    random = np.random.default_rng(0)
    rows = [
        (who, day, 900 + who, "dead" if who % 3 == 0 else "alive", round(random.uniform(1, 5), 1))
        for who in range(1, 21)
        for day in (0, 180, 365)
    ]
    return pd.DataFrame(rows, columns=["patient", "day", "futime", "status", "bili"])


def visits():
    options = {"patient": "patient", "visit": "day", "time": "futime", "event": "status=dead"}
    return casekin.read_cases(clinic(), time_unit="days", **options)


def test_a_refreshed_export_updates_the_visits():
    cases, later = visits(), clinic()
    later.loc[later["patient"] == 7, ["futime", "status"]] = 1000, "dead"
    later.loc[len(later)] = 7, 730, 1000, "dead", 9.0
    addition = plan_addition(cases, read_further_cases(cases.schema, later[::-1]))
    assert (addition.new, addition.updated, addition.duplicates) == (1, 3, 57)
    assert row(addition.after, "7 at 180")["status"] == "dead"
    again = Draft.of_cases(addition.after).choosing(look_back="1y").cases
    assert again.ids.tolist() == addition.after.ids.tolist()


def test_a_patient_s_number_erases_that_patient_and_not_that_row(tmp_path):
    project = reopened(visits(), tmp_path)
    erasure = erasure_in(project, "7", False, ())
    assert project.state.cases.ids[erasure.rows].tolist() == ["7 at 0", "7 at 180", "7 at 365"]


@pytest.mark.parametrize("moment", ["", "365"])
def test_a_field_a_file_of_visits_and_a_typed_record_are_combined(moment):
    schema = visits().schema
    sheet = Upload("visits.csv", b"patient,futime,day,bili\n99,,0,1.5\n99,,180,4.5\n99,,365,\n")
    typed = frame("time,name,value\n90,bili,1.1")
    patient = with_own_records(schema, read_patient(schema, {"bili": 3}), [sheet], typed, moment)
    found = [patient.values[name] for name in ("day", "bili", "bili lowest", "bili highest")]
    assert found == [365, 3, 1.1, 4.5]
    assert read_patient_with(schema, {"day": 400, "bili": 2}, sheet).values["bili highest"] == 4.5
    asked = read_patients(schema, with_records([frame("patient,day,bili\n99,400,2")], sheet))
    assert asked.patient(0).values["bili highest"] == 4.5


def test_a_field_a_file_of_records_and_a_typed_record_are_combined():
    schema = ward_cases().schema
    file = Upload("labs.csv", b"stay_id,hours,name,value\nX,1,creatinine,2.5\nX,2,pulse,70\n")
    typed, field = frame("time,name,value\n9h,creatinine,2.1"), {"creatinine": 3.4, "age": 60}
    values = with_own_records(schema, read_patient(schema, field), [file], typed, "").values
    names = ("creatinine", "creatinine lowest", "creatinine highest", "pulse", "age")
    assert [values[name] for name in names] == [3.4, 2.1, 3.4, 70, 60]


@pytest.mark.parametrize(
    ("middle", "spread", "other"),
    [(37, 0.02, lambda c: c * 1.8 + 32), (1, 0.4, lambda c: c * 88.4), (5, 0.25, lambda c: c * 18)],
)
def test_one_measure_in_two_units_is_a_question(middle, spread, other):
    random = np.random.default_rng(1)
    values = middle * random.lognormal(0, spread, 200)
    table = pd.DataFrame({"x": values.round(2), "y": random.choice(["a", "b"], 200)})
    assert not open_questions(casekin.read_cases(table, outcome="y"))
    table.loc[:30, "x"] = other(values[:31]).round(1)
    assert [q.code for q in open_questions(casekin.read_cases(table, outcome="y"))] == ["two-units"]
