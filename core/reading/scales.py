"""Categories that have an order: stages, TNM, grades, NYHA classes, severities and bands."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from casekin.cases.cells import natural_order, read_category
from casekin.cases.schema import Column
from casekin.cases.values import parse_number
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.tables.notices import about
from casekin.tables.text import fold, fold_name, quoted

_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}
_GRADED = re.compile(
    r"(?P<word>(?:(?:stage|stadium|grade|grad|class|nyha|ccs|asa|figo|ecog|who|killip|ckd|g) ?)*)"
    r"(?P<rank>iii|ii|iv|vi|v|i|\d) ?(?P<part>[a-c]\d?)?"
)
_TNM = re.compile(r"[ycpr]{0,2}([tnm])(is|a|\d) ?(mi|[a-d]\d?)?(?: ?\(.*\))?")
_TNM_HIGHEST = {"t": 4, "n": 3, "m": 1}
_UNASSESSED = re.compile(r"[ycpr]{0,2}[tnmg]x|(stage|grade) x")
_BAND = re.compile(
    r"[\[(]?(?P<below><=?|≤|under )?(?P<above>>=?|≥|over )? ?(?P<low>\d+(?:\.\d+)?)"
    r"(?P<rest> ?(?:[-–,]|to) ?(?P<high>\d+(?:\.\d+)?)| ?\+)?[\])]?(?: ?[a-z%]+)?"
)
_SCALE_NAME = re.compile(r"stage|stadium|grade|grading|nyha|child|pugh|dukes|bclc|binet")
_UNORDERED_NAME = re.compile(r"type|typ\b|group|cluster|\barm\b|site|cent(er|re)|region|ward")
_WORD_SCALES = [
    {
        word.replace("_", " "): rank
        for rank, step in enumerate(scale.split())
        for word in step.split("/")
    }
    for scale in (
        "none/no/absent/normal/nil/asymptomatic minimal/trivial/trace mild/slight mild_to_moderate "
        "moderate moderate_to_severe severe/marked very_severe/critical",
        "none very_low low/small medium/moderate/intermediate/normal/average high/large very_high",
        "well/well_differentiated moderate/moderately/moderately_differentiated "
        "poor/poorly/poorly_differentiated undifferentiated/anaplastic",
        "very_poor poor fair good very_good excellent",
        "never rarely sometimes/occasionally often/frequently always/daily",
        "underweight normal overweight obese",
        "neg/negative/-/0/nil/none trace/± +/1+ ++/2+ +++/3+ ++++/4+",
    )
]


def recognised(name: str, levels: Sequence[str]) -> tuple[str, ...]:
    """The levels from the lowest to the highest if all are of one known scale, or else none."""
    folded, name = [fold(level) for level in levels], fold_name(name)
    readers: tuple[Callable[[str, list[str]], list[Any]], ...] = (_graded, _tnm, _worded, _banded)
    for reader in readers:
        ranks = reader(name, folded)
        # Two spellings of one step would be taken for two steps.
        if ranks and len(set(ranks)) == len(levels):
            return tuple(level for _, level in sorted(zip(ranks, levels, strict=True)))
    return ()


def with_known_order(column: Column) -> tuple[Column, list[Notice]]:
    """``column`` ordered, if its levels are those of a known scale."""
    if not 3 <= len(column.categories) <= 30:
        return column, []
    unassessed = tuple(c for c in column.categories if _UNASSESSED.fullmatch(fold(c)))
    order = recognised(column.name, [c for c in column.categories if c not in unassessed])
    if len(order) < 2:
        return column, []
    notes = [
        about(
            [column.name],
            "order-read",
            f"read in the order {' < '.join(order)}.",
            Remedy("ordered"),
        )
    ]
    if unassessed:
        text = f"{quoted(unassessed)} (not assessed) was read as blank."
        notes.append(about([column.name], "not-assessed", text, Remedy("categorical")))
    missing = column.missing + unassessed
    return replace(column, categories=order, ordered=True, missing=missing), notes


def with_order(column: Column, levels: Sequence[str]) -> Column:
    """``column`` in the order of ``levels``, or with none given, in that of its own levels."""
    own = column.categories
    if not levels:
        column, _ = with_known_order(column)
        levels = column.categories if column.ordered else plain_order(column)
        own = column.categories
    order = tuple(dict.fromkeys(read_category(column, level) for level in levels))
    if left := [level for level in own if level not in order]:
        raise CasekinError(
            f'The order of "{column.name}" does not say where {quoted(left)} belongs. '
            "List all its levels from the lowest to the highest.",
            Remedy("ordered", f"{column.name}=LOW<HIGH"),
        )
    return replace(column, categories=order, ordered=True)


def placed(column: Column, new: Sequence[str]) -> tuple[str, ...]:
    """An ordered column's levels, with those of ``new`` whose place is plain."""
    order = column.categories
    for level in new:
        wider = plain_order(replace(column, categories=(*order, level)))
        if tuple(other for other in wider if other != level) == order:
            order = wider
    return order


