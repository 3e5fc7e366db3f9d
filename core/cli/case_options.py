"""The options that say how to read the cases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin.errors import CasekinError

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase
    from casekin.tables.table import Layout


def _option(flag: str, value: str, text: str) -> Any:
    return typer.Option(flag, metavar=value, help=text, show_default=False)


@dataclass(frozen=True)
class CaseOptions:
    id: Annotated[
        str | None, _option("--id", "COL", "The case id. Default: detected, else row numbers.")
    ] = None
    patient: Annotated[
        str | None, _option("--patient", "COL", "The column that groups one patient's rows.")
    ] = None
    outcome: Annotated[str | None, _option("--outcome", "COL", "A class or a number.")] = None
    time: Annotated[str | None, _option("--time", "COL", "Follow-up time, with --event.")] = None
    event: Annotated[
        str | None, _option("--event", "COL=VALUE", "The event; any other value is censored.")
    ] = None
    ignore: Annotated[
        list[str] | None, _option("--ignore", "A,B", "Columns to show but never match on.")
    ] = None
    match: Annotated[
        list[str] | None, _option("--match", "A,B", "Match on columns that were set aside.")
    ] = None
    categorical: Annotated[
        list[str] | None, _option("--categorical", "A,B", "Codes to read as categories.")
    ] = None
    numeric: Annotated[
        list[str] | None, _option("--numeric", "A,B", "Columns to read as numbers.")
    ] = None
    as_typed: Annotated[
        list[str] | None, _option("--as-typed", "A,B", "Columns in which to interpret nothing.")
    ] = None
    missing: Annotated[
        list[str] | None,
        _option("--missing", "[COL=]VALUE", "A value that means not recorded. Repeatable."),
    ] = None
    decimal: Annotated[str | None, _option("--decimal", "point|comma", "The decimal mark.")] = None
    dates: Annotated[
        str | None, _option("--dates", "day-first|month-first", "How to read 04/03/2021.")
    ] = None
    views: Annotated[
        list[str] | None, _option("--view", "NAME=A,B", "Group columns as a view. Repeatable.")
    ] = None
    years: Annotated[
        list[str] | None, _option("--years", "NAME=FROM,TO", "Add the years between two dates.")
    ] = None
    days: Annotated[
        list[str] | None, _option("--days", "NAME=FROM,TO", "Add the days between two dates.")
    ] = None
    sheet: Annotated[
        list[str] | None,
        _option("--sheet", "NAME", "The sheet to read. Repeat it, or give all, to stack sheets."),
    ] = None
    header: Annotated[
        int | None, _option("--header", "ROW", "The row of column names; 0 for none.")
    ] = None
    separator: Annotated[
        str | None, _option("--separator", "CHAR", "What separates fields, such as ; or tab.")
    ] = None
    encoding: Annotated[
        str | None, _option("--encoding", "NAME", "A text file's encoding, such as cp1250.")
    ] = None
    transpose: Annotated[
        bool, typer.Option("--transpose", help="The cases are in columns, as in a gene matrix.")
    ] = False
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Keep rows that look like totals or footnotes.")
    ] = False
    join: Annotated[
        list[str] | None,
        _option("--join", "[FILE=]COL", "The column that files are joined on. Repeatable."),
    ] = None
    ids: Annotated[
        str | None, _option("--ids", "exact|loose", "Whether p057 and P57 are one case.")
    ] = None
    known: Annotated[
        list[str] | None,
        _option("--known", "A,B", "Columns known when the patient was first seen."),
    ] = None

    def layout(self) -> "Layout":
        """The options about the file itself, which hold for further cases too."""
        from casekin.tables.table import Layout

        sheets = tuple(self.sheet or ())
        return Layout(
            sheets,
            self.header,
            self.separator,
            self.encoding,
            self.transpose,
            self.all_rows,
            join=tuple(self.join or ()),
            ids=self.ids,
        )

    def read(self, paths: Sequence[Path | str]) -> "CaseBase":
        """The cases. Their ``warnings`` include the columns that deserve a second look."""
        from casekin.cases.guard import guard_warnings
        from casekin.cases.hints import hints
        from casekin.cases.reading import read_cases

        given = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, flag in (("views", "--view"), ("years", "--years"), ("days", "--days")):
            given[name] = _named(flag, given[name] or ())
        cases = read_cases(list(paths), **given)
        doubts = [str(hint.note) for hint in hints(cases)] + guard_warnings(cases)
        return replace(cases, warnings=(*cases.warnings, *doubts))


def _named(flag: str, entries: Iterable[str]) -> dict[str, str]:
    named = {}
    for entry in entries:
        name, _, columns = entry.partition("=")
        if not (name and columns):
            raise CasekinError(f'{flag} takes a name and columns, as in NAME=A,B, not "{entry}".')
        named[name] = columns
    return named
