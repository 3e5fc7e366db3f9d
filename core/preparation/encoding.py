"""Turns named, typed values into the one matrix that every distance reads."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Array, Bools, Codes, Floats, Ints, Sets
from casekin.cases.casebase import CaseBase
from casekin.cases.codes.coding import Coding
from casekin.cases.derived.encoded import WORDING, Encoded
from casekin.preparation.embedding import Embedding, fit_embedding
from casekin.preparation.vocabulary import Vocabulary, fit_vocabulary
from casekin.storable import storable

_FAR = 0.25  # of the cohort's range, beyond either end of it
_LIMIT = 1e6  # keeps a wild value finite in float32
_EPOCH = pd.Timestamp(0)
_DAY = pd.Timedelta(days=1)


@storable("encoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """One column per feature, in name order.

    Numbers and dates become 0 at the cohort's lowest value and 1 at its highest. A category
    becomes its place in ``levels``. Blanks and categories that the cohort lacks become NaN.
    A column of terms, vectors or codes becomes several numbers, each under that column's name.
    """

    names: tuple[str, ...]
    views: tuple[str, ...]
    low: Floats
    high: Floats
    levels: dict[str, tuple[str, ...]]
    dates: tuple[str, ...]
    ordinals: tuple[str, ...] = ()
    """The categories whose ``levels`` run from the lowest to the highest."""
    embeddings: dict[str, Embedding | Vocabulary] = field(default_factory=dict)
    encoded: dict[str, str] = field(default_factory=dict)
    """For each column that stands for a scan or a note, the column of those. A column of codes
    stands for itself."""

    @cached_property
    def vocabularies(self) -> dict[str, Vocabulary]:
        return {name: one for name, one in self.embeddings.items() if isinstance(one, Vocabulary)}

    def sets(self, frame: pd.DataFrame) -> Sets:
        """The sets of codes themselves, of which ``encode`` gives only a summary."""
        return {
            name: _set_texts(frame, name, one.coding) for name, one in self.vocabularies.items()
        }

    def sets_of_one(self, values: Mapping[str, Any]) -> Sets:
        return {
            name: np.array(
                [one.coding.text_of(values.get(name), values.get(one.coding.absent))], "O"
            )
            for name, one in self.vocabularies.items()
        }

    @cached_property
    def wholes(self) -> dict[str, Ints]:
        """The features of each column of scans, notes or codes. People see them as one field."""
        sources = np.array([self.encoded.get(name) for name in self.names], dtype=object)
        return {one: np.flatnonzero(sources == one) for one in sorted(set(self.encoded.values()))}

    @cached_property
    def plain(self) -> Bools:
        """The features whose values a person would read or type."""
        return np.array([name not in self.encoded for name in self.names], dtype=bool)

    @cached_property
    def named(self) -> Bools:
        """The features that are a column of their own: the plain ones, and a scan's measures."""
        return np.array([name not in self.embeddings for name in self.names], dtype=bool)

    @cached_property
    def plain_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.encoded)

    @cached_property
    def field_of(self) -> Ints:
        """The feature that stands for each: itself, or the first of its scan's or note's."""
        fields = np.arange(len(self.names))
        for features in self.wholes.values():
            fields[features] = features[0]
        return fields

    @cached_property
    def fields(self) -> Ints:
        return np.unique(self.field_of)

    def field_name(self, feature: int | np.integer[Any]) -> str:
        """The column that a person knows the feature by."""
        return self.encoded.get(self.names[feature], self.names[feature])

    @cached_property
    def field_names(self) -> tuple[str, ...]:
        return tuple(map(self.field_name, self.fields))

    def by_field(self, amounts: Floats) -> Floats:
        """With those of a scan's or note's features added up in the one that stands for it."""
        return np.bincount(self.field_of, amounts, len(self.names)).astype(float)

    def filled(self, codes: Codes) -> Bools:
        """Cases by ``fields``: which have a value."""
        known = ~np.isnan(codes)
        for features in self.wholes.values():
            known[..., features[0]] = known[..., features].any(axis=-1)
        return known[..., self.fields] if self.encoded else known

    @cached_property
    def categorical(self) -> Bools:
        return np.array([name in self.levels for name in self.names], dtype=bool)

    @cached_property
    def ordered(self) -> Bools:
        """The categories that have an order. They are ``categorical`` too."""
        return np.array([name in self.ordinals for name in self.names], dtype=bool)

    @cached_property
    def grades(self) -> Floats:
        """The steps from an ordered category's lowest level to its highest; 0 for the others."""
        steps = {name: max(len(self.levels[name]) - 1, 1) for name in self.ordinals}
        return np.array([steps.get(name, 0) for name in self.names], dtype=float)

    def graded(self, codes: Codes) -> Codes:
        """``codes`` with each ordered category running from 0 to 1, as a number does."""
        return codes / np.maximum(self.grades, 1) if self.ordinals else codes

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: feature for feature, name in enumerate(self.names)}

    @cached_property
    def view_features(self) -> dict[str, Ints]:
        views = np.array(self.views, dtype=object)
        return {view: np.flatnonzero(views == view) for view in sorted(set(self.views))}

    @cached_property
    def _span(self) -> Floats:
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    @cached_property
    def _level_codes(self) -> dict[str, dict[str, int]]:
        return {
            name: {level: code for code, level in enumerate(levels)}
            for name, levels in self.levels.items()
        }

    def encode(self, frame: pd.DataFrame) -> Codes:
        """``frame`` is typed like a CaseBase's. A column that it lacks is blank."""
        return self._scaled(_unscaled(frame, self.names, self.levels, self.dates, self.embeddings))

    def encode_one(self, values: Mapping[str, Any]) -> Codes:
        """One patient's typed values as one row, without the cost of a data frame."""
        row = [math.nan] * len(self.names)
        sets = {name: texts[0] for name, texts in self.sets_of_one(values).items()}
        for name, value in {**values, **sets}.items():
            if (feature := self.position.get(name)) is None:
                continue
            if embedding := self.embeddings.get(name):
                row[feature + 1 - embedding.width : feature + 1] = embedding.place([value])[0]
            elif name in self.levels:
                row[feature] = self._level_codes[name].get(value, math.nan)
            else:
                row[feature] = (value - _EPOCH) / _DAY if name in self.dates else value
        return self._scaled(np.array([row], dtype=float))

    def decode(self, feature: int, code: float) -> Any:
        """The real value that ``code`` stands for, or None for a blank."""
        name = self.names[feature]
        if math.isnan(code):
            return None
        if name in self.levels:
            return self.levels[name][round(code)]
        number = float(f"{self.low[feature] + code * self._span[feature]:.12g}")
        if abs(number) < 1e-14 * abs(self.low[feature]):  # what rounding leaves of a zero
            number = 0.0
        return _EPOCH + number * _DAY if name in self.dates else number

    def far_out(self, codes: Codes) -> Bools:
        """Numbers well beyond the cohort's range, or negative where the cohort has no such."""
        negative = (self.low >= 0) & (codes * self._span + self.low < -1e-9 * self._span)
        return ((codes < -_FAR) | (codes > 1 + _FAR) | negative) & ~self.categorical & self.plain

    def _scaled(self, values: Codes) -> Codes:
        values -= self.low
        values /= self._span
        return np.clip(values, -_LIMIT, _LIMIT, out=values)


