"""Keeps the cohort's records as they stream past, so that memory follows what is kept."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.tables.table import Table

OWNERS = ("id", "stay")
"""The parts of a record that may say whose it is."""
_MOST_COLUMNS = 1000
_LOOSENING = (
    (r"\.0\s*$", ""),
    (r"(^|\D)0+(\d)", r"\1\2"),
    (r"(\d)[^\pL\pN]+(\d)", r"\1·\2"),
    (r"[^\pL\pN·]", ""),
)


class Sieve:
    """Passes every id that is written like some cell of the cases.

    Which column holds the ids, and whether p057 is P57, is settled later. So it passes a few too
    many, and never too few.
    """

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self._seen = self._passed = pa.array([], pa.large_string())

    def passes(self, ids: pa.Array | pa.ChunkedArray) -> pa.Array:
        ids = ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids
        if pa.types.is_integer(ids.type):
            return pc.is_in(pc.abs(ids.cast(pa.int64(), safe=False)), self._numbers)
        coded = ids if pa.types.is_dictionary(ids.type) else pc.dictionary_encode(ids)
        texts = _texts(coded.dictionary)
        # Each spelling is worked out once, however many batches have it.
        fresh = texts.filter(pc.invert(pc.is_in(texts, self._seen)))
        self._seen = pa.concat_arrays([self._seen, fresh])
        wanted = fresh.filter(pc.is_in(_loose(fresh), self._keys))
        self._passed = pa.concat_arrays([self._passed, wanted])
        return pc.is_in(texts, self._passed).take(coded.indices).fill_null(False)

    def sifted(self, batch: pa.Table, owners: Iterable[str]) -> pa.Table:
        first, *others = (self.passes(batch[name]) for name in owners)
        return batch.filter(pc.or_(first, others[0]) if others else first)

    @cached_property
    def _keys(self) -> pa.Array:
        columns = (c for t in self._tables for c in list(t.columns.values())[:_MOST_COLUMNS])
        texts = (_texts(c.unique()) for c in columns if not pa.types.is_temporal(c.type))
        return _loose(pa.concat_arrays([self._seen[:0], *texts]).drop_null().unique())

    @cached_property
    def _numbers(self) -> pa.Array:
        whole = self._keys.filter(pc.match_substring_regex(self._keys, r"^\d{1,19}$"))
        return whole.cast(pa.uint64()).cast(pa.int64(), safe=False)


def others_note(name: str, kept: int) -> Notice:
    """For a source of which some records were not read."""
    if not kept:
        raise CasekinError(
            f"No record in {name} belongs to a case. Check that both have the same ids.",
            Remedy("record-columns", "id=COL"),
        )
    text = f"{name} has records of other patients too. Only {kept:,} records were read."
    return Notice("records-left-out", text)


def _texts(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):  # whole numbers among blanks, and with no exponent
        whole = pc.if_else(pc.equal(cells, pc.floor(cells)), cells, None)
        whole = whole.cast(pa.int64(), safe=False).cast(pa.large_string())
        return pc.coalesce(whole, cells.cast(pa.large_string()))
    return cells.cast(pa.large_string())


def _loose(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_lower(texts)
    for pattern, replacement in _LOOSENING:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
