"""The protocol. To add an option, declare a field here.

Its flag, its argument of ``read_cases``, its TOML key, its place in a project and in the history,
and the page's pointer to its control all follow from the declaration.
"""

# ruff: noqa: RUF009

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from casekin.cases.endpoints import Endpoints
from casekin.cases.timing import TimeChoices
from casekin.cases.treatment_design import Treatment
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.protocol import forms
from casekin.protocol.forms import COLUMNS, GUESSED, SWITCH, TEXT, TEXTS, Form, StatedOutcome

if TYPE_CHECKING:
    from casekin.tables.table import Layout

Names = tuple[str, ...]


@dataclass(frozen=True)
class Option:
    form: Form
    value: str
    """The pattern that ``--help`` shows."""
    help: str
    control: str
    """Where the dashboard sets it."""
    flag: str | None = ""
    """Empty for the field's name with dashes. None for a key that only a protocol file has."""
    wording: bool = False
    """Whether it changes no value and no role, so that the cells need not be read again."""


def option(form: Form, value: str, help: str, control: str, **more: Any) -> Any:
    declared = Option(form, value, help, control, **more)
    return field(default_factory=lambda: copy(form.empty), metadata={"option": declared})


_COLUMNS = "Columns, on the Cases page"
_LEVELS = "Levels, on the Cases page"
OUTCOME = "“What happened to them?”, on the Cases page"
TREATMENT = "“Treatment”, on the Cases page"
TIMING = "“Over time”, on the Cases page"
DESIGN = "“Design”, on the Cases page"
_MORE = "“More outcomes”, on the Cases page"
_READING = "the settings under “How it was read”, on the Cases page"
_NEW = "“Views and new columns”, on the Cases page"
_CODES = "“Codes and findings”, on the Cases page"
SCANS = "“Scans and notes”, on the Cases page"
_JOINING = "“How the files were joined”, on the Cases page"


