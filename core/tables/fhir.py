"""FHIR R4 resources as a table of patients, with their conditions and results as long records."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.tables.fhir_bundles import Entry, Export, Patients, Resource
from casekin.tables.frames import cells_of
from casekin.tables.long_records import LongRecords
from casekin.tables.records import BORN, DIED, WHOLE_DAY, coded, listing
from casekin.tables.table import Declared, Table, table_of
from casekin.tables.text import as_text, counted, quoted

MARITAL_STATUS, DECEASED = "marital status", "deceased"
_DEMOGRAPHICS = {
    "gender": Declared("category"),
    "race": Declared("category"),
    "ethnicity": Declared("category"),
    MARITAL_STATUS: Declared("category"),
    BORN: Declared("date", "shown"),
    DECEASED: Declared("category", "shown"),
    DIED: Declared("date", "shown"),
}
_VIEWS = {"Condition": "condition", "Observation": "observation"}
_CLINICAL = {"AllergyIntolerance", "Immunization", "Procedure"}
_CLINICAL |= {"MedicationAdministration", "MedicationRequest", "MedicationStatement"}
_VOID = {"entered-in-error", "refuted", "cancelled", "registered"}
_UNSURE = {"unconfirmed", "provisional", "differential"}
_FIRMNESS = {"preliminary": 0, "amended": 2, "corrected": 2}  # any other is 1
_SYSTEMS = ("http://loinc.org", "http://snomed.info/sct", "http://hl7.org/fhir/sid/icd")
_UCUM = "http://unitsofmeasure.org"
# By the length of a bare year, month or date.
_SLACK = {4: 365 * WHOLE_DAY, 7: 30 * WHOLE_DAY, 10: WHOLE_DAY}


class _Moment(NamedTuple):
    utc: dt.datetime
    zone: dt.timedelta | None
    slack: float


class _Finding(NamedTuple):
    who: str
    view: str
    codes: str
    name: str
    when: _Moment | None
    value: str
    unit: str
    firmness: tuple[int, dt.datetime]
    answer: str


def read_fhir(name: str, resources: Iterable[Resource]) -> Table:
    try:
        export = Export.of(resources)
        patients = Patients(export.entries)
        skipped: Counter[str] = Counter()
        findings = [f for entry in export.entries for f in _findings(entry, patients, skipped)]
        rows = {own: _demographics(patient) for own, patient in patients.resources.items()}
    except (AttributeError, TypeError, ValueError, KeyError, OverflowError):
        raise CasekinError(f"{name} is not valid FHIR R4. Export it again as R4 JSON.") from None
    ids = sorted({*rows, *(finding.who for finding in findings)})
    if not ids:
        raise CasekinError(f"{name} has no Patient, Condition or Observation. Export those too.")

    found: list[tuple[str, list[Any], Declared]] = [("id", ids, Declared(role="id"))]
    for field, said in _DEMOGRAPHICS.items():
        if any(cells := [rows.get(own, {}).get(field) for own in ids]):
            found.append((field, cells, replace(said, view="demographics")))
    names, values, declared = zip(*found, strict=True)
    table = table_of(name, names, [cells_of(cells) for cells in values], declared)

    firm = _firmest(findings)
    skipped["that a corrected or later report replaces"] = len(findings) - len(firm)
    notes = [
        Notice(
            "format", f"Read as FHIR: {counted(len(ids), 'patient')}, with conditions and results."
        )
    ]
    notes += [
        Notice("records-left-out", f"Left out {counted(n, 'record')} {why}.")
        for why, n in skipped.items()
        if n
    ]
    if rows and (absent := sorted(patients.absent.intersection(ids))):
        text = f"There are records but no Patient resource for {quoted(absent)}."
        notes.append(
            Notice("patients-absent", f"{text} They are kept, with no age or gender.", grade="safe")
        )
    kinds = {entry.address.kind for entry in export.entries}
    if unread := sorted(kinds & _CLINICAL):
        notes.append(
            Notice(
                "resources-unread",
                f"Only conditions and results are read, and not {quoted(unread, 6)}.",
            )
        )
    whole = export.has_bundle or "Condition" in kinds
    records = listing(name, ids, "FHIR", whole), _long_records(name, firm, whole)
    return replace(table, records=records).noting(*notes, *export.notes)


def _findings(entry: Entry, patients: Patients, skipped: Counter[str]) -> Iterator[_Finding]:
    resource, view = entry.resource, _VIEWS.get(entry.address.kind)
    if view is None:
        return
    checked = resource.get("verificationStatus") or {}
    statuses = {resource.get("status"), checked.get("text", "").lower()}
    statuses |= {coding.get("code") for coding in checked.get("coding", ())}
    who = patients.meant(resource.get("subject", {}), entry.address.base)
    focus = [patients.meant(one, entry.address.base) for one in resource.get("focus", ())]
    reasons = {
        "marked as refuted, cancelled, not yet done or entered in error": statuses & _VOID,
        "of a diagnosis that is unconfirmed, provisional or differential": statuses & _UNSURE,
        "about a group, a device or a place": who == "",
        "whose patient could not be found": who is None,
        "about somebody or something other than the patient, such as a fetus": set(focus) - {who},
    }
    if reason := next((text for text, holds in reasons.items() if holds), None):
        skipped[reason] += 1
        return
    assert who is not None
    when, issued = _when(resource), _moment(resource.get("issued"))
    firmness = (
        _FIRMNESS.get(resource.get("status", ""), 1),
        issued.utc if issued else dt.datetime.min,
    )
    for part in (resource, *resource.get("component", ())):
        value, unit = _value(part)
        if value or view == "condition":
            named = _codes(part.get("code")), _title(part.get("code"))
            answer = _codes(part.get("valueCodeableConcept")).partition("\t")[0]
            yield _Finding(who, view, *named, when, value, unit, firmness, answer)
        elif "component" not in part and "hasMember" not in part:
            skipped["with no value that can be compared"] += 1


def _firmest(findings: list[_Finding]) -> list[_Finding]:
    """Of the reports of one test at one time, those of the firmest status and the latest issue."""
    groups: dict[Any, list[_Finding]] = defaultdict(list)
    for one in findings:
        groups[one.who, one.view, one.codes.partition("\t")[0] or one.name, one.when].append(one)
    best = [(group, max(one.firmness for one in group)) for group in groups.values()]
    return [one for group, firmness in best for one in group if one.firmness == firmness]


def _long_records(name: str, findings: list[_Finding], whole: bool) -> LongRecords:
    """A patient's times are on the clock of their first record, so that they stay in order."""
    zones: dict[str, dt.timedelta] = {}
    for when, who in sorted(
        (f.when, f.who) for f in findings if f.when and f.when.zone is not None
    ):
        zones.setdefault(who, when.zone or dt.timedelta())
    times = [
        f.when and (f.when.utc if f.when.zone is None else f.when.utc + zones[f.who])
        for f in findings
    ]
    parts = {"id": "who", "view": "view", "codes": "codes", "name": "name"}
    parts |= {"value": "value", "unit": "unit", "answer": "answer"}
    columns = {
        part: pa.array([getattr(one, field) for one in findings], pa.string())
        for part, field in parts.items()
    }
    columns["time"] = pa.array(times, pa.timestamp("us"))
    slacks = [one.when.slack if one.when else float("inf") for one in findings]
    columns["slack"] = pa.array(slacks, pa.float64())
    arrays = {part: coded(cells) for part, cells in columns.items()}
    return LongRecords(name, arrays, standard="FHIR", whole=whole)


