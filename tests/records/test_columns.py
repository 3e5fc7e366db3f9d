"""Records as hospitals export them, with more columns than a record has parts."""

import pytest

from casekin import CasekinError, read_cases
from casekin.protocol.protocol import Protocol
from casekin.reading.corrections.records import record_files, with_record_columns
from casekin.reading.draft import Draft
from casekin.reading.queries import read_patients
from casekin.tables.records import with_records
from casekin.tables.upload import Upload
from tests.records.wards import frame, row, said

CASES = frame("""
    patient_id,admitted,age
    A,2020-01-10 08:00,50
    B,2020-01-10 08:00,60
""")
STAYS = frame("""
    subject_id,stay_id,admitted,age
    1,11,2020-01-01,50
    1,12,2020-05-01,51
    2,21,2020-01-01,70
""")


def labs(names, *rows):
    return frame("\n".join([f"patient_id,{names}", *(f"A,{one}" for one in rows)]))


@pytest.mark.parametrize(
    ("names", "before", "after"),
    [
        ("birth_date,sample_date", "1950-01-01,2020-01-10", "1950-01-01,2020-02-10"),
        ("admission_date,collected", "2020-01-10,2020-01-10", "2020-01-10,2020-02-10"),
        ("order_date,result_date", "2020-01-09,2020-01-10", "2020-01-10,2020-01-15"),
        ("lab_date,lab_time", "2020-01-11,07:00", "2020-01-11,09:00"),
        ("lab_date,time", "2020-01-11,0700", "2020-01-11,0900"),
        ("date,time", "2020-01-11,12:30 AM", "2020-01-11,1:00 PM"),
        ("chartdate,charttime", "2020-01-11,2020-01-11 07:00", "2020-01-11,2020-01-11 09:00"),
        ("day,time", "0,08:00", "5,09:00"),
        ("day,hour", "0,8", "1,2"),
        ("hours_since_admission", "8", "25"),
    ],
)
def test_the_record_s_own_time_is_found(names, before, after):
    records = labs(f"{names},test,value", f"{before},urea,1", f"{after},urea,9")
    cases = read_cases(CASES, records=records, at="admitted+24h" if "-" in before else "24h")
    assert row(cases, "A")["urea"] == 1
    assert said(cases, "after the index time: 1 record")


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("patient_name,test_code,value", "Smith,urea,1"),
        ("test,result_status,result_value", "urea,final,1"),
        ("code,reading", "urea,1"),
        ("label,value,valuenum", "urea,___,1"),
        ("urea,pulse", "1,80"),
    ],
)
def test_the_name_and_the_value_are_found(names, cells):
    cases = read_cases(CASES, records=labs(f"date,{names}", f"2020-01-09,{cells}"), at="admitted")
    assert row(cases, "A")["urea"] == 1


def test_columns_that_are_not_read_are_named_and_words_stand_in_for_numbers():
    names = "date,test,value_num,value_text,care_unit"
    records = labs(names, "2020-01-09,urea,1,,ICU", "2020-01-09,rhythm,,AF,ICU")
    cases = read_cases(CASES, records=records, at="admitted")
    assert (row(cases, "A")["rhythm"], cases.schema.by_name["urea"].unit) == ("AF", "")
    assert said(cases, '"date" as the time', 'Not read: "care_unit"')


def test_values_under_an_unknown_name_do_not_pass_for_bare_codes():
    with pytest.raises(CasekinError, match="record's value"):
        read_cases(CASES, records=labs("date,code,x", "2020-01-09,urea,1"))


def test_a_time_of_day_that_can_t_be_read_is_told():
    records = labs("date,time,test,value", "2020-01-09,noon,urea,1", "2020-01-09,08:00,urea,1")
    assert said(read_cases(CASES, records=records), "time of day", "1 record", '"noon"')


def test_a_diagnosis_goes_by_its_code_whatever_its_description():
    records = frame("""
        patient_id,date,code,description
        A,2020-01-01,E11,Diabetes
        A,2020-01-02,E11,Diabetes
        B,2020-01-01,E11,DM2
        B,2020-01-20 08:00,I21.0,Infarction
    """)
    seen = CASES.assign(seen="2021-01-01")
    cases = read_cases(
        seen, records=records, at="admitted", event_codes="I21*", observed_until="seen"
    )
    assert (row(cases, "B")["Diabetes"], row(cases, "B")["time to the event"]) == ("yes", 10)


def test_a_patient_s_stays_keep_their_own_records():
    records = frame("subject_id,stay_id,hours,name,value\n1,11,1,urea,1\n1,12,2,urea,9")
    cases = read_cases(STAYS, records=records, at="24h")
    assert [row(cases, stay)["urea"] for stay in ("11", "12")] == [1, 9]
    patients = read_patients(cases.schema, with_records(STAYS[:2], records))
    assert [patients.patient(place).values["urea"] for place in (0, 1)] == [1, 9]
    assert said(read_cases(STAYS, records=records.drop(columns="stay_id"), at="24h"), "same course")


def test_at_a_date_of_its_own_a_stay_sees_the_earlier_ones():
    records = frame("subject_id,stay_id,date,diagnosis\n1,11,2020-01-03,sepsis")
    cases = read_cases(STAYS, records=records, at="admitted")
    assert [row(cases, stay)["sepsis"] for stay in ("11", "12")] == ["no", "yes"]


def test_whoever_had_died_by_the_index_time_is_left_out():
    stays = STAYS.assign(death_date=["2020-01-01", "2020-05-02", ""])
    records = frame("stay_id,date,diagnosis\n21,2020-01-01,sepsis")
    cases = read_cases(stays, records=records, at="admitted+36h")
    assert list(cases.ids) == ["12", "21"]
    assert said(cases, "1 case that had died before")


def test_files_given_together_are_told_apart_and_their_columns_can_be_chosen_again():
    names = "date,other_date,test,result,unit,ref_range,analyser"
    tables = {
        "labs": labs(names, *(f"2020-01-0{n},2020-01-0{9 - n},urea,{n},,," for n in (1, 2))),
        "cases": CASES,
        "codes": labs("date,diagnosis", "2020-01-01,gout", "2020-01-02,asthma"),
    }
    files = [Upload(f"{n}.csv", table.to_csv(index=False).encode()) for n, table in tables.items()]
    draft = Draft.of_files(files, Protocol())
    assert (row(draft.cases, "A")["urea"], row(draft.cases, "A")["gout"]) == (2, "yes")
    own, codes = (dict(file.headings) for file in record_files(draft))
    chosen = (*(own | {"time": "other_date"}).items(), *codes.items(), ("value", ""))
    assert row(with_record_columns(draft, chosen).cases, "A")["urea"] == 1


def test_thousands_a_microlitre_are_converted():
    rows = ("2020-01-01,wbc,5,10^9/L", "2020-01-02,wbc,6,10^9/L", "2020-01-03,wbc,7,K/uL")
    assert row(read_cases(CASES, records=labs("date,test,value,unit", *rows)), "A")["wbc"] == 7
