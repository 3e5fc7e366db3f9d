"""From files or a DataFrame to cases: the one path for the commands and Python."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.encoded import wanted_views, with_views
from casekin.cases.several import every_view
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.reading import joining
from casekin.reading.also import parse_also, parse_treatment
from casekin.reading.choices import Choices, missing_marks
from casekin.reading.endpoints import by_endpoint, widened
from casekin.reading.follow_up import follow_up_doubts
from casekin.reading.guard import guard_warnings
from casekin.reading.hints import hints
from casekin.reading.interpreting import interpret
from casekin.reading.labelling import parse_range
from casekin.reading.usable import check_usable
from casekin.sources.records.timing import TimeChoices
from casekin.tables.reading import Sources, read_tables
from casekin.tables.record_columns import parse_headings
from casekin.tables.records import with_records
from casekin.tables.table import Layout
from casekin.tables.text import as_text, quoted

Names = str | Iterable[str] | None
Entries = str | Iterable[str] | Mapping[str, Any] | None


def read_cases(
    source: Sources,
    *,
    id: str | None = None,
    patient: str | None = None,
    outcome: str | None = None,
    time: Names = None,
    event: str | Sequence[Any] | None = None,
    competing: Names = None,
    event_name: str | None = None,
    time_unit: str | None = None,
    also: Names = None,
    endpoint: str | None = None,
    treatment: str | None = None,
    randomised: bool = False,
    after_treatment: Names = None,
    only: Entries = None,
    ignore: Names = None,
    match: Names = None,
    known: Names = None,
    categorical: Names = None,
    ordered: Entries = None,
    numeric: Names = None,
    split: Names = None,
    as_typed: Names = None,
    missing: Names = None,
    decimal: Names = None,
    dates: str | None = None,
    unit: Entries = None,
    label: Entries = None,
    levels: Entries = None,
    reference: Entries = None,
    views: Mapping[str, Names] | None = None,
    years: Mapping[str, Sequence[str]] | None = None,
    days: Mapping[str, Sequence[str]] | None = None,
    image: Names = None,
    mask: Names = None,
    text: Names = None,
    encoder: Entries = None,
    download: bool = False,
    sheet: Names = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    transpose: bool = False,
    all_rows: bool = False,
    join: Names = None,
    ids: str | None = None,
    records: Sources | None = None,
    record_columns: str | Mapping[str, str] | None = None,
    at: Any = None,
    visit: str | None = None,
    look_back: str | float | None = None,
    event_codes: Names = None,
    within: str | float | None = None,
    observed_until: str | None = None,
) -> CaseBase:
    """Read past cases. Whatever the arguments leave open is worked out from the cells.

    Several columns are given as a list or as ``"a,b"``, and ``"gene*"`` stands for all that start
    so. An argument by column takes a dict, or the command line's ``"COL=VALUE"`` or a list of them.

    Args:
        source: A path or a DataFrame, or a list of them to join on the id.
        id: The column of case ids; ``""`` for row numbers.
        patient: The column that groups one patient's rows; ``""`` for none.
        outcome: The column of a class or a number.
        time: The column of follow-up times, or several of which the first filled counts.
        event: The status and the values that are the event, as ``"status=2"``, ``"status=1,2"`` or
            ``("status", [1, 2])``. With no status, the column of ``time`` that only events have.
        competing: Statuses that rule the event out; for one of ``also``, ``"NAME=A,B"``.
        event_name: What to call the event, such as ``"death"``.
        time_unit: The unit of the follow-up time, such as ``"days"``.
        also: Further outcomes: a column, or ``"relapse=days,status=1"`` for a time to an event.
        endpoint: With one row for each patient and endpoint, the column whose values are the
            outcomes. ``"COL=A,B"`` takes those values, and the first as the main outcome.
        treatment: The column of what was done. ``"COL=A"`` sets the other options against A.
        randomised: Whether the treatment was drawn by lot.
        after_treatment: Columns that were known only after the treatment was chosen.
        only: By column, the values that a row must have to be kept.
        ignore: Columns to show but never match on.
        match: Columns to match on though they were set aside.
        known: Columns that were known when the patient was first seen.
        categorical: Columns to read as categories with no order.
        ordered: Categories with an order: ``"stage"``, ``"pain=none<some<bad"``, or by column the
            levels from low to high.
        numeric: Columns to read as numbers.
        split: Columns of lists or blood pressures that were not recognised as such.
        as_typed: Columns in which to interpret nothing.
        missing: Values that mean not recorded: ``"999"``, ``"chol=0"`` or ``"days=negative"``.
        decimal: ``"point"`` or ``"comma"``, or for one column ``"sg=point"``.
        dates: ``"day-first"`` or ``"month-first"``.
        unit: By column, its unit. A value in another unit is converted or left blank.
        label: By column, the name to show.
        levels: By column, the names to show for its values: ``{1: "yes"}`` or ``"0:no,1:yes"``.
        reference: By column, the normal range: ``(3.5, 5)``, ``"3.5-5"`` or ``"<5"``.
        views: By name, the columns of a view.
        years: By name, a new column of the years between dates: ``(start, end)``. Of several
            ends, the first filled counts.
        days: The same in days.
        image: Columns of paths to scans or meshes, from their table's folder. Each is a view.
        mask: For each column of images in turn, the column of paths to its masks.
        text: Columns of notes. Each is a view.
        encoder: By column of images or notes, a pretrained encoder: its hub name, or its folder.
        download: Whether an encoder that is not on this machine may be downloaded.
        sheet: The sheet of a workbook; several, or ``"all"``, are stacked.
        header: The row of column names, from 1; 0 for none.
        separator: What separates the fields of a text file.
        encoding: A text file's encoding.
        transpose: Whether the cases are in columns.
        all_rows: Whether to keep rows that look like totals or footnotes.
        join: The column that files are joined on: ``"COL"``, or ``"FILE=COL"`` for each file.
        ids: ``"loose"`` joins ids that differ only in case, spacing, punctuation or leading zeros,
            ``"exact"`` keeps them apart, and with ``"separate"`` each file has its own patients.
        records: Long records, one value a row, as paths or DataFrames: id, time, name, value and
            perhaps unit. Their course up to the index time becomes a view.
        record_columns: Their columns, where not recognised: ``"id=A,time=B,name=C,value=D"``.
        at: The index time: a column, a time such as ``"24h"``, a date, or ``"admitted+24h"``.
            Nothing recorded after it is matched on, and follow-up counts from it.
        visit: With ``patient``, the column of each row's time, which is its index time.
        look_back: How far before the index time records count, such as ``"30d"``.
        event_codes: Names or codes of records. The outcome is the time to the first of them.
        within: The period after the index time in which they count, such as ``"1y"``.
        observed_until: The column in which observation ends, if not at the last record.

    Returns:
        The cases. Their ``warnings`` list all that was interpreted, and whatever deserves a second
        look, such as a column that gives the outcome away.

    Raises:
        CasekinError: With the place, the cause and the remedy.
    """
    layout = Layout(
        _several(sheet), header, separator, encoding, transpose, all_rows,
        join=_several(join), ids=ids, record_columns=parse_headings(record_columns),
    )  # fmt: skip
    decimals = {name: marks[-1] for name, marks in missing_marks(_several(decimal)).items()}
    further, rivals = parse_also(_several(also), _several(competing))
    choices = Choices(
        id=_name(id),
        patient=_name(patient),
        outcome=_name(outcome),
        time=_several(time),
        time_unit=time_unit or "",
        event=_event(event),
        competing=rivals,
        also=further,
        treatment=parse_treatment(_name(treatment), randomised, _several(after_treatment)),
        event_name=event_name or "",
        only=_only(only),
        ignore=_several(ignore),
        match=_several(match),
        known=_several(known),
        categorical=_several(categorical),
        ordered={name: _order(order) for name, order in _entries("ordered", ordered, bare=True)},
        numeric=_several(numeric),
        split=_several(split),
        as_typed=_several(as_typed),
        missing=missing_marks(_several(missing)),
        decimal=decimals.pop("", None),
        decimals=decimals,
        dates=dates,
        units={name: as_text(text).strip() for name, text in _entries("unit", unit)},
        labels={name: as_text(text) for name, text in _entries("label", label)},
        levels={name: _levels(names) for name, names in _entries("levels", levels)},
        references={name: _range(ends) for name, ends in _entries("reference", reference)},
        views={view: _several(names) for view, names in (views or {}).items()},
        spans=_spans(years, days),
        timing=TimeChoices.of(
            _several(event_codes), ids == "loose", at=at, visit=visit, look_back=look_back,
            within=within, observed_until=observed_until,
        ),
    )  # fmt: skip
    if event_codes and (outcome or time):
        raise CasekinError("Give either an outcome or the codes of an event.", Remedy("outcome"))
    source = with_records(source, records)
    tables = read_tables(source, layout)
    if endpoint is not None:
        choices = by_endpoint(tables, choices, as_text(endpoint))
        tables = widened(tables, choices.endpoints)
    named = _several(image), _several(mask), _several(text), _entries("encoder", encoder)
    tables = with_views(tables, wanted_views(tables, *named, download))
    table = joining.join(tables, choices.id, layout, choices.patient)
    cases = interpret(table, choices)
    check_usable(cases)
    doubts = [hint.with_flags for hint in hints(cases)] + guard_warnings(cases)
    for view in list(every_view(cases).values())[1:]:
        doubts += [*(one.with_flags for one in follow_up_doubts(view)), *guard_warnings(view)]
    return replace(cases, warnings=(*cases.warnings, *dict.fromkeys(doubts)))


def _name(name: Any) -> str | None:
    """A DataFrame's columns may be named by numbers."""
    return None if name is None else as_text(name)


