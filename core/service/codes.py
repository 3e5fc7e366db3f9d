"""The table that says which FHIR codes fill which columns. Only confirmed rows count."""

import math
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from casekin.cases.casebase import CaseBase
from casekin.cases.cells import read_category
from casekin.cases.schema import Column, Schema
from casekin.cases.units import converted, time_unit_of
from casekin.cases.values import parse_number
from casekin.errors import CasekinError
from casekin.reading.naming import column_for
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout
from casekin.tables.text import as_text, fold, fold_name, quoted, tidy

HEADINGS = (
    *("column", "resource", "code", "meaning", "unit", "other unit", "factor"),
    *("answers", "days", "confirmed"),
)
PATIENT, OBSERVATION, CONDITION = RESOURCES = ("Patient", "Observation", "Condition")
FACTS = ("age", "gender", "race", "ethnicity", "marital status", "birth date", "id")
PRESENT, ABSENT, UNITLESS = "present", "absent", "1"
_YES, _NO = {"yes", "y", "x", "true", "1"}, {"", "no", "n", "false", "0"}
_CODE = re.compile(r"[a-z][^\s|]*:[^\s|]+\|[^\s|*]*\*?")


@dataclass(frozen=True)
class Row:
    column: Column
    resource: str
    codes: tuple[str, ...]
    """As ``system|code``. Of a patient, one of ``FACTS``, or ``system|`` for an identifier."""
    unit: str
    other_unit: str
    factor: float
    """One ``other_unit`` in the ``unit``."""
    answers: Mapping[str, str]
    """The column's value for each folded answer."""
    days: float
    """How old a record may be."""

    def takes(self, codes: list[str]) -> bool:
        return any(
            code.startswith(own[:-1]) if own.endswith("*") else code == own
            for own in self.codes
            for code in codes
        )


@dataclass(frozen=True, eq=False)
class CodeTable:
    cases: CaseBase
    rows: tuple[Row, ...] = ()
    unconfirmed: tuple[str, ...] = ()

    @property
    def is_native(self) -> bool:
        """Cases that were read from FHIR have their own codes and units."""
        timing = self.cases.schema.timing
        return timing is not None and timing.standard == "FHIR"

    @property
    def fills(self) -> bool:
        return self.is_native or any(row.column.role not in ("id", "patient") for row in self.rows)

    @property
    def remarks(self) -> list[str]:
        schema, named = self.cases.schema, {row.column.name for row in self.rows}
        if self.is_native:
            return ["The cases were read from FHIR, so their own codes need no row."]
        blank = [
            column.name
            for column in schema.features
            if not column.encoded
            and named.isdisjoint([column.name, *schema.sources_of(column.name)])
        ]
        remarks = [f"Not confirmed, so not used: {quoted(self.unconfirmed, 20)}."]
        remarks *= bool(self.unconfirmed)
        remarks += [f"Blank on every card: {quoted(blank, 20)}."] * bool(blank)
        if self.cases.has_ids and not any(r.column.role in ("id", "patient") for r in self.rows):
            remarks.append(
                "No row gives the patient's id, so a card is tied to a later outcome only if the "
                "added case has the very same values."
            )
        return remarks


