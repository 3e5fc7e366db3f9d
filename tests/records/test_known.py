"""A record counts from when it was known, and only while it stands."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

from casekin import read_cases
from casekin.cases.units import converted
from casekin.project.adding import plan_addition
from casekin.reading.doubts import open_questions
from casekin.reading.draft import Draft
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patients
from casekin.tables import Upload
from casekin.tables.records import with_records
from tests.records.test_fhir import CREATININE, first, patient, result
from tests.records.wards import features, frame, row, said

STAYS = frame("id,seen,died\na,2021-03-02 12:00,no\nb,2021-03-02 12:00,yes\nc,2021-03-02 12:00,no")
OTHERS = "b,2021-03-01 08:00,K,4.0,2021-03-01 09:00,\nc,2021-03-01 10:00,K,4.4,2021-03-01 10:30,"


def labs(lines, known="storetime", status="status"):
    return frame(f"id,charttime,test,value,{known},{status}\n{lines}\n{OTHERS}")


def potassium(lines, names=(), **options):
    cases = read_cases(STAYS, records=labs(lines, *names), at="seen", outcome="died", **options)
    return row(cases, "a").get("K"), cases


def codes(cases):
    return {note.code for note in cases.source.notes}


@pytest.mark.parametrize("name", ["storetime", "verified_at", "Freigabe", "kirjattu"])
def test_a_result_counts_from_when_it_was_filed(name):
    lines = "a,2021-03-01 08:00,K,4.1,2021-03-01 09:00,\na,2021-03-02 11:00,K,7,2021-03-02 13:00,"
    value, cases = potassium(lines, [name])
    assert value == 4.1 and said(cases, "filed only after", "1 record")
    assert potassium(lines, [name], accept="filed-later")[0] == 7
    assert potassium(lines, [name], record_columns="known=")[0] == 7


def test_any_column_can_be_named_as_the_time_of_filing():
    lines = "a,2021-03-02 11:00,K,7,2021-03-02,"
    assert potassium(lines, ["end"])[0] == 7
    assert potassium(lines, ["end"], record_columns="known=end")[0] is None
    _, cases = potassium("a,2021-03-02 11:00,K,7,soon,", ["end"], record_columns="known=end")
    assert [one.code for one in open_questions(cases)] == ["filing-unread"]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("3.8,2021-03-02 11:00,", 3.8),
        ("3.8,2021-03-02 13:00,corrected", 6.8),
        ("3.8,2021-03-02 11:00,P", 6.8),
        ("3.8,2021-03-02 11:00,Entered in error", 6.8),
        ("6.8,2021-03-02 11:00,entered-in-error", None),
        ("6.8,2021-03-02 13:00,entered-in-error", 6.8),
    ],
)
def test_a_correction_replaces_its_original_once_it_is_known(second, expected):
    lines = f"a,2021-03-02 08:00,K,{second}\na,2021-03-02 08:00,K,6.8,2021-03-02 09:00,final"
    assert potassium(lines)[0] == expected


def test_two_values_at_one_time_are_told():
    records = frame("id,hours,name,value\na,1,K,6.8\na,1,K,3.8\nb,1,K,4")
    assert "values-share-time" in codes(read_cases(STAYS, records=records, at="2h"))


def test_a_correction_that_is_added_later_leaves_what_was_known():
    _, cases = potassium("a,2021-03-02 08:00,K,6.8,2021-03-02 09:00,")
    for filed, expected in (("2021-03-05 09:00", 6.8), ("2021-03-02 10:00", 3.8)):
        more = with_records([], labs(f"a,2021-03-02 08:00,K,3.8,{filed},"))
        addition = plan_addition(cases, read_further_cases(cases.schema, more))
        assert (row(addition.after, "a")["K"], addition.records) == (expected, 1)


def test_a_record_of_the_index_s_bare_date_counts_only_if_the_user_says_so():
    records = frame("id,date,name,value\na,2021-03-01,K,4\na,2021-03-02,K,7\nb,2021-03-01,K,5")
    cases = read_cases(STAYS, records=records, at="2021-03-02")
    assert row(cases, "a")["K"] == 4 and "same-day" in codes(cases)
    assert row(Draft.of_cases(cases).accepting(["same-day"]).cases, "a")["K"] == 7


def test_an_earlier_version_stands_until_its_correction_is_issued():
    def version(number, value, issued):
        meta = {"versionId": str(number)}
        return result("a", value, "2020-02-01T08:00:00Z", id="o", meta=meta, issued=issued)

    both = version(1, 6.8, "2020-02-01T09:00:00Z"), version(2, 3.8, "2020-03-01T09:00:00Z")
    assert first(*both, at="2020-02-15")[0][CREATININE] == 6.8
    assert first(*both, at="2020-03-15")[0][CREATININE] == 3.8


def test_final_results_of_one_bare_date_are_no_corrections():
    results = [
        result("a", value, issued=f"2020-01-01T{hour:02}:00:00Z")
        for hour, value in ((6, 0.5), (12, 4.2), (18, 1.1))
    ]
    found, _ = first(*results, at="2020-02-01")
    assert [found[f"{CREATININE}{part}"] for part in ("", " lowest", " highest")] == [1.1, 0.5, 4.2]


def test_a_limit_stays_marked():
    value, cases = potassium("a,2021-03-01 08:00,K,>9,,")
    assert (value, cases.marks["K"]) == (9, {"a": ">9"}) and said(cases, "only a limit")
    limit = {"value": 9, "comparator": "<", "unit": "mg/dL"}
    assert first(result("a", 0, valueQuantity=limit))[1].marks[CREATININE] == {"a": "<9"}


def test_utc_beside_a_clock_with_no_zone_is_a_question():
    _, cases = potassium("a,2021-03-02T10:00:00Z,K,7,,")
    assert [one.code for one in open_questions(cases)] == ["time-zone"]
    assert not open_questions(potassium("a,2021-03-02T10:00:00+10:00,K,7,,")[1])


@pytest.mark.parametrize(
    ("value", "unit", "to", "expected"),
    [
        (240, "x1000/µL", "10*3/uL", 240),
        (240, "10⁹/L", "1,000/mm3", 240),
        (140, "{beats}/min", "/min", 140),
        (10, "cm[H2O]", "kPa", 0.980665),
        (16, "[oz_av]", "[lb_av]", 1),
        (1, "[ft_i]", "cm", 30.48),
        (3, "mg/100mL", "mg/dL", 3),
        (2, "{copies}/mL", "[IU]/mL", None),
    ],
)
def test_units_are_read_as_ucum_has_them(value, unit, to, expected):
    assert converted(value, unit, to) == (expected and pytest.approx(expected))


START = dt.datetime(2021, 3, 14, tzinfo=dt.UTC)
ZONES = [dt.timezone(dt.timedelta(hours=hours)) for hours in (-11, -5, -4, 0, 5.5, 10, 13)]


def written(random, minutes):
    moment = START + dt.timedelta(minutes=int(minutes))
    return moment.astimezone(ZONES[random.integers(len(ZONES))]).isoformat()


def as_csv(records):
    table = pd.DataFrame(records, columns=["id", "time", "name", "value", "filed", "status"])
    return Upload("labs.csv", table.to_csv(index=False).encode())


def as_frame(records):
    table = pd.DataFrame(records, columns=["id", "time", "name", "value", "filed", "status"])
    for name, zone in (("time", "Australia/Sydney"), ("filed", "America/New_York")):
        table[name] = pd.to_datetime(table[name], utc=True).dt.tz_convert(zone)
    return table


def as_parquet(records):
    return Upload("labs.parquet", as_frame(records).to_parquet())


def as_fhir(records):
    resources = [patient(who) for who in sorted({one[0] for one in records})]
    resources += [
        result(who, value, time, code={"text": name}, issued=filed, status=status)
        for who, time, name, value, filed, status in records
    ]
    return Upload("export.ndjson", "\n".join(map(json.dumps, resources)).encode())


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("form", [as_csv, as_frame, as_parquet, as_fhir])
def test_a_record_that_was_not_known_at_the_index_time_changes_nothing(form, seed):
    random = np.random.default_rng(seed)
    index = {f"p{number:02}": random.integers(3000, 6000) for number in range(24)}
    stays = pd.DataFrame({"id": list(index), "seen": [written(random, t) for t in index.values()]})
    known, unknown, latest = [], [], []

    def record(who, time, filed, value, name="K", status="final"):
        return who, written(random, time), name, value, written(random, filed), status

    for who, at in index.items():
        for time in at - np.sort(random.choice(np.arange(1, 900), 4, replace=False))[::-1]:
            value = round(random.normal(4, 0.4), 2)
            known.append(record(who, time, random.integers(time, at + 1), value))
        latest.append(value)
        after = at + random.integers(1, 600)
        unknown += [
            record(who, after, after, 999.0),
            record(who, at - 5000, after, 9.0),
            record(who, at, after, 1.0, "Troponin"),
            record(who, time, after, 8.0, status="corrected"),
            record(who, at, at, 8.0, status="entered-in-error"),
        ]
    mixed = [(known + unknown)[place] for place in random.permutation(len(known + unknown))]
    plain, more = (read_cases(stays, records=form(own), at="seen") for own in (known, mixed))
    name = "observation:K" if form is as_fhir else "K"
    assert plain.frame[name].tolist() == latest
    pd.testing.assert_frame_equal(features(more), features(plain))
    assert more.schema.columns == plain.schema.columns and not more.schema.timing.missing
    again = Draft.of_cases(more).choosing(look_back="1y").cases
    asked = read_patients(plain.schema, with_records([stays], form(mixed)))
    assert again.frame[name].tolist() == asked.frame[name].tolist() == latest


def test_a_bulk_export_is_read_without_its_log(tmp_path):
    moment = "2020-01-01T08:00:00Z"
    export = as_fhir([(who, moment, "K", ord(who), moment, "final") for who in "abc"])
    (tmp_path / "Observation.ndjson").write_bytes(export.data)
    (tmp_path / "log.ndjson").write_text('{"exportId": "x", "eventDetail": {"errorCode": null}}')
    assert len(read_cases(tmp_path)) == len(read_cases(sorted(tmp_path.iterdir()))) == 3
