"""From one patient's FHIR resources to their fields. What is in doubt stays blank, with a word."""

import datetime as dt
import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from casekin.cases.display import show
from casekin.cases.units import DAYS_IN, converted, time_unit_of
from casekin.errors import CasekinError
from casekin.notices import field_notice
from casekin.reading.queries import Patient, read_patient, read_patients
from casekin.service.codes import ABSENT, CONDITION, PATIENT, PRESENT, UNITLESS, CodeTable, Row
from casekin.service.prefetch import Prefetched, now
from casekin.tables.fhir import DECEASED, read_fhir
from casekin.tables.filing import FIRMNESS
from casekin.tables.records import BORN
from casekin.tables.table import Table
from casekin.tables.text import as_text, fold, quoted

_NAME = "The prefetch"
_REMARK = re.compile(r"\{[^}]*\}")  # in UCUM
_AMOUNT = re.compile(r"([<>]=?)?(-?\d+\.?\d*(?:e[-+]?\d+)?)")


class Finding(NamedTuple):
    view: str
    codes: str
    name: str
    value: str
    unit: str
    time: dt.datetime | None
    """On this machine's clock."""
    day: str
    """As the record has it."""
    firmness: tuple[int, dt.datetime]


class Filled(NamedTuple):
    value: float | str | None
    source: str = ""
    warning: str = ""


@dataclass(frozen=True)
class FilledPatient:
    patient: Patient
    used: list[tuple[str, str, str]]
    """Of the fields that the table filled: the title, the value and where it is from."""
    deceased: bool


def read_prefetched(table: CodeTable, sent: Prefetched) -> FilledPatient:
    fhir, schema = read_fhir(_NAME, sent.resources, now()), table.cases.schema
    if len(fhir) > 1:
        raise CasekinError("The prefetch holds resources of more than one patient.")
    facts = {name: cells[0].as_py() for name, cells in fhir.columns.items()}
    findings = _findings(fhir)
    by_column: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        by_column[row.column.name].append(row)
    filled = {}
    for name, rows in by_column.items():
        if rows[0].resource == PATIENT:
            filled[name] = _of_patient(table, rows[0], facts, sent)
        elif rows[0].resource == CONDITION:
            filled[name] = _diagnosed(rows, findings, "conditions" not in sent.cut_short)
        else:
            filled[name] = _latest(rows, findings)

    fields = {name: one.value for name, one in filled.items() if one.value is not None}
    if table.is_native:
        patient = _as_the_cases(table, sent, fields)
    else:
        patient = read_patient(schema, fields)
    warnings = [f'"{name}": {one.warning}.' for name, one in filled.items() if one.warning]
    warnings += [note.text for note in fhir.notes[1:] if not table.is_native]
    used = [
        (column.title, show(column, patient.values[name]), one.source)
        for name, one in filled.items()
        if name in patient.values and (column := schema.by_name[name]).role == "feature"
    ]
    patient = replace(
        patient, warnings=(*map(field_notice, (*sent.warnings, *warnings)), *patient.warnings)
    )
    return FilledPatient(patient, used, facts.get(DECEASED) == "yes")


def _findings(fhir: Table) -> list[Finding]:
    parts = {part: cells.to_pylist() for part, cells in fhir.records[-1].columns.items()}
    findings, own_zone = [], now().utcoffset() or dt.timedelta()
    for one in (
        dict(zip(parts, cells, strict=True)) for cells in zip(*parts.values(), strict=True)
    ):
        time, zone = one["time"], one["zone"]
        shift = own_zone - dt.timedelta(seconds=zone) if zone is not None else dt.timedelta()
        issued = dt.datetime.fromisoformat(one["known"]) + shift if one.get("known") else None
        moment = time and (time if one["slack"] else time + shift)
        texts = (one[part] or "" for part in Finding._fields[:5])
        day = f"{time:%Y-%m-%d}" if time else "undated"
        firmness = FIRMNESS[one["status"]], issued or dt.datetime.min
        findings.append(Finding._make([*texts, moment, day, firmness]))
    return findings


def _as_the_cases(table: CodeTable, sent: Prefetched, fields: dict[str, Any]) -> Patient:
    """By the cohort's own recipe, with now as the index time."""
    schema = table.cases.schema
    timing = schema.timing
    assert timing is not None
    moment = now()
    if timing.column and timing.dated:
        delay = dt.timedelta(seconds=timing.offset if timing.start == "column" else 0)
        fields = {timing.column: as_text(moment - delay)} | fields
    resources = sent.resources
    if "conditions" not in sent.cut_short:  # a bundle says that no other diagnosis was recorded
        resources = [*resources, {"resourceType": "Bundle", "type": "collection"}]
    else:
        entries = (one.get("entry", [{"resource": one}]) for one in resources)
        found = (entry.get("resource", {}) for some in entries for entry in some)
        resources = [one for one in found if one.get("resourceType") in (PATIENT, "Observation")]
    own = pd.DataFrame([fields | {timing.key: sent.patient["id"]}])
    sources: list[Any] = [own, read_fhir(_NAME, resources, moment)]
    return read_patients(schema, sources if fields else sources[1:]).patient(0)


