"""Cases together with what they were read from, so that any choice can be made again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.derived import Encoded, FirstFilled, Gathered, HasItem, Pressure, TimeBetween
from casekin.cases.derived.base import free_name
from casekin.cases.derived.course import FromIndex
from casekin.cases.named_outcomes import cases_by_outcome
from casekin.cases.profile import overview
from casekin.cases.schema import Kind, Role, Schema
from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.protocol.changing import NO_OUTCOME, changed_keys, without_columns
from casekin.protocol.protocol import LAYOUT_KEYS, OPTIONS, OUTCOME, TIMING, TREATMENT, Protocol
from casekin.reading.as_typed import table_as_typed
from casekin.reading.doubts import open_questions
from casekin.reading.follow_up import FOLLOW_UP, FollowUp, follow_up_of
from casekin.reading.guard import suspect_columns
from casekin.reading.hints import hints, open_dates
from casekin.reading.labelling import labelled_cases
from casekin.reading.pipeline import cases_from, prepared
from casekin.reading.safe import ACCEPTABLE, with_blanks
from casekin.reading.scales import plain_order
from casekin.reading.settled import protocol_of
from casekin.sources.encoded.cohort import with_views
from casekin.sources.records.leaving import rejoined
from casekin.tables.notices import on_columns
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout, Table
from casekin.tables.text import quoted
from casekin.tables.upload import Upload

_KIND_FIELDS = {
    "number": "numeric",
    "category": "categorical",
    "date": "as_date",
    "text": "as_text",
}
_TOGETHER = (OUTCOME, TIMING, TREATMENT)


class NeedsBlanks(CasekinError):
    """A correction that would go through as ``protocol``, which read some values as blank."""

    def __init__(self, error: CasekinError, protocol: Protocol) -> None:
        super().__init__(error.text)
        self.protocol = protocol


@dataclass(frozen=True, eq=False, repr=False)
class Draft:
    """Each correction gives a new draft, or raises ``CasekinError`` and leaves this one as it was.

    With no files, as for an example or a project, corrections start from the ``stored`` cases.
    """

    cases: CaseBase
    protocol: Protocol
    files: tuple[Upload, ...] = ()
    tables: Sequence[Table] = ()
    stored: CaseBase | None = None

    @classmethod
    def of_files(
        cls, files: Sequence[Upload], protocol: Protocol, views: Sequence[Encoded] = ()
    ) -> "Draft":
        tables, protocol = prepared(read_tables(list(files), protocol.layout), protocol)
        tables = with_views(tables, views)
        return cls(cases_from(tables, protocol, exact=True), protocol, tuple(files), tables)

    @classmethod
    def by_protocol(cls, files: Sequence[Upload], protocol: Protocol) -> "Draft":
        """Under a protocol from a file, whose names are read as the command line reads them."""
        tables, protocol = prepared(read_tables(list(files), protocol.layout), protocol)
        cases = cases_from(tables, protocol)
        settled = replace(protocol_of(cases), only=dict(cases.schema.only))
        return cls(cases, settled, tuple(files), tables)

    @classmethod
    def of_cases(cls, cases: CaseBase) -> "Draft":
        return cls(cases, protocol_of(cases), stored=rejoined(cases))

    @property
    def layout(self) -> Layout:
        return self.protocol.layout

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
        """The open questions and then the safe readings, but for those on joining the files."""
        further = [
            q for view in cases_by_outcome(self.cases).values() for q in open_questions(view)
        ]
        asked = dict.fromkeys(
            n for n in (*self.notes, *self.hints, *further) if n.grade != "remark"
        )
        kept = (one for one in asked if one.grade == "open" or one.option not in ("ids", "join"))
        return sorted(kept, key=lambda one: one.grade != "open")

    @property
    def open_questions(self) -> list[Notice]:
        return [one for one in self.questions if not one.is_accepted(self.protocol.accept)]

    def accepting(self, keys: Sequence[str]) -> "Draft":
        return self.choosing(accept=tuple(dict.fromkeys((*self.protocol.accept, *keys))))

    def choosing(self, **changes: Any) -> "Draft":
        """With some fields of ``Protocol`` changed."""
        return self.under(replace(self.protocol, **changes))

    def under(self, protocol: Protocol) -> "Draft":
        protocol = _without_unused_follow_up(self.protocol, protocol)
        answered = {key.partition(":")[0] for key in {*protocol.accept} ^ {*self.protocol.accept}}
        alike = replace(protocol, accept=self.protocol.accept).reads_like(self.protocol)
        if protocol != self.protocol and alike and answered.isdisjoint(ACCEPTABLE):
            return replace(
                self, cases=labelled_cases(self.cases, protocol, True), protocol=protocol
            )
        tables = self.tables or [table_as_typed(self.stored or self.cases)]
        read = list(tables)
        if self.stored is not None:
            read[0] = _asking_again(read[0], Draft.of_cases(self.stored).notes, protocol)
        try:
            cases = cases_from(read, protocol, self.stored, exact=True)
        except CasekinError as error:
            if error.remedy and error.remedy.option == "missing" and error.remedy.value:
                name, _, mark = error.remedy.value.rpartition("=")
                raise NeedsBlanks(error, with_blanks(protocol, [(name, mark)])) from None
            raise
        return replace(self, cases=cases, protocol=protocol, tables=tables)

    def read_again(self, protocol: Protocol) -> "Draft":
        """From the files, as under another layout. Decisions that no longer apply are named."""
        if protocol.layout == self.layout or not self.files:
            return self.under(protocol)
        views = self.cases.schema.encoded
        dropped: list[str] = []
        try:
            fresh = Draft.of_files(self.files, protocol, views)
        except CasekinError:
            layout = Protocol(**{key: getattr(protocol, key) for key in LAYOUT_KEYS})
            fresh, dropped = Draft.of_files(self.files, layout, views)._keeping(protocol)
        gone = self.cases.schema.by_name.keys() - fresh.cases.schema.by_name.keys()
        dropped += changed_keys(fresh.protocol, without_columns(fresh.protocol, gone))
        text = f"These decisions no longer apply to all their columns: {quoted(dropped, 30)}."
        told = [Notice("decisions-dropped", text, grade="safe")] * bool(dropped)
        return replace(fresh, cases=fresh.cases.noting(told))

    def _keeping(self, protocol: Protocol) -> tuple["Draft", list[str]]:
        """With each decision of ``protocol`` that can be applied, and the keys of the others."""
        draft, groups = self, defaultdict(list)
        for key in changed_keys(self.protocol, protocol):
            control = OPTIONS[key].control
            groups[control if control in _TOGETHER else key].append(key)
        for _ in range(2):  # one decision may need a later one, as a follow-up needs its span
            dropped: list[str] = []
            for name, keys in list(groups.items()):
                try:
                    draft = draft.choosing(**{key: getattr(protocol, key) for key in keys})
                    del groups[name]
                except CasekinError:
                    dropped += keys
        return draft, dropped

    def setting(self, choice: str, column: str, value: Any) -> "Draft":
        """With one column's entry changed in a field of ``Protocol``."""
        return self.choosing(**{choice: {**getattr(self.protocol, choice), column: value}})

    def in_unit(self, name: str, unit: str) -> "Draft":
        derivation = self.cases.schema.by_name[name].derivation
        if isinstance(derivation, FromIndex):
            return self.in_unit(derivation.time, unit)
        if not isinstance(derivation, TimeBetween | FirstFilled):
            self._check_own(name)
        return self.setting("unit", name, unit)

    def of_kind(self, names: Sequence[str], kind: Kind) -> "Draft":
        protocol = self.protocol
        for name in names:
            self._check_own(name)
            protocol = with_kind(protocol, name, kind)
        draft = self.under(protocol)
        asked = {name for note in draft.notes if note.option == "dates" for name in note.columns}
        columns = draft.cases.schema.by_name
        if kind == "date" and (unread := [n for n in {*names} - asked if columns[n].kind != kind]):
            raise CasekinError(f"{quoted(unread)} holds too few dates. Write them like 2021-03-04.")
        return draft

    def ordering(self, name: str, levels: Sequence[str] = ()) -> "Draft":
        """With no ``levels``, in the order that they show, or else in the one that they are in."""
        self._check_own(name)
        column = self.cases.schema.by_name[name]
        if column.role == "outcome":
            raise CasekinError(f'"{name}" is the outcome. Only what is matched on has an order.')
        levels = levels or plain_order(column) or column.categories
        protocol = with_kind(self.protocol, name, None)
        return self.under(replace(protocol, ordered={**protocol.ordered, name: tuple(levels)}))

    def _check_own(self, name: str) -> None:
        if derivation := self.cases.schema.by_name[name].derivation:
            raise CasekinError(
                f'"{name}" is {derivation.description}, which fixes its kind and unit.'
            )

    def blanking(self, columns: Sequence[str], mark: str) -> "Draft":
        return self.under(with_blanks(self.protocol, [(name, mark) for name in columns]))

    def unblanking(self, names: Sequence[str]) -> "Draft":
        """With the codes that a safe reading took for blanks as values again."""
        missing = {name: own for name, own in self.protocol.missing.items() if name not in names}
        keys = (f"missing-code:{name}" for name in names)
        return self.choosing(missing=missing, accept=(*self.protocol.accept, *keys))

    def with_outcome(self, column: str | None) -> "Draft":
        return self.under(replace(self._without_outcome(), outcome=column or ""))

    def with_follow_up(self, chosen: FollowUp) -> "Draft":
        schema, protocol = self.cases.schema, self._without_outcome()
        now = follow_up_of(schema)
        if endpoints := schema.endpoints:  # whichever column was changed, the others follow it
            lead = chosen.status if chosen.ends == now.ends else chosen.ends[0]
            *times, status = (
                endpoints.beside(n or "", lead or "") for n in (*chosen.ends, chosen.status)
            )
            chosen = chosen._replace(ends=tuple(times), status=status)
            protocol = replace(protocol, endpoints=endpoints)
        ends = chosen.ends
        if now.status == chosen.status:
            competing = tuple(s for s in self.protocol.competing if s not in chosen.events)
            name = self.protocol.event_name if now.events == chosen.events else ""
            protocol = replace(protocol, competing=competing, event_name=name)
        if now.ends == chosen.ends:
            protocol = replace(protocol, time_unit=self.protocol.time_unit)
        if chosen.start:
            name = self.protocol.time[0] if now.start else free_name(FOLLOW_UP, schema.by_name)
            unit = protocol.spans[name][-1] if now.start else "days"
            spans = {**protocol.spans, name: (chosen.start, *ends, unit)}
            protocol, ends = protocol.with_spans(spans), (name,)
        if chosen.ends != now.ends:  # the unit that was given for the old columns together
            old = schema.outcome.column if schema.outcome and len(self.protocol.time) > 1 else ""
            protocol = replace(protocol, unit={n: u for n, u in protocol.unit.items() if n != old})
        assert chosen.status is not None
        return self.under(replace(protocol, time=ends, event=(chosen.status, chosen.events)))

    def with_span(self, name: str, span: tuple[str, ...]) -> "Draft":
        if name in self.cases.schema.by_name:
            raise CasekinError(f'There is already a column "{name}". Choose another name.')
        return self.under(self.protocol.with_spans({**self.protocol.spans, name: span}))

    def without_derived(self, name: str) -> "Draft":
        """A pressure or a list goes back to being one category."""
        protocol, derivation = self.protocol, self.cases.schema.by_name[name].derivation
        if isinstance(derivation, Pressure | HasItem):
            return self.under(with_kind(protocol, derivation.source, "category"))
        if isinstance(derivation, Gathered):
            given = {n: h for n, h in protocol.hierarchy.items() if n != name}
            for source in derivation.sources:
                protocol = with_kind(protocol, source, "category")
            return self.under(replace(protocol, hierarchy=given))
        if name in (protocol.outcome, *protocol.time) or name not in protocol.spans:
            protocol = self._without_outcome()
        spans = {other: span for other, span in protocol.spans.items() if other != name}
        units = {other: unit for other, unit in protocol.unit.items() if other != name}
        return self.under(replace(protocol, unit=units).with_spans(spans))

    def _without_outcome(self) -> Protocol:
        """What was the outcome until now is set aside, as it is not known beforehand either."""
        protocol, schema = self.protocol, self.cases.schema
        for earlier in schema.columns:
            if earlier.role == "outcome":
                protocol = with_role(protocol, schema, earlier.name, "shown")
        return protocol


