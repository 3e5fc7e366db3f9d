"""Long records as a file holds them: one row for each patient, time, name and value."""

import csv
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet

from casekin.tables.filing import SAMPLE, filing_parts
from casekin.tables.frames import simple_cells, text_of
from casekin.tables.limits import SizeTally
from casekin.tables.long_records import LongRecords
from casekin.tables.parquet import counted_columns
from casekin.tables.record_columns import (
    FILED,
    Headings,
    UnnamedParts,
    are_sure,
    find_parts,
    is_named,
    meant_for,
    unknown_columns,
)
from casekin.tables.table import Declared, Table
from casekin.tables.text import as_text, fold_name
from casekin.tables.unpacking import first_lines
from casekin.tables.upload import Upload

BORN, DIED, OBSERVED_UNTIL, PERIODS = "birth date", "death date", "observed until", "observed"
"""Columns of the table of patients that FHIR and OMOP give."""

WHOLE_DAY = 86400.0
"""The slack of a date with no hour. It is known from the day's end."""

_LARGE = 2**20
_MOST_COLUMNS = 6  # of a table that is taken for records without being named as such
_NUMBER = r"^\s*[-+<>]?\s*\d*[.,]?\d+(/\d+)?\s*$"
_CODED = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True, eq=False)
class AsRecords:
    """A source that the user has named as long records."""

    source: "str | os.PathLike[str] | pd.DataFrame | Upload"
    whole: bool = True


def with_records(sources: Any, records: Any) -> Any:
    """``sources`` for ``read_tables``, with one or several sources of records after them."""
    more = [one if isinstance(one, AsRecords) else AsRecords(one) for one in _listed(records)]
    return [*_listed(sources), *more] if more else sources


def coded(cells: pa.Array | pa.ChunkedArray, part: str = "") -> pa.DictionaryArray:
    """Any column with its distinct cells listed once, as text, numbers or timestamps."""
    if part == "value" and pa.types.is_floating(cells.type):  # nothing is gained for these
        places = np.arange(len(cells), dtype=np.int32)
        return pa.DictionaryArray.from_arrays(places, simple_cells(cells), safe=False)
    if not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(cells.cast(pa.string()) if cells.type == pa.null() else cells)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.unify_dictionaries().combine_chunks()
    distinct = cells.dictionary
    if pa.types.is_duration(distinct.type):
        hours = distinct.to_pandas() / pd.Timedelta(hours=1)
        distinct = pa.array([f"{value!r} h" for value in hours.tolist()], pa.string())
    return pa.DictionaryArray.from_arrays(cells.indices, simple_cells(distinct), safe=False)


def records_of(table: Table, given: Headings, shared: Collection[str] = ()) -> LongRecords:
    """``shared`` are the columns of the table of cases, among which the records' id may be."""
    records = _read(table.name, list(table.columns), table.columns.__getitem__, given, shared)
    return replace(records, notes=table.notes, separator=table.separator)


def frame_records(frame: pd.DataFrame, given: Headings, shared: Collection[str]) -> LongRecords:
    """Without the limits of a table of cases, as records are many more."""
    frame = frame.reset_index() if any(frame.index.names) else frame
    names = dict(zip(map(str, frame.columns), frame.columns, strict=True))
    return _read(
        "the table of records", list(names), lambda name: _cells(frame[names[name]]), given, shared
    )


def _read(
    file: str,
    names: list[str],
    cells: Callable[[str], Any],
    given: Headings,
    shared: Collection[str],
) -> LongRecords:
    try:
        found = find_parts(file, names, given, shared)
    except UnnamedParts as error:
        if (sheet := _flow_sheet(file, names, cells, error.found)) is None:
            raise
        return sheet
    found = _with_filing(names, found, given, shared, lambda name: _telling(cells(name)))
    columns = {part: coded(cells(name), part) for part, name in found.items()}
    return LongRecords(file, columns, tuple(found.items()), offered=tuple(names))


