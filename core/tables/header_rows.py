"""Headers of several rows: groups of columns, names, labels, units and normal ranges."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from casekin.notices import Notice, Remedy
from casekin.tables.table import Declared, Header, Rows
from casekin.tables.text import BLANK_MARKS, fold, is_figures, names_remarks, shape_of, tidy

_MOST_ROWS = 5
_DASHES = "-–—"
_UNIT = re.compile(r"[(\[].*[)\]]|.*[/%°].*|[-–—]|[kmcµnd]?[glm]|mmHg|bpm|years?|months?|days?")
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_RANGE = re.compile(
    rf"[(\[]?(?:{_NUMBER} ?(?:[-–]|to) ?{_NUMBER}|[<≤] ?{_NUMBER}|[>≥] ?{_NUMBER})[)\]]?"
)
_NORMAL = re.compile(r"\b(normal|norm|ref|reference|range|referenz\w*|normwerte?)\b")
_POWER = re.compile(r"10[\^*eE⁰-⁹³]|1/")
_NO_RESULT = re.compile(r"not .*|unknown|missing|pending|refused|declined|nd|\W+")


def header_around(head: Rows, rows: Rows, top: int) -> tuple[Header, int]:
    """The header to which row ``top`` belongs, and its first row. ``rows`` is ``head``, tidied."""
    names, notes, start = [top], [], top + 1
    said: dict[str, Sequence[Any]] = {}
    remarks = {place for place, name in enumerate(rows[top]) if names_remarks(name)}
    for number in range(top + 1, min(top + _MOST_ROWS + 1, len(rows) - 1)):
        row = ["" if place in remarks else cell for place, cell in enumerate(rows[number])]
        below = rows[number + 1 :]
        if _is_empty(rows[number]):
            start = number + 1
            continue
        if _holds_ranges(row, below):
            said["reference"] = list(map(_range, head[number]))
            notes.append(
                Notice(
                    "header",
                    f"Row {number + 1} was read as the normal ranges.",
                    Remedy("header", "ROW"),
                )
            )
        elif holds_units(row, below):
            said["unit"] = [tidy(cell).strip("()[]-–—") for cell in head[number]]
            notes.append(
                Notice(
                    "header",
                    f"Row {number + 1} was read as the columns' units.",
                    Remedy("header", "ROW"),
                )
            )
        elif _continues(rows[names[-1]], row, below):
            names.append(number)
        else:
            break
        start = number + 1

    used = {place for row in rows[start:] for place, cell in enumerate(row) if cell}

    def flaws(numbers: Sequence[int]) -> int:
        """How many columns of values these rows leave with no name, or with another's."""
        given = _combined([rows[number] for number in numbers])
        return len(used) - len({given[place] for place in used if place < len(given)} - {""})

    # A row of groups is narrower than the table, like a title, but it tells columns apart.
    for above in reversed(range(top)):
        if _is_empty(rows[above]):
            continue
        # Across an empty row it is a title, unless it leaves no doubt.
        apart = above < names[0] - 1
        left = flaws([above, *names])
        if sum(map(bool, rows[above][1:])) <= apart or left >= flaws(names) or (apart and left):
            break
        names.insert(0, above)

    given = head[top]
    if len(names) > 1:
        text = f"Rows {names[0] + 1} to {names[-1] + 1} are all headings"
        if (whole := next((number for number in names if not flaws([number])), None)) is None:
            text += ", and were read together as the columns' names."
            given = _combined([list(map(tidy, head[number])) for number in names])
        else:
            text += f". The columns' names were taken from row {whole + 1}."
            given, labels = head[whole], head[whole + 1] if whole + 1 in names else ()
            if len(set(map(shape_of, labels))) > 1:  # not just codes, such as CDE_ID:101
                said["label"] = list(map(tidy, labels))
        notes.insert(0, Notice("header", text, Remedy("header", "ROW")))
    declared = [
        Declared(**{what: value for what, value in zip(said, values, strict=True) if value})
        for values in zip_longest(*said.values())
    ]
    return Header(given, start, declared, tuple(notes)), names[0]


def _is_empty(row: Sequence[str]) -> bool:
    return not any(cell.strip(_DASHES) for cell in row)


def over_figures(row: Sequence[str], below: Rows) -> list[str]:
    """The filled cells of ``row`` that stand over a column of numbers or dates."""
    columns = ((cell, column(below, p)) for p, cell in enumerate(row) if cell not in BLANK_MARKS)
    return [cell for cell, rest in columns if sum(map(is_figures, rest)) > 0.7 * len(rest)]


