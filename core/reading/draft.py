"""Cases together with what they were read from, so that any choice can be made again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.derived import Encoded, FirstFilled, HasItem, Pressure, Recorded, TimeBetween
from casekin.cases.derived.course import FromIndex
from casekin.cases.encoded import with_views
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.profile import overview
from casekin.cases.schema import Kind, Role, Schema
from casekin.cases.several import outcomes_of
from casekin.cases.treatment import stated_treatment
from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.reading.as_typed import table_as_typed
from casekin.reading.choices import Choices, missing_marks
from casekin.reading.deriving import free_name
from casekin.reading.endpoints import widened
from casekin.reading.follow_up import FOLLOW_UP, OUTCOME_OPTIONS, FollowUp, follow_up_of
from casekin.reading.guard import suspect_columns
from casekin.reading.hints import hints, open_dates
from casekin.reading.interpreting import interpret
from casekin.reading.joining import join
from casekin.reading.labelling import labelled_cases
from casekin.reading.scales import plain_order
from casekin.reading.usable import check_usable
from casekin.tables.notices import on_columns
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout, Table
from casekin.tables.upload import Upload

_KIND_FIELDS = {"number": "numeric", "category": "categorical", "date": "date", "text": "text"}


class NeedsBlanks(CasekinError):
    """A correction that would go through as ``choices``, which read some values as blank."""

    def __init__(self, error: CasekinError, choices: Choices) -> None:
        super().__init__(error.text)
        self.choices = choices


@dataclass(frozen=True, eq=False, repr=False)
class Draft:
    """Each correction gives a new draft, or raises ``CasekinError`` and leaves this one as it was.

    With no files, as for an example or a project, corrections start from the ``stored`` cases.
    """

    cases: CaseBase
    choices: Choices
    files: tuple[Upload, ...] = ()
    layout: Layout = field(default_factory=Layout)
    tables: Sequence[Table] = ()
    stored: CaseBase | None = None

    @classmethod
    def of_files(
        cls,
        files: Sequence[Upload],
        layout: Layout,
        choices: Choices,
        views: Sequence[Encoded] = (),
    ) -> "Draft":
        tables = with_views(widened(read_tables(list(files), layout), choices.endpoints), views)
        cases = interpret(join(tables, choices.id, layout, choices.patient), choices, exact=True)
        check_usable(cases)
        return cls(cases, choices, tuple(files), layout, tables)

    @classmethod
    def of_cases(cls, cases: CaseBase) -> "Draft":
        return cls(cases, _choices_of(cases), stored=cases)

    @cached_property
    def notes(self) -> Sequence[Notice]:
        if self.cases.source.notes or self.files:
            return self.cases.source.notes
        return open_dates(self.cases)  # an erasure keeps no notes

    @cached_property
    def overview(self) -> str:
        return overview(self.cases)

    @cached_property
    def suspects(self) -> list[Notice]:
        return suspect_columns(self.cases)

    @cached_property
    def hints(self) -> list[Notice]:
        return hints(self.cases)

    @cached_property
    def questions(self) -> list[Notice]:
        """All that only the user can settle, but for what has a place of its own on the page."""
        asked = [note for note in self.notes if note.grade != "remark"] + self.hints
        return [one for one in asked if one.option not in (*OUTCOME_OPTIONS, "ids", "join")]

    @property
    def open_questions(self) -> list[Notice]:
        return [one for one in self.questions if one.key not in self.choices.settled]

    def choosing(self, **changes: Any) -> "Draft":
        """With some fields of ``Choices`` changed."""
        return self.under(replace(self.choices, **changes))

    def under(self, choices: Choices) -> "Draft":
        if choices != self.choices and choices.reads_like(self.choices):
            return replace(self, cases=labelled_cases(self.cases, choices, True), choices=choices)
        tables = self.tables or [table_as_typed(self.stored or self.cases)]
        table = join(tables, choices.id, self.layout, choices.patient)
        if self.stored is not None:
            table = _asking_again(table, Draft.of_cases(self.stored).notes, choices)
        try:
            cases = interpret(table, choices, self.stored, exact=True)
        except CasekinError as error:
            if error.remedy and error.remedy.option == "missing" and error.remedy.value:
                ((name, (mark,)),) = missing_marks([error.remedy.value]).items()
                raise NeedsBlanks(error, with_blank(choices, [name], mark)) from None
            raise
        check_usable(cases)
        return replace(self, cases=cases, choices=choices, tables=tables)

    def setting(self, choice: str, column: str, value: Any) -> "Draft":
        """With one column's entry changed in a field of ``Choices``."""
        return self.choosing(**{choice: {**getattr(self.choices, choice), column: value}})

    def in_unit(self, name: str, unit: str) -> "Draft":
        derivation = self.cases.schema.by_name[name].derivation
        if isinstance(derivation, FromIndex):
            return self.in_unit(derivation.time, unit)
        if not isinstance(derivation, TimeBetween | FirstFilled):
            self._check_own(name)
        return self.setting("units", name, unit)

    def of_kind(self, names: Sequence[str], kind: Kind) -> "Draft":
        choices = self.choices
        for name in names:
            self._check_own(name)
            choices = with_kind(choices, name, kind)
        return self.under(choices)

    def ordering(self, name: str, levels: Sequence[str] = ()) -> "Draft":
        """With no ``levels``, in the order that they show, or else in the one that they are in."""
        self._check_own(name)
        column = self.cases.schema.by_name[name]
        if column.role == "outcome":
            raise CasekinError(f'"{name}" is the outcome. Only what is matched on has an order.')
        levels = levels or plain_order(column) or column.categories
        choices = with_kind(self.choices, name, None)
        return self.under(replace(choices, ordered={**choices.ordered, name: tuple(levels)}))

    def _check_own(self, name: str) -> None:
        if derivation := self.cases.schema.by_name[name].derivation:
            raise CasekinError(
                f'"{name}" is {derivation.description}, which fixes its kind and unit.'
            )

    def blanking(self, columns: Sequence[str], mark: str) -> "Draft":
        return self.under(with_blank(self.choices, columns, mark))

    def with_outcome(self, column: str | None) -> "Draft":
        return self.under(replace(self._without_outcome(), outcome=column or ""))

    def with_follow_up(self, chosen: FollowUp) -> "Draft":
        schema, choices = self.cases.schema, self._without_outcome()
        now = follow_up_of(schema)
        if endpoints := schema.endpoints:  # whichever column was changed, the others follow it
            lead = chosen.status if chosen.ends == now.ends else chosen.ends[0]
            *times, status = (
                endpoints.beside(n or "", lead or "") for n in (*chosen.ends, chosen.status)
            )
            chosen = chosen._replace(ends=tuple(times), status=status)
            choices = replace(choices, endpoints=endpoints)
        ends = chosen.ends
        if now.status == chosen.status:
            competing = tuple(s for s in self.choices.competing if s not in chosen.events)
            name = self.choices.event_name if now.events == chosen.events else ""
            choices = replace(choices, competing=competing, event_name=name)
        if chosen.start:
            name = self.choices.time[0] if now.start else free_name(FOLLOW_UP, schema.by_name)
            unit = choices.spans[name][-1] if now.start else "days"
            spans = {**choices.spans, name: (chosen.start, *ends, unit)}
            choices, ends = replace(choices, spans=spans), (name,)
        if chosen.ends != now.ends:  # the unit that was given for the old columns together
            old = schema.outcome.column if schema.outcome and len(self.choices.time) > 1 else ""
            choices = replace(choices, units={n: u for n, u in choices.units.items() if n != old})
        assert chosen.status is not None
        return self.under(replace(choices, time=ends, event=(chosen.status, chosen.events)))

    def with_span(self, name: str, span: tuple[str, ...]) -> "Draft":
        if name in self.cases.schema.by_name:
            raise CasekinError(f'There is already a column "{name}". Choose another name.')
        return self.setting("spans", name, span)

    def without_derived(self, name: str) -> "Draft":
        """A pressure or a list goes back to being one category."""
        choices, derivation = self.choices, self.cases.schema.by_name[name].derivation
        if isinstance(derivation, Pressure | HasItem):
            return self.under(with_kind(choices, derivation.source, "category"))
        if name in (choices.outcome, *choices.time) or name not in choices.spans:
            choices = self._without_outcome()
        spans = {other: span for other, span in choices.spans.items() if other != name}
        units = {other: unit for other, unit in choices.units.items() if other != name}
        return self.under(replace(choices, spans=spans, units=units))

    def _without_outcome(self) -> Choices:
        """What was the outcome until now is set aside, as it is not known beforehand either."""
        choices, schema = self.choices, self.cases.schema
        for earlier in schema.columns:
            if earlier.role == "outcome":
                choices = with_role(choices, schema, earlier.name, "shown")
        return choices


