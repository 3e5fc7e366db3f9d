"""Reads a whole column under a known ``Column``: a cohort's and a query's alike."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casekin.arrays import Floats, Ints
from casekin.cases.dates import are_placeholders, is_placeholder, parse_day_or_period
from casekin.cases.schema import Column
from casekin.cases.units import converted, is_age, same_unit, time_unit_of
from casekin.cases.values import (
    INFINITE,
    NO_VALUE_WORDS,
    NOT_RECORDED_WORDS,
    Date,
    Number,
    is_huge,
    parse_number,
    spelling_key,
)
from casekin.tables.frames import text_of
from casekin.tables.text import BLANK_MARKS, fold, tidy
from casekin.threads import blocks

NEGATIVE = "negative"
"""As a missing mark in a column of numbers, it stands for every value below zero."""

_TEXT, _LONG_TEXT, _FLOAT = pa.string(), pa.large_string(), pa.float64()
_EMPTY, _MARKS = pa.array([""], _LONG_TEXT), pa.array(BLANK_MARKS, _LONG_TEXT)


class Cells:
    """A column's cells. Unless they are plain numbers, each distinct text is looked at once."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array
        self.is_text = array.type in (_TEXT, _LONG_TEXT)
        self.is_dates = pa.types.is_timestamp(array.type)

    @cached_property
    def plain(self) -> Floats | None:
        """The values, if every cell is empty or a finite number as a program writes it."""
        return None if self.is_dates else _finite_numbers(self.array)

    def is_plain(self, decimal: str) -> bool:
        """Whether ``plain`` holds the values. With a decimal comma, 1.234 is not what it seems."""
        return (decimal == "." or not self.is_text) and self.plain is not None

    @cached_property
    def padded(self) -> bool:
        """Whether a cell starts like ``007``."""
        return self.is_text and _leading_zero(self.array)

    @cached_property
    def encoded(self) -> pa.DictionaryArray:
        return pc.dictionary_encode(self.array)

    @cached_property
    def words(self) -> pa.Array:
        """The distinct cells as tidy text, with ``""`` last if any cell is empty."""
        words = text_of(self.encoded.dictionary).fill_null("")
        if pc.all(pc.ascii_is_printable(words)).as_py():
            words = pc.ascii_trim_whitespace(words)
        else:
            words = pa.array(map(tidy, words.to_pylist()), _LONG_TEXT)
        return pa.concat_arrays([words, _EMPTY]) if self.array.null_count else words

    @cached_property
    def texts(self) -> list[str]:
        return self.words.to_numpy(zero_copy_only=False).tolist()

    @cached_property
    def places(self) -> Ints:
        """Each row's place in ``texts``."""
        places = self.encoded.indices
        return (places.fill_null(len(self.words) - 1) if places.null_count else places).to_numpy()

    @cached_property
    def counts(self) -> dict[str, int]:
        rows = np.bincount(self.places).tolist()
        counts = dict(zip(self.texts, rows, strict=True))
        if len(counts) < len(rows):  # some differed only in their padding
            counts = dict.fromkeys(counts, 0)
            for text, count in zip(self.texts, rows, strict=True):
                counts[text] += count
        return counts

    @cached_property
    def numbers(self) -> dict[str, Number | None]:
        return {text: parse_number(text) for text in self.counts}

    @cached_property
    def dates(self) -> dict[str, Date | None]:
        return {text: parse_day_or_period(text) for text in self.counts}

    def rows_of(self, texts: Iterable[str]) -> Ints:
        wanted = set(texts)
        return np.flatnonzero(np.array([text in wanted for text in self.texts])[self.places])


@dataclass(frozen=True, eq=False)
class Typed:
    """A column's values, and by typed text what was wrong with a cell or was taken for it."""

    values: Any
    remarks: Mapping[str, str] = field(default_factory=dict)


def cells_by_name(arrays: Mapping[str, pa.Array]) -> dict[str, Cells]:
    """In a wide table, short columns of plain numbers are converted many at a time."""
    cells = {name: Cells(array) for name, array in arrays.items()}
    short = [own for own in cells.values() if own.array.type == _TEXT and len(own.array) <= 2000]
    for block in blocks(len(short), 100):
        batch = short[block]
        joined = Cells(pa.concat_arrays([own.array for own in batch]))
        if joined.plain is not None and not joined.padded:
            for own, values in zip(batch, joined.plain.reshape(len(batch), -1), strict=True):
                own.plain, own.padded = values, False
    return cells


