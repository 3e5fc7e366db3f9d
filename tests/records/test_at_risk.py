"""Who is at risk at the index time: those who are alive and under observation."""

import numpy as np
import pandas as pd
import pytest

from casekin import read_cases
from casekin.tables import Upload
from tests.records.test_fhir import bundle, patient, result
from tests.records.wards import frame, row, said

LABS = "id,time,code,value\na,2019-01-01,Hb,12\nb,2019-01-01,Hb,13\nc,2019-01-01,Hb,14\n"
PEOPLE = frame("id,age\na,50\nb,60\nc,70")


def omop(**tables):
    tables["person"] = "person_id,gender_concept_id,year_of_birth\n" + "".join(
        f"{number},8507,195{number}\n" for number in range(1, 6)
    )
    return [Upload(f"{name}.csv", text.encode()) for name, text in tables.items()]


@pytest.mark.parametrize(
    "name", ["death_date", "Sterbedatum", "date_deces", "Fecha de defunción", "DTHDT", "死亡日"]
)
def test_a_date_of_death_in_any_language_leaves_the_dead_out(name):
    people = PEOPLE.assign(**{name: ["2019-06-01", "2020-06-01", ""]})
    assert read_cases(people, records=frame(LABS), at="2020-01-01").ids.tolist() == ["b", "c"]


def test_a_relative_s_death_is_not_the_patient_s():
    people = PEOPLE.assign(mother_death_date=["2019-06-01", "2020-06-01", ""])
    records = frame(f"{LABS}a,2019-02-01,Family history of sudden death,\nb,2019-02-01,death,0")
    assert len(read_cases(people, records=records, at="2020-01-01")) == 3


@pytest.mark.parametrize(
    "record", ["MEDS_DEATH,", "Tod,", "died,1", "vital status,Dead", "HOSPITAL_DISCHARGE//DIED,"]
)
def test_a_death_in_the_records_leaves_the_dead_out(record):
    records = frame(f"{LABS}a,2019-06-01,{record}\nb,2020-06-01,{record}")
    cases = read_cases(PEOPLE, records=records, at="2020-01-01")
    assert cases.ids.tolist() == ["b", "c"] and said(cases, "1 case that had died")


def test_dates_at_which_the_records_end_are_taken_for_deaths():
    ids = [f"p{number:02}" for number in range(20)]
    ends = ["2019-03-01"] * 4 + ["2020-03-01"] * 4 + [""] * 12
    times = ["2019-01-01", "2019-09-01", "2020-09-01"]
    rows = [(i, t, "Hb", n) for n, i in enumerate(ids) for t in times if t < (ends[n] or "3")]
    records = pd.DataFrame(rows, columns=["id", "time", "name", "value"])
    people = pd.DataFrame({"id": ids, "kufa": ends})
    options = {"records": records, "at": "2020-01-01"}
    assert len(read_cases(people, **options)) == 16
    assert len(read_cases(people, accept="taken-for-death", **options)) == 20
    assert len(read_cases(people.assign(kufa=ends[::-1]), **options)) == 20


def test_a_death_in_plain_records_competes_with_the_event():
    later = "a,2020-07-01,MEDS_DEATH,\nb,2020-03-01,stroke,\nc,2021-01-01,Hb,12"
    cases = read_cases(PEOPLE, records=frame(LABS + later), at="2020-01-01", event_codes="stroke")
    assert cases.frame["how follow-up ended"].tolist() == ["death", "event", "censored"]
    assert cases.schema.outcome.competing == ("death",)


def test_a_death_dated_to_its_year_comes_after_the_last_record_in_it():
    people = patient("a", deceasedDateTime="2015"), patient("b"), patient("c")
    results = [result(who, ord(who), day) for who in "abc" for day in ("2015-03-01", "2015-11-01")]
    cases = read_cases(bundle(*people, *results), at="2015-10-01", event_codes="death")
    assert row(cases, "a")["death date"] == pd.Timestamp("2015-12-01")
    assert cases.target.events.tolist() == [True, False, False]


def test_follow_up_ends_with_the_period_that_holds_the_index_time():
    periods = """person_id,observation_period_start_date,observation_period_end_date
1,2010-01-01,2015-01-31\n1,2015-02-01,2020-01-01
2,2010-01-01,2015-04-01\n2,2016-01-01,2020-01-01
3,2010-01-01,2014-01-01\n3,2016-01-01,2020-01-01
4,2015-01-01,2016-06-01\n"""
    strokes = "person_id,condition_concept_id,condition_start_date\n" + "".join(
        f"{number},7,2016-06-01\n" for number in range(1, 6)
    )
    export = omop(observation_period=periods, condition_occurrence=strokes)
    cases = read_cases(export, at="2015-01-01", event_codes="concept 7")
    assert cases.ids.tolist() == ["1", "2", "4"] and said(cases, "2 cases", "no period")
    np.testing.assert_equal(cases.target.values, [517, 90, 517])
    assert cases.target.events.tolist() == [True, False, True]


def test_omop_keeps_each_history_and_each_limit():
    observations = """person_id,observation_concept_id,observation_date,value_as_concept_id
1,4167217,2012-01-01,3\n1,4167217,2013-01-01,4\n2,4167217,2012-01-01,4\n"""
    results = "person_id,measurement_concept_id,measurement_date,operator_concept_id,"
    results += "value_as_number\n1,9,2012-01-01,4172704,60\n2,9,2012-01-01,4171756,60\n"
    results += "3,9,2012-01-01,4172703,60\n"
    cases = read_cases(omop(observation=observations, measurement=results), at="2015-01-01")
    histories = [f"observation:concept 4167217: concept {number}" for number in (3, 4)]
    assert cases.frame[histories][:2].to_numpy().tolist() == [["yes", "yes"], ["no", "yes"]]
    assert cases.marks == {"measurement:concept 9": {"1": ">60", "2": "<60"}}
