"""Corrections of a draft that are about time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.timing import RECORDS, TimeChoices
from casekin.reading.as_typed import table_as_typed
from casekin.reading.draft import Draft
from casekin.sources.records.cohort import FOLLOW_UP, with_outcome_from_records
from casekin.sources.records.columns import DEATH
from casekin.sources.records.deaths import has_deaths
from casekin.sources.records.store import Records
from casekin.tables.fhir import MARITAL_STATUS
from casekin.tables.long_records import LongRecords
from casekin.tables.reading import read_tables
from casekin.tables.record_columns import Headings
from casekin.tables.records import AsRecords
from casekin.tables.upload import Upload


def with_record_files(draft: Draft, files: Sequence[Upload], headings: Headings = ()) -> Draft:
    named = tuple(map(AsRecords, files))
    protocol = replace(draft.protocol, record_columns=(*draft.protocol.record_columns, *headings))
    own: Any = draft.tables or [table_as_typed(draft.stored or draft.cases)]
    tables = read_tables([*own, *named], protocol.layout)
    kept: Any = (*draft.files, *named) if draft.files else ()
    return replace(draft, tables=tables, files=kept).under(protocol)


def record_files(draft: Draft) -> list[LongRecords]:
    """Those whose columns can be chosen again, as the files are still at hand."""
    timing = draft.cases.schema.timing
    if timing is None or not draft.files:
        return []
    return [one.by_stay(timing.key) for t in draft.tables for one in t.records if one.headings]


def with_record_columns(draft: Draft, headings: Headings) -> Draft:
    """``headings`` has the columns of each of the ``record_files`` in turn."""
    protocol = replace(draft.protocol, record_columns=headings)
    records = tuple(
        one for table in read_tables(list(draft.files), protocol.layout) for one in table.records
    )
    tables = [replace(t, records=() if n else records) for n, t in enumerate(draft.tables)]
    return replace(draft, tables=tables).under(protocol)


def with_timing(
    draft: Draft, timing: TimeChoices, patient: str | None = None, unit: str = ""
) -> Draft:
    """``patient`` is the column that groups visits, and ``unit`` that of the records' times."""
    protocol, now = draft.protocol, draft.cases.schema.timing
    if timing.event_codes != protocol.timing.event_codes and (
        timing.event_codes or FOLLOW_UP in protocol.time
    ):
        protocol = draft.with_outcome(None).protocol if draft.cases.schema.outcome else protocol
        protocol = protocol.with_timing(timing)
        protocol = with_outcome_from_records(replace(protocol, outcome=None, event_name=""))
    later = {timing.at, timing.visit, timing.observed_until, MARITAL_STATUS, patient}
    protocol = replace(
        protocol.with_timing(timing), match=tuple(n for n in protocol.match if n not in later)
    )
    if patient:
        protocol = replace(protocol, patient=patient)
    if unit and now:
        heading = dict(now.headings).get("time", timing.visit)
        protocol = replace(protocol, unit={**protocol.unit, heading: unit})
    changed = draft.under(protocol)
    if isinstance(outcome := changed.cases.schema.outcome, TimeOutcome):
        return replace(changed, protocol=replace(changed.protocol, competing=outcome.competing))
    return changed


def stored_records(cases: CaseBase) -> Records:
    records = cases.attachments.get(RECORDS)
    return records.without_columns() if isinstance(records, Records) else Records.none()


def event_names(cases: CaseBase) -> list[str]:
    """The records that may be an event: those with no value, and a death that an export lists."""
    timing, records = cases.schema.timing, cases.attachments.get(RECORDS)
    if timing is None or not isinstance(records, Records):
        return []
    deaths = [DEATH] * has_deaths(timing, cases.schema.by_name, records)
    names = {term.name for term in records.terms if term.bare and term.name} - set(deaths)
    return deaths + sorted(names, key=str.casefold)


def record_count(cases: CaseBase) -> int:
    return len(stored_records(cases))