def plain_order(column: Column) -> tuple[str, ...]:
    """The order that the levels themselves show, if they do."""
    levels = column.categories
    numbers = {level: number.value(".") for level in levels if (number := parse_number(level))}
    if len(set(numbers.values())) == len(levels):
        return tuple(sorted(levels, key=numbers.__getitem__))
    plain = len(levels) < 3 or all(len(t) == 1 or re.search(r"\d", t) for t in levels)
    return recognised(column.name, levels) or (tuple(sorted(levels, key=natural_order)) * plain)


def _graded(name: str, levels: list[str]) -> list[Any]:
    if _SCALE_NAME.search(name) and all(re.fullmatch(r"[0a-e]\d?", level) for level in levels):
        return levels
    found = [match for level in levels if (match := _GRADED.fullmatch(level))]
    if len(found) < len(levels):
        return []
    named = _SCALE_NAME.search(name) or any(len(match["word"]) > 1 for match in found)
    marked = any(match["word"] or match["rank"] in _ROMAN for match in found)
    if not (named or (marked and not _UNORDERED_NAME.search(name))):
        return []
    return [(_ROMAN.get(m["rank"]) or int(m["rank"]), m["part"] or "") for m in found]


def _tnm(name: str, levels: list[str]) -> list[Any]:
    found = [match for level in levels if (match := _TNM.fullmatch(level))]
    if len(found) < len(levels) or len({match[1] for match in found}) > 1:
        return []
    early = {"a": 0.3, "is": 0.6}
    ranks = [(early.get(m[2]) or int(m[2]), (m[3] or "").replace("mi", "0")) for m in found]
    # Clusters may be called M1 to M5.
    within = all(rank <= _TNM_HIGHEST[found[0][1]] for rank, _ in ranks)
    return ranks if within and not _UNORDERED_NAME.search(name) else []


def _worded(_: str, levels: list[str]) -> list[Any]:
    words = [re.sub(r"(?<=[a-z])[-_](?=[a-z])| (risk|grade)$", " ", t).strip() for t in levels]
    scale = next((scale for scale in _WORD_SCALES if scale.keys() >= set(words)), None)
    return [scale[word] for word in words] if scale else []


def _banded(_: str, levels: list[str]) -> list[Any]:
    found = [match for level in levels if (match := _BAND.fullmatch(level))]
    if len(found) < len(levels) or not any(match["high"] for match in found):
        return []
    ranks = [(float(m["low"]), -1 if m["below"] else 1 if m["above"] else 0) for m in found]
    # Bands don't overlap, unlike pairs such as 2-5 and 3-4.
    ends = sorted(
        (rank, float(m["high"] or m["low"])) for rank, m in zip(ranks, found, strict=True)
    )
    apart = all(low <= high <= later for ((low, _), high), ((later, _), _) in pairwise(ends))
    return ranks if apart else []
