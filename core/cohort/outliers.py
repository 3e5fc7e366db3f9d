"""Cases that no other case is much like."""

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.display import show
from casekin.cohort.duplicates import plain_gaps
from casekin.evidence.votes import Nearest
from casekin.retrieval.matcher import Matcher

_FENCE = 1.5  # Tukey's
_OTHERS_RANGE = 0.25
_LEAST_VALUES = 20
_SMALL_GAP = 0.05


def find_outliers(matcher: Matcher, rows: Ints, isolation: Floats, closest: Ints) -> dict[int, str]:
    """Stored rows, each with the value that sets it furthest apart."""
    cases, codes = matcher.cases, matcher.codes
    usual = _gaps(codes[rows], codes[closest[:, 0]]).mean(axis=0) + _SMALL_GAP
    found = _extreme_values(matcher, rows)
    for place in np.argsort(-isolation, kind="stable")[: (isolation > _FENCE).sum()]:
        row, others = int(rows[place]), closest[place][closest[place] >= 0]
        gaps = _gaps(codes[row], codes[others]).sum(axis=0)
        words = "Few cases or none are like it."
        if gaps.any():
            column = cases.schema.by_name[matcher.encoding.names[(gaps / usual).argmax()]]
            own, *theirs = (show(column, v) for v in cases.frame[column.name].take([row, *others]))
            words = (
                f"Far from even its closest cases. {column.title} is {own}; "
                f"they have {', '.join(value or 'a blank' for value in theirs)}."
            )
        found.setdefault(row, words)
    return found


def _gaps(ours: Floats, theirs: Floats) -> Floats:
    return np.nan_to_num(np.abs(ours - theirs)).clip(max=1)


def isolation_of(matcher: Matcher, rows: Ints, closest: Nearest) -> Floats:
    """Under the distance or by plain resemblance, whichever is greater: a forest puts an extreme
    case in the same leaves as a merely high one."""
    apart = 1 - np.nan_to_num(matcher.similarity(closest.distances)).mean(axis=1)
    own = matcher.codes[rows]
    gaps = np.column_stack([plain_gaps(own, matcher.codes[others]) for others in closest.rows.T])
    unlike = np.ma.masked_where((closest.rows < 0) | np.isnan(gaps), gaps).mean(axis=1).filled(1.0)
    return np.maximum(_beyond_quartile(apart), _beyond_quartile(unlike))


def _beyond_quartile(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.25, 0.75])
    return (values - high) / (high - low or values.std() or 1.0)


def _extreme_values(matcher: Matcher, rows: Ints) -> dict[int, str]:
    """Values so far out that all the others fit in a quarter of their column's range."""
    cases, encoding = matcher.cases, matcher.encoding
    codes = matcher.codes[:, ~encoding.categorical]
    names = np.array(encoding.names, dtype=object)[~encoding.categorical]
    found: dict[int, str] = {}
    for odd in (_alone_above(codes), _alone_above(1 - codes)):
        for place, feature in np.argwhere(odd[rows]):
            column, values = cases.schema.by_name[names[feature]], cases.frame[names[feature]]
            others = values.drop(index=rows[place])
            found.setdefault(
                int(rows[place]),
                f"{column.title} is {show(column, values.iloc[rows[place]])}; all other cases have "
                f"{show(column, others.min())} to {show(column, others.max())}.",
            )
    return found


def _alone_above(codes: Floats) -> Bools:
    high = codes > _OTHERS_RANGE
    others_vary = ((codes > 0) & ~high).any(axis=0)
    enough = (~np.isnan(codes)).sum(axis=0) >= _LEAST_VALUES
    return high & (high.sum(axis=0) == 1) & others_vary & enough
