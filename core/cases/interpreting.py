"""Gives every column of a table its kind, role and view, and makes the cases."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.cells import (
    Cells,
    Typed,
    cells_by_name,
    frame_of,
    is_blank,
    read_category,
    read_cells,
    time_between,
)
from casekin.cases.choices import Choices, Finder
from casekin.cases.identity import checked_ids, row_numbers
from casekin.cases.inference import Habits, decimal_shown, infer
from casekin.cases.outcomes import ClassOutcome, NumberOutcome, Outcome, TimeOutcome
from casekin.cases.roles import Roles, assign_roles
from casekin.cases.schema import Column, Schema
from casekin.errors import CasekinError
from casekin.tables.frames import labelled
from casekin.tables.table import Declared, Note, Table, merged
from casekin.tables.text import BLANK_MARKS, counted, quoted

_MOST_CLASS_CODES = 10
_NOTES_OF_A_KIND = 25
_VIEW = re.compile(r"([^:()\[\]<>]*[^:()\[\]<>\s]):[^\s:/].*", re.DOTALL)
_UNDECLARED = Declared()


def interpret(table: Table, choices: Choices) -> tuple[CaseBase, list[Note]]:
    """The cases, and all that was interpreted on the way. ``check_usable`` has yet to pass them."""
    finder = Finder(table.name, dict.fromkeys([*table.columns, *choices.spans]))
    cells = cells_by_name(table.columns)
    roles = assign_roles(table, cells, choices, finder)
    ids = checked_ids(table, roles.id, cells[roles.id]) if roles.id else row_numbers(table)
    habits = _habits(table, cells.values(), choices)
    views, notes = _views(table, choices, finder)
    missing = {name and finder.one(name): marks for name, marks in choices.missing.items()}
    notes = [*table.notes, *roles.notes, *notes]

    columns, values, marks = {}, {}, {}
    for name, own in cells.items():
        said = table.declared.get(name, _UNDECLARED)
        as_typed = name in roles.as_typed
        draft = Column(
            name,
            "number",
            roles.of(name),
            views.get(name, ""),
            said.label,
            choices.units.get(name, said.unit),
            codes=() if as_typed or name in roles.numeric else said.codes,
            missing=_missing_marks(name, missing, () if as_typed else said.missing, roles),
            as_typed=as_typed,
        )
        if draft.codes:
            own = Cells(labelled(own.array, draft.codes, draft.missing))
            notes.append(Note("codes were read as the file's labels.", "as-typed", (name,)))
        column, typed, found = _read(draft, own, roles.kind_of(name, said), roles, habits)
        columns[name], values[name] = column, typed.values
        notes += found
        if typed.remarks:
            rows = own.rows_of(typed.remarks)
            marks[name] = {ids[row]: own.texts[own.places[row]] for row in rows}
            notes += _remarks(table, name, own, typed.remarks)

    for name, (start, end, unit) in choices.spans.items():
        span = finder.one(start), finder.one(end)
        _check_span(table, name, [columns.get(date) for date in span])
        columns[name] = Column(
            name, "number", roles.of(name), views.get(name, ""), unit=unit, span=span
        )
        values[name] = time_between(columns[name], *(values[date] for date in span))
        if backwards := int(np.sum(values[name] < 0)):
            text = f'"{span[1]}" is before "{span[0]}" in {counted(backwards, "case")}.'
            notes.append(Note(text, columns=(name,)))

    for name in finder.several(choices.known):
        columns[name] = replace(columns[name], known=True)
    notes += _set_aside(columns, values, roles)
    outcome = _outcome(table, columns, values, roles)
    schema = Schema(tuple(columns.values()), outcome)
    cases = CaseBase(frame_of(schema.columns, values, len(table)), schema, ids, table.name)
    if outcome and (unknown := int(np.sum(~cases.target.known))):
        text = f"No outcome is recorded for {counted(unknown, 'case')} of {len(cases):,}."
        notes.append(Note(f"{text} They are kept and can be found, but are not learned from."))
    notes = merged(notes)
    return replace(cases, warnings=warnings_of(notes), marks=marks), notes


def check_usable(cases: CaseBase) -> None:
    """Refuse cases from which nothing can be learned or on which nothing can be compared."""
    outcome, target = cases.schema.outcome, cases.target
    if outcome and not target.known.any():
        raise CasekinError(
            f'In {cases.name}, the outcome "{outcome.column}" is blank for every case. '
            "Choose another outcome, or none."
        )
    if outcome and outcome.kind != "time" and np.nanmin(target.values) == np.nanmax(target.values):
        only = f'class, "{target.classes[0]}"' if target.classes else "value"
        raise CasekinError(
            f'In {cases.name}, the outcome "{outcome.column}" has only one {only}. Learning needs '
            "at least two: add cases with another outcome, or choose another outcome or none."
        )
    least = min(2, len(cases))
    if not any(cases.frame[column.name].nunique() >= least for column in cases.schema.features):
        raise CasekinError(
            f"{cases.name} has no usable feature: every column is an id, the outcome, free text, "
            "set aside, empty or the same for all cases. Add columns that describe the patients, "
            "or match on one that was set aside (--match)."
        )


def warnings_of(notes: Sequence[Note]) -> tuple[str, ...]:
    """The notes as sentences. A wide table can have thousands, so each kind has a limit."""
    seen: Counter[str] = Counter()
    warnings = []
    for note in notes:
        seen[note.switch] += bool(note.columns)
        if not note.columns or seen[note.switch] <= _NOTES_OF_A_KIND:
            warnings.append(str(note))
    if more := len(notes) - len(warnings):
        warnings.append(f"The Cases page lists {counted(more, 'more note')} of these kinds.")
    return tuple(warnings)


def _habits(table: Table, cells: Iterable[Cells], choices: Choices) -> Habits:
    if choices.decimal not in (None, ".", ",", "point", "comma"):
        raise CasekinError(f'--decimal takes point or comma, not "{choices.decimal}".')
    if choices.dates not in (None, "day-first", "month-first"):
        raise CasekinError(f'--dates takes day-first or month-first, not "{choices.dates}".')
    stated = {"point": ".", "comma": ","}.get(choices.decimal or "", choices.decimal)
    likely = "," if table.separator == ";" else "."
    return Habits(stated or decimal_shown(cells), likely, choices.dates or "", bool(stated))


def _missing_marks(
    name: str, missing: Mapping[str, tuple[str, ...]], declared: tuple[str, ...], roles: Roles
) -> tuple[str, ...]:
    if name in (roles.id, roles.patient):
        return missing.get(name, ())
    return (*declared, *missing.get("", ()), *missing.get(name, ()))


def _views(table: Table, choices: Choices, finder: Finder) -> tuple[dict[str, str], list[Note]]:
    views = {name: found[1] for name in table.columns if (found := _VIEW.fullmatch(name))}
    notes = []
    if len(views) == 1 and len(table.columns) > 4:  # such as "albumin:creatinine"
        (name,) = views
        notes.append(Note("no other name has a colon, so this is not a view.", "view", (name,)))
        views = {}
    views |= {name: said.view for name, said in table.declared.items() if said.view}
    for view, names in choices.views.items():
        views |= dict.fromkeys(finder.several(names), view)
    return views, notes


def _read(
    draft: Column, cells: Cells, kind: str, roles: Roles, habits: Habits
) -> tuple[Column, Typed, list[Note]]:
    column, notes = infer(draft, cells, kind, habits)
    typed = read_cells(column, cells)
    name = column.name
    classes = (
        name == roles.outcome and name not in roles.numeric and _are_class_codes(column, typed)
    )
    wanted = column.kind == "text" and kind != "text" and name in roles.match
    if classes or (wanted and not any(note.asks for note in notes)):
        # In a column of codes, "unknown" was a blank and must not become a class.
        marks = tuple(t for t in cells.counts if t not in BLANK_MARKS and is_blank(column, t))
        column, notes = infer(
            replace(draft, missing=draft.missing + marks), cells, "category", habits
        )
        typed = read_cells(column, cells)
    return column, typed, notes


def _are_class_codes(column: Column, typed: Typed) -> bool:
    if column.kind != "number" or column.unit:
        return False
    known = typed.values[~np.isnan(typed.values)]
    codes = np.unique(known)
    recur = len(codes) <= max(2, len(known) // 2) or np.ptp(codes) < len(codes) < len(known)
    few = recur and len(codes) <= _MOST_CLASS_CODES
    return bool(few and np.all(codes == codes.round()))


def _remarks(table: Table, name: str, cells: Cells, remarks: Mapping[str, str]) -> list[Note]:
    """One note for the cells that were left blank, and one for those that hold a limit."""
    notes = []
    for blanked in (True, False):
        rows = cells.rows_of(t for t, remark in remarks.items() if ("blank" in remark) == blanked)
        if len(rows):
            text = cells.texts[cells.places[rows[0]]]
            more = f" So it is with {counted(len(rows) - 1, 'more cell')}." * (len(rows) > 1)
            place = f"{quoted([text])} in row {table.rows[rows[0]]} of {table.name}"
            notes.append(Note(f"{place} {remarks[text]}.{more}", "as-typed", (name,), blanked))
    return notes


def _check_span(table: Table, name: str, dates: Sequence[Column | None]) -> None:
    if name in table.columns:
        raise CasekinError(f'{table.name} already has a column "{name}". Choose another name.')
    for date in dates:
        if date is None or date.kind != "date":
            raise CasekinError(
                f'"{name}" needs two columns of dates, and "{date.name if date else name}" in '
                f"{table.name} is not one yet. Write its dates like 2021-03-04 or, if day and "
                "month could be either way round, say which is first (--dates day-first)."
            )


def _set_aside(columns: dict[str, Column], values: Mapping[str, Any], roles: Roles) -> list[Note]:
    """Make free text, dates and empty columns shown only."""
    notes = []
    for name, column in columns.items():
        if column.role != "feature" or (name in roles.match and column.kind != "text"):
            continue
        if column.kind == "number":
            reason = "no values" if np.isnan(values[name]).all() else ""
        elif column.kind == "category":
            reason = "" if column.categories else "no values"
        else:
            reason = "dates" if column.kind == "date" else "free text"
        if reason:
            columns[name] = replace(column, role="shown")
            notes.append(Note(f"shown but not matched on ({reason}).", "match", (name,)))
    return notes


def _outcome(
    table: Table, columns: Mapping[str, Column], values: Mapping[str, Any], roles: Roles
) -> Outcome | None:
    if roles.outcome:
        column = columns[roles.outcome]
        if column.kind in ("date", "text"):
            held = "dates" if column.kind == "date" else "free text"
            raise CasekinError(
                f'In {table.name}, "{column.name}" holds {held}, '
                "so it can't be the outcome. Choose a column of classes or numbers, or read this "
                "one as categories (--categorical)."
            )
        return NumberOutcome(column.name) if column.kind == "number" else ClassOutcome(column.name)
    if not (roles.time and roles.event):
        return None
    times, (status, typed) = values[roles.time], roles.event
    if np.isnan(times).all():
        raise CasekinError(
            f'In {table.name}, "{roles.time}" holds no numbers, so it is no follow-up time. '
            "To count it from two dates, add a column of the days between them (--days)."
        )
    if len(negative := np.flatnonzero(times < 0)):
        raise CasekinError(
            f'{table.name}, row {table.rows[negative[0]]}, column "{roles.time}": '
            f"the follow-up time {times[negative[0]]:g} is negative. "
            "Correct it, or read it as blank (--missing)."
        )
    event = read_category(columns[status], typed)
    if event not in columns[status].categories:
        raise CasekinError(
            f'In {table.name}, no case has "{typed}" in "{status}". '
            f"Give the event as one of {quoted(columns[status].categories, 10)}."
        )
    return TimeOutcome(roles.time, status, event)
