"""FHIR R4 resources, flattened to one row a patient."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from casekin.errors import CasekinError
from casekin.tables.frames import cells_of
from casekin.tables.limits import check_size
from casekin.tables.table import Declared, Note, Table, table_of
from casekin.tables.text import as_text, counted

Resource = dict[str, Any]

_VOID = {"entered-in-error", "refuted", "cancelled"}
_DEMOGRAPHICS = {
    "gender": Declared("category"),
    "age": Declared("number", label="age at the latest record", unit="years"),
    "race": Declared("category"),
    "ethnicity": Declared("category"),
    "marital status": Declared("category"),
    "birth date": Declared(role="shown"),
    "deceased": Declared("category", "shown"),
    "death date": Declared(role="shown"),
}


class _Result(NamedTuple):
    when: dt.datetime
    value: str


class _Records:
    """What the resources say, by the reference to the patient."""

    def __init__(self) -> None:
        self.patients: dict[str, dict[str, Any]] = {}
        self.ids: dict[str, str] = {}
        self.titles: dict[str, str] = {}
        self.conditions: dict[str, set[str]] = defaultdict(set)
        self.results: dict[str, dict[str, dict[str, _Result]]] = defaultdict(dict)
        self.latest: dict[str, dt.datetime] = {}
        self.lists_conditions = False

    def add(self, resource: Resource, url: str = "") -> None:
        kind = resource.get("resourceType")
        if kind == "Bundle":
            self.lists_conditions = True
            for entry in resource.get("entry", ()):
                self.add(entry.get("resource", {}), entry.get("fullUrl", ""))
        elif kind == "Patient":
            own = resource.get("id") or _target(url)
            self.ids[_target(url)] = own
            self.patients[own] = _demographics(resource)
        elif kind in ("Condition", "Observation"):
            who = _target(resource.get("subject", {}).get("reference", ""))
            status = resource.get("status") or _coding(resource.get("verificationStatus")).get(
                "code"
            )
            if who and status not in _VOID:
                when = _when(resource)
                self.latest[who] = max(when, self.latest.get(who, when))
                if kind == "Condition":
                    self.lists_conditions = True
                    self.conditions[self._code("condition", resource)].add(who)
                for part in (resource, *resource.get("component", ())):
                    self._add_result(who, when, part)

    def _add_result(self, who: str, when: dt.datetime, part: Resource) -> None:
        value, unit = _value(part)
        if value:
            found = self.results[self._code("observation", part)].setdefault(unit, {})
            found[who] = max(_Result(when, value), found.get(who, _Result(when, value)))

    def _code(self, view: str, part: Resource) -> str:
        coding, title = _coding(part.get("code")), _title(part.get("code"))
        code = f"{view}|{coding.get('system')}|{coding.get('code') or title}"
        name = f"{view}:{title or 'unnamed'}"
        self.titles[code] = min(name, self.titles.get(code, name))
        return code


def read_fhir(name: str, resources: Iterable[Resource]) -> Table:
    """Demographics, a yes or no for each condition, and the latest value of each observation."""
    records = _Records()
    try:
        for resource in resources:
            records.add(resource)
    except (AttributeError, TypeError, ValueError, KeyError):
        raise CasekinError(f"{name} is not valid FHIR R4. Export it again as R4 JSON.") from None
    references = {own: own for own in records.patients}
    references |= {records.ids.get(who, who): who for who in records.latest}
    ids = sorted(references)
    if not ids:
        raise CasekinError(f"{name} has no Patient, Condition or Observation. Export those too.")
    people = [references[own] for own in ids]
    check_size(name, len(ids), len(records.titles))

    rows = [dict(records.patients.get(own, {})) for own in ids]
    for row, who in zip(rows, people, strict=True):
        born, seen = _moment(row.get("birth date")), records.latest.get(who, dt.datetime.min)
        row["age"] = (
            round((seen - born).days / 365.25, 1) if dt.datetime.min < born <= seen else None
        )
    found: list[tuple[str, list[Any], Declared]] = [("id", ids, Declared(role="id"))]
    for field, said in _DEMOGRAPHICS.items():
        if any(cells := [row.get(field) for row in rows]):
            found.append((field, cells, replace(said, view="demographics")))
    other_units = 0
    for code, title in sorted(records.titles.items(), key=lambda item: item[::-1]):
        if code in records.conditions:
            cells = ["yes" if who in records.conditions[code] else "no" for who in people]
            found.append((title, cells, Declared("category", view="condition")))
            continue
        by_unit = records.results[code]
        unit = Counter({unit: len(by_unit[unit]) for unit in sorted(by_unit)}).most_common(1)[0][0]
        other_units += sum(map(len, by_unit.values())) - len(by_unit[unit])
        cells = [by_unit[unit][who].value if who in by_unit[unit] else None for who in people]
        found.append((title, cells, Declared(unit=unit, view="observation")))

    names, values, declared = zip(*found, strict=True)
    table = table_of(name, names, [cells_of(cells) for cells in values], declared)
    notes = [
        Note(
            f"FHIR resources were flattened to {counted(len(ids), 'patient')}: demographics, each "
            'condition ever recorded ("no" if it never was) and the latest of each observation.'
        )
    ]
    if other_units:
        text = f"Left out {counted(other_units, 'result')} in another unit than the usual one."
        notes.append(Note(text))
    unlisted = {"condition": "no"} if records.lists_conditions else {}
    return replace(table, unlisted=unlisted).noting(*notes)


def _target(reference: str) -> str:
    """The id in ``Patient/7``, ``https://host/Patient/7/_history/2`` or ``urn:uuid:7``."""
    return reference.split("/_history")[0].rpartition("/")[2].removeprefix("urn:uuid:")