def is_blank(column: Column, text: str) -> bool:
    if column.missing and spelling_key(text) in map(spelling_key, column.missing):
        return True
    if column.as_typed or column.role == "id":
        return not text
    if column.kind in ("number", "date") and not text[:1].isdigit():
        return text in BLANK_MARKS or fold(text) in NO_VALUE_WORDS
    if column.kind == "date" and is_placeholder(text):
        return True
    if column.kind == "category" and text.lower() in NOT_RECORDED_WORDS:
        return spelling_key(text) not in column.spellings
    return text in BLANK_MARKS


def blanks_of(column: Column, cells: Cells) -> set[str]:
    """The texts in ``cells`` that stand for a blank. Ids are many, and only marks need a look."""
    texts: Iterable[str]
    if column.kind == "text" and not column.missing:
        texts = cells.words.filter(pc.is_in(cells.words, _MARKS)).to_pylist()
    elif column.kind == "category" and not column.missing:
        texts = (t for t in cells.texts if t in BLANK_MARKS or t.lower() in NOT_RECORDED_WORDS)
    else:
        texts = cells.texts
    return {text for text in texts if is_blank(column, text)}


def read_number(column: Column, text: str, number: Number | None) -> tuple[float, str]:
    """The value of a cell that is not blank, and a remark if it was not simply a number."""
    if number is None:
        code = parse_number(read_category(column, text)) if column.level_labels else None
        cause = "is too large for a measurement" if is_huge(text) else "is not a number"
        return (code.point, "") if code else (math.nan, f"{cause}, so it was left blank")
    value = number.value(column.decimal)
    if column.missing and np.isnan(without_missing(column, np.array(value))):
        return math.nan, ""
    limit = "is a limit, and " * number.bounded
    unit = unit_for(column, number.unit) if number.unit else ""
    if same_unit(number.unit, unit):
        return value, f"{limit}was read as {value:g}" if limit else ""
    if not unit:
        return math.nan, "has a unit while the column's is not known, so it was left blank"
    if (own := converted(value, number.unit, unit)) is None:
        return math.nan, f"is not in {unit} and can't be converted, so it was left blank"
    return own, f"{limit}was converted to {own:.4g} {unit}"


def unit_for(column: Column, typed: str) -> str:
    """The unit that a value typed in the unit ``typed`` is wanted in. An age is in years."""
    age = time_unit_of(typed) and is_age(column.label or column.name)
    return column.implied_unit or ("years" if age else "")


def without_missing(column: Column, values: Floats) -> Floats:
    """``values`` with blanks for the column's missing codes."""
    if not column.missing:
        return values
    numbers = filter(None, map(parse_number, column.missing))
    blank = np.isin(values, [n.value(column.decimal) for n in numbers if not n.bounded])
    return np.where(blank | ((values < 0) & (NEGATIVE in column.missing)), np.nan, values)


def read_date(column: Column, date: Date | None) -> tuple[Any, str]:
    if date is None:
        return None, "is not a date, so it was left blank"
    value = date.value(column.date_order)
    if date.partial:
        return value, "names no day, so it was read as the middle of the days that it may be"
    return value, "" if value else "could be day or month first, so it was left blank"


def read_category(column: Column, text: str) -> str:
    """The cohort's spelling of ``text``, or ``text`` itself if the cohort has nothing like it."""
    known = column.spellings
    return known.get(text) or (not column.as_typed and known.get(spelling_key(text))) or text


def read_levels(column: Column, entries: Iterable[str]) -> tuple[str, ...]:
    """Each entry is a level, or levels between commas. One that exists with its comma wins."""
    levels = []
    for entry in entries:
        whole = read_category(column, entry.strip()) in column.categories
        parts = filter(None, map(str.strip, [entry] if whole else entry.split(",")))
        levels += [read_category(column, part) for part in parts]
    return tuple(dict.fromkeys(levels))


