"""Records from a file that may be larger than memory: only the cohort's are ever held."""

import csv
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet

from casekin.tables.limits import SizeTally
from casekin.tables.long_records import LongRecords
from casekin.tables.record_columns import Headings, UnnamedParts, find_parts
from casekin.tables.records import records_of
from casekin.tables.sieve import OWNERS, Sieve, others_note
from casekin.tables.table import table_of
from casekin.tables.unpacking import first_lines
from casekin.writing import note_input

SIFTED_BYTES = 2**26
"""A smaller file is read whole, so that the ids which it leaves out can be named."""
_BATCH = 2**20


def sifted_records(
    source: object, given: Headings, shared: Collection[str], sieve: Sieve
) -> LongRecords | None:
    """Of a tidy Parquet or CSV file on disk. None leaves it to the other readers."""
    if not isinstance(source, str | os.PathLike):
        return None
    path, separator = Path(source), ""
    try:
        if not path.is_file() or path.stat().st_size < SIFTED_BYTES:
            return None
        note_input(path)
        with path.open("rb") as file:
            start = file.read(4)
        packing = "gzip" if start[:2] == b"\x1f\x8b" else None
        if start == b"PAR1":
            names = parquet.read_schema(path).names
        else:
            with pa.input_stream(path, compression=packing) as stream:
                (line, *_), encoding = first_lines(stream.read(2**16))
            separator = max("\t;|,", key=line.count)
            names = next(csv.reader([line], delimiter=separator))
        found = find_parts(path.name, names, given, shared)
        wanted, owners = list(found.values()), [found[part] for part in OWNERS if part in found]
        if not owners:
            return None
        batches = (
            _text(path, wanted, packing, separator, encoding) if separator else _typed(path, wanted)
        )
        tally, parts, rows = SizeTally(path.name, path.stat().st_size, table=False), [], 0
        for batch in batches:
            rows += len(batch)
            parts.append(_listed_once(sieve.sifted(pa.Table.from_batches([batch]), owners)))
            tally.add(size=parts[-1].nbytes)
        kept = pa.concat_tables(parts)
    except (OSError, ValueError, csv.Error, pa.ArrowException, UnnamedParts):
        return None
    table = table_of(path.name, wanted, kept.columns)
    table = table.noting(others_note(path.name, len(kept))) if len(kept) < rows else table
    records = records_of(replace(table, separator=separator), given, shared)
    return replace(records, offered=tuple(names))


def _typed(path: Path, wanted: Sequence[str]) -> Iterator[pa.RecordBatch]:
    about = parquet.read_metadata(path)
    columns = map(about.schema.column, range(about.num_columns))
    texts = [one.path for one in columns if one.physical_type == "BYTE_ARRAY"]
    with parquet.ParquetFile(path, metadata=about, read_dictionary=texts, pre_buffer=False) as file:
        yield from file.iter_batches(_BATCH, columns=wanted)


def _text(
    path: Path, wanted: Sequence[str], packing: str | None, separator: str, encoding: str
) -> Iterator[pa.RecordBatch]:
    with pa.input_stream(path, compression=packing) as stream:
        yield from arrow_csv.open_csv(
            stream,
            arrow_csv.ReadOptions(block_size=2**23, encoding=encoding.removesuffix("-sig")),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
            ),
        )


def _listed_once(batch: pa.Table) -> pa.Table:
    """A dictionary would still list the ids and the words of the records that have gone."""
    columns = (c.cast(pa.string()) if pa.types.is_dictionary(c.type) else c for c in batch.columns)
    coded = [pc.dictionary_encode(c) if c.type == pa.string() else c for c in columns]
    return pa.table(coded, batch.column_names)
