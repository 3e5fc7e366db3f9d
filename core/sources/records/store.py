"""The records of many patients, packed for one pass over each patient's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from casekin.arrays import Array, Bools, Floats, Ints
from casekin.cases.attachments import Attachment
from casekin.storable import storable
from casekin.tables.records import WHOLE_DAY
from casekin.tables.text import fold

UNDATED = -1e18
"""The time of a record that has none. Its term has no end of slack."""
_COLUMN = "column|"


@storable("term")
@dataclass(frozen=True)
class Term:
    """All that a record says but its patient, its time and its number."""

    name: str
    view: str = ""
    codes: str = ""
    """Each as ``system|code``, between tabs."""
    unit: str = ""
    word: str = ""
    """The value, where it is no number."""
    bare: bool = False
    """It has no value at all."""
    slack: float = 0.0
    """How much later than its time it may have been made, as when only the year is given."""
    answer: str = ""
    """The ``word`` as ``system|code``, where a standard gives that."""

    @classmethod
    def of_column(cls, name: str) -> "Term":
        """For the values of a column in a table of visits."""
        return cls(name, codes=_COLUMN + name)

    @property
    def is_column(self) -> bool:
        return self.codes.startswith(_COLUMN)

    @property
    def code_list(self) -> list[str]:
        return self.codes.split("\t") if self.codes else []

    @property
    def identity(self) -> str:
        """The same for all terms of one measure."""
        return f"{self.view} {self.codes.partition(chr(9))[0] or fold(self.name)}"


@storable("records")
@dataclass(frozen=True, eq=False, repr=False)
class Records(Attachment):
    """The records of the patient ``keys[p]`` are those from ``starts[p]`` to ``starts[p + 1]``.

    They include those after the index time, which the timeline shows and no feature reads.
    """

    keys: Array
    whole: Bools
    """For each patient, whether what their records don't mention was never recorded."""
    starts: Ints
    terms: tuple[Term, ...]
    term: Ints
    time: Floats
    value: Floats
    owners: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """For each row of the cases, its patient here, or -1."""
    index: Floats = field(default_factory=lambda: np.empty(0))
    stated: Bools = field(default_factory=lambda: np.empty(0, bool))
    """Whether the row has an index time of its own, and not just that of its last record."""

    @classmethod
    def of(
        cls,
        keys: Array,
        whole: Bools,
        terms: Sequence[Term],
        owner: Ints,
        *columns: Array,
    ) -> "Records":
        """From each record's patient, term, time and value, in any order."""
        if np.all(owner[1:] >= owner[:-1]):
            starts = owner.searchsorted(np.arange(len(keys) + 1, dtype=owner.dtype))
        else:
            from casekin.sources.records.kernels import grouped

            starts = np.concatenate([[0], np.cumsum(np.bincount(owner, minlength=len(keys)))])
            order = grouped(owner, starts)
            columns = tuple(column[order] for column in columns)
        term, time, value = columns
        return cls(
            keys, whole, starts, tuple(terms), term.astype(np.int32, copy=False), time, value
        )

    @classmethod
    def none(cls) -> "Records":
        numbers = np.empty(0, np.int32)
        return cls.of(
            np.empty(0, object), np.empty(0, bool), (), numbers, numbers, *np.empty((2, 0))
        )

    def __len__(self) -> int:
        return len(self.time)

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owner(self) -> Ints:
        """Each record's patient."""
        return np.repeat(np.arange(len(self.keys), dtype=np.int32), self.counts)

    @cached_property
    def _places(self) -> pd.Index:
        return pd.Index(self.keys, dtype=object)

    def find(self, keys: Array) -> Ints:
        return self._places.get_indexer(pd.Index(keys, dtype=object))

    def by_row(self, by_patient: Array, blank: object = np.nan) -> Array:
        return np.append(by_patient, blank)[self.owners]  # type: ignore[call-overload]

    def span(self, row: int) -> slice:
        owner = self.owners[row]
        return slice(self.starts[owner], self.starts[owner + 1]) if owner >= 0 else slice(0)

    def known(self, row: int) -> Bools:
        """Which of the row's own records it may see, as ``kernels`` has it."""
        time, index = self.time[self.span(row)], self.index[row]
        slack = np.array([term.slack for term in self.terms], float)[self.term[self.span(row)]]
        if not self.stated[row]:
            return time <= index
        return (time + slack <= index) | ((slack == WHOLE_DAY) & (time == index))

    def to_json(self) -> dict[str, Any]:
        """What its one row may see, for a patient who is kept over a reload."""
        own = self.only(self.known(0))
        terms = [asdict(term) | {"slack": repr(term.slack)} for term in own.terms]
        names = ("whole", "term", "time", "value", "index", "stated")
        return {"terms": terms} | {name: getattr(own, name).tolist() for name in names}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Records":
        terms = [Term(**term | {"slack": float(term["slack"])}) for term in stored["terms"]]
        keys, own = np.array([""], object), {n: np.array(stored[n]) for n in stored}
        columns = own["term"], own["time"], own["value"]
        records = cls.of(keys, own["whole"], terms, np.zeros(len(columns[0]), np.int32), *columns)
        return replace(records.for_rows(keys), index=own["index"], stated=own["stated"])

    def for_rows(self, keys: Array) -> "Records":
        """With a row for each of ``keys``, and no index times yet."""
        rows = len(keys)
        blanks = np.full(rows, np.nan), np.zeros(rows, bool)
        return replace(self, owners=self.find(keys), index=blanks[0], stated=blanks[1])

    def take(self, rows: Ints) -> Self:
        owners, index, stated = (
            np.append(values, blank)[rows]
            for values, blank in ((self.owners, -1), (self.index, np.nan), (self.stated, False))
        )
        used = np.unique(owners[owners >= 0])
        owners = np.where(owners < 0, -1, used.searchsorted(owners))
        taken = replace(self, owners=owners, index=index, stated=stated)
        if len(used) == len(self.keys):
            return taken
        counts = self.starts[used + 1] - self.starts[used]
        starts = np.concatenate([[0], np.cumsum(counts)])
        places = np.repeat(self.starts[used] - starts[:-1], counts) + np.arange(starts[-1])
        return replace(taken, keys=self.keys[used], whole=self.whole[used])._keeping(places, starts)

    def only(self, kept: Bools) -> Self:
        """Some of the records, of the same patients."""
        if kept.all():
            return self
        starts = self.starts - np.flatnonzero(~kept).searchsorted(self.starts)
        return self._keeping(kept, starts)

    def without_columns(self) -> Self:
        """Without what a table of visits gave."""
        return self.only(np.array([not term.is_column for term in self.terms], bool)[self.term])

    def updated(self, further: Self) -> Self:
        own = self.owners >= 0
        keys = np.where(own, self.by_row(self.keys, None), further.by_row(further.keys, None))
        index, stated = np.where(own, self.index, further.index), self.stated | further.stated
        both = together([self.yielding_to(further), further]).for_rows(keys)
        return replace(both, index=index, stated=stated)  # type: ignore[return-value]

    def yielding_to(self, further: "Records") -> Self:
        """Without the records that ``further`` has again: of one patient, measure and time."""
        return self.only(~self._also_in(further, exactly=False))

    def lacks(self, further: "Records") -> Bools:
        """Which records of ``further`` are not here as they are."""
        return ~further._also_in(self, exactly=True)

    def _also_in(self, other: "Records", exactly: bool) -> Bools:
        names = [term if exactly else term.identity for term in (*self.terms, *other.terms)]
        numbers = pd.factorize(np.array(names, dtype=object))[0]
        own, theirs = other.find(self.keys)[self.owner], other.owner
        near, shared = own >= 0, (self.find(other.keys) >= 0)[theirs]
        sides = [
            [own, numbers[self.term], self.time, self.value],
            [theirs, numbers[other.term + len(self.terms)], other.time, other.value],
        ]
        ours, others = (
            pd.util.hash_pandas_object(
                pd.DataFrame(
                    {n: part[which].astype(float) for n, part in enumerate(side[: 3 + exactly])}
                ),
                index=False,
            )
            for side, which in zip(sides, (near, shared), strict=True)
        )
        near[near] = ours.isin(others).to_numpy()
        return near

    def _keeping(self, places: Ints | Bools, starts: Ints) -> Self:
        """A term that no record has goes too, as its words may be somebody's own."""
        term = self.term[places]
        used = np.flatnonzero(np.bincount(term, minlength=len(self.terms)))
        numbers = np.zeros(len(self.terms), np.int32)
        numbers[used] = np.arange(len(used))
        return replace(
            self,
            starts=starts,
            terms=tuple(self.terms[number] for number in used),
            term=numbers[term],
            time=self.time[places],
            value=self.value[places],
        )


def together(parts: Sequence[Records]) -> Records:
    """All their records, by the patients' keys, and with no rows."""
    parts = [part for part in parts if len(part.keys)] or [Records.none()]
    if len(parts) == 1:
        return parts[0]
    owners, keys = pd.factorize(np.concatenate([part.keys for part in parts]))
    whole = np.bincount(owners, np.concatenate([part.whole for part in parts])) > 0
    numbers: dict[Term, int] = {}
    by_part = np.split(owners.astype(np.int32), np.cumsum([len(part.keys) for part in parts])[:-1])
    owner = np.concatenate([np.repeat(o, p.counts) for o, p in zip(by_part, parts, strict=True)])
    term = np.concatenate(
        [
            np.array([numbers.setdefault(t, len(numbers)) for t in part.terms], np.int32)[part.term]
            for part in parts
        ]
    )
    time, value = (np.concatenate([getattr(p, name) for p in parts]) for name in ("time", "value"))
    return Records.of(np.asarray(keys, object), whole, list(numbers), owner, term, time, value)
