"""Safe readings: where the cells leave a doubt, the reading whose error does least harm.

Each is told by a notice whose remedy gives the other reading.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from casekin.cases.casebase import CaseBase
from casekin.cases.copies import copied_rows
from casekin.cases.named_outcomes import cases_by_outcome
from casekin.notices import Notice, Remedy
from casekin.protocol.finder import Finder
from casekin.protocol.protocol import Protocol
from casekin.reading.design_doubts import treatment_starts
from casekin.reading.guard import suspect_columns
from casekin.reading.identity import is_counter
from casekin.sources.records import cohort
from casekin.tables.notices import about, on_columns
from casekin.tables.text import counted

ACCEPTABLE = ("leak", "missing-code", "copied-rows", *cohort.ACCEPTABLE)
"""The codes whose acceptance keeps the cases as the file has them, and so changes the reading."""


def read_safely(read: Callable[[Protocol], CaseBase], protocol: Protocol) -> CaseBase:
    """``read(protocol)``, with every safe reading taken that the user has not overruled."""
    cases, notices = read(protocol), []
    for change in (_with_copies_together, _without_starts, _without_leaks):
        cases, more = change(cases, protocol)
        notices += more
    return cases.noting(notices)


def with_blanks(protocol: Protocol, blanks: list[tuple[str, str]]) -> Protocol:
    """With each column's mark as a further one for a blank."""
    missing = dict(protocol.missing)
    for name, mark in blanks:
        missing[name] = (*missing.get(name, ()), mark)
    return replace(protocol, missing=missing)


def still_taken(stored: CaseBase, cases: CaseBase) -> Iterator[Notice]:
    """The safe readings of ``stored`` that hold in its correction, which would not find them."""
    now, then = cases.schema.by_name, stored.schema.by_name
    for notice in stored.source.notes:
        names = [name for name in notice.columns if name in now and name in then]
        if notice.code == "set-aside" and names and now[names[0]].role == "shown":
            yield notice
        kept = [name for name in names if set(now[name].missing) >= set(then[name].missing)]
        if notice.code == "read-as-blank" and kept:
            yield on_columns(notice, kept)


def _without_leaks(cases: CaseBase, protocol: Protocol) -> tuple[CaseBase, list[Notice]]:
    schema = cases.schema
    leaks: dict[str, Notice] = {}
    for view in cases_by_outcome(cases).values() or [cases]:
        for one in suspect_columns(view):
            if (one.code == "serial" and is_counter(one.columns[0])) or (
                one.code == "leak" and one.grade == "safe" and not one.is_accepted(protocol.accept)
            ):
                leaks.setdefault(one.columns[0], one)
    if not leaks:
        return cases, []
    vouched = Finder(cases.name, schema.by_name).among(
        (*protocol.match, *(protocol.essential or ()))
    )
    leaks = {n: one for n, one in leaks.items() if not vouched & {n, *schema.sources_of(n)}}
    if len(leaks) == len(schema.features):
        text = "There is nothing else to match on. Was it known beforehand?"
        return cases, [
            replace(one, text=f"{one.text} {text}", remedy=Remedy("match", name), grade="open")
            for name, one in leaks.items()
        ]
    columns = tuple(replace(c, role="shown") if c.name in leaks else c for c in schema.columns)
    notices = [
        Notice(
            "set-aside",
            f"{one.text} It is shown, but not matched on.",
            Remedy("match", name),
            "safe",
            (name,),
        )
        for name, one in leaks.items()
    ]
    return replace(cases, schema=replace(schema, columns=columns)) if leaks else cases, notices


def _without_starts(cases: CaseBase, protocol: Protocol) -> tuple[CaseBase, list[Notice]]:
    """When a treatment started tells who lived until then, whatever the user will say of it."""
    schema, asked = cases.schema, treatment_starts(cases) if cases.target.known.any() else ()
    names = {name for one in asked for name in one.columns} & {c.name for c in schema.features}
    names -= Finder(cases.name, schema.by_name).among(protocol.match)
    if not names:
        return cases, []
    columns = tuple(replace(c, role="shown") if c.name in names else c for c in schema.columns)
    text = "seems to be known only once the treatment started. It is shown, but not matched on."
    notices = [about([n], "set-aside", text, Remedy("match", n), "safe") for n in sorted(names)]
    return replace(cases, schema=replace(schema, columns=columns)), notices


def _with_copies_together(cases: CaseBase, protocol: Protocol) -> tuple[CaseBase, list[Notice]]:
    if cases.schema.with_role("patient") or "copied-rows" in protocol.accept:
        return cases, []
    if not (count := copied_rows(cases.frame, cases.schema)):
        return cases, []
    text = (
        f"Far more rows are identical than chance would make: there are {counted(count, 'row')} "
        "too many. Copies count as one patient, and are held out together."
    )
    notice = Notice("copies-together", text, Remedy("accept", "copied-rows"), "safe")
    return replace(cases, schema=replace(cases.schema, has_copies=True)), [notice]
