"""Corrections of a draft that are about time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import TimeOutcome
from casekin.reading.as_typed import table_as_typed
from casekin.reading.draft import Draft
from casekin.sources.records.cohort import FOLLOW_UP, with_outcome_from_records
from casekin.sources.records.columns import DEATH
from casekin.sources.records.store import Records
from casekin.sources.records.timing import RECORDS, TimeChoices
from casekin.tables.fhir import MARITAL_STATUS
from casekin.tables.reading import read_tables
from casekin.tables.record_columns import Headings
from casekin.tables.records import DIED, AsRecords, LongRecords
from casekin.tables.upload import Upload


def with_record_files(draft: Draft, files: Sequence[Upload], headings: Headings = ()) -> Draft:
    named = tuple(map(AsRecords, files))
    layout = replace(draft.layout, record_columns=(*draft.layout.record_columns, *headings))
    own: Any = draft.tables or [table_as_typed(draft.stored or draft.cases)]
    tables = read_tables([*own, *named], layout)
    kept: Any = (*draft.files, *named) if draft.files else ()
    return replace(draft, tables=tables, files=kept, layout=layout).under(draft.choices)


def record_files(draft: Draft) -> list[LongRecords]:
    """Those whose columns can be chosen again, as the files are still at hand."""
    timing = draft.cases.schema.timing
    if timing is None or not draft.files:
        return []
    return [one.by_stay(timing.key) for t in draft.tables for one in t.records if one.headings]


def with_record_columns(draft: Draft, headings: Headings) -> Draft:
    """``headings`` has the columns of each of the ``record_files`` in turn."""
    layout = replace(draft.layout, record_columns=headings)
    records = tuple(
        one for table in read_tables(list(draft.files), layout) for one in table.records
    )
    tables = [replace(t, records=() if n else records) for n, t in enumerate(draft.tables)]
    return replace(draft, tables=tables, layout=layout).under(draft.choices)


def with_timing(
    draft: Draft, timing: TimeChoices, patient: str | None = None, unit: str = ""
) -> Draft:
    """``patient`` is the column that groups visits, and ``unit`` that of the records' times."""
    choices, now = draft.choices, draft.cases.schema.timing
    if timing.event_codes != choices.timing.event_codes and (
        timing.event_codes or FOLLOW_UP in choices.time
    ):
        choices = replace(
            draft.with_outcome(None).choices if draft.cases.schema.outcome else choices,
            timing=timing,
        )
        choices = with_outcome_from_records(replace(choices, outcome=None, event_name=""))
    later = {timing.at, timing.visit, timing.observed_until, MARITAL_STATUS, patient}
    choices = replace(
        choices, timing=timing, match=tuple(n for n in choices.match if n not in later)
    )
    if patient:
        choices = replace(choices, patient=patient)
    if unit and now:
        heading = dict(now.headings).get("time", timing.visit)
        choices = replace(choices, units={**choices.units, heading: unit})
    changed = draft.under(choices)
    if isinstance(outcome := changed.cases.schema.outcome, TimeOutcome):
        return replace(changed, choices=replace(changed.choices, competing=outcome.competing))
    return changed


def stored_records(cases: CaseBase) -> Records:
    records = cases.attachments.get(RECORDS)
    return records.without_columns() if isinstance(records, Records) else Records.none()


def event_names(cases: CaseBase) -> list[str]:
    """The records that may be an event: those with no value, and a death that an export lists."""
    timing, records = cases.schema.timing, cases.attachments.get(RECORDS)
    if timing is None or not isinstance(records, Records):
        return []
    deaths = [DEATH] * bool(timing.standard and DIED in cases.frame)
    return deaths + sorted({t.name for t in records.terms if t.bare and t.name}, key=str.casefold)


def record_count(cases: CaseBase) -> int:
    return len(stored_records(cases))
