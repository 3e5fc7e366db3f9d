"""The table of codes, and what it reads from FHIR."""

import datetime as dt
import json

import pandas as pd
import pytest

import casekin
from casekin.service.card import card_of
from casekin.service.codes import CodeTable, read_codes
from casekin.service.filling import FilledPatient, read_prefetched
from casekin.service.prefetch import prefetched, sampled, templates
from tests.service.wards import (
    CODES,
    FIELDS,
    bundle,
    days_ago,
    diabetes,
    observation,
    patient_view,
    quantity,
    ward_cases,
    ward_frame,
)


@pytest.fixture(scope="module")
def cases():
    return ward_cases()


@pytest.fixture
def table(cases, tmp_path):
    def table(text=CODES, name="codes.csv"):
        (tmp_path / name).write_text(text)
        return read_codes(tmp_path / name, cases)

    return table


def read(table, **prefetch):
    sent = prefetched(table, patient_view(**prefetch)["prefetch"], "fhir-77")
    return read_prefetched(table, sent).patient


def test_a_card_shows_what_a_code_stood_for_and_no_unit_of_one(table):
    own = table(CODES.replace(",mmHg,", ",1,"))
    sent = patient_view(observations=bundle(observation("8480-6", 141, "1")))["prefetch"]
    used = read_prefetched(own, prefetched(own, sent, "fhir-77")).used
    assert {("sex", "f", "female"), ("sbp", "141", f"141, {days_ago(2)}")} <= set(used)


def test_only_confirmed_rows_are_read(table):
    patient = read(table(), observations=bundle(observation("29463-7", 80, "kg")))
    assert patient.values == {"case_id": "NEW4711", "age": 71, "sex": "f", "diabetes": "yes"}
    assert read(table()).values == FIELDS | {"case_id": "NEW4711"}
    assert (read(table()).id, read(table()).warnings) == ("NEW4711", ())


@pytest.mark.parametrize(
    ("results", "value", "words"),
    [
        ([("2160-0", 9, "mg/dL", 5), ("2160-0", 1.2, "mg/dL", 1)], 1.2, ""),
        ([("2160-0", 12, "mg/L")], 1.2, ""),
        ([("14682-9", 100, "umol/L")], 1.131, ""),
        ([("14682-9", 0.1, "mmol/L")], 1.131, ""),
        ([("2160-0", 0, "mg/dL")], 0, ""),
        ([("2160-0", 1.13, "mg/dL"), ("14682-9", 100, "umol/L")], 1.13, ""),
        ([("2160-0", 9, "mg/dL", -3), ("2160-0", 1.2, "mg/dL")], 1.2, ""),
        ([("2160-0", 1.2, "mg/dL", 5), ("2160-0", 1.2, "%", 1)], None, "can't be converted"),
        ([("2160-0", 1.2, "")], None, "has no unit"),
        ([("2160-0", 1.2, "mg/dL", 31)], None, "over 30 days ago"),
        ([("2160-0", 1.2, "mg/dL"), ("2160-0", 3.4, "mg/dL")], None, "disagree"),
        ([("38483-4", 1.2, "mg/dL")], None, ""),
    ],
)
def test_the_latest_result_is_converted_or_left_blank_with_a_word(table, results, value, words):
    patient = read(table(), observations=bundle(*(observation(*one) for one in results)))
    assert patient.values.get("creatinine") == value
    assert words in " ".join(one.text for one in patient.warnings) and bool(words) == bool(
        patient.warnings
    )


def test_a_void_result_is_left_out_and_a_limit_is_named(table):
    void = observation("2160-0", 9, "mg/dL", 1, status="entered-in-error")
    limit = observation("2160-0", 0, "") | quantity(0.3, "mg/dL", comparator="<")
    patient = read(table(), observations=bundle(void, limit))
    assert patient.values["creatinine"] == 0.3 and "is a limit" in patient.warnings[0].text


