"""The forms that a decision can take, and how each is read from a flag, from Python or from TOML.

``casekin --help`` loads this module, so whatever needs pandas is imported only when it is used.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any, Literal

from casekin.cases.endpoints import Endpoints
from casekin.errors import CasekinError

_TIMED = re.compile(r"([^=]+)=([^=]+?),([^=]+)=(.+)")


@dataclass(frozen=True)
class StatedOutcome:
    """An outcome as ``--also`` gives it: classes or numbers or, with a ``status``, times."""

    name: str
    column: str
    status: str = ""
    events: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, self.status) if self.status else (self.column,)


def plain(value: Any) -> Any:
    """A value as TOML and JSON hold it."""
    if is_dataclass(value) and not isinstance(value, type):
        return {name: plain(inner) for name, inner in asdict(value).items() if inner}
    if isinstance(value, Mapping):
        return {name: plain(inner) for name, inner in value.items()}
    return [plain(inner) for inner in value] if isinstance(value, tuple | list) else value


@dataclass(frozen=True)
class Form:
    """``read`` takes what a user gives, and whatever ``write`` gave."""

    empty: Any
    read: Callable[[Any], Any]
    flag: Literal["one", "repeated", "switch", "number"] = "repeated"
    columns: Literal["", "listed", "keys"] = ""
    """Whether the value is a list of columns, or is keyed by them."""
    write: Callable[[Any], Any] = plain


def _text(value: Any) -> str:
    """A DataFrame's columns may be named by numbers."""
    from casekin.tables.text import as_text

    if isinstance(value, list | tuple | Mapping):
        raise CasekinError("Give one value, and not several.")
    return as_text(value)


def _texts(given: Any) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        raise CasekinError("Give a list, and not values by name.")
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(filter(None, map(_text, given if several else [given])))


def _trimmed(value: Any) -> str:
    return _text(value).strip()


def _switch(value: Any) -> bool:
    if value not in (True, False):
        raise CasekinError(f'Give true or false, in place of "{value}".')
    return bool(value)


def _row(value: Any) -> int:
    if not _text(value).removeprefix("-").isdecimal():
        raise CasekinError(f'Give the number of a row, in place of "{value}".')
    return int(_text(value))


def _entries(given: Any, bare: bool = False) -> list[tuple[str, Any]]:
    """Each name with its value, from a dict or from ``NAME=VALUE``. A ``bare`` name has none."""
    if isinstance(given, Mapping):
        return [(_text(name), value) for name, value in given.items()]
    entries = []
    for entry in _texts(given):
        name, _, value = entry.partition("=")
        if not name or not (value or bare):
            raise CasekinError(
                f'Give a column and its value, as in COL=VALUE, in place of "{entry}".'
            )
        entries.append((name.strip(), value))
    return entries


def by_column(read: Callable[[Any], Any], bare: bool = False) -> Form:
    """One value for each column."""
    return Form({}, lambda given: {n: read(v) for n, v in _entries(given, bare)}, columns="keys")


def _lists(given: Any) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for name, values in _entries(given):
        found[name] = (*found.get(name, ()), *_texts(values))
    return found


def _conditions(given: Any) -> dict[str, tuple[str, ...]]:
    """``age>=70`` is kept as ``is >= 70``, so that ``a1c=>8`` can still name the value ``>8``."""
    from casekin.cases.conditions import split_condition

    def entry(text: str) -> str:
        readings = split_condition(text)
        name, sign, value = next((r for r in readings if r[1] == "="), [*readings, ("",) * 3][0])
        if not (name and value):
            return text.rstrip("=")
        return f"{name}={value}" if sign == "=" else f"{name}=is {sign} {value}"

    return _lists(given if isinstance(given, Mapping) else list(map(entry, _texts(given))))


def _marks(given: Any) -> dict[str, tuple[str, ...]]:
    """From entries such as ``999`` and ``chol=0``. What holds for all columns is under ``""``."""
    if isinstance(given, Mapping):
        return _lists(given)
    marks: dict[str, tuple[str, ...]] = {}
    for entry in _texts(given):
        column, _, mark = entry.rpartition("=")
        marks[column] = (*marks.get(column, ()), mark.strip())
    return marks


