"""Several outcomes in one cohort: their names, and the cases as each of them sees them."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from casekin.cases.casebase import CaseBase
from casekin.cases.follow_up import counted_time, on_typed_time
from casekin.cases.horizons import time_unit, usual_horizon
from casekin.cases.outcomes import ClassOutcome, NumberOutcome, Outcome, TimeOutcome
from casekin.cases.schema import Schema
from casekin.cases.stated import Also, Endpoints
from casekin.cases.units import DAYS_IN
from casekin.cases.wording import outcome_title
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.text import fold_name, quoted

_VIEWS: WeakKeyDictionary[CaseBase, dict[str, CaseBase]] = WeakKeyDictionary()


def outcomes_of(schema: Schema) -> dict[str, Outcome]:
    """By name, the main one first."""
    if schema.outcome is None:
        return {}
    typed = on_typed_time(schema, schema.outcome)
    further = [*_siblings(schema.endpoints, typed), *schema.also]
    found = {_main_name(schema, typed, further): schema.outcome}
    return found | {one.name: _outcome(schema, one, further) for one in further}


def follow_up_columns(schema: Schema) -> list[str]:
    return [one.column for one in outcomes_of(schema).values() if one.kind == "time"]


def _siblings(endpoints: Endpoints | None, main: Outcome) -> list[Also]:
    """The other endpoints, each read as the main one is."""
    origin = endpoints and endpoints.origin(main.column)
    if not (endpoints and origin):
        return []
    others = [value for value in endpoints.values if value != origin[1]]
    if not isinstance(main, TimeOutcome):
        return [Also(value, endpoints.wide(origin[0], value)) for value in others]
    status = endpoints.origin(main.status)
    if status is None or status[1] != origin[1]:
        return []
    wide = endpoints.wide
    return [
        Also(value, wide(origin[0], value), wide(status[0], value), main.events, main.competing)
        for value in others
    ]


def cases_under(cases: CaseBase, name: str | None) -> CaseBase:
    """The same rows with that outcome as theirs. A distance still learns from the main one."""
    if name is None or name == next(iter(outcomes := outcomes_of(cases.schema))):
        return cases
    views = _VIEWS.setdefault(cases, {})
    if name not in views:
        schema = replace(cases.schema, also=(), endpoints=None, main=cases.schema.outcome)
        views[name] = replace(cases, schema=replace(schema, outcome=outcomes[name]))
    return views[name]


def outcome_place(cases: CaseBase, name: str | None) -> int:
    """Where an outcome stands in the list. None is the main one."""
    return 0 if name is None else list(outcomes_of(cases.schema)).index(name)


def cases_by_outcome(cases: CaseBase) -> dict[str, CaseBase]:
    return {name: cases_under(cases, name) for name in outcomes_of(cases.schema)}


def outcome_titles(cases: CaseBase) -> dict[str, str]:
    """By name, what a clinician reads: "Time to recurrence"."""
    return {name: outcome_title(view) for name, view in cases_by_outcome(cases).items()}


def outcome_named(cases: CaseBase, typed: str) -> str:
    """The name of the outcome that a user means, by its name, its event or its title."""
    views = cases_by_outcome(cases)
    if typed in views:
        return typed
    for name, view in views.items():
        words = name, getattr(view.schema.outcome, "name", ""), outcome_title(view)
        if typed and fold_name(typed) in map(fold_name, words):
            return name
    known = f"The outcomes are {quoted(views, 10)}." if views else "The cases have none."
    raise CasekinError(f'There is no outcome "{typed}". {known}', Remedy("also"))


def first_timed(cases: CaseBase) -> CaseBase | None:
    """Under the first time-to-event outcome, in whose unit a horizon is given."""
    return next(
        (view for view in cases_by_outcome(cases).values() if view.target.kind == "time"), None
    )


def horizon_for(cases: CaseBase, name: str | None, horizon: float | None) -> float | None:
    """The one horizon in the unit of an outcome. None leaves it to that outcome's usual one."""
    view, clock = cases_under(cases, name), first_timed(cases)
    if clock is None or view.target.kind != "time":
        return None
    if view is clock:
        return horizon
    ours, theirs = time_unit(view), time_unit(clock)
    if bool(ours) != bool(theirs):
        return None
    time = usual_horizon(clock) if horizon is None else horizon
    time = round(time * DAYS_IN[theirs] / DAYS_IN[ours], 9) if ours != theirs else time
    reached = (view.target.values >= time).any()
    return time if reached or horizon is not None else None


def _main_name(schema: Schema, main: Outcome, further: list[Also]) -> str:
    origin = schema.endpoints and schema.endpoints.origin(main.column)
    names = [origin[1]] if origin else []
    names += [main.name, main.status] if isinstance(main, TimeOutcome) else []
    taken = {"", *(one.name for one in further)}
    return next(
        name for name in (*names, main.column, f"{main.column} (main)") if name not in taken
    )


def _outcome(schema: Schema, also: Also, further: list[Also]) -> Outcome:
    if not also.status:
        numeric = schema.by_name[also.column].kind == "number"
        return NumberOutcome(also.column) if numeric else ClassOutcome(also.column)
    # Where outcomes share their columns, follow-up ends at whichever comes first.
    rivals = set(also.competing)
    main = schema.outcome and on_typed_time(schema, schema.outcome)
    if isinstance(main, TimeOutcome) and (main.column, main.status) == also.columns:
        rivals.update(main.events, main.competing)
    rivals.update(event for one in further if one.columns == also.columns for event in one.events)
    levels = schema.by_name[also.status].categories
    competing = tuple(level for level in levels if level in rivals and level not in also.events)
    endpoints = schema.endpoints
    name = endpoints.title(also.name) if endpoints and also not in schema.also else also.name
    time = counted_time(schema, also.column)
    return TimeOutcome(time, also.status, also.events[0], competing, name, also.events[1:])