@pytest.mark.parametrize(
    ("conditions", "value"),
    [
        (None, "no"),
        (bundle(total=0), "no"),
        (bundle(diabetes(verificationStatus={"coding": [{"code": "refuted"}]})), "no"),
        (bundle(diabetes(onsetDateTime=None)), "yes"),
        (bundle(diabetes(), total=9), "yes"),
        (bundle(total=9), None),
        (bundle({"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]}), None),
    ],
)
def test_no_diagnosis_means_no_only_in_a_whole_search(table, conditions, value):
    assert read(table(), conditions=conditions).values.get("diabetes") == value


def test_an_age_is_completed_years_and_an_unlisted_answer_is_blank(table):
    born = {"birthDate": days_ago(round(40 * 365.25) - 3), "gender": "other"}
    patient = read(table(), patient={"resourceType": "Patient", "id": "fhir-77"} | born)
    assert (patient.id, patient.values["age"]) == ("new-1", 39)
    assert "sex" not in patient.values and '"other" is not among' in patient.warnings[0].text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sbp,", "shoe,", 'row 6: "shoe" is no column'),
        ("sbp,", "outcome,", "no column that patients are matched on"),
        ("mmHg", "", "Give the unit"),
        ("http://loinc.org|8480-6", "8480-6", "after its system"),
        ("0.01131", "", "together"),
        ("0.01131", "0", "above 0"),
        ("male=m", "male=x", 'has no value "x"'),
        ("present=yes; ", "", "present=VALUE"),
        (",30,yes", ",30,maybe", "write yes"),
        ("age,Patient,age", "age,Patient,id", "only an id"),
        ("sbp,", "creatinine,", "earlier row"),
        ("confirmed", "done", 'no column "confirmed"'),
    ],
)
def test_a_faulty_table_is_refused_with_its_row(table, old, new, words):
    with pytest.raises(casekin.CasekinError, match=words):
        table(CODES.replace(old, new))


def test_a_table_that_a_spreadsheet_has_saved_reads_alike(table, cases, tmp_path):
    rows = table().rows
    frame = pd.read_csv(tmp_path / "codes.csv").rename(columns=str.title)
    frame.to_excel(tmp_path / "codes.xlsx", index=False)
    assert read_codes(tmp_path / "codes.xlsx", cases).rows == rows
    assert table(frame.to_csv(sep=";", decimal=",", index=False)).rows == rows


def test_the_command_drafts_nothing_as_confirmed_and_tries_a_sample(command, tmp_path, cases):
    project, codes, sample = (tmp_path / name for name in ("w.casekin", "c.csv", "one.json"))
    casekin.fit(cases, "gower").save(project)
    assert "Drafted" in command("codes", project, codes)[1]
    draft = pd.read_csv(codes, index_col="column", dtype=str)
    assert draft.loc["sex", "answers"] == "female=f; male=m"
    assert "http://loinc.org|2160-0" in draft.loc["creatinine", "code"]
    assert "0 confirmed rows" in command("codes", project, codes)[1]

    draft.loc["creatinine", ["unit", "confirmed"]] = "mg/dL", "yes"
    draft.to_csv(codes)
    sample.write_text(json.dumps(list(patient_view()["prefetch"].values())))
    _, shown, notes = command("codes", project, codes, "--sample", sample)
    assert "creatinine  1.7" in shown and 'Blank on every card: "age"' in notes


def test_cases_that_came_as_fhir_need_no_table(tmp_path):
    resources = []
    for number in range(30):
        subject = {"subject": {"reference": f"Patient/p{number}"}}
        born = {"gender": "female", "birthDate": f"{1940 + number}-01-01"}
        resources.append({"resourceType": "Patient", "id": f"p{number}"} | born)
        resources.append(observation("2160-0", 1 + number / 10, "mg/dL", 900, **subject))
        resources += [diabetes(id=f"c{number}", **subject)] * (number % 2)
    (tmp_path / "export.json").write_text(json.dumps(bundle(*resources)))
    table = CodeTable(casekin.read_cases(tmp_path / "export.json", at=days_ago(800)))
    assert "code=http://loinc.org|2160-0&" in templates(table)["observations"]

    def values(**prefetch):
        found = read(table, observations=bundle(observation("2160-0", 17, "mg/L")), **prefetch)
        return {name.rpartition(":")[2]: value for name, value in found.values.items()}

    assert values()["A test"] == pytest.approx(1.7) and [
        int(value) for name, value in values().items() if name.startswith("age")
    ] == [71]
    assert (values()["Diabetes"], values(conditions=None)["Diabetes"]) == ("yes", "no")
    assert "Diabetes" not in values(conditions=bundle(total=3))


def test_a_card_keeps_its_figure_under_long_names_and_shows_them_as_text():
    odd = "![x](http://x.png) <b>" + "very long " * 15 + "end"
    frame = ward_frame(100).replace({"outcome": {"survived": "!", "died": odd}})
    cases = casekin.read_cases(frame, outcome="outcome", categorical=["outcome"])
    answer = casekin.fit(cases, "gower").answer(FIELDS)
    card = card_of(
        answer, FilledPatient(answer.question.patient, [], False), "x", "0" * 32, "http://x"
    )
    assert len(card["summary"]) < 140
    assert answer.statement.said(answer.statement.outlook) in card["summary"]
    assert r"!\[x\](http" in card["detail"] and r"\<b\>" in card["detail"]
    assert "http://" not in card["detail"]


def test_a_real_export_is_read(table, shared):
    text = CODES.replace("kg,,,,,\n", "kg,,,,,yes\n")
    file = shared / "formats" / "synthea_bundle_1.json"
    (sent,) = sampled([file], 5)
    entries = [entry["resource"] for entry in json.loads(file.read_text())["entry"]]
    weights = [one for one in entries if "29463-7" in json.dumps(one.get("code", ""))]
    latest = max(weights, key=lambda one: one["effectiveDateTime"])["valueQuantity"]["value"]
    assert read_prefetched(table(text), sent).patient.values["weight"] == latest


@pytest.mark.parametrize("hours", [-11, -5, 0, 10])
def test_now_is_now_in_any_zone(tmp_path, hours):
    resources = []
    for number in range(12):
        subject = {"subject": {"reference": f"Patient/p{number}"}}
        resources.append({"resourceType": "Patient", "id": f"p{number}"})
        resources.append(observation("2160-0", 1 + number / 10, "mg/dL", 801, **subject))
    (tmp_path / "export.json").write_text(json.dumps(bundle(*resources)))
    cases = casekin.read_cases(tmp_path / "export.json", at=days_ago(800), look_back="36h")
    now = dt.datetime.now(dt.timezone(dt.timedelta(hours=hours)))

    def latest(*results):
        sent = [observation("2160-0", v, "mg/dL", effectiveDateTime=t) for v, t in results]
        return read(CodeTable(cases), observations=bundle(*sent)).values["observation:A test"]

    past, ahead = ((now + dt.timedelta(minutes=step)).isoformat() for step in (-6, 30))
    assert latest((1.5, past), (1.9, ahead)) == latest((1.5, now.date().isoformat())) == 1.5