def read_cells(column: Column, cells: Cells) -> Typed:
    if column.kind == "number":
        return _numbers(column, cells)
    if column.kind == "date" and cells.is_dates:
        days = cells.array.to_numpy(zero_copy_only=False).astype("datetime64[us]")
        return Typed(np.where(are_placeholders(days), np.datetime64("NaT", "us"), days))
    blanks = blanks_of(column, cells)
    if column.kind == "text":
        blank = pc.is_in(cells.words, pa.array(blanks, _LONG_TEXT))
        words = pc.if_else(blank, None, cells.words) if blanks else cells.words
        return Typed(pd.array(words.take(cells.places), dtype="str"))
    texts = [None if text in blanks else text for text in cells.texts]
    if column.kind == "date":
        dates = {text: read_date(column, cells.dates[text]) for text in texts if text}
        values = np.array([dates[text][0] if text else None for text in texts], "datetime64[us]")
        return Typed(values[cells.places], _remarks(dates))
    known = set(column.categories)
    read = [text if not text or text in known else read_category(column, text) for text in texts]
    unknown = set(filter(None, read)) - known
    categories = [*column.categories, *sorted(unknown, key=natural_order)]
    number = {category: code for code, category in enumerate(categories)}
    codes = np.array(
        [number[text] if text else -1 for text in read], np.min_scalar_type(-len(categories) - 2)
    )
    kind = _category_type(tuple(categories))
    return Typed(pd.Categorical.from_codes(codes.take(cells.places), dtype=kind, validate=False))


def natural_order(text: str) -> tuple[list[tuple[int, str]], str]:
    """Sorts stage 2 before stage 10."""
    parts = re.findall(r"([0-9]{1,18})|([^0-9]+)", text.casefold())
    return [(int(digits), "") if digits else (10**18, rest) for digits, rest in parts], text


def frame_of(columns: Iterable[Column], values: Mapping[str, Any], rows: int) -> pd.DataFrame:
    """The numbers go in as one block: a frame may be 100,000 columns wide."""
    names = {column.name: column.kind == "number" for column in columns}
    numbers = [name for name, is_number in names.items() if is_number]
    block = np.empty((len(numbers), rows))
    for place, name in enumerate(numbers):
        block[place] = values[name]
    others = {name: values[name] for name, is_number in names.items() if not is_number}
    parts = [
        pd.DataFrame(block.T, columns=pd.Index(numbers, dtype="str"), copy=False),
        pd.DataFrame(others, index=pd.RangeIndex(rows), copy=False),
    ]
    return pd.concat(parts, axis=1)[list(names)]


@lru_cache(maxsize=4)
def _category_type(categories: tuple[str, ...]) -> pd.CategoricalDtype:
    """Slow to make, and the same for thousands of columns of genotypes."""
    return pd.CategoricalDtype(pd.Index(categories, dtype="str"))


def _finite_numbers(array: pa.Array) -> Floats | None:
    try:
        if len(array) > 1000:  # a cast that fails is slow, so text is found out early
            array[:50].cast(_FLOAT, safe=False)
        floats = array if array.type == _FLOAT else array.cast(_FLOAT, safe=False)
    except pa.ArrowInvalid:
        return None
    values = floats.to_numpy(zero_copy_only=False)
    finite = np.count_nonzero(np.abs(values) < INFINITE)
    return values if finite + array.null_count == len(array) else None


def _leading_zero(texts: pa.Array) -> bool:
    """Looks at the bytes, since a pattern takes longer to compile than a short column to read."""
    _, offsets, data = texts.buffers()
    if not data:
        return False
    width: Any = np.int32 if texts.type == _TEXT else np.int64
    starts = np.frombuffer(offsets, width)[texts.offset : texts.offset + len(texts) + 1]
    starts = starts[:-1][starts[1:] - starts[:-1] > 1]
    letters = np.frombuffer(data, np.uint8)
    second = letters[starts[letters[starts] == ord("0")] + 1]
    return bool(np.any((second >= ord("0")) & (second <= ord("9"))))


def _numbers(column: Column, cells: Cells) -> Typed:
    plain = cells.plain
    if plain is not None and cells.is_plain(column.decimal):
        return Typed(without_missing(column, plain))
    if not cells.is_text:
        column = replace(column, decimal=".")
    read = {
        text: read_number(column, text, number)
        for text, number in cells.numbers.items()
        if not is_blank(column, text)
    }
    values = np.array([read[text][0] if text in read else np.nan for text in cells.texts])
    return Typed(values[cells.places], _remarks(read))


def _remarks(read: Mapping[str, tuple[Any, str]]) -> dict[str, str]:
    return {text: remark for text, (_, remark) in read.items() if remark}