def _demographics(patient: Resource) -> dict[str, Any]:
    died = patient.get("deceasedDateTime")
    row = {
        "gender": patient.get("gender"),
        "marital status": _title(patient.get("maritalStatus")),
        "birth date": patient.get("birthDate"),
        "deceased": "yes" if died or patient.get("deceasedBoolean") else "no",
        "death date": died,
    }
    for extension in patient.get("extension", ()):
        field = extension.get("url", "").rpartition("/us-core-")[2]
        if field in ("race", "ethnicity"):
            texts = (part.get("valueString") for part in extension.get("extension", ()))
            row[field] = next(filter(None, texts), None)
    return row


def _coding(concept: Resource | None) -> Resource:
    return next(iter((concept or {}).get("coding", ())), {})


def _title(concept: Resource | None) -> str:
    coding = _coding(concept)
    return coding.get("display") or (concept or {}).get("text") or coding.get("code", "")


def _value(part: Resource) -> tuple[str, str]:
    """A result as text, and its unit."""
    if (quantity := part.get("valueQuantity", {})).get("value") is not None:
        text = quantity.get("comparator", "") + as_text(quantity["value"])
        return text, quantity.get("unit") or quantity.get("code", "")
    plain = (part.get(key) for key in ("valueInteger", "valueBoolean", "valueString"))
    return _title(part.get("valueCodeableConcept")) or "".join(map(as_text, plain)), ""


def _when(resource: Resource) -> dt.datetime:
    keys = ("effectiveDateTime", "effectiveInstant", "onsetDateTime", "recordedDate", "issued")
    stated = [resource.get("effectivePeriod", {}).get("start"), *map(resource.get, keys)]
    return _moment(next(filter(None, stated), None))


def _moment(text: str | None) -> dt.datetime:
    """In UTC. FHIR allows a bare year or month; no time, or none that is valid, is the earliest."""
    try:
        moment = dt.datetime.fromisoformat(f"{text}-01-01"[: max(10, len(text or ""))])
    except (ValueError, TypeError):
        return dt.datetime.min
    return moment.replace(tzinfo=None) - (moment.utcoffset() or dt.timedelta())