def with_blank(choices: Choices, names: Sequence[str], mark: str) -> Choices:
    more = {name: (*choices.missing.get(name, ()), mark) for name in names}
    return replace(choices, missing={**choices.missing, **more})


def with_role(choices: Choices, schema: Schema, name: str, role: Role) -> Choices:
    was = schema.by_name[name].role
    changes: dict[str, Any] = {
        "ignore": _listing(choices.ignore, name, role == "shown"),
        "match": _listing(choices.match, name, role == "feature"),
    }
    if "outcome" in (was, role):
        changes |= {"outcome": "", "time": (), "event": None, "competing": (), "event_name": ""}
        changes["ignore"] += tuple(time for time in choices.time if time != name)
    if was in ("id", "patient"):
        changes[was] = ""
    if role in ("id", "patient", "outcome"):
        changes[role] = name
        for earlier in schema.columns:
            if earlier.role == role:
                changes["ignore"] += (earlier.name,)
    if role == "feature":
        changes["text"] = _listing(choices.text, name, False)
        if name in choices.time and len(choices.time) > 1:
            raise CasekinError(
                f'"{name}" is part of the follow-up time, so it can\'t be matched on.'
            )
    return replace(choices, **changes)


def with_kind(choices: Choices, name: str, kind: Kind | None) -> Choices:
    """With no ``kind``, what the user had said of it is forgotten."""
    changes: dict[str, Any] = {
        listed: _listing(getattr(choices, listed), name, other == kind)
        for other, listed in _KIND_FIELDS.items()
    }
    ordered = {other: levels for other, levels in choices.ordered.items() if other != name}
    return replace(choices, ordered=ordered, split=_listing(choices.split, name, False), **changes)