def _demographics(patient: Resource) -> dict[str, Any]:
    died = patient.get("deceasedDateTime")
    row = {
        "gender": patient.get("gender"),
        MARITAL_STATUS: _title(patient.get("maritalStatus")),
        BORN: _day(patient.get("birthDate")),
        DECEASED: "yes" if died or patient.get("deceasedBoolean") else "no",
        DIED: _day(died),
    }
    for extension in patient.get("extension", ()):
        field = extension.get("url", "").rpartition("/us-core-")[2]
        if field in ("race", "ethnicity"):
            texts = (part.get("valueString") for part in extension.get("extension", ()))
            row[field] = next(filter(None, texts), None)
    return row


def _codings(concept: Resource | None) -> list[Resource]:
    """Their order has no meaning in FHIR, so they are put in one: the common systems first."""

    def place(coding: Resource) -> tuple[list[bool], str, str]:
        system = coding.get("system", "")
        return [not system.startswith(one) for one in _SYSTEMS], system, coding.get("code", "")

    return sorted((concept or {}).get("coding", ()), key=place)


def _codes(concept: Resource | None) -> str:
    known = (coding for coding in _codings(concept) if coding.get("code"))
    return "\t".join(f"{coding.get('system', '')}|{coding['code']}" for coding in known)


def _title(concept: Resource | None) -> str:
    codings = _codings(concept)
    titles = [one.get("display") for one in codings] + [(concept or {}).get("text")]
    return next(filter(None, titles + [one.get("code") for one in codings]), "")