def _several(names: Any) -> tuple[str, ...]:
    if names is None:
        return ()
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(filter(None, map(as_text, names if several else [names])))


def _entries(option: str, given: Entries, bare: bool = False) -> list[tuple[str, Any]]:
    """Each column with its value. ``bare`` lets a column stand alone."""
    if isinstance(given, Mapping):
        return [(as_text(name), value) for name, value in given.items()]
    entries = []
    for entry in _several(given):
        name, _, value = entry.partition("=")
        if not name or not (value or bare):
            raise CasekinError(
                f'Give a column and its value, as in COL=VALUE, in place of "{entry}".',
                Remedy(option),
            )
        entries.append((name.strip(), value))
    return entries


def _only(given: Entries) -> dict[str, tuple[str, ...]]:
    only: dict[str, tuple[str, ...]] = {}
    for name, values in _entries("only", given):
        only[name] = (*only.get(name, ()), *_several(values))
    return only


def _event(event: Any) -> tuple[str, tuple[str, ...]] | None:
    if event is None:
        return None
    parts = [event] if isinstance(event, str) else list(event)
    if len(parts) == 2 and "=" not in as_text(parts[0]):
        return as_text(parts[0]).strip(), _several(parts[1])
    entries = _entries("event", parts, bare=True)
    names = list(dict.fromkeys(name for name, _ in entries))
    if len(names) > 1:
        raise CasekinError(
            f"The event must come from one status column, not from {quoted(names)}.",
            Remedy("event", "COL=A,B"),
        )
    return (names[0], _several([value for _, value in entries])) if names else None


