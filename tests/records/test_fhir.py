import json
from dataclasses import replace

import numpy as np
import pytest

from casekin import read_cases
from casekin.cases.schema import Schema
from casekin.reading.queries import read_patients
from casekin.tables import Upload
from tests.records.wards import frame, row, said

CREATININE, DIABETES = "observation:Creatinine", "condition:Diabetes"
SNOMED = {"system": "http://snomed.info/sct", "code": "44054006", "display": "Diabetes"}
ICD = {"system": "http://hl7.org/fhir/sid/icd-10", "code": "E11", "display": "Type 2"}
MRN = {"system": "http://clinic.example/mrn", "value": "77"}


def patient(who, **more):
    return {"resourceType": "Patient", "id": who, "birthDate": "1950-01-01", **more}


def result(who, value, when="2020-01-01", unit="mg/dL", display="Creatinine", **more):
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": {"coding": [{"system": "http://loinc.org", "code": "2160-0", "display": display}]},
        "subject": {"reference": f"Patient/{who}"},
        "effectiveDateTime": when,
        "valueQuantity": {"value": value, "unit": unit},
    } | more


def condition(who, *codings, **more):
    code, subject = {"coding": codings or [SNOMED]}, {"reference": f"Patient/{who}"}
    return {"resourceType": "Condition", "code": code, "subject": subject} | more


def bundle(*resources, **more):
    entries = [{"resource": one} if "resourceType" in one else one for one in resources]
    whole = {"resourceType": "Bundle", "type": "collection", "entry": entries, **more}
    return Upload("export.json", json.dumps(whole).encode())


def export(*resources, **more):
    others = patient("b"), patient("c"), result("b", 1.2), result("c", 0.9), condition("b")
    return bundle(patient("a", identifier=[MRN]), *others, *resources, **more)


def first(*resources, **options):
    cases = read_cases(export(*resources), **options)
    assert cases.ids.tolist() == ["a", "b", "c"]
    return row(cases, "a"), cases


def test_a_patient_is_matched_by_system_and_code_whatever_the_display():
    schema = read_cases(export(condition("c", ICD, SNOMED))).schema
    for coding in (SNOMED | {"display": "DM2"}, ICD):
        query = bundle(patient("q"), result("q", 1.1, display="Crea"), condition("q", coding))
        values = read_patients(schema, query).patient(0).values
        assert (values[DIABETES], values[CREATININE]) == ("yes", 1.1)
    other = read_patients(schema, bundle(patient("q"), condition("q", SNOMED | {"code": "1"})))
    assert other.patient(0).values[DIABETES] == "no"
    assert any("not compared on" in one.text for one in other.warnings[0])


def test_results_alone_say_nothing_of_conditions():
    lines = Upload("q.ndjson", json.dumps(result("q", 1.1)).encode())
    assert DIABETES not in read_patients(read_cases(export()).schema, lines).patient(0).values


def test_the_order_of_codings_plays_no_part():
    _, cases = first(condition("a", ICD, SNOMED), condition("c", ICD))
    assert [name for name in cases.frame if name.startswith("condition")] == [DIABETES]
    assert cases.frame[DIABETES].tolist() == ["yes"] * 3


@pytest.mark.parametrize("status", ["refuted", "differential", "unconfirmed", "entered-in-error"])
def test_a_diagnosis_that_is_not_established_is_no_yes(status):
    checked = {"coding": [{"system": SNOMED["system"], "code": "1"}, {"code": status}]}
    found, cases = first(condition("a", verificationStatus=checked))
    assert found[DIABETES] == "no" and said(cases, "Left out 1 record")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "reports",
    [
        [result("a", 9, status="preliminary"), result("a", 2, status="corrected")],
        [result("a", 9, issued="2020-01-01T08:00Z"), result("a", 2, issued="2020-01-01T09:00Z")],
        [
            result("a", 2),
            result("a", 9, "2021", id="o", meta={"versionId": "9"}),
            result("a", 9, "2021", id="o", meta={"versionId": "10"}, status="entered-in-error"),
        ],
        [result("a", 9, "2020-01-01T01:00:00+05:00"), result("a", 2, "2020-01-01T00:00:00Z")],
    ],
)  # fmt: skip
def test_status_issue_version_and_time_decide(reports, order):
    assert first(*reports[::order])[0][CREATININE] == 2


def test_a_deleted_result_is_gone():
    deletion = {"request": {"method": "DELETE", "url": "Observation/o"}}
    assert first(deletion, result("a", 9, "2021", id="o"), result("a", 2))[0][CREATININE] == 2


def test_an_old_value_never_passes_as_the_latest():
    old = result("a", 1)
    assert first(old, result("a", 20, "2023", "mg/L"))[0][CREATININE] == 2
    coded = {"value": 3, "unit": "mg per 100 mL", "system": "http://unitsofmeasure.org"}
    assert (
        first(old, result("a", 0, "2023", valueQuantity=coded | {"code": "mg/dL"}))[0][CREATININE]
        == 3
    )
    spread = {"valueQuantity": {}, "valueRange": {"low": {"value": 4}, "high": {"value": 5}}}
    for newer in (result("a", 400, "2023", "umol/L"), result("a", 0, "2023", **spread)):
        found, cases = first(old, newer)
        assert CREATININE not in found and said(cases, "counted as unknown")
    titre = {"numerator": {"value": 1}, "denominator": {"value": 40}}
    found, _ = first(result("a", 0, code={"text": "ANA"}, valueQuantity={}, valueRatio=titre))
    assert found["observation:ANA"] == 0.025


