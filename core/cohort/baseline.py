"""The table of characteristics: some patients against the rest, column by column."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cases.schema import Column
from casekin.cohort.characteristics import count_of, middle_words

MOST_COLUMNS = 60
_MOST_LEVELS = 12
_MOST_CODES = 10
_FEW_VALUES = 6


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One column. Every pair is of these patients and of the rest."""

    column: Column
    cells: tuple[pd.Series, pd.Series]
    levels: tuple[Any, ...]
    """The values that are counted one by one; none for a measurement."""

    @property
    def blanks(self) -> Ints:
        return np.array([side.isna().sum() for side in self.cells])

    @property
    def counts(self) -> Ints:
        """Sides by levels."""
        each = [side.value_counts().reindex(list(self.levels), fill_value=0) for side in self.cells]
        return np.array(each, dtype=np.int64)

    @property
    def difference(self) -> float | None:
        """In standard deviations (Austin 2009). Of categories, the largest one."""
        if min(side.count() for side in self.cells) < 2:
            return None
        means: Floats
        if self.levels:
            means = self.counts / [[side.count()] for side in self.cells]
            variances = means * (1 - means)
        else:
            means = np.array([[side.mean()] for side in self.cells])
            variances = np.array([[side.var()] for side in self.cells])
        spreads = np.sqrt(variances.mean(axis=0))
        gaps = np.abs(means[0] - means[1])[spreads > 0] / spreads[spreads > 0]
        return float(gaps.max()) if len(gaps) else None

    def lines(self, cases: CaseBase) -> list[tuple[str, str, str]]:
        title, known = self.column.title, [int(side.count()) for side in self.cells]
        lines = [
            [f"{title}: {show(self.column, level)}", *map(count_of, counts, known)]
            for level, counts in zip(self.levels, self.counts.T.tolist(), strict=True)
        ] or [[title, *(middle_words(cases, self.column.name, side) for side in self.cells)]]
        if self.blanks.any():
            sizes = map(len, self.cells)
            lines.append([f"{title}: not recorded", *map(count_of, self.blanks.tolist(), sizes)])
        return [(what, here, rest) for what, here, rest in lines]

    def to_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"column": self.column.name, "difference": self.difference}
        for place, (name, side) in enumerate(zip(("group", "rest"), self.cells, strict=True)):
            found[name] = own = dict[str, Any](blank=int(side.isna().sum()))
            if self.levels:
                names = [show(self.column, level) for level in self.levels]
                own["counts"] = dict(zip(names, self.counts[place].tolist(), strict=True))
            else:
                low, median, high = side.quantile([0.25, 0.5, 0.75]).tolist()
                own["median"], own["quartiles"] = (
                    (median, [low, high]) if side.count() else (None, None)
                )
        return found


def tabled_columns(cases: CaseBase) -> list[Column]:
    """The treatment, and the features that are plain numbers or categories."""
    schema = cases.schema
    columns = [
        column
        for column in schema.columns
        if column.role in ("feature", "treatment") and column.kind in ("number", "category")
        if not (column.encoded or column.is_charting or column.view in schema.wide_views)
    ]
    return sorted(columns, key=lambda c: (c.role != "treatment", c.derivation is not None))


def characteristics_of(
    cases: CaseBase, here: Ints, rest: Ints, *, codes: bool = True
) -> list[Characteristic]:
    """Of the first ``MOST_COLUMNS``. Of many categories, only the commonest are counted."""
    found = []
    for column in tabled_columns(cases)[:MOST_COLUMNS]:
        cells, levels = cases.frame[column.name], []
        if column.kind == "category":
            common = cells.value_counts(sort=False).nlargest(_MOST_LEVELS)
            levels = [level for level in column.categories if common.get(level, 0)]
        elif cells.nunique() <= _FEW_VALUES:
            levels = sorted(cells.dropna().unique())
        if cells.nunique() + cells.hasnans > 1:
            found.append(
                Characteristic(column, (cells.take(here), cells.take(rest)), tuple(levels))
            )
    for column in cases.schema.coded if codes else ():
        found += _commonest_codes(cases, column, here, rest)
    return found


def _commonest_codes(
    cases: CaseBase, column: Column, here: Ints, rest: Ints
) -> Iterator[Characteristic]:
    """Those of a set that most of these patients have, each as a yes or no."""
    coding, (places, texts) = column.coding, pd.factorize(cases.frame[column.name])
    assert coding is not None
    sets = [*(coding.read(text).present for text in texts), ()]
    counts = Counter(code for place in places[here] for code in sets[place])
    for code in sorted(counts, key=lambda code: (-counts[code], code))[:_MOST_CODES]:
        has = pd.Series(np.array([code in own for own in sets])[places])
        cells = has.map({True: "yes", False: "no"})
        named = Column(
            f"{column.name}={code}", "category", label=f"{column.title}, {coding.title(code)}"
        )
        sides = (cells.take(side[places[side] >= 0]) for side in (here, rest))
        yield Characteristic(named, (next(sides), next(sides)), ("yes",))
