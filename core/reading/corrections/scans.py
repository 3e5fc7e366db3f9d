"""Scans and notes on the Cases page: which columns seem to hold them, and the change of draft."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from casekin.cases.cells import Cells
from casekin.cases.derived import Encoded
from casekin.reading.as_typed import table_as_typed
from casekin.reading.draft import Draft, with_kind
from casekin.sources.encoded.cohort import SAMPLE, option_for, with_views, without_view
from casekin.sources.scans.sorting import MASK_NAME
from casekin.tables.folders import Layered, Uploaded, is_scan_name
from casekin.tables.table import Table
from casekin.tables.upload import Upload

_FEW_FEATURES = 6


def tables_of(draft: Draft) -> Sequence[Table]:
    return draft.tables or [table_as_typed(draft.stored or draft.cases)]


def worded(tables: Sequence[Table]) -> dict[str, tuple[Table, list[str]]]:
    """The files' own columns of text, each with its table and some of its cells."""
    found = {}
    for table in tables:
        for name, array in table.columns.items():
            said, cells = table.declared.get(name), Cells(array[:SAMPLE])
            if cells.is_text and cells.plain is None and not (said and said.derivation):
                found[name] = table, list(filter(None, cells.texts))
    return found


def likely_views(tables: Sequence[Table]) -> list[Encoded]:
    """Only a suggestion, which the user confirms."""
    paths, notes = [], []
    for name, (table, texts) in worded(tables).items():
        found = (table.folder or Uploaded()).find(texts)
        named = [is_scan_name(text) or isinstance(found[text], list) for text in texts]
        if texts and np.mean(named) > 0.5:
            paths.append(name)
        elif option_for(texts) == "text":
            notes.append(name)
    masks = [name for name in paths if MASK_NAME.search(name)]
    images = [name for name in paths if name not in masks]
    if len(masks) != len(images):
        images, masks = images or masks, []
    masked = dict(zip(images, masks, strict=False))
    return [Encoded(n, n in images, masked.get(n, "")) for n in (*images, *notes)]


def is_mostly_notes(draft: Draft) -> bool:
    """Whether there are notes or scans, and little else to match on."""
    return len(draft.cases.schema.features) <= _FEW_FEATURES and bool(likely_views(draft.tables))


def with_encoded(draft: Draft, views: Sequence[Encoded], uploads: Sequence[Upload]) -> Draft:
    """With just these views. One that stays is read again from new ``uploads``, or if outdated."""
    now = draft.cases.schema.encoded
    fresh = [v for v in views if v not in now or (uploads if v.is_scan else v.outdated)]
    tables, protocol = list(tables_of(draft)), draft.protocol
    for view in now:
        if view not in views:
            tables = [without_view(table, view.source) for table in tables]
            protocol = replace(protocol, ignore=(*protocol.ignore, *view.sources))
    if uploads:
        given = Uploaded.of(uploads)
        tables = [replace(t, folder=Layered(given, t.folder or Uploaded())) for t in tables]
    for name in (name for view in fresh for name in view.sources):
        match = tuple(other for other in protocol.match if other != name)
        protocol = replace(with_kind(protocol, name, "text"), match=match)
    files = (*draft.files, *uploads) if draft.files else ()
    return replace(draft, tables=with_views(tables, fresh), files=files, protocol=protocol).under(
        protocol
    )