@pytest.mark.parametrize(
    "subject",
    [
        {"identifier": MRN},
        {"reference": "Patient?identifier=http://clinic.example/mrn|77"},
        {"reference": "Patient?identifier=http%3A%2F%2Fclinic.example%2Fmrn%7C77"},
        {"reference": "https://server.example/fhir/Patient/a/_history/2"},
    ],
)
def test_every_kind_of_reference_resolves(subject):
    assert first(result("a", 5, subject=subject))[0][CREATININE] == 5


@pytest.mark.parametrize(
    "about",
    [
        {"subject": {"reference": "Group/a"}},
        {"subject": {"reference": "Patient?identifier=nobody"}},
        {"subject": {"display": "Mrs A"}},
        {"focus": [{"display": "fetus"}]},
    ],
)
def test_what_is_not_about_a_known_patient_is_reported(about):
    found, cases = first(result("a", 5, **about))
    assert CREATININE not in found and said(cases, "Left out 1 record")


def test_two_servers_patients_stay_apart():
    entries = [
        {"fullUrl": f"https://{server}.example/{one['resourceType']}/1", "resource": one}
        for server, value in (("x", 1), ("y", 6))
        for one in (patient("1"), result("1", value, id="1"))
    ]
    assert read_cases(bundle(*entries)).frame[CREATININE].tolist() == [1, 6]


def test_age_is_that_at_the_latest_record_and_not_at_an_onset():
    assert first(condition("a", onsetDateTime="1960", recordedDate="2020-01-01"))[0]["age"] == 70


def test_missing_pages_are_told():
    paged = {"type": "searchset", "link": [{"relation": "next", "url": "page2"}]}
    assert said(read_cases(export(**paged)), "Pages", "missing")
    assert said(read_cases(export(type="searchset", total=900)), "6 of 900")
    last = bundle(patient("d"), type="searchset")
    assert not said(read_cases([export(**paged), last]), "Pages")


def test_an_index_time_keeps_out_what_is_or_may_be_later():
    later = result("a", 9, "2021-07-01"), result("a", 8, "2021"), condition("a")
    noted = condition("a", onsetDateTime="2000-01-01", recordedDate="2022-01-01")
    outcomes = frame("id,seen,died\na,2021-06-01,yes\nb,2020-06-01,no\nc,2020-06-01,no")
    source = export(result("a", 1), result("a", 2, "2021-01-02"), *later, noted,
                    condition("c", recordedDate="2019-01-01"))  # fmt: skip
    cases = read_cases([source, outcomes], at="seen", outcome="died")
    found = row(cases, "a")
    assert (found[CREATININE], found[f"{CREATININE} trend"]) == (2, 1)
    assert (found[DIABETES], found["age"]) == ("no", 71.4)
    assert said(cases, "having no date: 2 records")


def test_a_condition_can_still_be_the_outcome():
    assert first(outcome=DIABETES)[1].target.values.tolist() == [0, 1, 0]


def test_cases_stored_without_records_still_take_a_fhir_patient():
    columns = read_cases(export()).schema.columns
    schema = Schema(tuple(replace(column, derivation=None) for column in columns))
    values = read_patients(schema, bundle(patient("q"), result("q", 1.1))).patient(0).values
    assert (values[CREATININE], values[DIABETES], values["age"]) == (1.1, "no", 70)


def test_a_new_patient_s_undated_diagnosis_is_blank_and_not_no():
    schema = read_cases(export(condition("c", recordedDate="2019-05-01")), at="2021-01-01").schema
    own = patient("q"), result("q", 1.1)
    assert read_patients(schema, bundle(*own)).patient(0).values[DIABETES] == "no"
    assert DIABETES not in read_patients(schema, bundle(*own, condition("q"))).patient(0).values


def test_a_coded_result_is_matched_by_its_code_whatever_the_display():
    def smoking(who, code, display):
        coding = [SNOMED | {"code": code, "display": display}]
        return result(who, None, valueCodeableConcept={"coding": coding})

    reports = [("a", "1", "Ex-smoker"), ("b", "1", "Former smoker"), ("c", "2", "Never")]
    cases = read_cases(bundle(*(smoking(*one) for one in reports)))
    assert cases.frame[CREATININE].tolist() == ["Ex-smoker", "Ex-smoker", "Never"]
    query = read_patients(cases.schema, bundle(smoking("q", "2", "Nie geraucht")))
    assert query.patient(0).values[CREATININE] == "Never"
    assert "Never" not in repr(cases.take(np.arange(2)).without_unused_levels().schema.columns)


def test_a_death_with_no_date_is_not_quietly_taken_for_survival():
    dead = patient("d", deceasedBoolean=True), result("d", 1, "2021-01-01")
    later = result("b", 1, "2021-01-01"), patient("e", deceasedDateTime="2021-01-01")
    cases = read_cases(export(*dead, *later), at="2020-06-01", event_codes="death")
    assert said(cases, "no date for the death of 1 case")
