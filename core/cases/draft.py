"""Cases together with what they were read from, so that any choice can be made again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.choices import Choices
from casekin.cases.guard import Suspect, suspect_columns
from casekin.cases.hints import Hint, hints
from casekin.cases.interpreting import check_usable, interpret
from casekin.cases.joining import join
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.profile import overview
from casekin.cases.schema import Column, Kind, Role, Schema
from casekin.tables.frames import read_frame
from casekin.tables.reading import read_tables
from casekin.tables.table import Declared, Layout, Note, Table
from casekin.tables.upload import Upload

_KIND_FIELDS = {"number": "numeric", "category": "categorical", "date": "date", "text": "text"}


@dataclass(frozen=True, eq=False, repr=False)
class Draft:
    """Each correction gives a new draft, or raises ``CasekinError`` and leaves this one as it was.

    With no files, as for an example or a project, corrections start from the ``stored`` cases.
    """

    cases: CaseBase
    choices: Choices
    notes: Sequence[Note]
    files: tuple[Upload, ...] = ()
    layout: Layout = field(default_factory=Layout)
    tables: Sequence[Table] = ()
    stored: CaseBase | None = None

    @classmethod
    def of_files(cls, files: Sequence[Upload], layout: Layout, choices: Choices) -> "Draft":
        tables = read_tables(list(files), layout)
        cases, notes = interpret(join(tables, choices.id, layout, choices.patient), choices)
        check_usable(cases)
        return cls(cases, choices, notes, tuple(files), layout, tables)

    @classmethod
    def of_cases(cls, cases: CaseBase) -> "Draft":
        notes = [Note(warning.partition(" (See --")[0]) for warning in cases.warnings]
        return cls(cases, _choices_of(cases.schema), notes, stored=cases)

    @cached_property
    def overview(self) -> str:
        return overview(self.cases)

    @cached_property
    def suspects(self) -> list[Suspect]:
        return suspect_columns(self.cases)

    @cached_property
    def hints(self) -> list[Hint]:
        return hints(self.cases)

    def choosing(self, **changes: Any) -> "Draft":
        """With some fields of ``Choices`` changed."""
        return self.under(replace(self.choices, **changes))

    def under(self, choices: Choices) -> "Draft":
        tables = self.tables or [_table_of(self.cases)]
        cases, notes = interpret(join(tables, choices.id, self.layout, choices.patient), choices)
        check_usable(cases)
        if self.stored is not None:
            cases = _carried_over(self.stored, cases)
        return replace(self, cases=cases, choices=choices, notes=notes, tables=tables)

    def blanking(self, column: str, value: str) -> "Draft":
        missing = self.choices.missing
        return self.choosing(missing={**missing, column: (*missing.get(column, ()), value)})

    def with_outcome(self, column: str | None, event: tuple[str, str] | None = None) -> "Draft":
        """With ``event``, ``column`` is the follow-up time.

        What was the outcome until now is set aside, as it is not known beforehand either.
        """
        choices = self.choices
        for earlier in self.cases.schema.columns:
            if earlier.role == "outcome":
                choices = with_role(choices, self.cases.schema, earlier.name, "shown")
        if event:
            return self.under(replace(choices, outcome="", time=column, event=event))
        return self.under(replace(choices, outcome=column or ""))


def with_role(choices: Choices, schema: Schema, name: str, role: Role) -> Choices:
    was = schema.by_name[name].role
    changes: dict[str, Any] = {
        "ignore": _listing(choices.ignore, name, role == "shown"),
        "match": _listing(choices.match, name, role == "feature"),
    }
    if "outcome" in (was, role):
        changes |= {"outcome": "", "time": None, "event": None}
    if was in ("id", "patient"):
        changes[was] = ""
    if role in ("id", "patient", "outcome"):
        changes[role] = name
        for earlier in schema.columns:
            if earlier.role == role:
                changes["ignore"] += (earlier.name,)
    if role == "feature":
        changes["text"] = _listing(choices.text, name, False)
    return replace(choices, **changes)


def with_kind(choices: Choices, name: str, kind: Kind) -> Choices:
    changes: dict[str, Any] = {
        listed: _listing(getattr(choices, listed), name, other == kind)
        for other, listed in _KIND_FIELDS.items()
    }
    return replace(choices, **changes)


def with_view(choices: Choices, names: Sequence[str], view: str) -> Choices:
    """The view ``""`` takes the columns out of any."""
    moved = set(names)
    views = {v: tuple(n for n in listed if n not in moved) for v, listed in choices.views.items()}
    return replace(choices, views=views | {view: (*views.get(view, ()), *names)})


def _listing(names: tuple[str, ...], name: str, listed: bool) -> tuple[str, ...]:
    return tuple(other for other in names if other != name) + (name,) * listed


def _choices_of(schema: Schema) -> Choices:
    outcome = schema.outcome
    timed = outcome if isinstance(outcome, TimeOutcome) else None
    return Choices(
        id=schema.with_role("id") or "",
        patient=schema.with_role("patient") or "",
        outcome=outcome.column if outcome and not timed else "",
        time=timed.column if timed else None,
        event=(timed.status, timed.event) if timed else None,
        ignore=tuple(column.name for column in schema.columns if column.role == "shown"),
        match=tuple(column.name for column in schema.features),
        numeric=(outcome.column,) if outcome and outcome.kind == "number" else (),
        as_typed=tuple(column.name for column in schema.columns if column.as_typed),
        known=tuple(column.name for column in schema.columns if column.known),
        views={"": tuple(c.name for c in schema.features if ":" in c.name and not c.view)},
    )


def _table_of(cases: CaseBase) -> Table:
    declared = {
        column.name: Declared(column.kind, "", column.label, column.unit, column.view)
        for column in cases.schema.columns
    }
    return replace(read_frame(cases.frame, cases.name), declared=declared)


def _carried_over(stored: CaseBase, cases: CaseBase) -> CaseBase:
    """Stored values no longer show how they were written, but new patients are still read so."""

    def carried(column: Column) -> Column:
        old = stored.schema.by_name.get(column.name)
        if old is None or old.kind != column.kind:
            return column
        missing = tuple(dict.fromkeys(old.missing + column.missing))
        ways = {name: getattr(old, name) for name in ("codes", "decimal", "date_order", "span")}
        return replace(column, missing=missing, **ways)

    ids = cases.ids if cases.has_ids or stored.has_ids else stored.ids
    renamed = dict(zip(stored.ids, ids, strict=True)) if stored.marks else {}
    marks = {
        name: {renamed[case]: text for case, text in typed.items() if case in renamed}
        for name, typed in stored.marks.items()
    }
    schema = replace(cases.schema, columns=tuple(map(carried, cases.schema.columns)))
    return replace(cases, schema=schema, ids=ids, marks=marks | cases.marks)
