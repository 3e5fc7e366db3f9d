"""A first table of codes, guessed from the columns' names. No row of it is confirmed."""

import re

import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.cases.derived.course import Course, FromRecords
from casekin.cases.schema import Column
from casekin.cases.units import is_age
from casekin.service.codes import HEADINGS, OBSERVATION, PATIENT, CodeTable, can_fill
from casekin.tables.export import csv_bytes
from casekin.tables.text import fold, fold_name

LOINC = "http://loinc.org"
_DAYS = "365"
_MOST_ROWS = 1000
# What is measured, its LOINC codes by mass and by moles, and what columns call it.
_MEASURES = (
    ("Alanine aminotransferase", "1742-6", "alt|sgpt|gpt"),
    ("Albumin in serum", "1751-7", "alb|albumin"),
    ("Alkaline phosphatase", "6768-6", "alp|alk ?phos|alkaline phosphatase"),
    ("Aspartate aminotransferase", "1920-8", "ast|sgot|got"),
    ("Bilirubin, total", "1975-2 14631-6", "bili|(total )?bilirubin"),
    ("Body mass index", "39156-5", "bmi|body mass index"),
    ("Body temperature", "8310-5", "temp|temperature"),
    ("C-reactive protein", "1988-5", "crp"),
    ("Cholesterol, total", "2093-3 14647-2", "chol|(total )?cholesterol"),
    ("Cholesterol in HDL", "2085-9 14646-4", "hdl( cholesterol)?"),
    ("Cholesterol in LDL", "2089-1 13457-7 18262-6", "ldl( cholesterol)?"),
    ("Creatinine in serum", "2160-0 14682-9", "creat?|creatinine"),
    ("Diastolic blood pressure", "8462-4", "dbp|diastolic.*"),
    ("Glucose in serum", "2345-7 14749-6", "gluc?|glucose"),
    ("Haematocrit", "4544-3", "hct|ha?ematocrit"),
    ("Haemoglobin", "718-7", "hg?b|ha?emoglobin"),
    ("Haemoglobin A1c", "4548-4", "(hb)?a1c"),
    ("Heart rate", "8867-4", "hr|hrt|pulse|heart rate"),
    ("Height", "8302-2", "height"),
    ("Leukocytes", "6690-2", "wbc|wblc|leu[ck]ocytes"),
    ("Platelets", "777-3", "plt|platelets?"),
    ("Potassium in serum", "2823-3", "k|potassium"),
    ("Prothrombin time", "5902-2", "protime|prothrombin time"),
    ("Respiratory rate", "9279-1", "resp|resp(iratory)? ?rate"),
    ("Sodium in serum", "2951-2", "na|sod|sodium"),
    ("Systolic blood pressure", "8480-6", "sbp|systolic.*|trestbps|resting (bp|blood pressure)"),
    ("Triglycerides", "2571-8 14927-8", "trig|triglycerides?"),
    ("Urea nitrogen", "3094-0", "bun|urea nitrogen"),
    ("Weight", "29463-7", "weight"),
)


def draft_codes(cases: CaseBase) -> bytes:
    schema, native = cases.schema, CodeTable(cases).is_native
    columns = [column for column in schema.columns if can_fill(schema, column)]
    if schema.with_role("patient"):  # a case's own id is no property of the Patient
        columns = [column for column in columns if column.role != "id"]
    rows = [
        {"column": column.name} | _guess(column)
        for column in columns
        if not isinstance(made := column.derivation, FromRecords)
        or (not native and isinstance(made, Course) and made.summary in ("latest", "ever"))
    ]
    return csv_bytes(pd.DataFrame(rows[:_MOST_ROWS], columns=list(HEADINGS)))


def _guess(column: Column) -> dict[str, str]:
    if column.role in ("id", "patient"):
        meaning = "Only if the stored ids are the FHIR ids. For a record number: its system and |"
        return {"resource": PATIENT, "code": "id", "meaning": meaning}
    names = [
        re.sub(r" ?[(\[].*", "", fold_name(name.rpartition(":")[2]))
        for name in (column.label, column.name)
    ]
    if {"sex", "gender"} & set(names):
        levels = {fold(column.level_name(level)): level for level in column.categories}
        answers = [f"{w}={levels.get(w, levels.get(w[0], '?'))}" for w in ("female", "male")]
        return {"resource": PATIENT, "code": "gender", "answers": "; ".join(answers)}
    if column.kind != "number":
        return {"meaning": f"Its values: {', '.join(column.categories[:10])}"}
    if is_age(column.label or column.name):
        unit = column.implied_unit or "years"
        return {"resource": PATIENT, "code": "age", "meaning": "Age today", "unit": unit}
    row = {"resource": OBSERVATION, "unit": column.implied_unit, "days": _DAYS}
    for meaning, codes, pattern in _MEASURES:
        if any(re.fullmatch(pattern, name) for name in names):
            listed = " ".join(f"{LOINC}|{code}" for code in codes.split())
            return row | {"code": listed, "meaning": meaning}
    return row