class CodeFile:
    """Read again when it, or the cases, have changed."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._read: tuple[object, CodeTable] | None = None
        self._lock = threading.Lock()

    def table(self, cases: CaseBase) -> CodeTable:
        if self._path is None:
            return CodeTable(cases)
        try:
            status = self._path.stat()
        except OSError as error:
            raise CasekinError(f"{self._path} could not be read: {error.strerror}.") from None
        with self._lock:
            stamp = status.st_mtime_ns, status.st_size
            if self._read is None or self._read[0] != stamp or self._read[1].cases is not cases:
                self._read = stamp, read_codes(self._path, cases)
            return self._read[1]


def read_codes(path: Path, cases: CaseBase) -> CodeTable:
    table = read_tables(path, Layout(expected=frozenset(HEADINGS)))[0]
    columns = {fold_name(name): cells.to_pylist() for name, cells in table.columns.items()}
    if lacking := [name for name in HEADINGS if name not in columns and name != "meaning"]:
        raise CasekinError(
            f"{path.name} has no column {quoted(lacking, 10)}. A table of codes has the columns "
            f"{quoted(HEADINGS, 10)}."
        )
    rows: list[Row] = []
    unconfirmed = []
    for place, number in enumerate(table.rows.tolist()):
        cells = {name: tidy(as_text(own[place])) for name, own in columns.items()}
        try:
            if fold(cells["confirmed"]) in _YES:
                rows.append(_beside(rows, _row(cases.schema, cells)))
            elif fold(cells["confirmed"]) not in _NO:
                raise CasekinError('Under "confirmed", write yes or leave the cell empty.')
            elif cells["code"]:
                unconfirmed.append(cells["column"])
        except CasekinError as error:
            raise CasekinError(f"{path.name}, row {number}: {error.text}") from None
    return CodeTable(cases, tuple(rows), tuple(dict.fromkeys(unconfirmed)))


def can_fill(schema: Schema, column: Column) -> bool:
    if column.encoded or column.role == "outcome":
        return False
    derived = (made for made in schema.derived if made.role == "feature")
    return column.role != "shown" or any(column.name in schema.sources_of(m.name) for m in derived)


def _row(schema: Schema, cells: Mapping[str, str]) -> Row:
    column = column_for(schema, cells["column"].removeprefix("'"))
    if column is None or not can_fill(schema, column):
        raise CasekinError(f'"{cells["column"]}" is no column that patients are matched on.')
    resource = cells["resource"].capitalize()
    if resource not in RESOURCES:
        raise CasekinError(f"The resource must be one of {quoted(RESOURCES)}.")
    codes = _codes(resource, cells["code"])
    identifies = resource == PATIENT and (codes[0] == "id" or codes[0].endswith("|"))
    if identifies != (column.role in ("id", "patient")):
        raise CasekinError(
            'An id, and only an id, comes from the Patient\'s "id" or from an identifier, written '
            'as its system and a bar: "http://example.org/mrn|".'
        )
    if bool(cells["other unit"]) != bool(cells["factor"]):
        raise CasekinError('Give "other unit" and "factor" together: one of that unit in "unit".')
    answers = _answers(column, resource, cells["answers"])
    measured = codes == ("age",) or (resource == OBSERVATION and not answers)
    unit = _unit(column, codes, cells["unit"]) if measured and column.kind == "number" else ""
    factor, days = _positive(cells, "factor", 1.0), _positive(cells, "days", math.inf)
    return Row(column, resource, codes, unit, cells["other unit"], factor, answers, days)


def _beside(rows: list[Row], row: Row) -> Row:
    for other in (one for one in rows if one.column is row.column):
        if other.resource != row.resource or row.resource == PATIENT:
            raise CasekinError(f'"{row.column.name}" is filled by an earlier row. Keep one.')
        if row.unit and converted(1.0, row.unit, other.unit) != 1:
            raise CasekinError(f'An earlier row has "{row.column.name}" in {other.unit}.')
        if row.resource == CONDITION and row.answers.get(ABSENT) != other.answers.get(ABSENT):
            raise CasekinError(f'An earlier row gives "{row.column.name}" another "{ABSENT}".')
    return row


def _codes(resource: str, text: str) -> tuple[str, ...]:
    if resource == PATIENT:
        if fold_name(text) in FACTS:
            return (fold_name(text),)
        if _CODE.fullmatch(text) and text.endswith("|"):
            return (text,)
        raise CasekinError(f'Of a Patient, the code is {quoted(FACTS, 10)}, or "SYSTEM|".')
    codes = tuple(filter(None, re.split(r"[\s,;]+", text)))
    open_ended = ("|", "|*") if resource == CONDITION else ("|", "*")
    if not codes or any(not _CODE.fullmatch(one) or one.endswith(open_ended) for one in codes):
        raise CasekinError(
            'Write each code after its system, as "http://loinc.org|2160-0". Only a condition\'s '
            'may end in "*", for all that begin so.'
        )
    return codes


def _unit(column: Column, codes: tuple[str, ...], unit: str) -> str:
    if not unit:
        raise CasekinError(
            f'Give the unit that the stored values of "{column.name}" are in, or {UNITLESS} if '
            "they have none."
        )
    if codes == ("age",) and not time_unit_of(unit):
        raise CasekinError("The unit of an age is years, months, weeks or days.")
    if column.implied_unit and converted(1.0, unit, column.implied_unit) != 1:
        raise CasekinError(
            f'The project has "{column.name}" in {column.implied_unit}, not {unit}. Under "unit" '
            'goes the column\'s own, and under "other unit" one that the record system sends.'
        )
    return unit


def _answers(column: Column, resource: str, text: str) -> dict[str, str]:
    answers = {}
    for pair in filter(str.strip, text.split(";")):
        given, sign, value = (part.strip() for part in pair.partition("="))
        if not (given and sign):
            raise CasekinError('Write the answers as "male=m; female=f".')
        answers[fold(given)] = value = value and read_category(column, value)
        if value and column.kind == "category" and value not in column.categories:
            raise CasekinError(
                f'"{column.name}" has no value "{value}". It has {quoted(column.categories, 10)}.'
            )
        if value and column.kind == "number" and parse_number(value) is None:
            raise CasekinError(f'"{column.name}" holds numbers, and "{value}" is none.')
    if resource == CONDITION and not (answers.get(PRESENT) and answers.keys() <= {PRESENT, ABSENT}):
        raise CasekinError(
            f'A condition\'s answers are "{PRESENT}=VALUE" and, if a record that lacks it means '
            f'no, "{ABSENT}=VALUE".'
        )
    return answers


def _positive(cells: Mapping[str, str], heading: str, blank: float) -> float:
    if not cells[heading]:
        return blank
    number = parse_number(cells[heading])
    if number is None or number.unit or number.bounded or not number.value(".") > 0:
        raise CasekinError(f'"{heading}" must be a number above 0.')
    if number.ambiguous and not re.match(r"0[.,]|\d+\.", cells[heading]):
        raise CasekinError(f'"{heading}" could be read in two ways. Write it with a decimal point.')
    return number.value("," if "," in cells[heading] else ".")
