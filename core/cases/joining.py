"""Several files about the same cases, joined on the id. Nobody is dropped."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casekin.cases.cells import Cells, cells_by_name
from casekin.cases.choices import Finder
from casekin.cases.identity import checked_ids, detect_id, id_rank
from casekin.errors import CasekinError
from casekin.tables.frames import text_of
from casekin.tables.limits import check_size
from casekin.tables.table import Declared, Layout, Note, Table
from casekin.tables.text import counted, fold, quoted

_SUFFIXES = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{1,7})?(\.(gz|bz2|xz))?$")


def stem(name: str) -> str:
    return _SUFFIXES.sub("", name)


def join(
    tables: Sequence[Table],
    id_name: str | None,
    layout: Layout | None = None,
    patient: str | None = None,
) -> Table:
    """Each file's columns form a view named after it.

    A column that several files have is kept once if they agree, and else once for each file.
    """
    if len(tables) == 1:
        return tables[0]
    name = " + ".join(table.name for table in tables)
    keys = _keys(tables, id_name)
    ids = [pd.Index(checked_ids(t, key), dtype=object) for t, key in zip(tables, keys, strict=True)]
    everyone = ids[0].append(ids[1:]).unique()
    names = [set(table.columns) - {key} for table, key in zip(tables, keys, strict=True)]
    check_size(name, len(everyone), len(set().union(*names)))
    stacked = all(own == names[0] for own in names) and len(everyone) == sum(map(len, ids))

    found: dict[str, list[tuple[str, pa.Array, Declared]]] = {}
    for table, key, own, view in zip(tables, keys, ids, _views(tables), strict=True):
        rows = own.get_indexer(everyone)
        places = pa.array(rows, mask=rows < 0)
        for column, cells in table.columns.items():
            if column != key:
                said = table.declared.get(column, Declared())
                found.setdefault(column, []).append((view, cells.take(places), said))

    columns, declared = {keys[0]: pa.array(everyone.tolist())}, {keys[0]: Declared(role="id")}
    apart = []
    for column, copies in found.items():
        merged = _merged([cells for _, cells, _ in copies]) if column not in columns else None
        if merged is None:
            apart.append(column)
        else:
            view, _, said = min(copies, key=lambda copy: copy[0])
            copies = [("" if stacked or ":" in column else view, merged, said)]
        for view, cells, said in copies:
            title = column if merged is not None else f"{view}:{column}"
            columns[title], declared[title] = cells, replace(said, view=view)

    notes = [note for table in tables for note in table.notes]
    notes += _report(tables, ids, everyone, keys[0], stacked)
    if apart:
        notes.append(
            Note(f"The files differ on {quoted(apart)}, so each file's column is kept.", asks=True)
        )
    separator = ";" if any(table.separator == ";" for table in tables) else ""
    return Table(name, columns, np.arange(len(everyone)) + 1, declared, tuple(notes), separator)


def _keys(tables: Sequence[Table], id_name: str | None) -> list[str]:
    if id_name is None:
        shared = set.intersection(*(set(table.columns) for table in tables))
        ranked = sorted((rank, name) for name in shared if (rank := id_rank(name)) is not None)
        id_name = ranked[0][1] if ranked else None
    keys = [Finder(table.name, table.columns).find(id_name or "") for table in tables]
    if id_name and not any(keys):
        Finder(tables[0].name, tables[0].columns).one(id_name)
    found = []
    for table, key in zip(tables, keys, strict=True):
        if (key := key or detect_id(table, cells_by_name(table.columns))) is None:
            raise CasekinError(
                f"{table.name} has no id column, and files are never joined by row order. "
                "Give every file the same id column, and name it (--id)."
            )
        found.append(key)
    return found


def _views(tables: Sequence[Table]) -> list[str]:
    stems = [stem(table.name).replace(":", " ") for table in tables]
    times = Counter(stems)
    return [name if times[name] == 1 else f"{name} {i}" for i, name in enumerate(stems, 1)]


def _merged(copies: list[pa.Array]) -> pa.Array | None:
    """One column from the copies, unless two give a case different values."""
    merged = copies[0]
    for other in copies[1:]:
        if merged.type != other.type:
            merged, other = text_of(merged), text_of(other)
        differ = pc.not_equal(merged, other).fill_null(False)
        ours, theirs = Cells(merged.filter(differ)), Cells(other.filter(differ))
        if ours.plain is not None and theirs.plain is not None:
            if not np.array_equal(ours.plain, theirs.plain):
                return None
        elif any(
            fold(ours.texts[a]) != fold(theirs.texts[b])
            for a, b in zip(ours.places, theirs.places, strict=True)
        ):
            return None
        merged = pc.coalesce(merged, other)
    return merged


def _report(
    tables: Sequence[Table], ids: list[pd.Index], everyone: pd.Index, key: str, stacked: bool
) -> list[Note]:
    if stacked:
        return [Note(f"The {len(tables)} files have the same columns, so they were stacked.")]
    complete = int(np.sum(np.all([everyone.isin(own) for own in ids], axis=0)))
    if len(everyone) == sum(map(len, ids)):
        examples = ", ".join(f'{t.name} has "{own[0]}"' for t, own in zip(tables, ids, strict=True))
        raise CasekinError(
            f"No id is in more than one file: {examples}. Ids are matched exactly as typed. "
            "Write them alike in every file, or name another id column (--id)."
        )
    notes = [Note(f'Joined on "{key}": {complete:,} of {len(everyone):,} cases are in every file.')]
    for table, own in zip(tables, ids, strict=True):
        if len(absent := everyone.difference(own)):
            text = f"{table.name} lacks {counted(len(absent), 'case')}, kept with its columns blank"
            notes.append(Note(f"{text}: {quoted(absent)}.", asks=True))
    return notes
