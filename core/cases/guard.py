"""Columns that should probably not be matched on: they give the outcome away, or name people."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Column
from casekin.tables.text import fold_name, quoted
from casekin.threads import blocks

Reason = Literal["value", "blank", "personal", "id"]

_MOST_CASES = 20_000
_MOST_TOLD = 20
_MOST_CELLS = 10_000_000
_TOLD = 0.8  # the share of the outcome's entropy; strong honest predictors reach about 0.65
_EVIDENCE = 10.0  # nats beyond what the best of so many columns would reach by chance
_PERSONAL_NAMES = {
    "names": r"((first|last|sur|family|given|middle|maiden|full|patient|fore|nach|vor) ?)?name"
    r"|name (first|last|middle)|initials|nom|prénom",
    "contact details": r"(.* )?(e-?mail|(tele)?phone|mobile (number|no)|fax|address|street"
    r"|(zip|post(al)?) ?code)( ?(\d|number|no|address))?|zip",
    "dates of birth": r"dob|d\.o\.b|date of birth|birth ?(date|day)",
    "personal numbers": r"ssn|mrn|(nhs|social security|insurance|passport|hospital) (number|no)",
}
_PERSONAL = [(what, re.compile(pattern)) for what, pattern in _PERSONAL_NAMES.items()]
_CONTACT = re.compile(
    r"[^@\s]{1,64}@[^@\s]{1,200}\.\w+"
    r"|(\+\d{1,3}[ -]?)?\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|\+\d[\d -]{8,}"
)
_PEOPLE = {"patient", "subject", "participant", "person", "case", "id"}
_AFTERWARDS = re.compile(r"\b(death|died|dead|deceased|survival|vital status|follow.?up)\b")


@dataclass(frozen=True)
class Suspect:
    column: str
    reason: Reason
    message: str

    @property
    def leaks(self) -> bool:
        """Whether it may have been known only later, as against naming or numbering people."""
        return self.reason not in ("personal", "id")


def suspect_columns(cases: CaseBase) -> list[Suspect]:
    """At most one finding for each column, those that give the outcome away first."""
    if len(cases) > _MOST_CASES:
        step = -(-len(cases) // _MOST_CASES)
        cases = cases.take(np.flatnonzero(cases.id_ranks % step == 0))
    found: dict[str, Suspect] = {}
    for suspect in (*_giveaways(cases), *_identifying(cases)):
        found.setdefault(suspect.column, suspect)
    return list(found.values())


def guard_warnings(cases: CaseBase) -> list[str]:
    """The findings as the command line gives them."""
    found = suspect_columns(cases)
    matched = {column.name for column in cases.schema.features}
    warnings = [s.message + " (See --ignore.)" * (s.column in matched) for s in found[:_MOST_TOLD]]
    if rest := [suspect.column for suspect in found[_MOST_TOLD:]]:
        warnings.append(f"Look also at {quoted(rest)}.")
    return warnings


def _giveaways(cases: CaseBase) -> Iterator[Suspect]:
    target = cases.target
    known = np.flatnonzero(target.known)
    if len(known) < 10:
        return
    schema = cases.schema
    features = schema.features
    advice = "If it is known only afterwards, it must not be matched on."
    if target.kind == "number":
        classes = (target.values[known] > np.median(target.values[known])).astype(np.int64)
    else:
        classes = (target.events if target.kind == "time" else target.values)[known].astype(
            np.int64
        )
    # The best of many columns tells something by chance alone.
    chance = _EVIDENCE + np.log(len(features) or 1)

    def tells(counts: Floats) -> Bools:
        return _told(counts, chance) >= _TOLD

    numbers = [column.name for column in features if column.kind == "number"]
    by_value, by_blank = [], []
    for block in blocks(len(numbers), _MOST_CELLS // (len(known) * (classes.max() + 1))):
        names = np.array(numbers[block], dtype=object)
        values = cases.frame[numbers[block]].to_numpy(dtype=float)[known].T
        by_blank += list(names[tells(_counts(np.isnan(values).astype(np.int64), classes, 2))])
        copies = _follows(values, target.values[known]) if target.kind != "class" else False
        # Among thousands of genes, one that separates the classes is a finding and not a leak.
        genes = np.array([schema.by_name[name].view in schema.wide_views for name in names])
        codes_only = ~np.any((values > np.floor(values)) | (np.abs(values) > 10), axis=1)
        by_value += list(
            names[(tells(_best_cuts(values, classes)) & (codes_only | ~genes)) | copies]
        )
    for column in features:
        if column.kind != "number":
            cells = cases.frame[column.name]
            blank = cells.isna().to_numpy()[None, known].astype(np.int64)
            by_blank += [column.name] * int(tells(_counts(blank, classes, 2))[0])
        if column.kind == "category":
            codes = cells.cat.codes.to_numpy()[None, known].astype(np.int64) + 1
            by_value += [column.name] * int(tells(_counts(codes, classes, codes.max() + 1))[0])
        if column.name not in by_blank and _filled_for_one_outcome(cases, column, classes):
            by_blank.append(column.name)

    for name in by_blank:
        text = f'Whether "{name}" is filled in gives the outcome away.'
        yield Suspect(name, "blank", f"{text} {advice}")
    for name in by_value:
        yield Suspect(name, "value", f'"{name}" alone all but gives the outcome away. {advice}')
    for column in features:
        if _AFTERWARDS.search(fold_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.title))):
            text = f'By its name, "{column.name}" tells what happened later.'
            yield Suspect(column.name, "value", f"{text} {advice}")


def _filled_for_one_outcome(cases: CaseBase, column: Column, classes: Ints) -> bool:
    """Such as a cause of death that was recorded for only some of those who died."""
    if column.view in cases.schema.wide_views:
        return False
    filled = classes[cases.frame[column.name].notna().to_numpy()[cases.target.known]]
    if len(filled) < 20 or np.ptp(filled):
        return False
    return bool(-len(filled) * np.log(np.mean(classes == filled[0])) > 2 * _EVIDENCE)


def _counts(groups: Ints, classes: Ints, size: int) -> Floats:
    """Cases by column, group and class."""
    shape = len(groups), size, int(classes.max()) + 1
    cells = (np.arange(len(groups))[:, None] * size + groups) * shape[2] + classes
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape).astype(float)


def _best_cuts(values: Floats, classes: Ints) -> Floats:
    """As ``_counts``, with numbers grouped by their value if few, and else into bands.

    The bands end at each class's least and greatest value, but for the outermost hundredth.
    """
    blank = np.isnan(values)
    edges = []
    for code in np.unique(classes)[:20]:
        own = np.sort(values[:, classes == code], axis=1)
        last = np.maximum((~np.isnan(own)).sum(axis=1, keepdims=True) - 1, 0)
        edges += [np.take_along_axis(own, last // 100, 1)]
        edges += [np.nextafter(np.take_along_axis(own, last - last // 100, 1), np.inf)]
    bands = np.where(blank, 0, 1 + sum((values >= edge).astype(np.int64) for edge in edges))
    return _counts(bands, classes, len(edges) + 2)


def _told(counts: Floats, chance: float) -> Floats:
    """The share of the outcome's entropy that each grouping explains; 0 if luck might too."""

    def entropy(cells: Floats) -> Floats:
        return -(
            cells * np.log(np.maximum(cells, 1) / np.maximum(cells.sum(-1)[..., None], 1))
        ).sum(-1)

    before = entropy(counts.sum(axis=1))
    gain = before - entropy(counts).sum(axis=1)
    freedom = ((counts.sum(axis=2) > 0).sum(axis=1) - 1) * (counts.shape[2] - 1)
    return np.where(gain > chance + freedom, gain / np.maximum(before, 1e-9), 0)