def with_role(protocol: Protocol, schema: Schema, name: str, role: Role) -> Protocol:
    was = schema.by_name[name].role
    changes: dict[str, Any] = {
        "ignore": _listing(protocol.ignore, name, role == "shown"),
        "match": _listing(protocol.match, name, role == "feature"),
    }
    if "outcome" in (was, role):
        changes |= NO_OUTCOME
        changes["ignore"] += tuple(time for time in protocol.time if time != name)
    if was in ("id", "patient"):
        changes[was] = ""
    if role in ("id", "patient", "outcome"):
        changes[role] = name
        for earlier in schema.columns:
            if earlier.role == role:
                changes["ignore"] += (earlier.name,)
    if role == "feature":
        changes["as_text"] = _listing(protocol.as_text, name, False)
        if name in protocol.time and len(protocol.time) > 1:
            raise CasekinError(
                f'"{name}" is part of the follow-up time, so it can\'t be matched on.'
            )
    return replace(protocol, **changes)


def with_kind(protocol: Protocol, name: str, kind: Kind | None) -> Protocol:
    """With no ``kind``, what the user had said of it is forgotten."""
    changes: dict[str, Any] = {
        listed: _listing(getattr(protocol, listed), name, other == kind)
        for other, listed in _KIND_FIELDS.items()
    }
    ordered = {other: levels for other, levels in protocol.ordered.items() if other != name}
    if kind:  # it is no set of codes any more
        changes["hierarchy"] = {n: own for n, own in protocol.hierarchy.items() if n != name}
        changes["absent"] = {n: own for n, own in protocol.absent.items() if name not in (n, own)}
    return replace(
        protocol, ordered=ordered, split=_listing(protocol.split, name, False), **changes
    )


