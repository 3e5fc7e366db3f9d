"""Sets of codes as a source."""

from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Schema
from casekin.protocol.protocol import Protocol
from casekin.sources.base import Plan, Rows, Source
from casekin.sources.findings.ontologies import UPLOADED, not_found
from casekin.sources.findings.planning import SetReading, names_file
from casekin.tables.table import Table


class SetsOfCodes(Source):
    def prepared(self, tables: list[Table], protocol: Protocol, download: bool) -> list[Table]:
        """Whoever uploads a table and a protocol may not have a file read from this disk."""
        if any(table.folder and not table.folder.local for table in tables):
            for file in filter(names_file, protocol.hierarchy.values()):
                if file not in UPLOADED:
                    raise not_found(file)
        return tables

    def plan(self, table: Table, protocol: Protocol, stored: CaseBase | None, exact: bool) -> Plan:
        return SetReading(table, protocol, stored, exact)

    def applied(self, schema: Schema, rows: Rows) -> Rows:
        """A set is kept as it was typed, and its column's ``Coding`` reads it."""
        return rows
