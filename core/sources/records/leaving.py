"""Sets aside the rows that are not at risk, and brings them back to be read again."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from casekin.arrays import Array, Bools
from casekin.cases.attachments import Attachments, taken
from casekin.cases.casebase import CaseBase
from casekin.cases.derived.course import AtIndex
from casekin.cases.left_out import LeftOut
from casekin.cases.timing import RECORDS
from casekin.sources.records.owners import keys_in
from casekin.sources.records.store import Records, together

Cases = TypeVar("Cases", bound=CaseBase)


def first_reasons(reasons: Mapping[str, Bools]) -> Array:
    """By row, the first reason that holds, or ``""``."""
    return np.select(list(reasons.values()), list(reasons), "").astype(object)


def set_aside(cases: Cases, reasons: Array) -> Cases:
    """With only the rows that have no reason to be left out, and the others in ``left_out``."""
    gone = reasons != ""
    names = [
        column.name
        for column in cases.schema.columns
        if not column.derivation or column.encoded or isinstance(column.derivation, AtIndex)
    ]
    before = np.cumsum(~gone, dtype=float)
    marks = {name: own for name, own in cases.marks.items() if name in names}
    every = LeftOut(cases.frame[names], cases.ids, reasons, before, marks, cases.attachments)
    ids = set(cases.ids[gone])
    marks = {n: {i: t for i, t in own.items() if i not in ids} for n, own in cases.marks.items()}
    kept = cases.take(np.flatnonzero(~gone))  # which also drops the records of unknown ids
    return cast(Cases, replace(kept, marks=marks, left_out=every.take(np.flatnonzero(gone))))


def rejoined(cases: CaseBase) -> CaseBase:
    """With the rows that were left out in their places. Their derived values are blank."""
    if (left := cases.left_out) is None:
        return cases
    count, more = len(cases), len(left.ids)
    frame = _stacked(cases.frame, left.frame)
    columns = tuple(
        replace(c, categories=tuple(frame[c.name].cat.categories)) if c.kind == "category" else c
        for c in cases.schema.columns
    )
    whole = replace(
        cases,
        frame=frame,
        schema=replace(cases.schema, columns=columns),
        ids=np.concatenate([cases.ids, left.ids]),
        marks=_both_marks(cases.marks, left.marks),
        attachments=_end_to_end(cases.attachments, count, left.attachments, more),
        left_out=None,
    )
    places = np.concatenate([np.arange(count), left.before - 0.5])
    whole = whole.take(np.argsort(places, kind="stable"))
    return replace(whole, source=replace(cases.source, cells=whole.source.cells))


def forgetting(cases: Cases, ids: Collection[str]) -> Cases:
    """Without what was left out of the patients who have a row with one of ``ids``."""
    if cases.left_out is None:
        return cases
    whole = rejoined(cases)
    named = whole.patients[pd.Index(whole.ids, dtype=object).isin(ids)]
    own = whole.ids[np.isin(whole.patients, named)]
    return replace(cases, left_out=cases.left_out.without(own))


def left_out_after(cases: CaseBase, further: CaseBase) -> LeftOut | None:
    """For ``cases`` that ``further`` has been added to: its rows and its records are kept too."""
    assert cases.schema.timing is not None
    old, new = cases.left_out, further.left_out if cases.has_ids and further.has_ids else None
    pool = Records.none()
    for holder in (old, further, new):
        if holder is not None and isinstance(more := holder.attachments.get(RECORDS), Records):
            pool = together([pool.yielding_to(more), more])
    if new is not None:
        new = replace(new, before=np.full(len(new.ids), float(len(cases))))
        old = _joined(old and old.without(new.ids), new)
    if (left := old and old.without(cases.ids)) is None:
        return None
    keys = keys_in(left.frame[cases.schema.timing.key])
    records = pool.for_rows(keys).take(np.arange(len(keys)))
    return replace(left, attachments=left.attachments | {RECORDS: records})


def _joined(old: LeftOut | None, new: LeftOut) -> LeftOut:
    if old is None:
        return new
    ids, reasons, before = (
        np.concatenate([getattr(old, name), getattr(new, name)])
        for name in ("ids", "reasons", "before")
    )
    attachments = _end_to_end(new.attachments, len(new.ids), old.attachments, len(old.ids))
    attachments = taken(attachments, np.roll(np.arange(len(ids)), len(old.ids)))
    marks = _both_marks(old.marks, new.marks)
    return LeftOut(_stacked(old.frame, new.frame), ids, reasons, before, marks, attachments)


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """With the columns of the ``first``, and the categories of both."""
    kinds = dict(first.dtypes)
    for name in first.select_dtypes("category").columns.intersection(second.columns):
        levels = first[name].cat.categories.union(second[name].cat.categories, sort=False)
        kinds[name] = pd.CategoricalDtype(levels)
    shared = {name: kinds[name] for name in second.columns if name in kinds}
    parts = first.astype(kinds), second[list(shared)].astype(shared)
    return pd.concat(parts, ignore_index=True).astype(kinds)


def _both_marks(*marks: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    first, second = marks
    return {name: first.get(name, {}) | second.get(name, {}) for name in {**first, **second}}


def _end_to_end(newer: Attachments, count: int, older: Attachments, more: int) -> Attachments:
    """For ``count`` rows and then ``more``. Where a patient is in both, the ``newer`` counts."""
    rows = np.arange(count + more)
    first = taken(newer, np.where(rows < count, rows, -1))
    second = taken(older, np.maximum(rows - count, -1))
    return {key: second[key].updated(one) if key in second else one for key, one in first.items()}
