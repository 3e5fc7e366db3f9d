"""SPSS, Stata and SAS files, with their labels and missing codes."""

import codecs
import io
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import pandas as pd
import pyarrow as pa
import pyreadstat

from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.tables.clocks import clock_of
from casekin.tables.frames import MOST_TYPED, as_written, read_frame
from casekin.tables.limits import AS_OBJECT, SizeTally
from casekin.tables.notices import on_columns
from casekin.tables.table import Declared, Table
from casekin.tables.text import as_text, quoted
from casekin.tables.unpacking import damaged, encoding_of
from casekin.tables.upload import Upload

_READERS: dict[str, Any] = {
    "SPSS": pyreadstat.read_sav,
    "Stata": pyreadstat.read_dta,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}
_BYTES = "latin-1"


def read_statistical(file: Upload, kind: str, encoding: str | None) -> Table:
    # A transport file states no number of rows, but it comes in whole records of 80 bytes.
    if kind == "SAS transport" and len(file.data) % 80:
        raise damaged(file.name, kind)
    frame, about, notes = _read(file, kind, encoding)
    table = read_frame(frame, file.name)
    columns, declared = dict(table.columns), {}
    for name, stored in zip(table.columns, frame.columns, strict=True):
        declared[name], remark = _declared(frame[stored], about)
        notes += [on_columns(Notice("cells-read", remark, Remedy("missing")), [name])] * bool(
            remark
        )
        clock = clock_of(kind, about.original_variable_types.get(stored) or "")
        if clock and frame[stored].dtype.kind in "fi":
            values = frame[stored].mask(frame[stored].isin(map(float, declared[name].missing)))
            columns[name] = clock.read(values.to_numpy(dtype=float))
            declared[name] = Declared(label=declared[name].label, unit=clock.unit)
        elif about.readstat_variable_types.get(stored) == "float" and len(columns) <= MOST_TYPED:
            columns[name] = as_written(columns[name].cast(pa.float32()))
    return replace(table, columns=columns, declared=declared).noting(*notes)


def _read_by_its_text(
    file: Upload, kind: str, frame: pd.DataFrame, about: Any
) -> tuple[pd.DataFrame, Any, list[Notice]]:
    """``frame`` and ``about`` were read byte for letter, to find the text among the numbers."""
    labels = [label for own in about.value_labels.values() for label in own.values()]
    cells = (
        cell
        for name in frame
        if frame[name].dtype.kind not in "fi"
        for cell in frame[name].unique()
    )
    texts = (
        text for text in (*frame, *about.column_labels, *labels, *cells) if isinstance(text, str)
    )
    found = encoding_of("\n".join(texts).encode(_BYTES))
    text = f"{file.name} was read as {found} text. Check any accents."
    return *_read(file, kind, found)[:2], [Notice("encoding", text, Remedy("encoding", "NAME"))]


def _read(file: Upload, kind: str, encoding: str | None) -> tuple[pd.DataFrame, Any, list[Notice]]:
    """Transport files and older Stata files don't name their encoding."""
    options = {
        "disable_datetime_conversion": True,
        **({"user_missing": True} if kind == "SPSS" else {}),
    }
    for tried in [encoding] if encoding else [None, _BYTES]:
        try:
            read = partial(
                _READERS[kind],
                encoding=tried and codecs.lookup(tried).name.replace("iso8859", "iso-8859"),
            )
            _, about = read(io.BytesIO(file.data), metadataonly=True)
            _count(file, read, about)
            frame, about = read(io.BytesIO(file.data), **options)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            OverflowError,
            LookupError,
        ):
            continue
        if tried == _BYTES and not encoding:
            return _read_by_its_text(file, kind, frame, about)
        return frame, about, []
    if encoding:
        _read(file, kind, None)  # which refuses a damaged file as that
        raise CasekinError(
            f"{file.name} can't be read as {encoding} text.", Remedy("encoding", "NAME")
        )
    raise damaged(file.name, kind)


def _count(file: Upload, read: Any, about: Any) -> None:
    """A header may not tell how many rows there are, nor how long Stata's shared texts are.

    Where it leaves a doubt, the file is first read in parts, only to be counted.
    """
    rows, columns = about.number_rows or 0, about.number_columns or 0
    tally = SizeTally(file.name, len(file.data), AS_OBJECT // 2)
    tally.add_table(rows, columns)
    texts = [name for name, kind in about.readstat_variable_types.items() if kind == "string"]
    widths = [about.variable_storage_width.get(name, 0) for name in texts]
    shared = b"<strls>GSO" in file.data
    bounded = tally.has_room(size=rows * sum(widths)) and not shared
    if (rows and bounded) or file.data.startswith(b"HEADER"):  # a transport file is never packed
        return
    tally, start, step = replace(tally), 0, 64
    while not rows or start < rows:
        options = {"row_offset": start, "row_limit": step, "disable_datetime_conversion": True}
        part, _ = read(io.BytesIO(file.data), output_format="dict", **options)
        found = max(map(len, part.values()), default=0)
        tally.add(found * columns, sum(len(text or "") for name in texts for text in part[name]))
        if found < step:
            return
        del part
        start += step
        step = max(step, start // 4)


def _declared(cells: pd.Series, about: Any) -> tuple[Declared, str]:
    """What the file says of a column, and a remark on labels that were not used."""
    labels = about.variable_value_labels.get(cells.name, {})
    ranges = about.missing_ranges.get(cells.name, ())
    values = cells.dropna().drop_duplicates() if labels or ranges else pd.Series()
    missing = [v for v in values if any(r["lo"] <= v <= r["hi"] for r in ranges)]
    said = Declared(
        label=about.column_names_to_labels.get(cells.name) or "",
        missing=tuple(map(as_text, missing)),
    )
    found = set(values).difference(missing)
    named = {code: " ".join(label.split()) for code, label in labels.items()}
    valid = [code for code in named if code not in missing]
    # A measurement may have a label on a code or two, such as 999 for "refused".
    if len(found & named.keys()) <= len(found) / 2 or _is_scale(valid, found):
        few = sorted(f"{as_text(code)} = {named[code]}" for code in found & named.keys())
        return said, f"the file labels {quoted(few)}, which was kept as a number." * bool(few)
    ordinal = about.variable_measure.get(cells.name) == "ordinal" and cells.dtype.kind in "fi"
    order = (named.get(code, as_text(code)) for code in sorted({*valid, *found}) * ordinal)
    codes = tuple((as_text(code), label) for code, label in named.items())
    return replace(said, kind="category", codes=codes, order=tuple(dict.fromkeys(order))), ""


def _is_scale(labelled: list[Any], found: set[Any]) -> bool:
    """Only its ends and perhaps its middle have labels, as with pain from 0 to 10."""
    codes = sorted(code for code in labelled if not isinstance(code, str))
    apart = len(codes) > 1 and all(high - low > 1 for low, high in pairwise(codes))
    return apart and any(codes[0] < value < codes[-1] for value in found.difference(codes))
