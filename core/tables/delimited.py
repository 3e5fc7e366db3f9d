"""Delimited text: CSV, TSV and the formats that are built on them."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.csv as arrow_csv

from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.tables.grid import table_from_grid, transposed
from casekin.tables.headers import find_header, head_rows
from casekin.tables.limits import MAX_LINE_BYTES, SizeTally, check_size, count_of, too_long
from casekin.tables.table import Header, Layout, Table
from casekin.tables.text import counted

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# What stands in quotes, between any two separators, has no say in the choice of one.
_QUOTED = re.compile(r'(?<![^\t;|,\n]) *(?:"[^"]*+")+(?= *(?:[\t;|,\n]|$))')
_WHOLE_LINE = re.compile(rf"(?:{_QUOTED.pattern}|[^\n\t;|,]++|[\t;|,])++\n?|\n")
_WORD = re.compile(r"(?:^| )[^\W\d_]{2,}")
_LEGEND = re.compile(r"(\w[\w ]{0,30}: *)?-?\w{1,6} ?= ?[^\W\d]")
_BATCH_CELLS = 2_000_000

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def read_delimited(name: str, text: str, layout: Layout) -> Table:
    """``text`` has ``\\n`` for its line ends."""
    try:
        return _read(name, text, layout)
    except csv.Error:  # all else that the module objects to is told where it is found
        raise too_long(name) from None


def _read(name: str, text: str, layout: Layout) -> Table:
    separator = _separator(text, layout.separator)
    head, ends = [], [0]
    for row, end in itertools.islice(_records(name, text, separator), head_rows(layout)):
        check_size(name, columns=len(row))
        head.append(row)
        ends.append(end)

    if not (layout.expected or layout.separator or layout.header is not None) and _is_prose(head):
        raise CasekinError(
            f"{name} is not a table: it reads like a letter or a note. Open a file with one row "
            "for each case or, if this is one, name its separator.",
            Remedy("separator", "CHAR"),
        )
    gct = head[0][:1] in (["#1.2"], ["#1.3"]) and len(head) > 3
    header = Header(head[2], 3) if gct else find_header(name, head, layout)
    body = [row for row in head[header.start :] if any(row)]
    if _has_row_names(text, header, body):
        header = replace(header, names=["", *header.names])
    width = len(header.names) or max(map(len, body), default=1)

    start = ends[header.start]
    columns, notes = _even_rows(name, text, start, separator, width), list[Notice]()
    if columns is None:
        columns, notes = _uneven_rows(name, text, start, separator, width, header.start)
    table = table_from_grid(name, header, columns, replace(layout, all_rows=layout.all_rows or gct))
    table = replace(table, separator=separator).noting(*notes)
    return _turned_gct(table, head[1]) if gct else table


def _is_prose(head: list[list[str]]) -> bool:
    """A legend of codes, or sentences with nowhere three like rows of short fields."""
    rows = [row for row in head if any(cell.strip() for cell in row)]
    if rows and all(_LEGEND.match(" ".join(row[:9])) for row in rows):
        return len(rows) > 1
    if len({len(row) for row in rows}) == 1 and len(rows[0]) > 1:
        return False
    widths = [len(row) * (sum(0 < len(cell.split()) < 3 for cell in row) > 1) for row in rows]
    if any(width and len(list(run)) > 2 for width, run in itertools.groupby(widths)):
        return False
    sentences = sum(any(len(cell.split()) > 4 for cell in row[:20]) for row in rows)
    lines = [" ".join(row[:20]) for row in rows]
    worded = {line for line in lines if len(_WORD.findall(line)) > 3 or _LEGEND.match(line)}
    ragged = len({len(row) for row in rows}) > 1 and len(worded) >= max(2, len(rows) / 2)
    return ragged or sentences > max(sum(map(bool, widths)), len(rows) / 5)


def _has_row_names(text: str, header: Header, body: list[list[str]]) -> bool:
    """R gives its row names no heading. A stray separator in every row looks much the same."""
    from_r = text.startswith('"') or "\t" in text[: text.find("\n")]
    one_more = all(len(row) == len(header.names) + 1 for row in body)
    distinct = len({row[0] for row in body}) == len(body) > 1
    return bool(header.names) and from_r and one_more and distinct and any(r[-1] for r in body)


def _separator(text: str, given: str | None) -> str:
    """The separator under which most of the first lines have the same number of fields."""
    if given is not None:
        separator = SEPARATORS.get(given, "\t" if given == "\\t" else given)
        if len(separator) != 1 or not separator.isascii() or separator in '"\n\r':
            raise CasekinError(
                f"A separator is one character or {', '.join(SEPARATORS)}.",
                Remedy("separator", "CHAR"),
            )
        return separator
    if stated := re.match(r'"?sep=([,;|\t])', text):
        return stated[1]
    found = itertools.islice(_WHOLE_LINE.finditer(text), 30)
    lines = [_QUOTED.sub("x", line[0]) for line in found if line[0].strip()]
    lines = lines[: max(5, 1_000_000 // max(map(len, lines), default=1))]

    def agreement(separator: str) -> int:
        own = [line for line in lines if separator != "," or not _has_decimal_commas(line)]
        rows = csv.reader(own, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0) + widths.total()

    best = max("\t;|,", key=agreement)
    if agreement(best):
        return best
    return " " if agreement(" ") == 2 * len(lines) > 2 else ","


def _has_decimal_commas(line: str) -> bool:
    """Whether the line has another separator, and commas only between digits."""
    return (";" in line or "\t" in line) and not re.search(r"(?<!\d),|,(?!\d)", line)


def _records(
    name: str, text: str, separator: str, start: int = 0, skipped: int = 0
) -> Iterator[tuple[list[str], int]]:
    """Each row from ``start`` on, with the place in ``text`` where it ends."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text, start):
            end = line.end()
            yield line[0]

    begun = start
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    for number, row in enumerate(reader, skipped + 1):
        # A quotation mark left open would swallow the cases below it without a word.
        if text.find("\n", begun, end - 1) >= 0 or end == len(text):
            try:
                own = _LINE.findall(re.sub(r'" +', '"', text[begun:end]))
                list(csv.reader(own, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise CasekinError(
                    f"{name}, row {number}: a quotation mark is never closed. "
                    "Correct the cell, or export the file again if it was cut off."
                ) from None
        begun = end
        yield row, end


def _even_rows(
    name: str, text: str, start: int, separator: str, width: int
) -> list[pa.Array] | None:
    """The columns, at Arrow's speed, if every line is one row of ``width`` fields."""
    data = (text if text.endswith("\n") else text + "\n").encode()
    body = memoryview(data)[len(text[:start].encode()) :]
    lines = count_of(b"\n", body)
    SizeTally(name, len(text)).add_table(lines, width)  # short rows are filled up
    if not lines or separator == " ":
        return None
    if b'"' in data and (count_of(b'"', body) % 2 or f'{separator} "'.encode() in data):
        return None
    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(body),
            arrow_csv.ReadOptions(
                column_names=names,
                use_threads=len(body) > 2**25,
                block_size=min(max(2**25, width * 2**13), 2**30),
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines:
        return None
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]


def _uneven_rows(
    name: str, text: str, start: int, separator: str, width: int, skipped: int
) -> tuple[list[pa.Array], list[Notice]]:
    """The columns of a file with short rows, or with line breaks inside cells."""
    short: list[int] = []

    def rows() -> Iterator[list[str]]:
        records = _records(name, text, separator, start, skipped)
        for number, (row, end) in enumerate(records, skipped + 1):
            if any(cell.strip() for cell in row[width:]):
                raise CasekinError(
                    f"{name}, row {number} has {len(row)} fields, but there are {width} columns. "
                    f"Put quotes around a cell that holds {separator!r}, or save the file as .xlsx."
                )
            if 1 < len(row) < width:
                if end == len(text) and not text.endswith("\n") and not short:
                    raise CasekinError(
                        f"{name} stops in the middle of row {number}, so it seems to be cut off. "
                        "Export or copy it again."
                    )
                short.append(number)
            yield row[:width] + [""] * (width - len(row))

    parts: list[list[pa.Array]] = [[pa.array([], pa.string())] for _ in range(width)]
    every = rows()
    while batch := list(itertools.islice(every, max(100, _BATCH_CELLS // width))):
        for part, cells in zip(parts, zip(*batch, strict=True), strict=True):
            part.append(pa.array([cell or None for cell in cells], pa.string()))
    notes = [
        Notice(
            "short-rows",
            f"{counted(len(short), 'row')} of {name} had fewer fields than there are columns "
            f"(first row {first}). The last columns were left blank; check that none has slipped.",
            grade="safe",
        )
        for first in short[:1]
    ]
    return [pa.concat_arrays(part) for part in parts], notes


def _turned_gct(table: Table, sizes: list[str]) -> Table:
    """Row 2 counts genes and samples, and from version 1.3 the annotations of each."""
    counts = [int(size) for size in sizes if size.strip().isdigit()]
    if len(counts) < 2 or len(table) < counts[0] + sum(counts[3:4]):
        raise CasekinError(
            f"{table.name} has fewer genes than its second row says, so it seems to be cut off. "
            "Export or copy it again."
        )
    return transposed(table, skip=counts[2] if len(counts) > 2 else 1)
