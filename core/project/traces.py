"""Recognises one patient in what was asked and typed: by id, by values and by name."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import plain

ERASED = "(erased)"
_ALL, _MOST = 0.9, 0.7  # shares of the values that a typed-in patient and the case both have
_RARE = 0.01  # how many of the cases would have those values by chance
_PRECISE = 6  # significant digits, at which a number is as good as an id
_NAME_WORDS = 6  # a longer text is a note, in which only capitalised words may be names
_COMMON = 0.05  # a word that more of the other cases have is no name
_WORD = re.compile(r"[^\W\d_]{2,}")
_SHORT_NUMBER = re.compile(r"\d{1,3}")


class Likeness(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """Nothing speaks against it, but the values would fit many people."""
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True, eq=False)
class Traces:
    cases: CaseBase
    rows: Ints
    words: tuple[str, ...] = ()
    """Further words that the user wants gone."""

    @cached_property
    def ids(self) -> set[str]:
        return set(self.cases.ids[self.rows])

    @cached_property
    def own_texts(self) -> dict[str, set[str]]:
        """By column, what this patient has and no other, but for short codes such as a stage."""
        texts = {}
        for column in self.cases.schema.columns:
            if column.kind in ("category", "text") and column.role != "id" and not column.packed:
                cells = self.cases.frame[column.name]
                own, others = set(cells.take(self.rows).dropna()), cells.drop(index=self.rows)
                own -= set(others[others.isin(own)].unique())
                texts[column.name] = {t for t in own if len(t) > 3 or column.role == "patient"}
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
        if any(self.without_words(text) != text or self.name_parts(text) for text in texts):
            return Likeness.CERTAIN if found > Likeness.POSSIBLE else Likeness(found + 1)
        return found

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

    def without_name_parts(self, text: str) -> str:
        parts = self.name_parts(text)
        composed = unicodedata.normalize("NFC", text) if parts else text
        return _WORD.sub(lambda word: ERASED if word[0] in parts else word[0], composed)

    def _by_values(self, typed: Mapping[str, Any], stored: Mapping[str, Any]) -> Likeness:
        shared = sorted(typed.keys() & stored.keys())
        same = [name for name in shared if _is_same(typed[name], stored[name])]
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
    def _parts(self) -> set[str]:
        """A surname counts even if a few other patients have it too."""
        parts: set[str] = set()
        for column in self.cases.schema.columns:
            if column.kind not in ("category", "text") or column.packed:
                continue
            cells = self.cases.frame[column.name].astype("str")
            others = cells.drop(index=self.rows).dropna()
            if column.role == "feature" and not self.own_texts.get(column.name):
                continue
            for text in cells.take(self.rows).dropna():
                words = _WORD.findall(unicodedata.normalize("NFC", text))
                for word in words if len(words) <= _NAME_WORDS else filter(str.istitle, words):
                    users = others.str.contains(word, case=False, regex=False).sum()
                    if users <= max(2, _COMMON * len(others)) and not _is_code(word, text):
                        parts |= {_folded(word), _folded(word.casefold().translate(_UMLAUTS))}
        return parts - {_folded(ERASED.strip("()"))}


_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def _folded(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _is_code(word: str, text: str) -> bool:
    """As the ZX of ZX4471."""
    return bool(re.search(rf"\d{re.escape(word)}|{re.escape(word)}\d", text))


def _digits(value: Any) -> int:
    return len(re.sub(r"\D", "", f"{value:.12g}").strip("0")) if isinstance(value, float) else 0


def _is_same(typed: Any, stored: Any) -> bool:
    if isinstance(typed, str) or isinstance(stored, str):
        return bool(typed == stored)
    return math.isclose(typed, stored, rel_tol=1e-4)  # as pages round it