def _with_filing(
    names: Sequence[str],
    found: Mapping[str, str],
    given: Headings,
    shared: Collection[str],
    first_cells: Callable[[str], list[str]],
) -> dict[str, str]:
    """``found`` with the columns that say when a record was filed, and whether it stands."""
    cases = set(map(fold_name, shared))
    own = [name for name in names if fold_name(name) not in cases or fold_name(name) == "status"]
    return {**found, **filing_parts(own, found, meant_for(names, given) or (), first_cells)}


def _telling(cells: pa.Array | pa.ChunkedArray) -> list[str]:
    """The first cells as text. Where those are few words, all its distinct cells instead."""
    first = [text or "" for text in text_of(simple_cells(cells[:SAMPLE])).to_pylist()]
    if len(cells) > SAMPLE and any(first) and not any(text[:1].isdigit() for text in first):
        rest = text_of(simple_cells(cells.unique()[:SAMPLE])).fill_null("").to_pylist()
        return (rest + first)[:SAMPLE]
    return first


def _flow_sheet(
    file: str, names: list[str], cells: Callable[[str], Any], found: Mapping[str, str]
) -> LongRecords | None:
    """A row for each time and a column for each measure, most of which hold numbers."""
    if "time" not in found or "name" in found or "value" in found:
        return None
    found = {part: name for part, name in found.items() if part != "unit"}
    filed = [name for name in names if is_named(FILED, name)]
    more = _with_filing(filed, found, (), (), lambda name: _telling(cells(name)))
    found = {part: name for part, name in more.items() if part != "status"}
    own = {name: coded(cells(name)) for name in names if name not in found.values()}
    texts = [text_of(one.dictionary).cast(pa.string()) for one in own.values()]
    numeric = [pc.mean(pc.match_substring_regex(one, _NUMBER)).as_py() for one in texts]
    if sum(share is None or share >= 0.5 for share in numeric) <= len(own) / 2:
        return None
    values = [text.take(one.indices) for text, one in zip(texts, own.values(), strict=True)]
    filled = [pc.indices_nonzero(pc.binary_length(pc.utf8_trim_whitespace(v))) for v in values]
    rows = pa.concat_arrays(filled)
    columns = {part: coded(cells(name)).take(rows) for part, name in found.items()}
    which = np.repeat(np.arange(len(own), dtype=np.int32), list(map(len, filled)))
    columns["name"] = pa.DictionaryArray.from_arrays(which, pa.array(list(own)))
    columns["value"] = coded(pa.concat_arrays(list(map(pc.take, values, filled))))
    return LongRecords(file, columns, tuple(found.items()), offered=tuple(names))


