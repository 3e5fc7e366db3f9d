"""Recognises one patient in what was asked and typed: by id, by values and by name."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import plain
from casekin.cases.schema import Column

ERASED = "(erased)"
_ALL, _MOST = 0.9, 0.7  # shares of the values that a typed-in patient and the case both have
_RARE = 0.01  # how many of the cases would have those values by chance
_PRECISE = 6  # significant digits, at which a number is as good as an id
_NAME_WORDS = 6  # a longer text is a note, in which only capitalised words may be names
_COMMON = 0.05  # a word that more of the other cases have is no name
_WORD = re.compile(r"[^\W\d_]{2,}")
_ITEM = re.compile(r"[^;,|\n]+")
_NAMELESS = re.compile(r"new-\d+")
_SHORTEST_TELLING = 4  # letters of a rare word
_SHORT_NUMBER = re.compile(r"\d{1,3}")


class Likeness(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """Nothing speaks against it, but the values would fit many people."""
    LIKELY = 2
    CERTAIN = 3


def is_nameless(patient_id: str) -> bool:
    """Whether this is only the label that a typed-in patient gets."""
    return bool(_NAMELESS.fullmatch(patient_id))


def rows_named(cases: CaseBase, name: str, by_patient: bool) -> Ints:
    """All rows of the patient of the case ``name`` or, ``by_patient``, with that patient id."""
    named = cases.ids == name
    if by_patient:
        column = cases.schema.with_role("patient")
        named = (cases.frame[column].astype("str") == name).to_numpy() if column else named & False
    return np.flatnonzero(np.isin(cases.patients, cases.patients[named]))


def agreeing(typed: Mapping[str, Any], stored: Mapping[str, Any]) -> list[str]:
    """The fields in which both have the same value."""
    shared = sorted(typed.keys() & stored.keys())
    return [name for name in shared if _is_same(typed[name], stored[name])]


@dataclass(frozen=True, eq=False)
class Traces:
    cases: CaseBase
    rows: Ints
    words: tuple[str, ...] = ()
    """Further words that the user wants gone."""
    later_ids: frozenset[str] = field(default=frozenset(), kw_only=True)
    """Of the patient's cases as they are now, if ``cases`` are earlier ones."""

    @cached_property
    def ids(self) -> set[str]:
        return set(self.cases.ids[self.rows]) | self.later_ids

    def texts(self, column: str) -> list[str]:
        """What the patient has in a column of categories or text."""
        return list(self.cases.frame[column].take(self.rows).dropna())

    @cached_property
    def own_texts(self) -> dict[str, set[str]]:
        """By column, the cells and list items that no other patient has, but for short codes."""
        texts = {}
        for column, others in self._others:
            if column.role != "id":
                cells = set(self.texts(column.name)) - set(others)
                items = {item.strip() for cell in cells for item in _ITEM.findall(cell)} - cells
                own = cells | {item for item in items if not _users(others, item)}
                own |= {label for level, label in column.level_labels if level in cells}
                texts[column.name] = {t for t in own if len(t) > 2 or column.role == "patient"}
        return texts

    def likeness(self, patient: Mapping[str, Any]) -> Likeness:
        """Of a patient as the history holds them."""
        named, values = patient["id"], patient.get("values")
        if values is None:
            return Likeness.CERTAIN if named in self.ids else Likeness.NONE
        column = self.cases.schema.with_role("patient")
        if column and {named, values.get(column)} & self.own_texts.get(column, set()):
            return Likeness.CERTAIN
        found = max(self._by_values(values, stored) for stored in self._stored)
        if named in self.ids and self.cases.has_ids:
            return Likeness.CERTAIN if found or not values else Likeness.LIKELY
        texts = [named, *(value for value in values.values() if isinstance(value, str))]
        named_in = any(self.without_words(text) != text for text in texts)
        parts = {_folded(part) for text in texts for part in self.name_parts(text)}
        rare = {_folded(word) for text in texts for word in self.rare_words(text)}
        if not (named_in or parts or rare):
            return found
        if found > Likeness.POSSIBLE:
            return Likeness.CERTAIN
        telling = named_in or len(parts | rare) > 1 or parts & rare
        return Likeness.LIKELY if telling or found else Likeness.POSSIBLE

    def without_words(self, text: str, numbers_too: bool = False) -> str:
        """An id such as 12 is looked for in people's own words only, not in every count."""
        for word, pattern in self._patterns.items():
            if numbers_too or not _SHORT_NUMBER.fullmatch(word):
                text = pattern.sub(ERASED, text)
        return text

    def name_parts(self, text: str) -> list[str]:
        """The words of ``text`` that may be the patient's surname or first name, on their own."""
        words = _WORD.findall(unicodedata.normalize("NFC", text))
        return [word for word in words if _folded(word) in self._parts]

    def rare_words(self, text: str) -> list[str]:
        """The words of ``text`` that are in the patient's notes or names, and in no other case."""
        words = _WORD.findall(unicodedata.normalize("NFC", text))
        return [word for word in words if _folded(word) in self._rare]

    def telling_words(self, text: str) -> list[str]:
        """Parts of the name, and rare words if there are several: one may be chance."""
        rare = self.rare_words(text)
        several = len(set(map(_folded, rare))) > 1
        return list(dict.fromkeys([*self.name_parts(text), *(rare if several else ())]))

    def without_telling_words(self, text: str) -> str:
        words = self.telling_words(text)
        composed = unicodedata.normalize("NFC", text) if words else text
        return _WORD.sub(lambda word: ERASED if word[0] in words else word[0], composed)

    def _by_values(self, typed: Mapping[str, Any], stored: Mapping[str, Any]) -> Likeness:
        shared, same = typed.keys() & stored.keys(), agreeing(typed, stored)
        if not same or len(same) < _MOST * len(shared):
            return Likeness.NONE
        holders = np.array([self._holders(name, stored[name]) for name in same])
        shares = holders.mean(axis=1).clip(1 / len(self.cases))
        precise = any(_digits(stored[name]) >= _PRECISE for name in same)
        alone = not np.delete(holders.all(axis=0), self.rows).any()
        rare = alone and (precise or len(self.cases) * shares.prod() < _RARE)
        if len(same) >= _ALL * len(shared):
            return Likeness.CERTAIN if rare else Likeness.POSSIBLE
        return Likeness.LIKELY if rare else Likeness.NONE

    def _holders(self, name: str, value: Any) -> Bools:
        cells = self.cases.frame[name]
        value = pd.Timestamp(value) if cells.dtype.kind == "M" else value
        return (cells == value).to_numpy(bool, na_value=False)

    @cached_property
    def _stored(self) -> list[dict[str, Any]]:
        names = [column.name for column in self.cases.schema.features]
        records = self.cases.frame.take(self.rows)[names].to_dict("records")
        return [{k: plain(v) for k, v in one.items() if plain(v) is not None} for one in records]

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        words = self.ids.union(self.words, *self.own_texts.values())
        return {
            word: re.compile(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", re.IGNORECASE)
            for word in sorted(words, key=len, reverse=True)
        }

    @cached_property
    def _others(self) -> list[tuple[Column, pd.Series]]:
        """Each column of categories or text, with the other patients' cells."""
        return [
            (column, self.cases.frame[column.name].drop(index=self.rows).dropna().astype("str"))
            for column in self.cases.schema.columns
            if column.kind in ("category", "text") and not column.packed
        ]

    @cached_property
    def _parts(self) -> set[str]:
        """A surname counts even if a few other patients have it too."""
        parts: set[str] = set()
        for column, others in self._others:
            if column.role == "feature" and not self.own_texts.get(column.name):
                continue
            for text in self.texts(column.name):
                words = _WORD.findall(unicodedata.normalize("NFC", text))
                for word in words if len(words) <= _NAME_WORDS else filter(_is_capital, words):
                    rare = _users(others, word) <= max(2, _COMMON * len(others))
                    if rare and not _is_code(word, text):
                        parts |= {_folded(word), _folded(word.casefold().translate(_UMLAUTS))}
        return parts - {_folded(ERASED.strip("()"))}

    @cached_property
    def _rare(self) -> set[str]:
        own = {
            word
            for texts in self.own_texts.values()
            for text in texts
            for word in _WORD.findall(unicodedata.normalize("NFC", text).lower())
            if len(word) >= _SHORTEST_TELLING
        }
        for _, others in self._others:
            if own:
                words = others.drop_duplicates().str.lower().str.findall(_WORD.pattern)
                own -= set(words.explode().unique())
        return set(map(_folded, own)) - {_folded(ERASED.strip("()"))}


_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def _folded(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _users(cells: pd.Series, text: str) -> int:
    return int(cells.str.contains(text, case=False, regex=False).sum())


def _is_capital(word: str) -> bool:
    """As in Quokka, McQuokka and QUOKKA, but not in an abbreviation such as CRP."""
    return word[0].isupper() and (not word.isupper() or len(word) > _SHORTEST_TELLING)


def _is_code(word: str, text: str) -> bool:
    """As the ZX of ZX4471."""
    return bool(re.search(rf"\d{re.escape(word)}|{re.escape(word)}\d", text))


def _digits(value: Any) -> int:
    return len(re.sub(r"\D", "", f"{value:.12g}").strip("0")) if isinstance(value, float) else 0


def _is_same(typed: Any, stored: Any) -> bool:
    if isinstance(typed, str) or isinstance(stored, str):
        return bool(typed == stored)
    return math.isclose(typed, stored, rel_tol=1e-4)  # as pages round it
