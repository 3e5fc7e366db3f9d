"""A synthetic cohort, its confirmed table of codes, and what a record system sends."""

import datetime as dt
import uuid

import numpy as np
import pandas as pd

import casekin

LOINC, SNOMED, MRN = "http://loinc.org", "http://snomed.info/sct", "http://example.org/mrn"
HOOK = "/cds-services/casekin"
CODES = f"""column,resource,code,meaning,unit,other unit,factor,answers,days,confirmed
case_id,Patient,{MRN}|,,,,,,,yes
age,Patient,age,,years,,,,,yes
sex,Patient,gender,,,,,female=f; male=m,,yes
creatinine,Observation,{LOINC}|2160-0 {LOINC}|14682-9,,mg/dL,umol/L,0.01131,,30,yes
sbp,Observation,{LOINC}|8480-6,,mmHg,,,,,yes
diabetes,Condition,{SNOMED}|44054006,,,,,present=yes; absent=no,,yes
weight,Observation,{LOINC}|29463-7,,kg,,,,,
"""


def ward_frame(count=300, seed=0, prefix="MRN"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "case_id": [f"{prefix}{number:05}" for number in range(count)],
            "age": rng.integers(30, 90, count),
            "sex": rng.choice(["f", "m"], count),
            "creatinine": rng.lognormal(0.1, 0.4, count).round(3),
            "sbp": rng.normal(130, 18, count).round(),
            "diabetes": rng.choice(["no", "yes"], count),
            "weight": rng.normal(78, 12, count).round(1),
        }
    )
    risk = (frame["age"] - 65) / 12 + 2.5 * np.log(frame["creatinine"]) - 1
    return frame.assign(outcome=np.where(risk + rng.logistic(size=count) > 0, "died", "survived"))


def ward_cases(**options):
    return casekin.read_cases(ward_frame(**options), id="case_id", outcome="outcome")


def save_ward(folder, passphrase=None):
    casekin.fit(ward_cases(), "gower").save(folder / "ward.casekin", passphrase)
    (folder / "codes.csv").write_text(CODES)
    return folder / "ward.casekin"


def days_ago(days):
    return (dt.date.today() - dt.timedelta(days)).isoformat()


def concept(system, code, display="A test"):
    return {"coding": [{"system": system, "code": code, "display": display}]}


def quantity(value, unit, **more):
    return {"valueQuantity": {"value": value, **({"code": unit} if unit else {}), **more}}


def observation(code, value, unit, days=2, **more):
    return {
        "resourceType": "Observation",
        "id": uuid.uuid4().hex,
        "status": "final",
        "subject": {"reference": "Patient/fhir-77"},
        "code": concept(LOINC, code),
        "effectiveDateTime": days_ago(days),
        **quantity(value, unit),
        **more,
    }


def pressure(systolic):
    panel = observation("85354-9", None, "")
    del panel["valueQuantity"]
    return panel | {
        "component": [{"code": concept(LOINC, "8480-6"), **quantity(systolic, "mm[Hg]")}]
    }


def diabetes(**more):
    return {
        "resourceType": "Condition",
        "id": "c1",
        "subject": {"reference": "Patient/fhir-77"},
        "code": concept(SNOMED, "44054006", "Diabetes"),
        "onsetDateTime": "2015-04-01",
        **more,
    }


def bundle(*resources, **more):
    entries = {"entry": [{"resource": one} for one in resources]} if resources else {}
    return {"resourceType": "Bundle", "type": "searchset", **entries, **more}


def patient_view(mrn="NEW4711", **prefetch):
    """A woman of 71 with diabetes, a creatinine of 1.7 mg/dL and a pressure of 141."""
    patient = {
        "resourceType": "Patient",
        "id": "fhir-77",
        "identifier": [{"system": MRN, "value": mrn}],
        "name": [{"family": "Synthetica"}],
        "gender": "female",
        "birthDate": days_ago(round(71.5 * 365.25)),
    }
    usual = {
        "patient": patient,
        "observations": bundle(observation("2160-0", 1.7, "mg/dL"), pressure(141)),
        "conditions": bundle(diabetes()),
    }
    return {
        "hook": "patient-view",
        "hookInstance": str(uuid.uuid4()),
        "context": {"userId": "Practitioner/12", "patientId": "fhir-77"},
        "prefetch": usual | prefetch,
    }


FIELDS = {"age": 71, "sex": "f", "creatinine": 1.7, "sbp": 141, "diabetes": "yes"}