def with_split(protocol: Protocol, name: str) -> Protocol:
    protocol = with_kind(protocol, name, None)
    ignore = _listing(protocol.ignore, name, False)
    return replace(protocol, split=(*protocol.split, name), ignore=ignore)


def with_view(protocol: Protocol, names: Sequence[str], view: str) -> Protocol:
    """The view ``""`` takes the columns out of any."""
    moved = set(names)
    views = {v: tuple(n for n in listed if n not in moved) for v, listed in protocol.views.items()}
    return replace(protocol, views=views | {view: (*views.get(view, ()), *names)})


def _listing(names: tuple[str, ...], name: str, listed: bool) -> tuple[str, ...]:
    return tuple(other for other in names if other != name) + (name,) * listed


def _without_unused_follow_up(before: Protocol, after: Protocol) -> Protocol:
    """The time between two dates that was made only to be the follow-up goes with that use."""
    used = {*after.time, *(one.column for one in after.also)}
    gone = {name for name in before.time if name.startswith(FOLLOW_UP) and name not in used}
    if not (gone := gone & after.spans.keys()):
        return after
    spans = {name: span for name, span in after.spans.items() if name not in gone}
    return without_columns(after, gone).with_spans(spans)


def _asking_again(table: Table, notes: Sequence[Notice], protocol: Protocol) -> Table:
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
        if (names := tuple(name for name in note.columns if name not in protocol.decimal))
    ]
    others = tuple(note for note in table.notes if note.option != "decimal")
    return replace(table, declared=declared, notes=(*others, *still))