def _value(part: Resource) -> tuple[str, str]:
    """A result as text, and its unit. A range stays text, as it is no one number."""
    if (quantity := part.get("valueQuantity", {})).get("value") is not None:
        return quantity.get("comparator", "") + as_text(quantity["value"]), _unit(quantity)
    above, below = (part.get("valueRatio", {}).get(n, {}) for n in ("numerator", "denominator"))
    if above.get("value") is not None and below.get("value"):
        units = f"{_unit(above)}/{_unit(below)}".removesuffix("/")
        return as_text(above["value"] / below["value"]), units
    low, high = (part.get("valueRange", {}).get(end, {}) for end in ("low", "high"))
    ends = as_text(low.get("value")), as_text(high.get("value"))
    if any(ends):
        text = " to ".join(ends) if all(ends) else f">={ends[0]}" if ends[0] else f"<={ends[1]}"
        return text, _unit(low) or _unit(high)
    if concept := part.get("valueCodeableConcept"):
        return _title(concept), ""
    plain = (part.get(key) for key in ("valueInteger", "valueBoolean", "valueString"))
    return "".join(map(as_text, plain)), ""


def _unit(quantity: Resource) -> str:
    """``unit`` is for people to read, and ``code`` for programs."""
    code, text = quantity.get("code", ""), quantity.get("unit", "")
    return code if code and quantity.get("system", _UCUM) == _UCUM else text or code


def _when(resource: Resource) -> _Moment | None:
    """When a result held, or by when a condition had both begun and been written down."""
    period, onset = resource.get("effectivePeriod", {}), resource.get("onsetPeriod", {})
    stated = [resource.get("effectiveDateTime"), resource.get("effectiveInstant")]
    stated += [period.get("end") or period.get("start"), onset.get("start")]
    stated += [resource.get("onsetDateTime"), resource.get("recordedDate")]
    stated += resource.get("effectiveTiming", {}).get("event", ())
    moments = filter(None, map(_moment, stated))
    return max(moments, key=lambda one: one.utc, default=_moment(resource.get("issued")))


def _moment(text: str | None) -> _Moment | None:
    """FHIR allows a bare year or month."""
    try:
        moment = dt.datetime.fromisoformat(f"{text}-01-01"[: max(10, len(text or ""))])
    except (ValueError, TypeError):
        return None
    zone = moment.utcoffset()
    utc = moment.replace(tzinfo=None) - (zone or dt.timedelta())
    return _Moment(utc, zone, _SLACK.get(len(text or ""), 0.0))


def _day(text: str | None) -> str | None:
    moment = _moment(text)
    return moment and as_text(moment.utc + (moment.zone or dt.timedelta()))