@dataclass(frozen=True)
class Protocol:
    """Every decision about reading a cohort. Whatever it leaves open is worked out from the cells.

    An ``id``, ``patient`` or ``outcome`` of ``""`` means none. An ``event`` is the status column
    with the values that are the event or, with no values, a column that only the event fills in.
    """

    id: str | None = option(
        GUESSED, "COL", "The case id. Default: detected, else row numbers.", _COLUMNS
    )
    patient: str | None = option(
        GUESSED, "COL", "The column that groups one patient's rows.", _COLUMNS
    )

    outcome: str | None = option(GUESSED, "COL", "A class or a number.", OUTCOME)
    follow: str = option(
        TEXT,
        "CLASS",
        "The class that the headline, the colours and monitoring follow.",
        OUTCOME,
        wording=True,
    )
    time: Names = option(
        TEXTS,
        "A[,B]",
        "Follow-up time, with the event: the first of these that is filled in.",
        OUTCOME,
    )
    event: tuple[str, Names] | None = option(
        forms.EVENT, "COL=A[,B]", "The statuses that are the event; any other is censored.", OUTCOME
    )
    competing: Names = option(
        TEXTS,
        "A,B",
        "Statuses that rule the event out; NAME=A,B for a further outcome.",
        OUTCOME,
        wording=True,
    )
    event_name: str = option(
        TEXT, "NAME", "What to call the event, such as death.", OUTCOME, wording=True
    )
    time_unit: str = option(TEXT, "days|months|years", "The follow-up time's unit.", OUTCOME)
    also: tuple[StatedOutcome, ...] = option(
        forms.OUTCOMES, "COL|NAME=TIME,COL=VALUE", "A further outcome. Repeatable.", _MORE
    )
    endpoint: str = option(
        TEXT, "COL[=A,B]", "Each value of this column is an outcome of its own.", _MORE
    )
    endpoints: Endpoints | None = option(
        forms.ENDPOINTS,
        "",
        "How each patient's rows become one, with an outcome for each.",
        _MORE,
        flag=None,
    )

    treatment: str = option(
        TEXT, "COL[=REFERENCE]", "What was done. Compared, and never matched on.", TREATMENT
    )
    randomised: bool = option(SWITCH, "", "The treatment was drawn by lot.", TREATMENT)
    after_treatment: Names = option(
        COLUMNS, "A,B", "Columns known only after the treatment was chosen.", TREATMENT
    )

    entry: str = option(
        TEXT,
        "COL",
        "When each case came under observation: a date, or a time of follow-up.",
        DESIGN,
    )
    followed_until: str = option(
        TEXT, "COL|DATE", "Up to when an event would have been known.", DESIGN
    )
    treated_at: str = option(
        TEXT, "COL", "When the treatment started: a date, or a time of follow-up.", DESIGN
    )
    weight: str = option(TEXT, "COL", "How many patients each case stands for.", DESIGN)

    only: Mapping[str, Names] = option(
        forms.CONDITIONS,
        "COL=A,B",
        "Keep only these rows, or those that meet a condition such as 'age>=18'. Repeatable.",
        "“Browse the cases”, on the Cases page",
    )
    ignore: Names = option(COLUMNS, "A,B", "Columns to show but never match on.", _COLUMNS)
    match: Names = option(COLUMNS, "A,B", "Match on columns that were set aside.", _COLUMNS)
    known: Names = option(
        COLUMNS,
        "A,B",
        "Columns known when the patient was first seen.",
        "“Known when first seen”, on the Cases page",
    )
    essential: Names | None = option(
        forms.GUESSED_COLUMNS,
        "A,B",
        'Columns that always count in the default distance; "" for none.',
        "the Distance page",
        wording=True,
    )
    accept: Names = option(
        TEXTS,
        "CODE",
        "Settle a question by leaving things as they are. Repeatable.",
        "“To check”, on the Cases page",
    )

    categorical: Names = option(COLUMNS, "A,B", "Read as categories with no order.", _COLUMNS)
    ordered: Mapping[str, Names] = option(
        forms.ORDERS, "COL[=A<B<C]", "A category with an order. Repeatable.", _LEVELS
    )
    numeric: Names = option(COLUMNS, "A,B", "Columns to read as numbers.", _COLUMNS)
    as_date: Names = option(COLUMNS, "", "Columns to read as dates.", _COLUMNS, flag=None)
    as_text: Names = option(COLUMNS, "", "Columns to read as free text.", _COLUMNS, flag=None)
    as_typed: Names = option(COLUMNS, "A,B", "Columns in which to interpret nothing.", _READING)
    split: Names = option(COLUMNS, "A,B", "Read as lists of items, or as blood pressures.", _NEW)
    hierarchy: Mapping[str, str] = option(
        forms.TEXT_BY_COLUMN,
        "COL=icd9|icd10|atc|FILE",
        "How a column's codes nest. A file is OBO, or has code, parent and name. Repeatable.",
        _CODES,
    )
    absent: Mapping[str, str] = option(
        forms.TEXT_BY_COLUMN,
        "COL=OTHER",
        "A list of findings, and the column of those that were ruled out. Repeatable.",
        _CODES,
    )
    missing: Mapping[str, Names] = option(
        forms.MARKS, "[COL=]VALUE", "A value that means not recorded. Repeatable.", _READING
    )
    decimal: Mapping[str, str] = option(
        forms.MARK, "[COL=]point|comma", "The decimal mark.", _READING
    )
    dates: str | None = option(
        GUESSED, "day-first|month-first", "How to read 04/03/2021.", _READING
    )
    unit: Mapping[str, str] = option(
        forms.TEXT_BY_COLUMN, "COL=UNIT", "A column's unit. Repeatable.", _COLUMNS
    )
    label: Mapping[str, str] = option(
        forms.TEXT_BY_COLUMN,
        "COL=NAME",
        "What to call a column. Repeatable.",
        _COLUMNS,
        wording=True,
    )
    levels: Mapping[str, Mapping[str, str]] = option(
        forms.LEVELS,
        "COL=0:no,1:yes",
        "What to call its values. Repeatable.",
        _LEVELS,
        wording=True,
    )
    reference: Mapping[str, tuple[float, ...]] = option(
        forms.RANGES, "COL=LOW-HIGH", "A normal range. Repeatable.", _COLUMNS, wording=True
    )

    views: Mapping[str, Names] = option(
        forms.COLUMNS_BY_NAME, "NAME=A,B", "Group columns as a view. Repeatable.", _NEW, flag="view"
    )
    years: Mapping[str, Names] = option(
        forms.SPANS, "NAME=FROM,TO", "Add the years between two dates.", _NEW
    )
    days: Mapping[str, Names] = option(
        forms.SPANS,
        "NAME=FROM,TO[,TO]",
        "Add the days from one date to the first filled of others.",
        _NEW,
    )

    image: Names = option(TEXTS, "COL", "Paths to scans or meshes, as a view. Repeatable.", SCANS)
    mask: Names = option(TEXTS, "COL", "Paths to masks, for each column of images in turn.", SCANS)
    text: Names = option(TEXTS, "COL", "Notes, as a view. Repeatable.", SCANS)
    encoder: Mapping[str, str] = option(
        forms.TEXT_BY_COLUMN,
        "COL=NAME",
        "A hub model or a folder, in place of the built-in one.",
        SCANS,
    )

    sql: str = option(
        TEXT, "QUERY|FILE.sql", "What to read of a database: a query, or a table's name.", _READING
    )
    sheet: Names = option(
        TEXTS, "NAME", "The sheet to read. Repeat it, or give all, to stack sheets.", _READING
    )
    header: int | None = option(forms.ROW, "ROW", "The row of column names; 0 for none.", _READING)
    separator: str | None = option(
        GUESSED, "CHAR", "What separates fields, such as ; or tab.", _READING
    )
    encoding: str | None = option(
        GUESSED, "NAME", "A text file's encoding, such as cp1250.", _READING
    )
    transpose: bool = option(SWITCH, "", "The cases are in columns, as in a gene matrix.", _READING)
    all_rows: bool = option(SWITCH, "", "Keep rows that look like totals or footnotes.", _READING)
    join: Names = option(
        TEXTS, "[FILE=]COL", "The column that files are joined on. Repeatable.", _JOINING
    )
    ids: str | None = option(
        GUESSED,
        "exact|loose|separate",
        "Whether p057 and P57 are one case. With separate, each file has its own patients.",
        _JOINING,
    )

    record_columns: tuple[tuple[str, str], ...] = option(
        forms.HEADINGS, "id=A,time=B,...", "The records' id, time, name, value and unit.", TIMING
    )
    at: str = option(
        TEXT, "COL|24h|DATE", "The index time: nothing recorded after it is matched on.", TIMING
    )
    visit: str = option(
        TEXT, "COL", "With a patient column: each row's time. Follow-up counts from it.", TIMING
    )
    look_back: str = option(TEXT, "TIME", "How far before the index time records count.", TIMING)
    event_codes: Names = option(
        TEXTS, "A,B", "The outcome is the first of these records after the index.", TIMING
    )
    within: str = option(TEXT, "TIME", "The period in which the event codes count.", TIMING)
    observed_until: str = option(
        TEXT, "COL", "Where observation ends. Default: at the last record.", TIMING
    )

    columns: Mapping[str, str] = option(
        forms.TEXT_BY_COLUMN,
        "",
        "The file's columns and their kinds. Any change in them is pointed out.",
        _COLUMNS,
        flag=None,
    )

    def keeps_codes(self, name: str) -> bool:
        """Whether the user has said that codes such as 999 are values in this column."""
        return "missing-code" in self.accept or f"missing-code:{name}" in self.accept

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Protocol":
        """From values by key, as a user types them or as ``written`` gives them."""
        values = {}
        for name, value in given.items():
            declared = OPTIONS[name]
            remedy = Remedy(declared.flag) if declared.flag else None
            try:
                values[name] = (
                    copy(declared.form.empty) if value is None else declared.form.read(value)
                )
            except CasekinError as error:
                raise CasekinError(error.text, error.remedy or remedy) from None
            except (TypeError, KeyError, ValueError):
                text = f'The value of "{name}" is not in its form. {declared.help}'
                raise CasekinError(text, remedy) from None
        return cls(**values)

    def written(self) -> dict[str, Any]:
        """The decisions that were made, by key, as plain values."""
        values = ((name, getattr(self, name), one.form) for name, one in OPTIONS.items())
        return {name: form.write(value) for name, value, form in values if value != form.empty}

    def reads_like(self, other: "Protocol") -> bool:
        """Whether the two differ only in what changes no value and no role."""
        words = (name for name, declared in OPTIONS.items() if declared.wording)
        return replace(self, **{name: getattr(other, name) for name in words}) == other

    @cached_property
    def layout(self) -> "Layout":
        """The decisions about the files themselves, which hold for further cases too."""
        from casekin.tables.table import Layout

        own = {one.name: getattr(self, one.name) for one in fields(Layout) if one.name in OPTIONS}
        return Layout(self.sheet, **own)

    @cached_property
    def timing(self) -> TimeChoices:
        own = {name: getattr(self, name) for name in _TIMING_KEYS}
        return TimeChoices(loose=self.ids == "loose", **own)

    def with_timing(self, timing: TimeChoices) -> "Protocol":
        ids = "loose" if timing.loose else None if self.ids == "loose" else self.ids
        return replace(self, ids=ids, **{name: getattr(timing, name) for name in _TIMING_KEYS})

    def with_treatment(self, stated: Treatment | None) -> "Protocol":
        stated = stated or Treatment("")
        column = f"{stated.column}={stated.reference}" if stated.reference else stated.column
        return replace(
            self, treatment=column, randomised=stated.randomised, after_treatment=stated.later
        )

    @cached_property
    def spans(self) -> dict[str, Names]:
        """Each new column of time with its start, its ends and, last, its unit."""
        for name in self.years.keys() & self.days.keys():
            raise CasekinError(f'Two new columns are named "{name}". Choose another name.')
        by_unit = {"years": self.years, "days": self.days}
        return {name: (*own[name], unit) for unit, own in by_unit.items() for name in own}

    def with_spans(self, spans: Mapping[str, Names]) -> "Protocol":
        years = {name: span[:-1] for name, span in spans.items() if span[-1] == "years"}
        days = {name: span[:-1] for name, span in spans.items() if name not in years}
        # A span in any other unit is counted in days, and then given in that unit.
        others = {name: spans[name][-1] for name in days if spans[name][-1] != "days"}
        return replace(self, years=years, days=days, unit={**self.unit, **others})


OPTIONS: dict[str, Option] = {
    one.name: replace(declared, flag=one.name.replace("_", "-"))
    if declared.flag == ""
    else declared
    for one in fields(Protocol)
    for declared in [one.metadata["option"]]
}
"""Every declaration by its key."""

_TIMING_KEYS = [one.name for one in fields(TimeChoices) if one.name in OPTIONS]
LAYOUT_KEYS = [
    name
    for name, one in OPTIONS.items()
    if one.control in (_READING, _JOINING) and not one.form.columns
] + ["record_columns"]
"""The decisions that hold whatever columns a file has."""
