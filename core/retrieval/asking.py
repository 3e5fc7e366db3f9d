"""From a patient as entered to a query that can be searched for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from casekin.arrays import Bools, Codes, Sets, wholly_blank
from casekin.cases.attachments import taken
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.reading.queries import Patient, Patients
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries, code_notices, listed, value_notices, view_notices
from casekin.retrieval.recognising import recognise
from casekin.retrieval.same_scan import with_scans_recognised


def ask(matcher: Matcher, patient: Patient | str) -> Queries:
    """One query, from a new patient or from a stored case's id. A blank patient is refused."""
    encoding = matcher.encoding
    if isinstance(patient, str):
        stored = matcher.stored([matcher.cases.row_of(patient)])
        warnings = (tuple(view_notices(encoding, stored.codes[0])),)
        attached = taken(matcher.cases.attachments, stored.rows)
        return refusing_blanks(matcher, replace(stored, warnings=warnings, attachments=attached))
    values = patient.values
    given = np.array([[name in values for name in encoding.names]])
    queries = _queries(
        matcher,
        (patient.id,),
        encoding.encode_one(values),
        encoding.sets_of_one(values),
        given,
        [values.get(matcher.cases.schema.with_role("patient") or "")],
        (tuple(patient.warnings),),
        lambda _, name: values[name],
        patient.is_stored,
    )
    queries = with_scans_recognised(matcher, replace(queries, attachments=patient.attachments))
    return refusing_blanks(matcher, queries)


def ask_many(matcher: Matcher, patients: Patients) -> Queries:
    """One query per row. A blank row finds no neighbours; see ``refusing_blanks``."""
    frame = patients.frame
    column = matcher.cases.schema.with_role("patient")
    queries = _queries(
        matcher,
        tuple(patients.ids),
        matcher.encoding.encode(frame),
        matcher.encoding.sets(frame),
        frame.notna().reindex(columns=matcher.encoding.names, fill_value=False).to_numpy(bool),
        frame[column].tolist() if column in frame else [None] * len(frame),
        tuple(map(tuple, patients.warnings)),
        lambda row, name: frame[name].iloc[row],
    )
    return with_scans_recognised(matcher, replace(queries, attachments=patients.attachments))


def as_entered(cases: CaseBase, patient: Patient | str) -> Patient:
    """A stored case as if its values had been typed. It keeps its id, and so stays held out."""
    if not isinstance(patient, str):
        return patient
    names = [c.name for c in cases.schema.columns if c.role in ("feature", "patient")]
    names += [view.source for view in cases.schema.encoded if view.source not in names]
    names += [c.coding.absent for c in cases.schema.coded if c.coding and c.coding.absent]
    row = cases.row_of(patient)
    values = cases.frame.iloc[row][names].dropna().to_dict()
    return Patient(patient, values, (), taken(cases.attachments, np.array([row])), is_stored=True)


def as_recognised(matcher: Matcher, patient: Patient) -> Patient:
    """A nameless copy of a whole stored case takes its id, and so stays held out when changed."""
    if patient.is_stored or not patient.id.startswith("new-"):
        return patient
    codes = matcher.encoding.encode_one(patient.values)[0]
    row, _ = recognise(matcher, "", codes, None)
    cases = matcher.cases
    typed = [not cases.schema.by_name[name].derivation for name in matcher.encoding.names]
    if row < 0 or (np.isnan(codes) & ~np.isnan(matcher.codes[row]) & typed).any():
        return patient
    return replace(patient, id=cases.ids[row], is_stored=True)


def refusing_blanks(matcher: Matcher, queries: Queries) -> Queries:
    for query in np.flatnonzero(wholly_blank(queries.codes)):
        who = f'Patient "{queries.ids[query]}"'
        who = f"{who} (row {query + 1})" if len(queries) > 1 else who
        advice = f"Fill in at least one of: {listed(matcher.encoding.field_names)}."
        said = [notice for notice in queries.warnings[query] if notice.code != "missing-view"]
        unused = any(notice.code in ("unused-field", "unknown-category") for notice in said)
        cause = (
            "has nothing that can be compared"
            if unused
            else "is blank in every field used for matching"
        )
        raise CasekinError(" ".join([f"{who} {cause}.", *(one.text for one in said), advice]))
    return queries


def _queries(
    matcher: Matcher,
    ids: tuple[str, ...],
    codes: Codes,
    sets: Sets,
    given: Bools,
    patients: list[Any],
    warnings: tuple[tuple[Notice, ...], ...],
    value_of: Callable[[int, str], Any],
    is_stored: bool = False,
) -> Queries:
    encoding = matcher.encoding
    far = matcher.far_out(codes)
    odd = np.asarray((far | (given & np.isnan(codes))).any(axis=1))
    rows = np.full(len(ids), -1)
    said = []
    for query, patient in enumerate(patients):
        notes = list(warnings[query])
        if odd[query]:
            notes += value_notices(
                encoding,
                codes[query],
                given[query],
                far[query],
                lambda name, query=query: value_of(query, name),  # type: ignore[misc]
            )
        notes += code_notices(encoding, sets, query)
        if len(encoding.view_features) > 1:
            notes += view_notices(encoding, codes[query])
        rows[query], identity = recognise(matcher, ids[query], codes[query], patient, is_stored)
        said.append((*identity, *notes))
    return Queries(ids, codes, rows, tuple(said), sets=sets)
