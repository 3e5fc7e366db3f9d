"""Values that cannot be right for the cohort: a slip, another unit, or 0 for a blank."""

import re

import numpy as np

from casekin.arrays import Codes, Floats, Ints
from casekin.cases.derived.course import Course
from casekin.cases.display import show
from casekin.evidence.wording import together
from casekin.retrieval.matcher import Matcher

_FEWEST = 20  # recorded values, before their sign or range says anything
_MOST_FEATURES = 100  # in a view; among more, one value is far out by chance
_MOST_NAMED = 4
_OLDEST = 122
_NOT_READINGS = ("trend", "count", "since")  # of a course: they have no unit to get wrong
_AGE = re.compile(r"(?<![a-z])age(?![a-z])", re.IGNORECASE)


def impossible_values(matcher: Matcher, codes: Codes) -> list[str]:
    """For each query, a sentence that names such values; empty if it has none."""
    encoding = matcher.encoding
    found: list[list[str]] = [[] for _ in codes]
    outside = ((codes < 0) | (codes > 1)) & ~encoding.categorical & encoding.plain
    for feature in np.flatnonzero(outside.any(axis=0)).tolist():
        column = matcher.cases.schema.by_name[encoding.names[feature]]
        if isinstance(made := column.derivation, Course) and made.summary in _NOT_READINGS:
            continue
        stored = np.unique(matcher.cases.frame[column.name].dropna(), return_counts=True)
        wide = len(encoding.view_features[encoding.views[feature]]) > _MOST_FEATURES
        if wide or column.kind != "number" or stored[1].sum() < _FEWEST or len(stored[0]) < 2:
            continue
        span = " to ".join(show(column, end) for end in stored[0][[0, -1]])
        is_age = bool(_AGE.search(column.title)) and 18 <= stored[0][-1] <= _OLDEST
        for query in np.flatnonzero(outside[:, feature]):
            value = encoding.decode(feature, codes[query, feature])
            value = 0.0 if abs(value) < 1e-9 * abs(stored[0][0]) else value
            if _cannot_be(value, *stored) or (is_age and value > _OLDEST):
                found[query].append(f"{column.title} is {show(column, value)} (stored: {span})")
    return [_sentence(named) if named else "" for named in found]


def _cannot_be(value: float, stored: Floats, counts: Ints) -> bool:
    low, high = stored[0], stored[-1]
    if value < 0 <= low:
        return True
    if value == 0 < low:
        # 0 is a real value where it is just the next step of a count, or all but the lowest one.
        median = stored[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
        return bool(low > 1.5 * np.diff(stored).min() and low > 0.02 * median)
    if value > 2 * high - low and low >= 0:
        # A skewed lab reaches far, so it must be far out on the scale of its logarithm too.
        return bool(value > high * max(np.sqrt(high / stored[stored > 0][0]), 1.5))
    return False


def _sentence(named: list[str]) -> str:
    more = [f"{len(named) - _MOST_NAMED} more"] * (len(named) > _MOST_NAMED)
    these, it = ("This value", "it") if len(named) == 1 else ("These values", "them")
    return (
        f"{these} cannot be right for this cohort: {together(named[:_MOST_NAMED] + more)}. "
        f"Correct {it} and check the unit, or leave blank what was not measured."
    )
