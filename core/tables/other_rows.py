"""Rows that are not cases: summaries, headings of sections and footnotes."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casekin.tables.frames import is_text, text_of
from casekin.tables.table import Declared, Note, Table
from casekin.tables.text import BLANK_MARKS, as_text, counted, fold, quoted, shape_of, tidy

_SURE = (
    r"(grand |sub-?)?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert|count|sd|std"
    r"|st(andard|d)?\.? ?dev\w*|minimum|maximum|variance|iqr|range|p[- ]value"
)
_SURE_SUMMARY = re.compile(rf"(\w+ )?({_SURE})\b.{{0,25}}")
_SUMMARY = re.compile(rf"({_SURE}|min|max|n|sem?|q[13]|%)( ?[(\[±+/,–-].*)?:?")
_STATISTIC = re.compile(r"#.*|[\d\W]+([eE][-+]?\d+)?")
_FOOTNOTE = re.compile(r"[*†#`].*|(\S+\s+){2}.*|.*:.*|\(.*\)")
_FOOT_ROWS = 15
_MOST_LOOKED_AT = 2000
_COLUMNS_JUDGED = 50


def only_cases(table: Table, sections: bool) -> Table:
    """With ``sections``, the headings between the cases become a column."""
    found = _among_cases(table)
    rest = np.setdiff1d(np.arange(len(table)), list(found), assume_unique=True)
    foot = _foot(table.take(rest) if found else table)
    rest = rest[: len(rest) - len(foot)]
    if not len(rest) or not (found or foot):
        return table
    headings = {row: label for row, (label, alone) in found.items() if alone and row < rest[-1]}
    if sections and headings and "section" not in table.columns:
        under = np.searchsorted(list(headings), np.arange(len(table)))
        cells = pa.array([None, *headings.values()], pa.string()).take(under)
        declared = {**table.declared, "section": Declared("category", "shown")}
        table = replace(table, columns={**table.columns, "section": cells}, declared=declared)
    labels = [*(label for label, _ in found.values()), *foot]
    where = "that held no case" if found and min(found) < rest[-1] else "below the table"
    text = f"Skipped {counted(len(labels), 'row')} {where}: {quoted(dict.fromkeys(labels))}."
    return table.take(rest).noting(Note(text, "all-rows"))


def _among_cases(table: Table) -> dict[int, tuple[str, bool]]:
    """Rows with words where the cases have ids or numbers: each label, and if it stands alone."""
    columns = list(table.columns.values())[:_COLUMNS_JUDGED]
    if len(columns) < 2 or not any(map(is_text, columns[:2])):
        return {}
    if not is_text(columns[0]) and not columns[0].null_count:
        return {}
    first = text_of(columns[0]).fill_null("")
    wordy = pc.match_substring_regex(first, r"^\D*$")
    spaced = pc.or_(wordy, pc.match_substring_regex(first, r"\pL{3} "))
    few = min(_MOST_LOOKED_AT, len(table) / 2)
    rows = next((r for r in map(pc.indices_nonzero, (spaced, wordy)) if len(r) <= few), None)
    if not rows:
        return {}
    usual = [_usual_shapes(cells) for cells in columns[:3]]
    found = {}
    for row in rows.to_pylist():
        cells = _cells(columns, row)
        label, *rest = [cell for cell in cells if cell not in BLANK_MARKS] or [""]
        shapes = usual[cells.index(label)] if label in cells[:3] and label else set()
        if not shapes or shape_of(label) in shapes:
            continue
        summary = _SUMMARY.fullmatch(fold(label)) or _SURE_SUMMARY.fullmatch(fold(label))
        words = sum(not _STATISTIC.fullmatch(cell) for cell in rest)
        remark = words == 1 < len(rest) - 1 and "" in cells and _SUMMARY.fullmatch(fold(label))
        if summary and (not words or remark):
            found[row] = label, False
        elif (
            not rest and len(columns) > 2 and label in cells[:2] and re.search(r"[^\W\d]{3}", label)
        ):
            found[row] = label, True
    return found


def _usual_shapes(cells: pa.Array) -> set[str]:
    """How the column's ids or numbers are written. Empty if it holds words."""
    sample = cells.take(np.arange(0, len(cells), max(1, len(cells) // 200))).to_pylist()
    shapes = [shape_of(text) for value in sample if (text := tidy(as_text(value)))]
    numbered = [shape for shape in shapes if "0" in shape]
    if len(numbered) <= len(shapes) / 2:
        return set()
    return {s for s in set(numbered) if " " not in s or numbered.count(s) > len(shapes) / 4}


def _foot(table: Table) -> list[str]:
    """The labels of the summaries and footnotes below the last case."""
    columns = list(table.columns.values())[:_COLUMNS_JUDGED]
    labels: list[str] = []
    for row in range(len(table) - 1, max(len(table) - _FOOT_ROWS, 1), -1):
        cells = _cells(columns, row)
        label, *rest = [cell for cell in cells if cell] or [""]
        if rest and _STATISTIC.fullmatch(label) and _usual_shapes(columns[cells.index(rest[-1])]):
            label, rest = rest[-1], [label, *rest[:-1]]  # the ids come last
        summary = _SUMMARY.fullmatch(fold(label)) and all(map(_STATISTIC.fullmatch, rest))
        footnote = not rest and len(columns) > 2 and _FOOTNOTE.fullmatch(label)
        if not summary and not footnote:
            break
        # "total" is also a kind of operation: a word that cases use is no label.
        above = text_of(columns[cells.index(label)][:row])
        if pc.any(pc.equal(above, label)).as_py() or (footnote and not cells[0]):
            break
        labels.insert(0, label)
    # Max is also a name, and N a finding.
    alone = len(labels) == 1 and _SUMMARY.fullmatch(fold(labels[0]))
    return [] if alone and not _SURE_SUMMARY.fullmatch(fold(labels[0])) else labels


def _cells(columns: list[pa.Array], row: int) -> list[str]:
    return [tidy(as_text(cells[row].as_py())) for cells in columns]