def with_split(choices: Choices, name: str) -> Choices:
    choices = with_kind(choices, name, None)
    ignore = _listing(choices.ignore, name, False)
    return replace(choices, split=(*choices.split, name), ignore=ignore)


def with_view(choices: Choices, names: Sequence[str], view: str) -> Choices:
    """The view ``""`` takes the columns out of any."""
    moved = set(names)
    views = {v: tuple(n for n in listed if n not in moved) for v, listed in choices.views.items()}
    return replace(choices, views=views | {view: (*views.get(view, ()), *names)})


def _listing(names: tuple[str, ...], name: str, listed: bool) -> tuple[str, ...]:
    return tuple(other for other in names if other != name) + (name,) * listed


def _choices_of(cases: CaseBase) -> Choices:
    """The choices under which ``table_as_typed`` gives these cases again."""
    schema, outcome = cases.schema, cases.schema.outcome
    own = [column for column in schema.columns if not column.derivation]
    split: dict[str, None] = {}
    spans = {}
    for column in schema.derived:
        match column.derivation:
            case TimeBetween(start, ends, unit):
                spans[column.name] = (start, *ends, unit)
            case Pressure(source) | HasItem(source):
                split[source] = None
    marked = [set(c.missing) for c in own if c.role not in ("id", "patient")]
    common = tuple(sorted(set.intersection(*marked))) if len(marked) > 1 else ()
    missing = {"": common} | {
        c.name: tuple(mark for mark in c.missing if mark not in common)
        for c in schema.columns
        if c.missing
    }
    choices = Choices(
        id=schema.with_role("id") or "",
        patient=schema.with_role("patient") or "",
        outcome=outcome.column if outcome else "",
        ignore=tuple(c.name for c in schema.columns if c.role == "shown" and c.name not in split),
        match=tuple(column.name for column in schema.features),
        categorical=tuple(c.name for c in own if c.kind == "category" and not c.ordered),
        numeric=tuple(one.column for one in outcomes_of(schema).values() if one.kind == "number"),
        as_typed=tuple(column.name for column in own if column.as_typed),
        split=tuple(split),
        missing={name: marks for name, marks in missing.items() if marks},
        views={
            "": tuple(
                c.name for c in schema.features if (":" in c.name or c.derivation) and not c.view
            )
        },
        spans=spans,
        levels={c.name: dict(c.level_labels) for c in schema.columns if c.level_labels},
        known=tuple(column.name for column in schema.columns if column.known),
        settled=cases.source.settled,
        also=schema.also,
        endpoints=schema.endpoints,
        treatment=stated_treatment(schema),
    )
    choices = replace(choices, timing=schema.timing.choices) if schema.timing else choices
    return (
        _with_follow_up_of(choices, schema, outcome)
        if isinstance(outcome, TimeOutcome)
        else choices
    )


def _with_follow_up_of(choices: Choices, schema: Schema, outcome: TimeOutcome) -> Choices:
    time, status = schema.by_name[outcome.column], schema.by_name[outcome.status].derivation
    time = schema.by_name[time.derivation.time] if isinstance(time.derivation, FromIndex) else time
    joint = isinstance(time.derivation, FirstFilled)
    return replace(
        choices,
        outcome="",
        time=time.derivation.sources if time.derivation and joint else (time.name,),
        units={time.name: time.unit} if joint else {},
        event=(status.source, ())
        if isinstance(status, Recorded)
        else (outcome.status, outcome.events),
        event_name=outcome.name,
        competing=outcome.competing,
    )


def _asking_again(table: Table, notes: Sequence[Notice], choices: Choices) -> Table:
    """Stored kinds and decimal marks are taken as settled, but for those still in question."""
    declared, again = dict(table.declared), []
    for note in (note for note in notes if note.grade != "remark" and note not in table.notes):
        if note.option == "dates":
            declared |= {name: replace(declared[name], kind="") for name in note.columns}
        elif note.option == "decimal":
            again.append(note)
    still = [
        on_columns(note, names)
        for note in (*again, *(note for note in table.notes if note.option == "decimal"))
        if (names := tuple(name for name in note.columns if name not in choices.decimals))
    ]
    others = tuple(note for note in table.notes if note.option != "decimal")
    return replace(table, declared=declared, notes=(*others, *still))
