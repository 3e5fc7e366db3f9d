"""Cases that no other case is much like."""

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.display import show
from casekin.cohort.duplicates import plain_gaps
from casekin.evidence.estimate.votes import Nearest
from casekin.evidence.impossible import plausible_by_feature
from casekin.retrieval.matcher import Matcher
from casekin.sources.records.impossible import left_out_text
from casekin.sources.records.marks import records_left_out

_FENCE = 1.5  # Tukey's
_OTHERS_RANGE = 0.25
_LEAST_VALUES = 20
_SMALL_GAP = 0.05
_MOST_REASONS = 2


def find_outliers(matcher: Matcher, rows: Ints, isolation: Floats, closest: Ints) -> dict[int, str]:
    """Stored rows, each with the values that set it furthest apart."""
    codes = matcher.codes
    usual = _gaps(codes[rows], codes[closest[:, 0]]).mean(axis=0) + _SMALL_GAP
    found = _impossible(matcher, rows)
    found |= {row: why for row, why in _extreme_values(matcher, rows).items() if row not in found}
    for place in np.argsort(-isolation, kind="stable")[: (isolation > _FENCE).sum()]:
        row, others = int(rows[place]), closest[place][closest[place] >= 0]
        found.setdefault(row, _reason(matcher, row, others, usual))
    return found


def _reason(matcher: Matcher, row: int, others: Ints, usual: Floats) -> str:
    """Only a value that none of the closest cases has, or lies around, is a reason."""
    cases, own, theirs = matcher.cases, matcher.codes[row], matcher.codes[others]
    if not len(others):
        return "No other case has any of its values recorded."
    nearest = np.where(np.isnan(theirs), np.inf, _gaps(own, theirs)).min(axis=0)
    named = matcher.encoding.categorical & ~matcher.encoding.ordered
    around = (theirs <= own).any(axis=0) & (theirs >= own).any(axis=0) & ~named
    apart = np.where(around | np.isinf(nearest), 0, nearest) / usual * matcher.encoding.named
    reasons = []
    for feature in np.argsort(-apart, kind="stable")[: min((apart > 0).sum(), _MOST_REASONS)]:
        column = cases.schema.by_name[matcher.encoding.names[feature]]
        rising = others[np.argsort(theirs[:, feature])]
        value, *values = (show(column, v) for v in cases.frame[column.name].take([row, *rising]))
        values = list(dict.fromkeys(filter(None, values)))
        span = " to ".join(dict.fromkeys([values[0], values[-1]]))
        if value not in values:
            have = " or ".join(values) if named[feature] else span
            reasons.append(f"{column.title} is {value}, where its closest cases have {have}.")
    if (blank := np.isnan(own).sum()) >= len(own) / 2:
        reasons.append(f"{blank:,} of its {len(own):,} values are not recorded.")
    return " ".join(reasons) or "No one value stands out, but few cases have this combination."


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


def _impossible(matcher: Matcher, rows: Ints) -> dict[int, str]:
    """Values and records that cannot be right, whether too low or too high."""
    cases, found = matcher.cases, dict[int, str]()
    for feature, own in plausible_by_feature(matcher).items():
        column = cases.schema.by_name[matcher.encoding.names[feature]]
        values = cases.frame[column.name].to_numpy(float)
        low, high = (show(column, end) for end in own.span)
        wrong = rows[own.possible.exclude(values[rows])]
        others = "all other cases" if len(wrong) == 1 else "nearly all cases"
        for row in wrong.tolist():
            said = f"{column.title} is {show(column, values[row])}; {others} have {low} to {high}."
            found.setdefault(row, said)
    for row, named in records_left_out(cases).items():
        if row in rows:
            found.setdefault(row, left_out_text(named))
    return found


def _extreme_values(matcher: Matcher, rows: Ints) -> dict[int, str]:
    """Values so far out that all the others fit in a quarter of their column's range."""
    cases, encoding = matcher.cases, matcher.encoding
    numbers = ~encoding.categorical & encoding.plain
    codes, names = matcher.codes[:, numbers], np.array(encoding.names, dtype=object)[numbers]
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