def _event(given: Any) -> tuple[str, tuple[str, ...]] | None:
    parts = [given] if isinstance(given, str) else list(given)
    if len(parts) == 2 and (isinstance(parts[1], list | tuple) or "=" not in _text(parts[0])):
        return _trimmed(parts[0]), _texts(parts[1])
    entries = _entries(parts, bare=True)
    names = list(dict.fromkeys(name for name, _ in entries))
    if len(names) > 1:
        listed = ", ".join(f'"{name}"' for name in names)
        raise CasekinError(f"The event must come from one status column, not from {listed}.")
    return (names[0], _texts([value for _, value in entries])) if names else None


def _order(levels: Any) -> tuple[str, ...]:
    """In text, a level may itself start with the sign: ``<50<50-69<70+``."""
    if isinstance(levels, str):
        return tuple(level.strip() for level in re.findall(r"(?:^|<)\s*(<?[^<]+)", levels))
    return _texts(levels)


def _levels(labels: Any) -> dict[str, str]:
    if isinstance(labels, Mapping):
        return {_text(level): _text(label) for level, label in labels.items()}
    pairs = [pair.partition(":") for pair in re.split(r",(?=[^,]*:)", _text(labels))]
    if not all(colon for _, colon, _ in pairs):
        raise CasekinError(f'Name the levels as in 0:no,1:yes, in place of "{labels}".')
    return {level.strip(): label for level, _, label in pairs}


def _range(ends: Any) -> tuple[float, ...]:
    from casekin.cases.ranges import parse_range

    if isinstance(ends, str) or len(ends) != 2:
        return parse_range(str(ends or ""))
    low, high = (None if end is None or abs(end) == float("inf") else f"{end:.15f}" for end in ends)
    return parse_range(f"{low} to {high}" if low and high else f">{low}" if low else f"<{high}")


def _spans(given: Any) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for name, dates in _entries(given):
        if name in found:
            raise CasekinError(f'Two new columns are named "{name}". Choose another name.')
        found[name] = _texts(dates.split(",") if isinstance(dates, str) else dates)
        if len(found[name]) < 2:
            raise CasekinError(f'"{name}" needs two date columns, as in NAME=FROM,TO.')
    return found


def _also(given: Any) -> tuple[StatedOutcome, ...]:
    def one(entry: Any) -> StatedOutcome:
        if isinstance(entry, Mapping):
            name, status = _text(entry.get("name")), _text(entry.get("status"))
            events, competing = (_texts(entry.get(key, ())) for key in ("events", "competing"))
            return StatedOutcome(name, _text(entry["column"]), status, events, competing)
        if found := _TIMED.fullmatch(_text(entry)):
            name, time, status, event = (part.strip() for part in found.groups())
            return StatedOutcome(name, time, status, (event,))
        return StatedOutcome("", _text(entry))

    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return tuple(one(entry) for entry in (given if several else [given]) if entry != "")


def _endpoints(given: Any) -> Endpoints:
    return Endpoints(
        _text(given["column"]),
        _text(given["key"]),
        _texts(given["values"]),
        _texts(given.get("spread", ())),
        tuple((_text(value), _text(label)) for value, label in given.get("labels", ())),
        tuple((_text(name), _texts(values)) for name, values in given.get("only", ())),
    )


def _headings(given: Any) -> tuple[tuple[str, str], ...]:
    from casekin.tables.record_columns import parse_headings

    if isinstance(given, str | Mapping):
        return parse_headings(given)
    return tuple(pair for part, name in given for pair in parse_headings({part: name}))


TEXT = Form("", _trimmed, "one")
GUESSED = Form(None, _text, "one")
"""Text that Casekin works out where it is None."""
SWITCH = Form(False, _switch, "switch")
ROW = Form(None, _row, "number")
TEXTS = Form((), _texts)
COLUMNS = Form((), _texts, columns="listed")
GUESSED_COLUMNS = Form(None, _texts, columns="listed")
TEXT_BY_COLUMN = by_column(_trimmed)
CONDITIONS = Form({}, _conditions, columns="keys")
COLUMNS_BY_NAME = Form({}, _lists)
MARKS = Form({}, _marks, columns="keys")
MARK = Form({}, lambda given: {n: own[-1] for n, own in _marks(given).items()}, columns="keys")
ORDERS = by_column(_order, bare=True)
LEVELS = by_column(_levels)
RANGES = by_column(_range)
SPANS = Form({}, _spans)
EVENT = Form(None, _event)
OUTCOMES = Form((), _also)
ENDPOINTS = Form(None, _endpoints)
HEADINGS = Form((), _headings, "one")
