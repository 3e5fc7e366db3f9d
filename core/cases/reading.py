"""From files or a DataFrame to cases: the one path for the dashboard, the commands and Python."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.cases.choices import Choices, missing_marks
from casekin.cases.interpreting import check_usable, interpret
from casekin.cases.joining import join as joined
from casekin.errors import CasekinError
from casekin.tables.reading import Sources, read_tables
from casekin.tables.table import Layout
from casekin.tables.text import as_text

Names = str | Iterable[str] | None


def read_cases(
    source: Sources,
    *,
    id: str | None = None,
    patient: str | None = None,
    outcome: str | None = None,
    time: str | None = None,
    event: str | tuple[str, Any] | None = None,
    ignore: Names = None,
    match: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    as_typed: Names = None,
    missing: Names = None,
    decimal: str | None = None,
    dates: str | None = None,
    views: Mapping[str, Names] | None = None,
    years: Mapping[str, Sequence[str]] | None = None,
    days: Mapping[str, Sequence[str]] | None = None,
    sheet: Names = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    transpose: bool = False,
    all_rows: bool = False,
    join: Names = None,
    ids: str | None = None,
    known: Names = None,
) -> CaseBase:
    """Read past cases from a path or a DataFrame, or from a list of them joined on the id.

    The outcome is ``outcome`` (a class or a number), or ``time`` with ``event="status=2"``.
    Columns in ``ignore`` are shown but never matched on. All that was interpreted is listed in the
    result's ``warnings``; the other arguments, described in docs/cases.md, overrule it.
    """
    layout = Layout(
        _several(sheet),
        header,
        separator,
        encoding,
        transpose,
        all_rows,
        join=_several(join),
        ids=ids,
    )
    choices = Choices(
        id=_name(id),
        patient=_name(patient),
        outcome=_name(outcome),
        time=_name(time),
        event=_event(event),
        ignore=_several(ignore),
        match=_several(match),
        categorical=_several(categorical),
        numeric=_several(numeric),
        as_typed=_several(as_typed),
        missing=missing_marks(_several(missing)),
        known=_several(known),
        decimal=decimal,
        dates=dates,
        views={view: _several(names) for view, names in (views or {}).items()},
        spans=_spans(years, "years") | _spans(days, "days"),
    )
    cases, _ = interpret(
        joined(read_tables(source, layout), choices.id, layout, choices.patient), choices
    )
    check_usable(cases)
    return cases


def _name(name: Any) -> str | None:
    """A DataFrame's columns may be named by numbers."""
    return None if name is None else as_text(name)


def _several(names: Any) -> tuple[str, ...]:
    if names is None:
        return ()
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(filter(None, map(as_text, names if several else [names])))


def _event(event: Any) -> tuple[str, str] | None:
    if event is None:
        return None
    parts = event.split("=", 1) if isinstance(event, str) else _several(event)
    if len(parts) != 2 or not all(parts):
        raise CasekinError(
            f'Say which value is the event, as in "status=2", in place of "{event}". '
            "Every other value counts as censored."
        )
    return parts[0].strip(), parts[1].strip()


def _spans(spans: Mapping[str, Sequence[str]] | None, unit: str) -> dict[str, tuple[str, str, str]]:
    found = {}
    for name, dates in (spans or {}).items():
        pair = dates.split(",") if isinstance(dates, str) else dates
        if len(pair) != 2:
            raise CasekinError(f'"{name}" needs two date columns, as in --{unit} {name}=FROM,TO.')
        found[name] = pair[0], pair[1], unit
    return found
