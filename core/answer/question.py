"""What is asked of a cohort, in a form that a reload and the history keep whole."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from casekin.cases.attachments import Attachments, of_kind
from casekin.cases.casebase import CaseBase
from casekin.cases.display import plain
from casekin.cases.horizons import parse_horizon
from casekin.cases.named_outcomes import first_timed, outcome_named, unless_main
from casekin.cases.schema import Schema
from casekin.cases.timing import RECORDS
from casekin.distances.recipe import check_count
from casekin.errors import CasekinError
from casekin.evidence.filters import Rule, Rules, coded_columns, condition_rule, parse_rules
from casekin.notices import field_notice
from casekin.reading.queries import Patient
from casekin.sources.encoded.previews import Notes, Previews, note_key
from casekin.sources.records.store import Records


@dataclass(frozen=True)
class Question:
    patient: Patient | str | None = None
    """A new patient, a stored case's id, or None while the rest is set and nobody is named."""
    k: int = 10
    """How many cases to show. How many are counted is settled apart from it."""
    rules: tuple[Rule, ...] = ()
    horizon: float | None = None
    """In the unit of the follow-up; None for the cohort's usual one."""
    outcome: str | None = None
    """The further outcome that the answer leads with; None for the main one."""

    def __post_init__(self) -> None:
        check_count("k", self.k, 1, 10**9)

    @classmethod
    def of(
        cls,
        cases: CaseBase,
        k: int,
        must_match: Rules,
        horizon: float | str | None,
        outcome: str | None = None,
    ) -> "Question":
        """From what a user typed, checked against ``cases``."""
        time = None if horizon is None else parse_horizon(first_timed(cases) or cases, horizon)
        name = None if outcome is None else outcome_named(cases, str(outcome))
        return cls(None, k, parse_rules(cases.schema, must_match), time, unless_main(cases, name))

    def to_json(self) -> dict[str, Any]:
        rules = [
            {"column": rule.column, "within": rule.within}
            | ({"condition": str(rule.condition)} if rule.condition else {})
            for rule in self.rules
        ]
        settings = {"k": self.k, "must_match": rules, "horizon": self.horizon}
        settings |= {"outcome": self.outcome} if self.outcome else {}
        own = self.patient.attachments.get(RECORDS) if isinstance(self.patient, Patient) else None
        kept = {RECORDS: own.to_json()} if isinstance(own, Records) and own.known(0).any() else {}
        return patient_to_json(self.patient or "") | settings | kept

    @classmethod
    def from_json(cls, cases: CaseBase, stored: Mapping[str, Any]) -> "Question":
        """Whatever no longer fits ``cases`` is left out."""
        return cls(
            _patient(cases, stored),
            stored.get("k", cls.k),
            tuple(_rules(cases.schema, stored.get("must_match", ()))),
            (stored.get("horizon") or None) if first_timed(cases) else None,
            unless_main(cases, stored.get("outcome")),
        )


def _rules(schema: Schema, stored: Iterable[Mapping[str, Any]]) -> Iterator[Rule]:
    usable = {column.name for column in schema.features} | set(coded_columns(schema))
    for rule in (rule for rule in stored if rule["column"] in usable):
        with suppress(CasekinError):
            yield condition_rule(schema, rule["condition"]) if "condition" in rule else Rule(**rule)


def patient_to_json(patient: Patient | str) -> dict[str, Any]:
    """A stored case has its id alone."""
    if isinstance(patient, str):
        return {"id": patient}
    values = {name: plain(value) for name, value in patient.values.items()}
    stored: dict[str, Any] = {"id": patient.id, "values": values}
    stored["warnings"] = [one.text for one in patient.warnings]
    stored |= {"is_stored": True} if patient.is_stored else {}
    previews = {key: one.cells[0] for key, one in of_kind(patient.attachments, Previews).items()}
    return stored | {"previews": previews} if previews else stored


def _patient(cases: CaseBase, stored: Mapping[str, Any]) -> Patient | str | None:
    if "values" not in stored:
        return stored["id"] if stored["id"] in cases.ids else None
    types = {"number": float, "date": pd.Timestamp}
    columns = cases.schema.by_name
    try:
        values = {
            name: types.get(columns[name].kind, str)(value)
            for name, value in stored["values"].items()
        }
    except (KeyError, ValueError):  # a column has gone, or is of another kind by now
        return None
    previews: Attachments = {
        key: Previews(np.array([cell], dtype=object))
        for key, cell in stored.get("previews", {}).items()
    }
    for view in cases.schema.encoded:
        if not view.is_scan and view.source in values:
            previews[note_key(view.source)] = Notes(np.array([values[view.source]], dtype=object))
    if RECORDS in stored and cases.schema.timing:
        previews[RECORDS] = Records.from_json(stored[RECORDS])
    warnings, is_stored = (
        tuple(map(field_notice, stored["warnings"])),
        stored.get("is_stored", False),
    )
    return Patient(stored["id"], values, warnings, previews, is_stored)
