"""Which numbers a column can hold, judged from the numbers that it does hold.

A wrong unit or a slipped decimal point multiplies a value, so a positive quantity is judged by
ratios: a cholesterol of 5 is close to 126 on a line, and 25 times too small. The same limits serve
a patient's fields, their records, the Cases page and the list of outliers.
"""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools, Floats
from casekin.cases.schema import Column
from casekin.cases.units import is_age

FEWEST = 20
"""Recorded values, before their sign or their range says anything."""
MOST_JUDGED = 100
"""Features in a view. Among more, as in a panel of genes, some value is far out by chance."""
_FEWEST_DISTINCT = 10  # before one of them can stand apart from the others
_MOST_SLIPS = 0.2  # of the values; more are a group of patients
_LEAST_RATIO = 1.5  # a smaller change is no other unit
_NEAR_ZERO = 0.02  # of the typical value
_TAIL = 0.005
_OLDEST = 122


@dataclass(frozen=True)
class Limits:
    """A value is within them from ``low`` to ``high``, and from ``least`` to 0."""

    low: float | Floats = -np.inf
    high: float | Floats = np.inf
    least: float | Floats = np.inf
    """For a positive quantity where 0, or a code such as -1, occurs too."""

    def exclude(self, values: Floats) -> Bools:
        """Which of ``values`` lie outside. A blank does not."""
        outside = (values < self.low) | (values > self.high)
        return outside & ~((self.least <= values) & (values <= 0))


@dataclass(frozen=True)
class Plausible:
    possible: Limits = Limits()
    """A value outside them cannot be right."""
    usual: Limits = Limits()
    """A value outside them may be right, but few cases can vouch for it."""
    span: tuple[float, float] = (np.nan, np.nan)
    """The lowest and the highest of the column's possible values."""


def plausible(values: Floats, column: Column | None = None) -> Plausible:
    """From a column's ``values``, among which may be blanks and a few that cannot be right."""
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return Plausible()
    negative = np.unique(values[values < 0])  # one whole number alone is a code, such as -1
    signed = len(negative) > 1 or (negative % 1).any() or values[-1] <= 0
    possible = usual = Limits()
    if len(values) >= FEWEST and values[0] < values[-1]:
        possible, usual = _on_a_line(values) if signed else _by_ratio(values)
    if column and _is_adult_age(column, values):
        possible = Limits(np.maximum(possible.low, 0.0), np.minimum(possible.high, _OLDEST))
    kept = values[~possible.exclude(values)]
    return Plausible(possible, usual, (float(kept[0]), float(kept[-1])))


def _by_ratio(values: Floats) -> tuple[Limits, Limits]:
    positive = values[values > 0]
    distinct, middle = np.unique(positive), float(np.median(positive))
    least = float(values[0]) if values[0] <= 0 else np.inf
    if len(distinct) < 2:
        return Limits(0.0, 3 * middle, least), Limits()

    # A tail reaches as far again as it has come; a long upper one half as far, by ratio.
    def above(top: Floats) -> Floats:
        return np.maximum(2 * top - distinct[0], top * np.sqrt(top / middle).clip(_LEAST_RATIO))

    def below(bottom: Floats) -> Floats:
        return bottom / (middle / bottom).clip(_LEAST_RATIO)

    kept = _joined(positive, below(distinct), above(distinct))
    bottom, top = kept[:1], kept[-1:]
    low, high = float(below(bottom)[0]), float(above(top)[0])
    rare, rarely = np.quantile(kept, [_TAIL, 1 - _TAIL], method="nearest").tolist()
    usual_low = rare / max(np.sqrt(middle / rare), _LEAST_RATIO)
    usual_high = max(rarely * max(np.sqrt(rarely / middle), _LEAST_RATIO), 2 * rarely - rare)
    # 0 is a real value where it is the next step of a count, or all but the lowest value.
    if bottom[0] <= max(_LEAST_RATIO * np.diff(distinct).min(), _NEAR_ZERO * middle):
        low, least = 0.0, min(least, 0.0)
    elif low > middle / 2 and len(kept) >= (1 - _MOST_SLIPS) * len(values):
        least = np.inf  # nothing so steady, as a pH or a temperature is, is ever 0
    return Limits(low, high, least), Limits(usual_low, usual_high, least)


def _on_a_line(values: Floats) -> tuple[Limits, Limits]:
    """For a quantity that takes either sign, such as a base excess."""
    distinct = np.unique(values)
    first, last = np.quantile(distinct, [0.05, 0.95], method="nearest")
    kept = _joined(values, distinct - 2 * (last - distinct), distinct + 2 * (distinct - first))
    reach = 2 * (kept[-1] - kept[0])
    return Limits(float(kept[0] - reach), float(kept[-1] + reach)), Limits()


def _joined(values: Floats, below: Floats, above: Floats) -> Floats:
    """The sorted ``values``, from their middle out to the first step that is too long each way.

    ``below`` and ``above`` say how far a step may go from each distinct value.
    """
    distinct, starts = np.unique(values, return_index=True)
    if len(distinct) < _FEWEST_DISTINCT:
        return values
    few, cuts = _MOST_SLIPS * len(values), starts[1:]
    outer = np.abs(np.arange(1, len(distinct)) / len(distinct) - 0.5) >= 0.25
    lower = cuts[(distinct[:-1] < below[1:]) & outer & (cuts <= few)]
    upper = cuts[(distinct[1:] > above[:-1]) & outer & (len(values) - cuts <= few)]
    return values[lower.max(initial=0) : upper.min(initial=len(values))]


def _is_adult_age(column: Column, values: Floats) -> bool:
    in_years = column.implied_unit in ("", "years") and is_age(column.label or column.name)
    return in_years and 18 <= float(np.quantile(values, 0.75, method="lower")) <= _OLDEST