def column(rows: Rows, place: int) -> list[str]:
    return [row[place] for row in rows[:20] if place < len(row) and row[place] not in BLANK_MARKS]


def holds_units(row: Sequence[str], below: Rows) -> bool:
    cells = [cell for cell in row if cell not in BLANK_MARKS]
    units = [cell for cell in cells if _UNIT.fullmatch(cell)]
    # A case that has only gaps has an id beside its dashes.
    dashes = sum(not cell.strip("-–—") for cell in cells)
    is_case = 0 < dashes == len(units) < len(cells) or any(map(str.isdigit, "".join(row[:1])))
    over = over_figures(row, below)
    numbers = any(is_figures(c) or (c[0].isdigit() and not _POWER.match(c)) for c in over)
    return len(units) > len(cells) / 2 and bool(over) and not is_case and not numbers


def _holds_ranges(row: Sequence[str], below: Rows) -> bool:
    """A case may hold limits such as <5 too, so the row must be so named, or have no id."""
    if not row or (not (named := _NORMAL.search(fold(row[0]))) and row[0]):
        return False
    cells = [(place, cell) for place, cell in enumerate(row) if place and cell.strip("-–—")]
    spans = [place for place, cell in cells if _range(cell) and cell[0] not in "<>≤≥"]
    banded = any(_range(cell) for place in spans for cell in column(below, place)[:3])
    ranges = sum(bool(_range(cell)) for _, cell in cells)
    return ranges > len(cells) / 2 and not banded and bool(named or spans)


def _range(text: str) -> tuple[float, ...]:
    if not (found := _RANGE.fullmatch(tidy(text))):
        return ()
    low, high = found[1] or found[4] or "-inf", found[2] or found[3] or "inf"
    ends = float(low.replace(",", ".")), float(high.replace(",", "."))
    return ends if ends[0] < ends[1] else ()


def _continues(upper: Sequence[str], row: Sequence[str], below: Rows) -> bool:
    """Whether ``row`` is one more row of headings, and not the first case."""
    filled = {place: cell for place, cell in enumerate(row) if cell not in BLANK_MARKS}
    if len(filled) < 2:
        return False
    cases = below[min(_MOST_ROWS, len(below) // 2) :]  # the nearest may be headings too
    alike = [p for p, cell in filled.items() if shape_of(cell) in map(shape_of, column(cases, p))]
    # Under a group such as "Visit" the names may be figures, but then the id's cell is empty.
    gaps = [place for place in filled if not any(upper[place : place + 1])]
    if gaps and upper[0] and not row[0] and all(any(case[:1]) for case in cases if any(case)):
        return all(is_figures(filled[place]) for place in alike)
    over = over_figures(row, cases)
    # One word among numbers may be a result, such as "haemolysed".
    enough = len(set(over)) > 1 or (bool(over) and (bool(gaps) or row[0] == upper[0]))
    results = any(is_figures(cell) or _NO_RESULT.fullmatch(fold(cell)) for cell in over)
    return enough and not alike and not results


def _combined(rows: Rows) -> list[str]:
    """Each name under those above it. A group reaches right, as far as the next heading.

    Where the lower row names every column, it is unclear where the last group ends. Then only the
    names that recur take their group's.
    """
    *uppers, names = [[cell if cell.strip(_DASHES) else "" for cell in row] for row in rows]
    for upper in reversed(uppers):
        pairs = list(zip_longest(names, upper, fillvalue=""))
        lower = [above if names_remarks(above) else name for name, above in pairs]
        times, group, names = Counter(lower), "", []
        complete = all(name for name, (_, above) in zip(lower, pairs, strict=True) if above)
        for name, above in zip(lower, _at_starts(lower, [up for _, up in pairs]), strict=True):
            group = above or (group if name else "")
            wanted = not name or (group != name and (times[name] > 1 or not complete))
            names.append(f"{group} {name}".strip() if wanted else name)
            group = group if name else ""
    return names


def _at_starts(names: Sequence[str], groups: Sequence[str]) -> list[str]:
    """A group may stand over the middle or the end of the names that recur under each."""
    times, seen = Counter(names), set[str]()
    blocks: list[list[int]] = []
    for place, name in enumerate(names):
        if name and times[name] > 1:
            if not blocks or name in seen or blocks[-1][-1] < place - 1:
                blocks.append([])
                seen.clear()
            blocks[-1].append(place)
            seen.add(name)
    headed = [[place for place in block if groups[place]] for block in blocks]
    moved = list(groups)
    if all(len(places) == 1 for places in headed):
        for block, (place,) in zip(blocks, headed, strict=True):
            moved[place], moved[block[0]] = "", groups[place]
    return moved
