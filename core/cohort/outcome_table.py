"""What happened to some patients, against the rest of the cohort."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.classes import class_phrase, followed_class
from casekin.cases.horizons import time_text, usual_horizon
from casekin.cases.outcomes import Target
from casekin.cases.wording import competing_name, event_name, outcome_title
from casekin.cohort.characteristics import Characteristics, count_of, middle_words
from casekin.cohort.space import ignores_outcome
from casekin.cohort.standing import standings
from casekin.evidence.curves import Curve
from casekin.evidence.estimate.intervals import wilson
from casekin.evidence.wording import percent, percents
from casekin.reading.doubts import open_questions
from casekin.retrieval.matcher import Matcher

_LEAST_EXPECTED = 5

Line = tuple[str, str, str]
"""What is counted, then the figure for these patients and for the rest."""
Test = tuple[str, float] | None


@dataclass(frozen=True, eq=False)
class OutcomeTable:
    lines: tuple[Line, ...] = ()
    headlines: tuple[Line, ...] = ()
    """The lines to show where there is little room."""
    note: str = ""
    curves: tuple[Curve | None, ...] = ()
    """For a time to an event: of these patients and of the rest."""
    risks: dict[str, float | None] = field(default_factory=dict)
    """For a time to an event: these patients' risks by the horizon, as JSON holds them."""


def outcome_table(
    cases: CaseBase, described: Characteristics, horizon: float | None = None
) -> OutcomeTable:
    known = cases.target.known
    if not known.any():
        return OutcomeTable()
    if questions := open_questions(cases):
        return OutcomeTable(
            note=f"No figure is given while a question is open. {questions[0].text}"
        )
    sides = described.here, described.rest
    table = _KINDS[cases.target.kind].table(cases, [side[known[side]] for side in sides], horizon)
    if all(known[side].all() for side in sides):
        return table
    blank = _line("Outcome not recorded", [count_of((~known[s]).sum(), len(s)) for s in sides])
    return replace(table, lines=(*table.lines, blank))


def outcome_test(matcher: Matcher, described: Characteristics) -> Test:
    """A test's name and p value for one of the groups against the rest.

    None if the outcome helped to form the groups, or if there are too few patients for the test.
    """
    target = matcher.cases.target
    sides = [target.take(side[target.known[side]]) for side in (described.here, described.rest)]
    if open_questions(matcher.cases):
        return None
    if not ignores_outcome(matcher) or min(len(side.values) for side in sides) < 2:
        return None
    return _KINDS[target.kind].test(*sides)


def _line(what: str, figures: list[str]) -> Line:
    return what, figures[0], figures[1]


def _classes(cases: CaseBase, sides: list[Ints], _: float | None) -> OutcomeTable:
    values, codes = cases.target.values, range(len(cases.target.classes))
    lines = [
        _line(class_phrase(cases, code), [_share(values[side] == code) for side in sides])
        for code in codes
    ]
    commonest = int(np.argmax([(values[sides[0]] == code).sum() for code in codes]))
    named = commonest if (followed := followed_class(cases)) is None else followed
    return OutcomeTable(tuple(lines), (lines[named],), "In brackets: a 95% interval.")


def _numbers(cases: CaseBase, sides: list[Ints], _: float | None) -> OutcomeTable:
    assert cases.schema.outcome is not None
    name = cases.schema.outcome.column
    medians = [middle_words(cases, name, cases.frame[name].take(side)) for side in sides]
    lines = (_line(f"{outcome_title(cases)}, median", medians),)
    return OutcomeTable(lines, lines, "In brackets: the middle half.")


def _times(cases: CaseBase, sides: list[Ints], horizon: float | None) -> OutcomeTable:
    horizon = usual_horizon(cases) if horizon is None else horizon
    curves = [_curve(cases.target.take(side)) for side in sides]
    when, rival = time_text(cases, horizon), competing_name(cases)
    causes = {"risk": (event_name(cases), curves)}
    if rival:
        causes["competing_risk"] = rival, [curve and of_competing(curve) for curve in curves]
    risks = [
        _line(f"Risk of {name} by {when}", [_risk_words(curve, horizon) for curve in own])
        for name, own in causes.values()
    ]
    names, places = standings(cases, horizon)
    counts = [
        _line(f"At {when}: {name}", [f"{(places[s] == at).sum():,} of {len(s):,}" for s in sides])
        for at, name in enumerate(names)
        if name
    ]
    note = "In brackets: a 95% interval. The risks allow for those last seen earlier."
    figures = {key: _risk(own[0], horizon) for key, (_, own) in causes.items()}
    figured = {key: risk and risk[0] for key, risk in figures.items()}
    return OutcomeTable((*risks, *counts), tuple(risks), note, tuple(curves), figured)


def of_competing(curve: Curve) -> Curve:
    """The same follow-up, with the competing status as the event."""
    return replace(curve, events=curve.competing, competing=curve.events)


def _share(hits: Bools) -> str:
    if not len(hits):
        return "none recorded"
    low, high = wilson(np.array([hits.mean()]), len(hits))
    interval = percents(low[0], high[0])
    return f"{hits.sum():,} of {len(hits):,} = {percent(hits.mean())} ({interval})"


def _curve(side: Target) -> Curve | None:
    count = len(side.values)
    if not count:
        return None
    return Curve(side.values, side.events, side.competing, np.full(count, 1 / count), count)


def _risk(curve: Curve | None, time: float) -> tuple[float, float, float] | None:
    """With its interval. A group whose last follow-up ended for good is known beyond that."""
    if curve is None or (time > curve.end and curve.masses.sum() < 1 - 1e-9):
        return None
    at: Floats = np.array([min(time, curve.end)])
    low, high = curve.interval(at)
    return float(curve.risk(at)[0]), low[0], high[0]


def _risk_words(curve: Curve | None, time: float) -> str:
    if risk := _risk(curve, time):
        return f"{percent(risk[0])} ({percents(*risk[1:])})"
    return "nobody followed that long" if curve else "none recorded"


def _class_test(here: Target, rest: Target) -> Test:
    present = np.union1d(here.values, rest.values)
    table = np.array([(side.values[:, None] == present).sum(axis=0) for side in (here, rest)])
    if len(present) <= 2:
        return ("Fisher's exact", stats.fisher_exact(table).pvalue) if present[1:].size else None
    test = stats.chi2_contingency(table)
    return ("chi-squared", test.pvalue) if test.expected_freq.min() >= _LEAST_EXPECTED else None


def _number_test(here: Target, rest: Target) -> Test:
    if len(np.union1d(here.values, rest.values)) < 2:
        return None
    return "Mann–Whitney", stats.mannwhitneyu(here.values, rest.values).pvalue


def _time_test(here: Target, rest: Target) -> Test:
    if here.events.sum() + rest.events.sum() < _LEAST_EXPECTED:
        return None
    followed = (stats.CensoredData.right_censored(s.values, ~s.events) for s in (here, rest))
    with np.errstate(invalid="ignore", divide="ignore"):
        chance = stats.logrank(*followed).pvalue
    competes = here.competing.any() or rest.competing.any()
    return ("cause-specific " * bool(competes) + "log-rank", chance) if chance >= 0 else None


@dataclass(frozen=True)
class _Kind:
    table: Callable[[CaseBase, list[Ints], float | None], OutcomeTable]
    test: Callable[[Target, Target], Test]


_KINDS = {
    "class": _Kind(_classes, _class_test),
    "number": _Kind(_numbers, _number_test),
    "time": _Kind(_times, _time_test),
}