def _follows(values: Floats, outcome: Floats) -> Bools:
    """Whether each column ranks the cases as the outcome's number or time does."""
    ranks = pd.DataFrame(values.T).rank().to_numpy().T
    filled = ~np.isnan(ranks)
    count = np.maximum(filled.sum(axis=1, keepdims=True), 1)

    def centred(rows: Floats) -> Floats:
        rows = np.where(filled, rows, 0)
        return np.where(filled, rows - rows.sum(axis=1, keepdims=True) / count, 0)

    ours, theirs = centred(ranks), centred(pd.Series(outcome).rank().to_numpy())
    spread = np.sqrt((ours**2).sum(axis=1) * (theirs**2).sum(axis=1))
    return (np.abs((ours * theirs).sum(axis=1)) > 0.97 * spread) & (count[:, 0] >= 15)


def _identifying(cases: CaseBase) -> Iterator[Suspect]:
    for column in cases.schema.columns:
        name = fold_name(column.name.removeprefix(f"{column.view}:"))
        what = next((what for what, pattern in _PERSONAL if pattern.fullmatch(name)), None)
        if what is None and column.kind in ("text", "category"):
            texts = cases.frame[column.name].iloc[:200].dropna().tolist()
            if sum(_CONTACT.fullmatch(text) is not None for text in texts) > len(texts) / 2:
                what = "contact details"
            elif name in _PEOPLE and sum(map(_is_full_name, texts)) > len(texts) / 2:
                what = "names"
        if what:
            use = "Don't match on it, and consider" if column.role == "feature" else "Consider"
            text = f'"{column.name}" seems to hold {what}, which identify people.'
            yield Suspect(column.name, "personal", f"{text} {use} removing it from the file.")
        elif column.role == "feature" and _is_serial(cases, column):
            text = f'"{column.name}" looks like an id or a row number, not like a finding.'
            yield Suspect(column.name, "id", text)


def _is_full_name(text: str) -> bool:
    words = re.split(r"[ ,.'-]+", text.strip("."))
    return " " in text and all(word.isalpha() and word[0].isupper() for word in words)


def _is_serial(cases: CaseBase, column: Column) -> bool:
    if len(cases) < 20 or column.view in cases.schema.wide_views:
        return False
    cells = cases.frame[column.name]
    if not cells.is_unique:
        return False
    if column.kind != "number":
        return column.kind == "category"
    whole = bool((cells == cells.round()).all())
    return whole and (np.ptp(cells.to_numpy()) < 1.5 * len(cells) or cells.min() >= 1e6)
