"""Rules of practice, such as "nobody over 80", which a smooth model of the choice would blur."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtr, xlogy

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.evidence.estimate.model.variables import Variables
from casekin.storable import storable

Side = Literal["above", "below", "equal", "blank"]

MOST_FEATURES = 300
BY_CHANCE = 2e-3  # of finding any gap at all where treatment was drawn by lot


@storable("treatment-condition")
@dataclass(frozen=True)
class GapCondition:
    """To be on one ``side`` of a feature's ``code``."""

    feature: int
    side: Side
    code: float

    def holds(self, codes: Codes) -> Bools:
        values = codes[:, self.feature]
        if self.side == "blank":
            return np.isnan(values)
        compare = {"above": np.greater, "below": np.less, "equal": np.equal}[self.side]
        return compare(values, self.code)


@storable("treatment-border")
@dataclass(frozen=True, eq=False)
class Border:
    """To have a weighted sum of several features below an ``edge``, as with a clinical score."""

    variables: Variables
    slopes: Floats
    edge: float
    bent: bool
    """Whether numbers count by their normal score and its square, or on their own scale."""

    @property
    def features(self) -> list[int]:
        """The weightiest first."""
        order = np.argsort(-np.abs(self.slopes), kind="stable")[: np.count_nonzero(self.slopes)]
        features = self.variables.features
        return list(dict.fromkeys(features[order % len(features)].tolist()))

    def holds(self, codes: Codes) -> Bools:
        terms = border_terms(self.variables, codes, bent=self.bent)
        return np.einsum("cv,v->c", terms, self.slopes) < self.edge


def border_terms(variables: Variables, codes: Codes, *, bent: bool) -> Floats:
    """One for each variable, and if ``bent`` then one more for each number."""
    lines, count = variables.read(codes, base=False).lines, variables.numbers
    if bent:
        return np.hstack([lines, variables.can_bend[:count] * (lines[:, :count] ** 2 - 1) / 2])
    own = variables.standard(codes, np.arange(count))
    lines[:, :count] = np.where(np.isnan(own), lines[:, :count], own)
    return lines


@storable("treatment-gap")
@dataclass(frozen=True)
class Gap:
    """Of the ``cases`` that meet all the ``conditions``, only ``had`` were given the option."""

    option: int
    conditions: tuple[GapCondition | Border, ...]
    cases: int
    had: int

    @property
    def features(self) -> list[int]:
        each = (c.features if isinstance(c, Border) else [c.feature] for c in self.conditions)
        return [feature for own in each for feature in own]

    def holds(self, codes: Codes) -> Bools:
        return np.logical_and.reduce([one.holds(codes) for one in self.conditions])


def least_chances(shares: Floats) -> Floats:
    """With a lower chance of an option than this, a patient almost never had it."""
    return np.minimum(0.04, shares / 5)


def find_gaps(codes: Codes, given: Ints, numeric: Bools, plain: Bools) -> tuple[Gap, ...]:
    """Those that one feature marks out, the widest first."""
    features, shares = np.flatnonzero(plain), np.bincount(given) / len(given)
    if len(features) > MOST_FEATURES:
        return ()
    limits, level = least_chances(shares) / 2, BY_CHANCE / (10 * len(shares) * len(plain))
    gaps = [
        Gap(option, (condition,), cases, had)
        for option in range(len(shares))
        for feature in features.tolist()
        for condition, cases, had in rare_groups(
            feature, codes[:, feature], given == option, numeric[feature], limits[option]
        )
        if bdtr(had, cases, shares[option]) < level
    ]
    return tuple(sorted(gaps, key=lambda gap: -gap.cases))


def rare_groups(
    feature: int, values: Floats, had: Bools, numeric: bool, limit: float
) -> Iterator[tuple[GapCondition, int, int]]:
    """Where at most the share ``limit`` had it: with the cases there, and those that did."""
    blank = np.isnan(values)
    if blank.any() and had[blank].mean() <= limit:
        yield GapCondition(feature, "blank", 0.0), int(blank.sum()), int(had[blank].sum())
    levels, places, cases = np.unique(values[~blank], return_inverse=True, return_counts=True)
    hits: Floats = np.bincount(places, had[~blank], len(levels)).astype(float)
    if not numeric:
        for at in np.flatnonzero(hits <= limit * cases).tolist():
            yield GapCondition(feature, "equal", float(levels[at])), int(cases[at]), int(hits[at])
        return
    ends: dict[Side, slice] = {"below": slice(None), "above": slice(None, None, -1)}
    for side, order in ends.items():
        within, taken = np.cumsum(cases[order])[:-1], np.cumsum(hits[order])[:-1]
        if (rare := taken <= limit * within).any():
            fit = _fit(taken, within) + _fit(hits.sum() - taken, cases.sum() - within)
            at = int(np.where(rare, fit, -np.inf).argmax())
            edge = float(levels[order][at + 1])
            yield GapCondition(feature, side, edge), int(within[at]), int(taken[at])


def _fit(hits: Floats, cases: Ints) -> Floats:
    """The log likelihood of a group under its own share."""
    return xlogy(hits, hits / cases) + xlogy(cases - hits, 1 - hits / cases)