def _order(levels: Any) -> tuple[str, ...]:
    """In text, a level may itself start with the sign: ``<50<50-69<70+``."""
    if isinstance(levels, str):
        return tuple(level.strip() for level in re.findall(r"(?:^|<)\s*(<?[^<]+)", levels))
    return _several(levels)


def _levels(labels: Any) -> dict[str, str]:
    if isinstance(labels, Mapping):
        return {as_text(level): as_text(label) for level, label in labels.items()}
    pairs = [pair.partition(":") for pair in re.split(r",(?=[^,]*:)", as_text(labels))]
    if not all(colon for _, colon, _ in pairs):
        raise CasekinError(
            f'Name the levels as in 0:no,1:yes, in place of "{labels}".', Remedy("levels")
        )
    return {level.strip(): label for level, _, label in pairs}


def _range(ends: Any) -> tuple[float, ...]:
    if isinstance(ends, str) or len(ends) != 2:
        return parse_range(str(ends))
    low, high = (None if end is None else f"{end:.15f}" for end in ends)
    return parse_range(f"{low} to {high}" if low and high else f">{low}" if low else f"<{high}")


def _spans(*by_unit: Mapping[str, Sequence[str]] | None) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for unit, spans in zip(("years", "days"), by_unit, strict=True):
        for name, dates in (spans or {}).items():
            names = dates.split(",") if isinstance(dates, str) else dates
            if len(names) < 2:
                raise CasekinError(
                    f'"{name}" needs two date columns.', Remedy(unit, f"{name}=FROM,TO")
                )
            if name in found:
                raise CasekinError(f'Two new columns are named "{name}". Choose another name.')
            found[name] = (*names, unit)
    return found
