"""From a table and the user's choices to the cases, with notes on all that was interpreted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.cells import (
    frame_of,
)
from casekin.cases.provenance import Provenance
from casekin.cases.schema import Schema
from casekin.notices import Notice
from casekin.protocol.finder import Finder
from casekin.protocol.protocol import Protocol
from casekin.reading.as_typed import kept_cells
from casekin.reading.column_reader import ColumnReader
from casekin.reading.design import checked_design
from casekin.reading.eligibility import cases_meeting
from casekin.reading.identity import row_numbers
from casekin.reading.labelling import labelled_cases
from casekin.reading.outcome_columns import checked_outcomes
from casekin.reading.subset import chosen_values, divided, rows_with
from casekin.sources.registry import SOURCES
from casekin.tables.notices import merged
from casekin.tables.table import Table
from casekin.tables.text import counted

_NOTES_OF_A_KIND = 25


def interpret(
    table: Table, protocol: Protocol, stored: CaseBase | None = None, exact: bool = False
) -> CaseBase:
    """The cases, with all that was interpreted in ``source.notes``. They are not yet checked.

    ``stored`` are the cases that the table was made from, if it comes from no file: their values
    no longer show how they were written. ``exact`` is as for ``Finder``.
    """
    only = stored.schema.only if stored else ()
    plain, later = divided(protocol.only)
    asked = Finder(table.name, table.columns, exact).keyed(plain)
    labels = stored.ids if stored and not stored.has_ids else None
    unkept = stored.source.unkept if stored else 0
    if asked:
        more = chosen_values(table, asked)
        rows, note = rows_with(table, more)
        unkept += len(table) - len(rows)
        labels = (row_numbers(table) if labels is None else labels)[rows]
        table, only = table.take(rows).noting(note), tuple((dict(only) | dict(more)).items())

    plans, rest = [], table
    for kind in SOURCES:
        plans.append(kind.plan(rest, protocol, stored, exact))
        rest, protocol = plans[-1].table, plans[-1].protocol
    reader = ColumnReader(plans, stored.schema if stored else Schema(()), exact, labels)
    outcome = reader.read()
    schema = Schema(tuple(reader.columns.values()), only=only, endpoints=protocol.endpoints)
    schema = reader.roles.others.added_to(schema.with_main_outcome(outcome), table, reader.values)
    schema = replace(schema, design=reader.roles.design)
    frame = frame_of(schema.columns, reader.values, len(table))
    source = Provenance(kept_cells(reader.kept))
    cases = CaseBase(frame, schema, reader.ids, table.name, marks=reader.marks, source=source)
    for plan in plans:
        cases = plan.finished(cases)
    read = len(cases)
    cases, kept = cases_meeting(cases, later)
    unkept += read - len(cases)
    lasting = [*kept, *(note for plan in plans for note in plan.lasting)]
    notes = [*reader.notes, *(note for plan in plans for note in plan.notes), *lasting]
    notes += checked_design(cases)
    notes += checked_outcomes(cases)
    if outcome and (unknown := int(np.sum(~cases.timeline.followed.known))):
        text = f"No outcome is recorded for {counted(unknown, 'case')} of {len(cases):,}."
        notes.append(
            Notice(
                "outcome-blank", f"{text} They are kept and can be found, but are not learned from."
            )
        )
    notes = merged(notes)
    source = Provenance(cases.source.cells, tuple(notes), (*table.notes, *lasting), unkept=unkept)
    cases = replace(cases, warnings=warnings_of(notes), source=source)
    competing = max((plan.protocol.competing for plan in plans), key=len)  # records may add a death
    return labelled_cases(cases, replace(plans[-1].protocol, competing=competing), exact)


def warnings_of(notes: Sequence[Notice]) -> tuple[str, ...]:
    """The notes as sentences. A wide table can have thousands, so each kind has a limit."""
    seen: Counter[str] = Counter()
    warnings = []
    for note in notes:
        seen[note.option] += bool(note.columns)
        if not note.columns or seen[note.option] <= _NOTES_OF_A_KIND:
            warnings.append(note.with_flags)
    if more := len(notes) - len(warnings):
        warnings.append(f"The Cases page lists {counted(more, 'more note')} of these kinds.")
    return tuple(warnings)
