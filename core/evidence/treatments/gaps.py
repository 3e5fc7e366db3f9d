"""Rules of practice, such as "nobody over 80", which a smooth model of the choice would blur."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtr, xlogy

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.storable import storable

Side = Literal["above", "below", "equal", "blank"]

_MOST_FEATURES = 300
_BY_CHANCE = 2e-3  # of finding any gap at all where treatment was drawn by lot


@storable("treatment-gap")
@dataclass(frozen=True)
class Gap:
    """Of ``cases`` on one ``side`` of a feature's ``code``, only ``had`` were given the option."""

    option: int
    feature: int
    side: Side
    code: float
    cases: int
    had: int

    def holds(self, codes: Codes) -> Bools:
        values = codes[:, self.feature]
        if self.side == "blank":
            return np.isnan(values)
        compare = {"above": np.greater, "below": np.less, "equal": np.equal}[self.side]
        return compare(values, self.code)


def least_chances(shares: Floats) -> Floats:
    """With a lower chance of an option than this, a patient almost never had it."""
    return np.minimum(0.04, shares / 5)


def find_gaps(codes: Codes, given: Ints, numeric: Bools, plain: Bools) -> tuple[Gap, ...]:
    """The widest first."""
    features, shares = np.flatnonzero(plain), np.bincount(given) / len(given)
    if len(features) > _MOST_FEATURES:
        return ()
    limits, level = least_chances(shares) / 2, _BY_CHANCE / (10 * len(shares) * len(plain))
    gaps = [
        gap
        for option in range(len(shares))
        for feature in features.tolist()
        for gap in _of(
            option, feature, codes[:, feature], given == option, numeric[feature], limits[option]
        )
        if bdtr(gap.had, gap.cases, shares[option]) < level
    ]
    return tuple(sorted(gaps, key=lambda gap: -gap.cases))


def _of(
    option: int, feature: int, values: Floats, had: Bools, numeric: bool, limit: float
) -> Iterator[Gap]:
    blank = np.isnan(values)
    if blank.any() and had[blank].mean() <= limit:
        yield Gap(option, feature, "blank", 0.0, int(blank.sum()), int(had[blank].sum()))
    levels, places, cases = np.unique(values[~blank], return_inverse=True, return_counts=True)
    hits = np.bincount(places, had[~blank], len(levels))
    if not numeric:
        for at in np.flatnonzero(hits <= limit * cases):
            yield Gap(option, feature, "equal", float(levels[at]), int(cases[at]), int(hits[at]))
        return
    ends: dict[Side, slice] = {"below": slice(None), "above": slice(None, None, -1)}
    for side, order in ends.items():
        within, taken = np.cumsum(cases[order])[:-1], np.cumsum(hits[order])[:-1]
        if (rare := taken <= limit * within).any():
            fit = _fit(taken, within) + _fit(hits.sum() - taken, cases.sum() - within)
            at = int(np.where(rare, fit, -np.inf).argmax())
            edge = float(levels[order][at + 1])
            yield Gap(option, feature, side, edge, int(within[at]), int(taken[at]))


def _fit(hits: Floats, cases: Ints) -> Floats:
    """The log likelihood of a group under its own share."""
    return xlogy(hits, hits / cases) + xlogy(cases - hits, 1 - hits / cases)
