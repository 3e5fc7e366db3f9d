"""The options that say how to read the cases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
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
    time: Annotated[
        str | None,
        _option(
            "--time", "A[,B]", "Follow-up time, with --event: the first of these that is filled in."
        ),
    ] = None
    event: Annotated[
        list[str] | None,
        _option("--event", "COL=A[,B]", "The statuses that are the event; any other is censored."),
    ] = None
    competing: Annotated[
        list[str] | None, _option("--competing", "A,B", "Statuses that rule the event out.")
    ] = None
    event_name: Annotated[
        str | None, _option("--event-name", "NAME", "What to call the event, such as death.")
    ] = None
    time_unit: Annotated[
        str | None, _option("--time-unit", "days|months|years", "The follow-up time's unit.")
    ] = None
    also: Annotated[
        list[str] | None,
        _option("--also", "COL|NAME=TIME,COL=VALUE", "A further outcome. Repeatable."),
    ] = None
    endpoint: Annotated[
        str | None,
        _option("--endpoint", "COL[=A,B]", "Each value of this column is an outcome of its own."),
    ] = None
    treatment: Annotated[
        str | None,
        _option("--treatment", "COL[=REFERENCE]", "What was done. Compared, and never matched on."),
    ] = None
    randomised: Annotated[
        bool, typer.Option("--randomised", help="The treatment was drawn by lot.")
    ] = False
    after_treatment: Annotated[
        list[str] | None,
        _option("--after-treatment", "A,B", "Columns known only after the treatment was chosen."),
    ] = None
    only: Annotated[
        list[str] | None, _option("--only", "COL=A,B", "Keep only these rows. Repeatable.")
    ] = None
    ignore: Annotated[
        list[str] | None, _option("--ignore", "A,B", "Columns to show but never match on.")
    ] = None
    match: Annotated[
        list[str] | None, _option("--match", "A,B", "Match on columns that were set aside.")
    ] = None
    categorical: Annotated[
        list[str] | None, _option("--categorical", "A,B", "Read as categories with no order.")
    ] = None
    ordered: Annotated[
        list[str] | None,
        _option("--ordered", "COL[=A<B<C]", "A category with an order. Repeatable."),
    ] = None
    split: Annotated[
        list[str] | None,
        _option("--split", "A,B", "Read as lists of items, or as blood pressures."),
    ] = None
    unit: Annotated[
        list[str] | None, _option("--unit", "COL=UNIT", "A column's unit. Repeatable.")
    ] = None
    label: Annotated[
        list[str] | None, _option("--label", "COL=NAME", "What to call a column. Repeatable.")
    ] = None
    levels: Annotated[
        list[str] | None,
        _option("--levels", "COL=0:no,1:yes", "What to call its values. Repeatable."),
    ] = None
    reference: Annotated[
        list[str] | None, _option("--reference", "COL=LOW-HIGH", "A normal range. Repeatable.")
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
    decimal: Annotated[
        list[str] | None, _option("--decimal", "[COL=]point|comma", "The decimal mark.")
    ] = None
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
        list[str] | None,
        _option(
            "--days",
            "NAME=FROM,TO[,TO]",
            "Add the days from one date to the first filled of others.",
        ),
    ] = None
    image: Annotated[
        list[str] | None,
        _option("--image", "COL", "Paths to scans or meshes, as a view. Repeatable."),
    ] = None
    mask: Annotated[
        list[str] | None, _option("--mask", "COL", "Paths to masks, for each --image in turn.")
    ] = None
    text: Annotated[list[str] | None, _option("--text", "COL", "Notes, as a view. Repeatable.")] = (
        None
    )
    encoder: Annotated[
        list[str] | None,
        _option("--encoder", "COL=NAME", "A hub model or a folder, in place of the built-in one."),
    ] = None
    download: Annotated[
        bool, typer.Option("--download", help="Agree to download an encoder that is needed.")
    ] = False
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
        str | None,
        _option(
            "--ids",
            "exact|loose|separate",
            "Whether p057 and P57 are one case. With separate, each file has its own patients.",
        ),
    ] = None
    known: Annotated[
        list[str] | None,
        _option("--known", "A,B", "Columns known when the patient was first seen."),
    ] = None
    records: Annotated[
        list[str] | None,
        _option(
            "--records", "FILE", "Long records: id, time, name, value and perhaps unit. Repeatable."
        ),
    ] = None
    record_columns: Annotated[
        str | None,
        _option("--record-columns", "id=A,time=B,...", "Their id, time, name, value and unit."),
    ] = None
    at: Annotated[
        str | None,
        _option("--at", "COL|24h|DATE", "The index time: nothing recorded after it is matched on."),
    ] = None
    visit: Annotated[
        str | None,
        _option("--visit", "COL", "With --patient: each row's time. Follow-up counts from it."),
    ] = None
    look_back: Annotated[
        str | None, _option("--look-back", "TIME", "How far before the index time records count.")
    ] = None
    event_codes: Annotated[
        list[str] | None,
        _option(
            "--event-codes", "A,B", "The outcome is the first of these records after the index."
        ),
    ] = None
    within: Annotated[
        str | None, _option("--within", "TIME", "The period in which --event-codes count.")
    ] = None
    observed_until: Annotated[
        str | None,
        _option("--observed-until", "COL", "Where observation ends. Default: at the last record."),
    ] = None

    def layout(self) -> "Layout":
        """The options about the file itself, which hold for further cases too."""
        from casekin.tables.record_columns import parse_headings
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
            record_columns=parse_headings(self.record_columns),
        )

    def read(self, paths: Sequence[Path | str]) -> "CaseBase":
        """The cases. Their ``warnings`` include the columns that deserve a second look."""
        from casekin.cli.encoding import asking_to_download
        from casekin.reading.pipeline import read_cases

        given = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, flag in (("views", "--view"), ("years", "--years"), ("days", "--days")):
            given[name] = _named(flag, given[name] or ())
        return asking_to_download(lambda: read_cases(list(paths), **given))

    def applied_to(self, cases: "CaseBase") -> "CaseBase":
        """A project's cases under the options that change no value, for one command."""
        from casekin.reading.follow_up import restated

        self.fetch_encoders(cases)
        return restated(cases, self.competing, self.event_name, self.time_unit)

    def fetch_encoders(self, cases: "CaseBase") -> None:
        """Those of a project, if the user has agreed."""
        from casekin.cases.encoded import at_hand

        for view in cases.schema.encoded:
            if view.encoder and self.download:
                at_hand(view.encoder, view.is_scan, download=True)


def _named(flag: str, entries: Iterable[str]) -> dict[str, str]:
    named = {}
    for entry in entries:
        name, _, columns = entry.partition("=")
        if not (name and columns):
            raise CasekinError(f'{flag} takes a name and columns, as in NAME=A,B, not "{entry}".')
        if name in named and flag != "--view":
            raise CasekinError(f'Two new columns are named "{name}". Choose another name.')
        named[name] = columns
    return named