def fit_encoding(cases: CaseBase) -> tuple[Encoding, Codes]:
    """The encoding of ``cases``, and their codes under it."""
    features = sorted(cases.schema.features, key=lambda column: column.name)
    parts = {c.name: c.derivation for c in features if isinstance(c.derivation, Encoded)}
    embeddings: dict[str, Embedding | Vocabulary] = {
        name: fit_embedding(cases.frame[name].tolist(), part.part == WORDING)
        for name, part in parts.items()
        if part.packed
    }
    coded = {column.name: column.coding for column in features if column.coding}
    for name, coding in coded.items():
        embeddings[name] = fit_vocabulary(coding, _set_texts(cases.frame, name, coding).tolist())
    widths = {name: embedding.width for name, embedding in embeddings.items()}
    features = [column for column in features for _ in range(widths.get(column.name, 1))]
    names = tuple(column.name for column in features)
    dates = tuple(column.name for column in features if column.kind == "date")
    categories = [column for column in features if column.kind == "category"]
    levels = {
        column.name: column.categories if column.ordered else _levels(cases.frame[column.name])
        for column in categories
    }
    values = _unscaled(cases.frame, names, levels, dates, embeddings)
    categorical = np.array([name in levels for name in names], dtype=bool)
    encoding = Encoding(
        names=names,
        views=tuple(column.view for column in features),
        low=np.where(categorical, 0.0, np.fmin.reduce(values, axis=0)),
        high=np.where(categorical, 1.0, np.fmax.reduce(values, axis=0)),
        levels=levels,
        dates=dates,
        ordinals=tuple(column.name for column in categories if column.ordered),
        embeddings=embeddings,
        encoded={name: part.source for name, part in parts.items()} | {n: n for n in coded},
    )
    return encoding, encoding._scaled(values)


def _set_texts(frame: pd.DataFrame, name: str, coding: Coding) -> Array:
    cells = (
        frame[n].tolist() if n in frame else [None] * len(frame) for n in (name, coding.absent)
    )
    return np.array(list(map(coding.text_of, *cells)), dtype=object)


def _levels(column: pd.Series) -> tuple[str, ...]:
    """The categories that occur, with "2" before "10", so that trees can split graded ones."""
    codes = column.cat.codes.to_numpy()
    used = column.cat.categories[np.flatnonzero(np.bincount(codes[codes >= 0]))]

    def natural(level: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), level.casefold()), level

    return tuple(sorted(used, key=natural))


def _unscaled(
    frame: pd.DataFrame,
    names: tuple[str, ...],
    levels: dict[str, tuple[str, ...]],
    dates: tuple[str, ...],
    embeddings: dict[str, Embedding | Vocabulary],
) -> Codes:
    values = np.full((len(names), len(frame)), np.nan)
    present = set(frame.columns)
    numbers = []
    for feature, name in enumerate(names):
        if name not in present:
            continue
        if embedding := embeddings.get(name):
            coding = embedding.coding if isinstance(embedding, Vocabulary) else None
            cells = _set_texts(frame, name, coding) if coding else frame[name]
            values[feature : feature + embedding.width] = embedding.place(cells.tolist()).T
            present.remove(name)
        elif name in levels:
            column = frame[name].astype("category").cat
            code_of = {level: code for code, level in enumerate(levels[name])}
            codes = [*(code_of.get(level, np.nan) for level in column.categories.tolist()), np.nan]
            values[feature] = np.array(codes)[column.codes.to_numpy()]
        elif name in dates:
            values[feature] = (frame[name] - _EPOCH) / _DAY
        else:
            numbers.append(feature)
    values[numbers] = frame[[names[feature] for feature in numbers]].to_numpy(dtype=float).T
    return np.ascontiguousarray(values.T)
