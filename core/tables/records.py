"""Long records as a file holds them: one row for each patient, time, name and value."""

import csv
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.frames import simple_cells
from casekin.tables.limits import Tally
from casekin.tables.parquet import counted_columns
from casekin.tables.table import Declared, Note, Table
from casekin.tables.text import as_text, fold_name, quoted
from casekin.tables.upload import Upload

if TYPE_CHECKING:
    from casekin.tables.reading import Source

PARTS = ("id", "time", "name", "value", "unit")
BORN, DIED, OBSERVED_UNTIL = "birth date", "death date", "observed until"
"""Columns of the table of patients that FHIR and OMOP give."""

WHOLE_DAY = 86400.0
"""The slack of a date with no hour. It is known from the day's end, or at an index of that date."""

Headings = tuple[tuple[str, str], ...]
"""Parts of a record, each with the name of its column."""

_WHO = "record|patient|pat|subject|person|case|(icu)?stay|hadm|encounter|admission|participant|fall"
_WHAT = "parameter|variable|test|analyte|item|lab|measure(ment)?|observation|feature|concept|event"
# For each part, the surest names come first.
_USUAL = {
    "id": (rf"({_WHO}) ?(id|no|nr|number|nummer)|id|mrn|pid|u?subjid", _WHO, r".*[ a-z]id"),
    "time": (
        r"date ?time|time ?stamp|chart ?time|date|datum|time|zeit(punkt)?|when|t",
        r".*(date|time|datum|offset|dtc).*|(.* )?\(?(minute|hour|day|week|month|year)s?\)?( .*)?",
    ),
    "name": (
        rf"({_WHAT})( ?(name|label))?|name|label",
        r"diagnosis|drug|medication|procedure|description|(icd|atc|loinc|snomed).*|.* name",
        rf"({_WHAT}) ?(id|code|type)|code|type|.* code",
    ),
    "value": (r"value|result|wert|ergebnis|val", r"value ?num|.*(value|result).*"),
    "unit": (r"units?|uom|value ?uom|einheit", r".* units?"),
}
_CLOCK = "time|zeit|uhrzeit"
_LARGE = 2**20
_MOST_COLUMNS = 6  # of a table that is taken for records without being named as such
_CODED = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True, eq=False, repr=False)
class LongRecords:
    """``columns`` has the parts that the file gives, each with its distinct cells listed once.

    Beside ``PARTS`` there may be ``clock``, a time of day in a column of its own, and from a
    standard ``view``, ``codes`` and ``slack``, as ``casekin.cases.records.store.Term`` has them.
    """

    name: str
    columns: Mapping[str, pa.DictionaryArray]
    headings: Headings = ()
    notes: tuple[Note, ...] = ()
    separator: str = ""
    standard: str = ""
    whole: bool = True
    """Whether a diagnosis that it does not mention was never recorded."""

    def __len__(self) -> int:
        return len(self.columns["time"])


@dataclass(frozen=True, eq=False)
class AsRecords:
    """A source that the user has named as long records."""

    source: "Source"
    whole: bool = True


class UnnamedParts(CasekinError):
    """The columns of records were not recognised."""

    def __init__(self, text: str, names: Sequence[str], found: Mapping[str, str]) -> None:
        super().__init__(text, Remedy("record-columns", "id=A,time=B,name=C,value=D"))
        self.names, self.found = names, found


def with_records(sources: Any, records: Any) -> Any:
    """``sources`` for ``read_tables``, with one or several sources of records after them."""
    more = [one if isinstance(one, AsRecords) else AsRecords(one) for one in _listed(records)]
    return [*_listed(sources), *more] if more else sources


def parse_headings(given: str | Mapping[str, str] | None) -> Headings:
    """From ``id=A,time=B,name=C,value=D`` or a dict."""
    if isinstance(given, str):
        entries = re.split(rf",\s*(?=(?:{'|'.join(PARTS)})\s*=)", given)
        given = {e.partition("=")[0].strip(): e.partition("=")[2].strip() for e in entries if e}
    if unknown := [part for part in given or () if part not in PARTS]:
        raise CasekinError(
            f"A record has no part {quoted(unknown)}. Its parts are {quoted(PARTS)}.",
            Remedy("record-columns", "id=A,time=B,name=C,value=D"),
        )
    return tuple((part, str(name)) for part, name in (given or {}).items())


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
    found = _headings(table.name, list(table.columns), given, shared)
    columns = {part: coded(table.columns[name]) for part, name in found.items()}
    return LongRecords(table.name, columns, tuple(found.items()), table.notes, table.separator)


def frame_records(frame: pd.DataFrame, given: Headings, shared: Collection[str]) -> LongRecords:
    """Without the limits of a table of cases, as records are many more."""
    name = "the table of records"
    frame = frame.reset_index() if any(frame.index.names) else frame
    names = dict(zip(map(str, frame.columns), frame.columns, strict=True))
    found = _headings(name, list(names), given, shared)
    columns = {part: coded(_cells(frame[names[heading]]), part) for part, heading in found.items()}
    return LongRecords(name, columns, tuple(found.items()))