def _of_patient(table: CodeTable, row: Row, facts: dict[str, Any], sent: Prefetched) -> Filled:
    (code,) = row.codes
    if code.endswith("|"):
        found = {
            as_text(one.get("value"))
            for one in sent.patient.get("identifier", ())
            if one.get("system") == code[:-1] and one.get("use") != "old"
        }
        doubt = "the patient has several such identifiers, so none is used" * (len(found) > 1)
        return Filled(found.pop() if len(found) == 1 else None, warning=doubt)
    given = as_text(facts.get(BORN if code == "age" else code))
    if not given or (code == "gender" and given == "unknown"):
        return Filled(None)
    if code != "age":
        return _answered(row, given, "")
    born, today = dt.date.fromisoformat(given[:10]), now().date()
    if born > today + dt.timedelta(days=1):  # another clock may be a day ahead
        return Filled(None, warning="the date of birth lies in the future, so it is left blank")
    unit, stored = time_unit_of(row.unit) or "years", table.cases.frame[row.column.name]
    age = max((today - born).days, 0) / DAYS_IN[unit]
    if row.column.kind != "number" or not (stored.dropna() % 1).any():  # completed, as they are
        years = today.year - born.year - ((today.month, today.day) < (born.month, born.day))
        age = max(years, 0) if unit == "years" else math.floor(age)
    return Filled(round(age, 2))


def _diagnosed(rows: list[Row], findings: list[Finding], whole: bool) -> Filled:
    """Of rows that give different values, the first in the table counts."""
    for row in rows:
        for found in _taken(row, findings, "condition"):
            if _is_current(row, found):
                return Filled(row.answers[PRESENT], f"{found.name}, {found.day}")
    if any(one.time is None for row in rows for one in _taken(row, findings, "condition")):
        return Filled(None, warning="the diagnosis has no date, so it is left blank")
    return Filled((whole and rows[0].answers.get(ABSENT)) or None, "no such diagnosis on record")


def _latest(rows: list[Row], findings: list[Finding]) -> Filled:
    """An older result never stands in for a newer one that cannot be used."""
    taken = [(row, one) for row in rows for one in _taken(row, findings, "observation")]
    if not taken:
        return Filled(None)
    last = max(one.time or dt.datetime.min for _, one in taken)
    latest = [(row, one) for row, one in taken if (one.time or dt.datetime.min) == last]
    firmest = {
        one.codes: max(o.firmness for _, o in latest if o.codes == one.codes) for _, one in latest
    }
    latest = [(row, one) for row, one in latest if one.firmness == firmest[one.codes]]
    row, found = latest[0]
    if not _is_current(row, found):
        when = f"from {found.day}, over {row.days:g} days ago" if found.time else "undated"
        return Filled(None, warning=f"the last result is {when}, so it is left blank")
    values = [_result(*one) for one in latest]
    usable = [one for one in values if one.value is not None]  # one test may come in two units
    if any(not _agree(usable[0].value, one.value) for one in usable[1:]):
        return Filled(None, warning="its last results disagree, so it is left blank")
    return (usable or values)[0]


def _taken(row: Row, findings: list[Finding], view: str) -> list[Finding]:
    moment = now().replace(tzinfo=None)
    return [
        one
        for one in findings
        if one.view == view and row.takes(one.codes.split("\t")) and (one.time or moment) <= moment
    ]


def _is_current(row: Row, found: Finding) -> bool:
    if row.days == math.inf or found.time is None:
        return row.days == math.inf
    return (now().replace(tzinfo=None) - found.time) / dt.timedelta(days=1) <= row.days


def _result(row: Row, found: Finding) -> Filled:
    if not row.unit:
        return _answered(row, found.value, found.day)
    if not (amount := _AMOUNT.fullmatch(found.value)):
        return Filled(None, warning=f"{quoted([found.value])} is no number, so it is left blank")
    sent = f"{found.value} {_REMARK.sub('', found.unit)}".strip().removesuffix(f" {UNITLESS}")
    value = _in_unit(float(amount[2]), found.unit, row.unit)
    if value is None and row.other_unit:
        other = _in_unit(float(amount[2]), found.unit, row.other_unit)
        value = None if other is None else float(f"{other * row.factor:.12g}")
    if value is None:
        cause = f"can't be converted to {row.unit}" if found.unit else "has no unit"
        return Filled(None, warning=f"{quoted([sent])} {cause}, so it is left blank")
    limit = f"{quoted([sent])} is a limit, and was read as {value:.4g}" if amount[1] else ""
    return Filled(value, f"{sent}, {found.day}", limit)


def _in_unit(value: float, unit: str, to: str) -> float | None:
    own, wanted = (_REMARK.sub("", one).strip() or UNITLESS for one in (unit, to))
    if own != wanted and own.casefold() == wanted.casefold() and {own[0], wanted[0]} & {"G", "M"}:
        return None  # G/L counts cells, and g/L weighs
    return value if unit == to else converted(value, own, wanted)


def _answered(row: Row, given: str, source: str) -> Filled:
    if not row.answers:
        return Filled(given, source)
    if fold(given) not in row.answers:
        told = f"{quoted([given])} is not among its answers in the table of codes"
        return Filled(None, warning=f"{told}, so it is left blank")
    value = row.answers[fold(given)] or None
    recoded = fold(value or "") != fold(given)  # so that the clinician can check a code such as 0
    return Filled(value, ", ".join(filter(None, [given * recoded, source])))


def _agree(one: Any, other: Any) -> bool:
    numbers = isinstance(one, float) and isinstance(other, float)
    return math.isclose(one, other, rel_tol=0.05) if numbers else bool(one == other)
