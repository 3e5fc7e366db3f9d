"""Tables from data that are already typed: DataFrames, Parquet and Python values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casekin.tables.limits import check_size
from casekin.tables.table import Declared, Table, table_of
from casekin.tables.text import as_code, as_text, encodable, tidy

MOST_TYPED = 1000
"""More columns than these come from a machine, and hold no codes that were typed."""


def read_frame(frame: pd.DataFrame, name: str = "the table") -> Table:
    """An index that has a name or holds text becomes the first column."""
    check_size(name, *frame.shape)
    if any(frame.index.names) or (len(frame) and frame.index.dtype.kind == "O"):
        levels = [level or "" for level in frame.index.names]
        if not set(levels) <= set(frame.columns):
            frame = frame.reset_index(names=levels, allow_duplicates=True)

    places: dict[Any, list[int]] = {}
    for place, dtype in enumerate(frame.dtypes):
        places.setdefault(dtype, []).append(place)
    columns: list[pa.Array] = [None] * frame.shape[1]
    declared = [Declared()] * frame.shape[1]
    for dtype, group in places.items():
        if isinstance(dtype, np.dtype) and dtype.kind in "fiu" and dtype != np.float16:
            block = np.ascontiguousarray(frame.take(group, axis=1).to_numpy().T)
            for place, values in zip(group, block, strict=True):
                cells = pa.array(values, from_pandas=True)
                columns[place] = as_written(cells) if len(group) <= MOST_TYPED else cells
            continue
        for place in group:
            columns[place] = _series_cells(frame.iloc[:, place])
            if isinstance(dtype, pd.CategoricalDtype):
                order = tuple(map(as_text, dtype.categories)) if dtype.ordered else ()
                declared[place] = Declared(kind="category", order=order)
    names = [
        ":".join(map(as_text, label)) if isinstance(label, tuple) else as_text(label)
        for label in frame.columns
    ]
    return table_of(name, names, columns, declared)


def _series_cells(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return cells_of(series.cat.categories.tolist()).take(pa.array(codes, mask=codes < 0))
    if isinstance(series.dtype, pd.StringDtype | pd.ArrowDtype) or series.dtype.kind in "mM":
        return simple_cells(pa.array(series))
    return cells_of(series.tolist())


def cells_of(values: Sequence[Any]) -> pa.Array:
    """A column of Python values: numbers if they all are, and otherwise text."""
    types = set(map(type, values)) - {type(None)}
    if types <= {float}:
        return pa.array(values, pa.float64(), from_pandas=True)
    texts = values if types == {str} else [as_text(value) or None for value in values]
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError:
        return pa.array([text and encodable(text) for text in texts], pa.large_string())


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def distinct_texts(cells: pa.Array) -> set[str]:
    return {tidy(as_text(value)) for value in cells.unique().to_pylist()} - {""}


def as_written(cells: pa.Array) -> pa.Array:
    """Numbers of single precision as they were typed: 99.9, and not 99.90000153."""
    return cells.cast(pa.string()).cast(pa.float64()) if cells.type == pa.float32() else cells


def text_of(cells: pa.Array) -> pa.Array:
    """Any column as text."""
    if is_text(cells):
        return cells.cast(pa.large_string())
    texts = [as_text(value) or None for value in cells.to_pylist()]
    return pa.array(texts, pa.large_string())


def with_unit(cells: pa.Array, unit: str) -> pa.Array:
    """The cells as text, with ``unit`` after each number."""
    return pc.replace_substring_regex(text_of(cells), r"^(.*\d)$", rf"\1 {unit}".rstrip())


def labelled(cells: pa.Array, codes: Iterable[tuple[str, str]], missing: Iterable[str]) -> pa.Array:
    """``cells`` with labels in place of codes. A code for a missing value stays as it is."""
    labels = {code: label for code, label in codes if code not in missing}
    encoded = pc.dictionary_encode(cells)
    texts = [text.strip() for text in text_of(encoded.dictionary).fill_null("").to_pylist()]
    read = [labels.get(text, labels.get(as_code(text), text)) for text in texts]
    return pa.array(read, pa.string()).take(encoded.indices)


def concatenated(parts: Sequence[pa.Array]) -> pa.Array:
    """The parts end to end, as text if they are of different types."""
    if len({part.type for part in parts}) > 1:
        parts = [text_of(part) for part in parts]
    return pa.concat_arrays(parts)


def simple_cells(cells: pa.Array) -> pa.Array:
    """``cells`` as text, numbers or timestamps. Times with a zone are text, which keeps it."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        return text_of(cells.dictionary).take(cells.indices)
    if pa.types.is_timestamp(cells.type):
        if cells.type.tz:
            whole = cells.cast(pa.timestamp("s", cells.type.tz), safe=False)
            return pc.strftime(whole, "%Y-%m-%d %H:%M:%S%z").cast(pa.large_string())
        return cells.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(cells.type):
        return pa.array(cells.to_pandas() / pd.Timedelta(days=1))
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells
    return text_of(cells)
