"""What happened to some patients, against the rest of the cohort."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from casekin.arrays import Bools, Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import Target
from casekin.cohort.characteristics import Characteristics, count_of, middle_words
from casekin.cohort.grouping import Grouping
from casekin.cohort.space import ignores_outcome
from casekin.evidence.followup import time_text, usual_horizon
from casekin.evidence.intervals import wilson
from casekin.evidence.survival import Curve
from casekin.evidence.wording import percent, percents

_LEAST_EXPECTED = 5


@dataclass(frozen=True, eq=False)
class OutcomeTable:
    lines: tuple[tuple[str, str, str], ...]
    """What is counted, then the figure for these patients and for the rest."""
    headline: str
    """The one line to show where there is room for one."""
    curves: tuple[Curve | None, ...]
    """For a time-to-event outcome: of these patients and of the rest."""


def outcome_table(cases: CaseBase, described: Characteristics) -> OutcomeTable:
    outcome, target = cases.schema.outcome, cases.target
    if outcome is None or not target.known.any():
        return OutcomeTable((), "", ())
    sides = described.here, described.rest
    here, rest = (target.take(side[target.known[side]]) for side in sides)
    column = cases.schema.by_name[outcome.column]
    curves: tuple[Curve | None, ...] = ()
    if target.kind == "class":
        lines = [
            (f"{column.title} is {label}", _share(here.values == code), _share(rest.values == code))
            for code, label in enumerate(target.classes)
        ]
    elif target.kind == "number":
        ours, theirs = (
            middle_words(cases, column.name, cases.frame[column.name].take(s)) for s in sides
        )
        lines = [(f"{column.title}, median", ours, theirs)]
    else:
        curves = _curve(here), _curve(rest)
        horizon = usual_horizon(cases)
        when = time_text(cases, horizon)
        ours, theirs = (f"{side.events.sum():,} in {len(side.events):,}" for side in (here, rest))
        lines = [
            ("Events in patients followed", ours, theirs),
            (f"Risk by {when}", _risk(curves[0], horizon), _risk(curves[1], horizon)),
        ]
    # Of classes the rarest, which is usually the one that is feared.
    counts = np.bincount(target.values[target.known].astype(int)) if target.classes else None
    what, ours, _ = lines[-1 if counts is None else np.where(counts, counts, np.inf).argmin()]
    headline = f"{what}: {ours}"
    if not (target.known[described.here].all() and target.known[described.rest].all()):
        ours, theirs = (count_of((~target.known[side]).sum(), len(side)) for side in sides)
        lines.append(("Outcome not recorded", ours, theirs))
    return OutcomeTable(tuple(lines), headline, curves)


def outcome_test(grouping: Grouping, described: Characteristics) -> tuple[str, float] | None:
    """A test's name and p value for one of the groups against the rest.

    None if the outcome helped to form the groups, or if there are too few patients for the test.
    """
    matcher = grouping.space.matcher
    target = matcher.cases.target
    here, rest = (
        target.take(side[target.known[side]]) for side in (described.here, described.rest)
    )
    both = np.concatenate([here.values, rest.values])
    if not ignores_outcome(matcher) or min(len(here.values), len(rest.values)) < 2:
        return None
    if target.kind == "time":
        if here.events.sum() + rest.events.sum() < _LEAST_EXPECTED:
            return None
        followed = (stats.CensoredData.right_censored(s.values, ~s.events) for s in (here, rest))
        with np.errstate(invalid="ignore", divide="ignore"):
            chance = stats.logrank(*followed).pvalue
        return ("log-rank", chance) if np.isfinite(chance) else None
    if np.ptp(both) == 0:
        return None
    if target.kind == "number":
        return "Mann–Whitney", stats.mannwhitneyu(here.values, rest.values).pvalue
    table = np.array(
        [(side.values[:, None] == np.unique(both)).sum(axis=0) for side in (here, rest)]
    )
    if table.shape == (2, 2):
        return "Fisher's exact", stats.fisher_exact(table).pvalue
    test = stats.chi2_contingency(table)
    return ("chi-squared", test.pvalue) if test.expected_freq.min() >= _LEAST_EXPECTED else None


def _share(hits: Bools) -> str:
    if not len(hits):
        return "none recorded"
    low, high = wilson(np.array([hits.mean()]), len(hits))
    return f"{hits.sum():,} of {len(hits):,} = {_with_interval(hits.mean(), low, high)}"


def _curve(side: Target) -> Curve | None:
    count = len(side.values)
    if not count:
        return None
    return Curve(side.values, side.events, np.zeros(count, bool), np.full(count, 1 / count), count)


def _risk(curve: Curve | None, time: float) -> str:
    if curve is None:
        return "none recorded"
    if time > curve.end:
        return "nobody followed that long"
    at = np.array([time])
    return _with_interval(curve.risk(at)[0], *curve.interval(at))


def _with_interval(share: float, low: Floats, high: Floats) -> str:
    return f"{percent(share)} ({percents(low[0], high[0])})"