def _cells(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if column.dtype != object:
        return pa.array(column)
    places, distinct = pd.factorize(column)
    texts = pa.array(map(as_text, distinct), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(places, mask=places < 0), texts)


def large_records(source: "Source", given: Headings, shared: Collection[str]) -> LongRecords | None:
    """A large, tidy CSV or Parquet file, read in blocks. None leaves it to the usual reader."""
    try:
        upload = source if isinstance(source, Upload) else None
        path = Path(upload.name if upload else source)  # type: ignore[arg-type]
        if (size := len(upload.data) if upload else path.stat().st_size) < _LARGE:
            return None
        tally = Tally(path.name, size, table=False)
        place = pa.py_buffer(upload.data) if upload else os.fspath(path)
        with pa.input_stream(place, compression=None) as stream:
            start = stream.read(4)
        if start == b"PAR1":
            file = pa.BufferReader(place) if upload else place
            found = _headings(path.name, parquet.read_schema(file).names, given, shared)
            columns = {
                part: coded(counted_columns(file, tally, [name])[0], part)
                for part, name in found.items()
            }
            return LongRecords(path.name, columns, tuple(found.items()))
        packing = "gzip" if start[:2] == b"\x1f\x8b" else None
        with pa.input_stream(place, compression=packing) as stream:
            line = stream.read(2**16).splitlines()[0].decode("utf-8-sig")
        separator = max("\t;|,", key=line.count)
        found = _headings(path.name, next(csv.reader([line], delimiter=separator)), given, shared)
        with pa.input_stream(place, compression=packing) as stream:
            table = read_coded(tally.watching(stream), separator, set(found.values()))
    except (TypeError, OSError, ValueError, csv.Error, pa.ArrowException, UnnamedParts):
        return None
    columns = {part: coded(table[name]) for part, name in found.items()}
    return LongRecords(path.name, columns, tuple(found.items()), separator=separator)


def listing(name: str, ids: Sequence[str], standard: str, whole: bool) -> LongRecords:
    """No records, but the patients of an export, who may have none."""
    none = coded(pa.array([], pa.string()))
    listed = pa.DictionaryArray.from_arrays(none.indices, pa.array(ids, pa.string()))
    columns = {"id": listed, "time": none, "name": none, "view": none}
    return LongRecords(name, columns, standard=standard, whole=whole)


def read_coded(
    stream: Any, separator: str, names: Collection[str], prose: bool = False
) -> pa.Table:
    """Some columns of a CSV file as text, each block with its distinct cells listed once.

    Without ``prose`` it is quicker, and a line break in a cell may be an error.
    """
    return arrow_csv.open_csv(
        stream,
        arrow_csv.ReadOptions(block_size=2**22),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=prose),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, _CODED), include_columns=list(names)
        ),
    ).read_all()


def looks_like_records(table: Table, given: Headings) -> bool:
    """Whether it has all four parts under usual names, and many values under each name."""
    named = {fold_name(name) for _, name in given if name}
    if len(named) > 1 and named <= set(map(fold_name, table.columns)):
        return True
    if len(table.columns) > _MOST_COLUMNS:
        return False
    try:
        found = _headings(table.name, list(table.columns), given, ())
    except UnnamedParts:
        return False
    if "value" not in found or "id" not in found:
        return False
    return len(table.columns[found["id"]].unique()) < len(table)


def patient_columns(names: Collection[str], usual: str) -> list[str]:
    """Those whose names say most surely that they hold the ids of patients."""
    people = r"(patient|pat|subject|person|participant)( ?(id|no|nr|number))?|mrn|pid"
    for pattern in (people if usual == "id" else fold_name(usual), people, *_USUAL["id"]):
        if found := [name for name in names if re.fullmatch(pattern, _folded(name))]:
            return found
    return []


def _folded(name: str) -> str:
    return fold_name(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name))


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


def _headings(
    file: str, names: Sequence[str], given: Headings, shared: Collection[str]
) -> dict[str, str]:
    """The column of each part. A given name that the file lacks may be meant for another file."""
    folded = {name: _folded(name) for name in names}
    known = {fold_name(name.strip()): name for name in names}
    found = {part: known[fold_name(name)] for part, name in given if fold_name(name) in known}
    lacking = [name for part, name in given if name and part not in found]
    left_out = {part for part, name in given if not name}

    def first(patterns: Iterable[str], among: Iterable[str]) -> str | None:
        free = [name for name in among if name not in found.values()]
        hits = (
            name for one in patterns for name in free if re.fullmatch(one, folded[name].strip())
        )
        return next(hits, None)

    both = [known[name] for name in map(fold_name, shared) if name in known]
    if "id" not in found and (name := first(_USUAL["id"], both)):
        found["id"] = name
    for part in ("unit", "time", "name", "value", "id"):
        if part not in {*found, *left_out} and (name := first(_USUAL[part], names)):
            found[part] = name
    if "id" not in found and (name := first([".*"], both)):
        found["id"] = name
    if re.search("date|datum", folded.get(found.get("time", ""), "")) and (
        name := first([_CLOCK], names)
    ):
        found["clock"] = name

    # A column that is left over may hold the values, which must not pass for bare codes.
    spare = [name for name in names if name not in found.values()]
    unsure = ["id"] * ("id" not in found) + ["value"] * ("value" not in {*found, *left_out})
    coded_names = re.fullmatch("|".join(_USUAL["name"][1:]), folded.get(found.get("name", ""), ""))
    unsure = [part for part in unsure if spare and not (part == "value" and coded_names)]
    if absent := [part for part in ("time", "name") if part not in found] + unsure:
        wrong = f" It has no column {quoted(lacking)}." * bool(lacking)
        raise UnnamedParts(
            f"In {file}, it is not clear which column holds a record's {' or '.join(absent)}."
            f"{wrong} Records have one value a row. Choose among {quoted(names, 12)}.",
            names,
            found,
        )
    return found


def _listed(sources: Any) -> list[Any]:
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]
