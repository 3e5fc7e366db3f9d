"""The sources of features, in the order in which they read. To add one, list it here."""

from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Schema
from casekin.sources.base import Added, Rows, Source
from casekin.sources.encoded.source import ScansAndNotes
from casekin.sources.findings.source import SetsOfCodes
from casekin.sources.records.source import TimedRecords

SOURCES: tuple[Source, ...] = (ScansAndNotes(), TimedRecords(), SetsOfCodes())


def through_sources(schema: Schema, rows: Rows) -> Rows:
    for source in SOURCES:
        rows = source.applied(schema, rows)
    return rows


def added_to_sources(before: CaseBase, further: CaseBase, added: Added) -> Added:
    for source in SOURCES:
        added = source.added(before, further, added)
    return added
