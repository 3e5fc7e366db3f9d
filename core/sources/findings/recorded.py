"""Sets of codes from timed records, in which a code too rare for a column of its own counts too."""

from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Bools
from casekin.cases.attachments import Attachments
from casekin.cases.codes.coding import NONE
from casekin.cases.derived.recorded_codes import RecordedCodes
from casekin.cases.schema import Schema
from casekin.cases.timing import RECORDS
from casekin.sources.records.columns import measures_of
from casekin.sources.records.later import views_unsent
from casekin.sources.records.measures import Reading, Seen
from casekin.sources.records.store import Records, Term


def column_name(view: str) -> str:
    return f"{view}:all codes" if view else "all codes"


def views_with_rare_codes(schema: Schema, records: Records) -> list[str]:
    """Those in which some code that the cases may see has no column."""
    is_code, has_column, _ = _kinds(schema, records)
    rare = is_code & ~has_column & (Seen.of(records).records > 0)
    return sorted({records.terms[number].view for number in np.flatnonzero(rare)})


def code_columns(schema: Schema, records: Records) -> list[str]:
    """The name of each code's column, or the name that it would have."""
    is_code, _, names = _kinds(schema, records)
    return sorted({names[number] for number in np.flatnonzero(is_code)})


def recorded_sets(
    schema: Schema, attachments: Attachments, excerpts: bool = False
) -> dict[str, Any]:
    """By column, each row's set. Only records that are whole show that a patient has no more.

    With ``excerpts``, as for new patients, having no record at all shows nothing.
    """
    records = attachments.get(RECORDS)
    made = {c.name: c.derivation for c in schema.columns if isinstance(c.derivation, RecordedCodes)}
    if not (made and schema.timing and isinstance(records, Records)):
        return {}
    is_code, _, names = _kinds(schema, records)
    items = np.array(list(map(_item, records.terms)), dtype=object)
    wanted = {
        name: is_code
        & np.array([term.view == one.view for term in records.terms], bool)
        & ~np.isin(names, one.without)
        for name, one in made.items()
    }
    whole = records.by_row(records.whole & ((records.counts > 0) | (not excerpts)), False)
    whole &= ~(records.stated & np.isnan(records.index))
    cells: dict[str, list[str | None]] = {name: [None] * len(whole) for name in made}
    for row in np.flatnonzero(records.owners >= 0).tolist():
        own, known = records.span(row), records.known(row)
        if reach := schema.timing.look_back:
            known = known & (records.time[own] >= records.index[row] - reach)
        terms = np.unique(records.term[own][known])
        for name, taken in wanted.items():
            listed = "; ".join(sorted(set(items[terms[taken[terms]]])))
            cells[name][row] = listed or (NONE if whole[row] else None)
    for view, rows in views_unsent(schema.timing, records).items() if excerpts else ():
        for row in np.flatnonzero(rows).tolist() if column_name(view) in cells else ():
            cells[column_name(view)][row] = None
    return {name: pd.array(own, dtype="str") for name, own in cells.items()}


def _kinds(schema: Schema, records: Records) -> tuple[Bools, Bools, list[str]]:
    """By term: whether it is a bare code, whether it has a column, and that column's name."""
    measures, terms = measures_of(schema.columns), records.terms
    reading = Reading.of(terms, measures)
    valued = {term.identity for term in terms if not term.bare}
    is_code, names = np.zeros(len(terms), bool), []
    for number, (term, place) in enumerate(zip(terms, reading.measures.tolist(), strict=True)):
        lone = reading.unknown[number] and term.bare and term.identity not in valued
        is_code[number] = measures[place].kind == "code" if place >= 0 else lone
        names.append(
            measures[place].column if place >= 0 else f"{term.view}:{term.name}".lstrip(":")
        )
    return is_code, ~reading.unknown, names


def _item(term: Term) -> str:
    """Its name, and its code where it has one. ICD and ATC come first, as they nest."""
    codes = sorted(term.code_list, key=lambda code: "icd" not in code and "atc" not in code)
    name = " ".join(term.name.replace(";", ",").replace("|", "/").split())
    return f"{name} [{codes[0].partition('|')[2]}]" if codes else name
