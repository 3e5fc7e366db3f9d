"""What sets some cases apart from the rest of the cohort. Every patient is counted once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cohort.sampling import one_per_patient, sample
from casekin.cohort.space import CaseSpace
from casekin.evidence.wording import number, percent
from casekin.retrieval.matcher import Matcher

_MOST_TRAITS = 8
_MOST_RANKED = 3000
_MOST_FOR_TYPICAL = 300
_LEAST_STRENGTH = 0.05
_FEW_VALUES = 6


@dataclass(frozen=True)
class Trait:
    title: str
    here: str
    rest: str
    brief: str
    """Such as "higher age"."""
    strength: float
    """From 0 to 1: the difference of two shares, or for a number the rank-biserial correlation."""


@dataclass(frozen=True, eq=False)
class Characteristics:
    here: Ints
    """One chosen case of each patient who has any."""
    rest: Ints
    """One case of each other patient."""
    traits: tuple[Trait, ...]
    typical: int | None
    """The case that is on average most similar to the others."""


def characterise(space: CaseSpace, rows: Ints, among: Bools | None = None) -> Characteristics:
    """The rest are the other patients, of the cases ``among`` if that is given."""
    cases = space.matcher.cases
    here = one_per_patient(cases, rows)
    others = ~np.isin(cases.patients, cases.patients[here])
    rest = one_per_patient(cases, np.flatnonzero(others if among is None else others & among))
    traits = _traits(space, here, rest) if len(rest) else ()
    return Characteristics(here, rest, traits, _typical(space, here))


def count_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({percent(count / total)})" if total else "none recorded"


def _typical(space: CaseSpace, rows: Ints) -> int | None:
    rows = rows[np.isin(rows, space.rows)]
    if not space.whole:
        rows = sample(space.matcher.cases, rows, _MOST_FOR_TYPICAL)
    if len(rows) < 3:
        return None
    return int(rows[np.nansum(space.among(rows), axis=1).round(9).argmax()])


def _traits(space: CaseSpace, here: Ints, rest: Ints) -> tuple[Trait, ...]:
    """Ranked on a sample of each side, then described on all patients."""
    matcher, cases = space.matcher, space.matcher.cases
    ours, theirs = (matcher.codes[sample(cases, side, _MOST_RANKED)] for side in (here, rest))
    categorical = matcher.encoding.categorical & ~matcher.encoding.ordered
    by_value = np.zeros(len(categorical))
    by_value[~categorical] = _rank_biserial(ours[:, ~categorical], theirs[:, ~categorical])
    telling = {}
    for feature in np.flatnonzero(categorical):
        telling[feature], by_value[feature] = _telling_level(ours[:, feature], theirs[:, feature])
    blank_here, blank_rest = np.isnan(ours).mean(axis=0), np.isnan(theirs).mean(axis=0)
    # A difference among the few who have a value says less about the group.
    by_value *= np.sqrt((1 - blank_here) * (1 - blank_rest))
    by_blank = blank_here - blank_rest
    # Columns are often blank together, so the most telling blank speaks for them all.
    blankest = np.abs(by_blank).argmax()
    alike = np.abs(by_blank - by_blank[blankest]) < _LEAST_STRENGTH
    gaps = by_value.copy()
    if abs(by_blank[blankest]) > abs(by_value[blankest]):
        gaps[blankest] = by_blank[blankest]
    strengths = np.abs(gaps).round(9) * matcher.encoding.named

    traits, levels = [], matcher.encoding.levels
    for feature in np.argsort(-strengths, kind="stable")[:_MOST_TRAITS]:
        if strengths[feature] < _LEAST_STRENGTH:
            break
        name = matcher.encoding.names[feature]
        title, label = cases.schema.by_name[name].title, cases.schema.by_name[name].label or name
        sides = [cases.frame[name].take(side) for side in (here, rest)]
        more = gaps[feature] > 0
        if gaps[feature] != by_value[feature]:
            others = f" (and {alike.sum() - 1} more)" if alike.sum() > 1 else ""
            brief = f"{label}{others} {'more' if more else 'less'} often blank"
            title += " not recorded"
            words = [count_of(side.isna().sum(), len(side)) for side in sides]
        elif categorical[feature] or cases.frame[name].nunique() == 2:
            # The median of a yes/no column that is coded 0 and 1 says little.
            code = telling.get(feature, np.nanmax(matcher.codes[:, feature]))
            level = (
                matcher.encoding.decode(feature, code)
                if name in levels
                else cases.frame[name].max()
            )
            value = show(cases.schema.by_name[name], level)
            brief = f"{label} {'more' if more else 'less'} often {value}"
            title += f" is {value}"
            words = [count_of((side == level).sum(), side.count()) for side in sides]
        else:
            up, down = (
                ("later", "earlier") if name in matcher.encoding.dates else ("higher", "lower")
            )
            brief = f"{up if more else down} {label}"
            words = [] if name in levels else [middle_words(cases, name, side) for side in sides]
            if len({w.split()[0] for w in words}) < 2 or cases.frame[name].nunique() <= _FEW_VALUES:
                title, words = _from_cut(matcher, feature, here, rest)
        traits.append(Trait(title, words[0], words[1], brief, float(strengths[feature])))
    return tuple(traits)


def _from_cut(matcher: Matcher, feature: int, here: Ints, rest: Ints) -> tuple[str, list[str]]:
    """The shares from the value at which they differ most, for where medians would tell nothing."""
    codes = matcher.codes[:, feature]
    sides = [np.sort(codes[side][~np.isnan(codes[side])]) for side in (here, rest)]
    cuts = np.union1d(*sides)
    ours, theirs = (len(side) - np.searchsorted(side, cuts) for side in sides)
    best = np.abs(ours / len(sides[0]) - theirs / len(sides[1])).argmax()
    column = matcher.cases.schema.by_name[matcher.encoding.names[feature]]
    value = show(column, matcher.cases.frame[column.name].iloc[(codes == cuts[best]).argmax()])
    onward = " or later" if column.kind == "date" else " or higher"
    title = f"{column.title} is {value}{onward * bool(cuts[best] < np.nanmax(codes))}"
    return title, [count_of(ours[best], len(sides[0])), count_of(theirs[best], len(sides[1]))]


def middle_words(cases: CaseBase, name: str, values: pd.Series) -> str:
    """The median and the middle half."""
    if not values.count():
        return "none recorded"
    quartiles = values.dropna().quantile([0.25, 0.5, 0.75])
    column = cases.schema.by_name[name]
    if column.kind == "date":
        low, middle, high = (show(column, day.normalize()) for day in quartiles)
    else:
        # Three digits, or as many more as tell the quartiles apart.
        digits = next((d for d in range(3, 9) if _distinct(quartiles, d)), 3)
        low, middle, high = (number(value, digits) for value in quartiles)
    return f"{middle} ({low} to {high})"


def _distinct(values: pd.Series, digits: int) -> bool:
    return len({number(value, digits) for value in values}) == values.nunique()


def _rank_biserial(ours: Floats, theirs: Floats) -> Floats:
    ranks = pd.DataFrame(np.concatenate([ours, theirs])).rank().to_numpy()
    here, rest = (~np.isnan(ours)).sum(axis=0), (~np.isnan(theirs)).sum(axis=0)
    wins = np.nansum(ranks[: len(ours)], axis=0) - here * (here + 1) / 2
    return (2 * wins - here * rest) / np.maximum(here * rest, 1)


def _telling_level(ours: Floats, theirs: Floats) -> tuple[int, float]:
    """The category whose share differs most; of two that differ alike, the one commoner here."""
    sides = [side[~np.isnan(side)].astype(np.int64) for side in (ours, theirs)]
    width = max(side.max(initial=0) for side in sides) + 1
    here, rest = (np.bincount(side, minlength=width) / max(len(side), 1) for side in sides)
    gaps = here - rest
    level = int((np.abs(gaps) + 1e-9 * np.sign(gaps)).argmax())
    return level, float(gaps[level])
