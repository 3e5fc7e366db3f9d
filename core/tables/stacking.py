"""Tables with like columns, one below the other."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from casekin.notices import Notice
from casekin.tables.frames import concatenated, with_unit
from casekin.tables.limits import check_size
from casekin.tables.notices import about
from casekin.tables.table import Declared, Table
from casekin.tables.text import fold_name

_BRACKET = re.compile(r" ?[(\[][^()\[\]]*[)\]]$")


def with_common_names(tables: Sequence[Table]) -> list[Table]:
    """``Class`` in one table and ``class`` in another become one name, the commonest."""
    counts = Counter(name for table in tables for name in table.columns)
    spellings: dict[str, list[str]] = {}
    for name in sorted(name for name, count in counts.items() if count < len(tables)):
        spellings.setdefault(fold_name(name), []).append(name)
    common = {
        name: max(names, key=lambda name: (counts[name], name))
        for names in spellings.values()
        # A table that has both "T" and "t" means two things by them.
        if len(names) > 1 and all(sum(n in t.columns for n in names) < 2 for t in tables)
        for name in names
    }
    return [_renamed(table, common) for table in tables]


def _with_bracketed_names(
    tables: Sequence[Table], noun: str
) -> tuple[list[Table], tuple[Notice, ...]]:
    """``Age`` in some tables and ``Age (years)`` in the others become one column."""
    variants: dict[str, set[str]] = {}
    for name in dict.fromkeys(name for table in tables for name in table.columns):
        variants.setdefault(fold_name(_BRACKET.sub("", name)), set()).add(name)
    fuller = {}
    for names in (sorted(own, key=len) for own in variants.values() if len(own) == 2):
        apart = not any(set(names) <= table.columns.keys() for table in tables)
        if apart and _BRACKET.search(names[1]) and not _BRACKET.search(names[0]):
            fuller[names[0]] = names[1]
    text = 'in another {} it is "{}", and was taken to be the same. Is it in the same unit?'
    notes = (
        about([name], "columns-merged", text.format(noun, bare), grade="safe")
        for bare, name in fuller.items()
    )
    return [_renamed(table, fuller) for table in tables], tuple(notes)


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    return replace(
        table,
        columns={names.get(name, name): cells for name, cells in table.columns.items()},
        declared={names.get(name, name): said for name, said in table.declared.items()},
    )


def are_alike(tables: Sequence[Table]) -> bool:
    """Whether they share most of their columns."""
    shared = set.intersection(*(set(table.columns) for table in tables))
    return len(shared) > max(len(table.columns) for table in tables) / 2


def stacked(name: str, tables: Sequence[Table], noun: str) -> Table:
    """A last column, named by ``noun``, tells which table each row is from."""
    tables, renamed = _with_bracketed_names(tables, noun)
    names = list(dict.fromkeys(column for table in tables for column in table.columns))
    check_size(name, sum(map(len, tables)), len(names))
    columns, declared = {}, {}
    for column in names:
        parts = [t.columns.get(column, pa.nulls(len(t), pa.float64())) for t in tables]
        saids = [table.declared.get(column, Declared()) for table in tables]
        declared[column] = next((said for said in saids if said != Declared()), Declared())
        if len({said.unit for said in saids} - {""}) > 1:  # for the mixture to be asked about
            parts = [with_unit(part, said.unit) for part, said in zip(parts, saids, strict=True)]
            declared[column] = replace(declared[column], unit="")
        columns[column] = concatenated(parts)
    source = f"{noun} name" if noun in columns else noun
    columns[source] = pa.array([table.name for table in tables for _ in range(len(table))])
    declared[source] = Declared("category", "shown")
    notes = tuple(dict.fromkeys(note for table in tables for note in table.notes)) + renamed
    if partial := tuple(n for n in names if any(n not in table.columns for table in tables)):
        notes += (
            about(
                partial,
                "columns-differ",
                f"not in every {noun}, and blank for the others' cases.",
                grade="safe",
            ),
        )
    rows = np.concatenate([table.rows for table in tables])
    return Table(name, columns, rows, declared, notes, tables[0].separator, stacked_by=source)
