"""Apache Parquet."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as parquet

from casekin.tables.frames import MOST_TYPED, as_written, simple_cells
from casekin.tables.limits import check_size
from casekin.tables.table import Declared, Table, table_of
from casekin.tables.text import as_text
from casekin.tables.unpacking import damaged
from casekin.tables.upload import Upload


def read_parquet(file: Upload) -> Table:
    try:
        opened = parquet.ParquetFile(pa.BufferReader(file.data))
        about = opened.metadata
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(file.name, about.num_rows, about.num_columns, size=size)
        table = opened.read()
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(file.name, "Parquet") from None
    from_pandas = (table.schema.pandas_metadata or {}).get("columns", ())
    coded = {c.get("field_name"): c for c in from_pandas if c.get("pandas_type") == "categorical"}
    names, columns, declared = [], [], []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        index = name.startswith("__index_level_")  # what pandas calls an index with no name
        if not (index and pa.types.is_integer(cells.type)):
            names.append("id" if index else name)
            simple = simple_cells(cells)
            columns.append(as_written(simple) if table.num_columns <= MOST_TYPED else simple)
            order = _order(cells.combine_chunks(), coded.get(name, {}).get("metadata") or {})
            declared.append(Declared("category" if name in coded or order else "", order=order))
    return table_of(file.name, names, columns, declared)


def _order(cells: pa.Array, from_pandas: dict[str, Any]) -> tuple[str, ...]:
    """Parquet keeps the levels of text only. Numbers have an order of their own."""
    if pa.types.is_dictionary(cells.type):
        levels = cells.dictionary.to_pylist() if cells.type.ordered else []
    else:
        levels = (
            sorted(cells.drop_null().unique().to_pylist()) if from_pandas.get("ordered") else []
        )
    return tuple(map(as_text, levels))