def _cells(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if column.dtype != object:
        return pa.array(column)
    places, distinct = pd.factorize(column)
    texts = pa.array(map(as_text, distinct), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(places, mask=places < 0), texts)


def large_records(
    source: "str | os.PathLike[str] | pd.DataFrame | Upload",
    given: Headings,
    shared: Collection[str],
) -> LongRecords | None:
    """A large, tidy CSV or Parquet file, read in blocks. None leaves it to the usual reader."""
    try:
        upload = source if isinstance(source, Upload) else None
        path = Path(upload.name if upload else source)  # type: ignore[arg-type]
        if (size := len(upload.data) if upload else path.stat().st_size) < _LARGE:
            return None
        tally = SizeTally(path.name, size, table=False)
        place = pa.py_buffer(upload.data) if upload else os.fspath(path)
        with pa.input_stream(place, compression=None) as stream:
            start = stream.read(4)
        if start == b"PAR1":
            file = pa.BufferReader(place) if upload else place
            names = parquet.read_schema(file).names
            found = find_parts(path.name, names, given, shared)
            head = next(parquet.ParquetFile(file).iter_batches(SAMPLE), None)
            if head is not None:
                found = _with_filing(names, found, given, shared, lambda n: _telling(head[n]))
            columns = {
                part: coded(counted_columns(file, tally, [name])[0], part)
                for part, name in found.items()
            }
            return LongRecords(path.name, columns, tuple(found.items()), offered=tuple(names))
        packing = "gzip" if start[:2] == b"\x1f\x8b" else None
        with pa.input_stream(place, compression=packing) as stream:
            (line, *lines), encoding = first_lines(stream.read(2**16))
        separator = max("\t;|,", key=line.count)
        names = next(csv.reader([line], delimiter=separator))
        found = find_parts(path.name, names, given, shared)
        rows = list(csv.DictReader(lines[:-1][:SAMPLE], names, delimiter=separator))
        found = _with_filing(names, found, given, shared, lambda n: [r[n] or "" for r in rows])
        with pa.input_stream(place, compression=packing) as stream:
            table = read_coded(tally.watching(stream), separator, set(found.values()), encoding)
    except (TypeError, OSError, ValueError, csv.Error, pa.ArrowException, UnnamedParts):
        return None
    columns = {part: coded(table[name]) for part, name in found.items()}
    return LongRecords(
        path.name, columns, tuple(found.items()), separator=separator, offered=tuple(names)
    )


def listing(name: str, ids: Sequence[str], standard: str, whole: bool) -> LongRecords:
    """No records, but the patients of an export, who may have none."""
    none = coded(pa.array([], pa.string()))
    listed = pa.DictionaryArray.from_arrays(none.indices, pa.array(ids, pa.string()))
    columns = {"id": listed, "time": none, "name": none, "view": none}
    return LongRecords(name, columns, standard=standard, whole=whole)


def read_coded(
    stream: Any,
    separator: str,
    names: Collection[str],
    encoding: str,
    prose: bool = False,
    quotes: bool = True,
) -> pa.Table:
    """Some columns of a CSV file as text, each block with its distinct cells listed once.

    Without ``prose`` it is quicker, and a line break in a cell may be an error.
    """
    return arrow_csv.open_csv(
        stream,
        arrow_csv.ReadOptions(block_size=2**22, encoding=encoding.removesuffix("-sig")),
        arrow_csv.ParseOptions(
            delimiter=separator, quote_char=quotes and '"', newlines_in_values=prose
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, _CODED), include_columns=list(names)
        ),
    ).read_all()


def looks_like_records(table: Table, given: Headings, accompanied: bool) -> bool:
    """By the names of its columns, and by ids that recur. A lone table must be plainer."""
    names = list(table.columns)
    named = {part for part, name in (meant_for(names, given) or {}).items() if name}
    if len(named) > 1 and named & {"name", "value"}:
        return True
    if len(names) > _MOST_COLUMNS * 3:
        return False
    try:
        found = find_parts(table.name, names, given, ())
    except UnnamedParts:
        return False
    if "id" not in found or len(table.columns[found["id"]].unique()) == len(table):
        return False
    if "value" in found and len(names) <= _MOST_COLUMNS:
        return True
    return accompanied and (are_sure(found) or not unknown_columns(names, found))


def attached(tables: Sequence[Table], records: Sequence[LongRecords]) -> list[Table]:
    """The tables with the records on the first. Records alone are of the patients they name."""
    if not records:
        return list(tables)
    first, *others = tables or [_patients_of(records)]
    return [replace(first, records=(*first.records, *records)), *others]


def _patients_of(records: Sequence[LongRecords]) -> Table:
    named = [one for one in records if "id" in one.columns]
    cells = (one.columns["id"].dictionary.cast(pa.string()).drop_null() for one in named)
    ids = dict.fromkeys(text.strip() for part in cells for text in part.to_pylist())
    ids.pop("", None)
    heading = dict(named[0].headings).get("id", "id") if named else "id"
    columns = {heading: pa.array(list(ids) or ["new-1"], pa.string())}
    rows = np.arange(len(columns[heading])) + 1
    return Table(records[0].name, columns, rows, {heading: Declared(role="id")})


def _listed(sources: Any) -> list[Any]:
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]
