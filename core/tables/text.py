"""Cells and names as text: how they are written, compared and quoted in messages."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# "None" and "-" are not here: in a column of categories they are findings.
BLANK_MARKS = frozenset(
    {"", "?", ".", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN"}
    | {"NaT", "NULL", "null", "Null", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NULL!"}
    | {"#NUM!", "#NAME?", "[Not Available]", "[Not Applicable]", "[Not Evaluated]"}
    | {"[Pending]", "[Discrepancy]", "[Unknown]"}
)

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u2060\ufeff"))
_HALVES = re.compile("[\ud800-\udfff]")
_REMARKS = re.compile(r"(.* )?(remark|comment|note|memo|bemerkung|anmerkung|kommentar)(s|e|en)?")
_RESAVED = re.compile(r"-?\d{1,15}([.,]0+|(\.\d{1,15})?[eE]\+?[01]?\d)")
_DIGITS = re.compile(r"\d+")
_FIGURES = re.compile(r"[<>≤≥]?[-+−]?[.,]?\d[\d.,:/ -]*([eE][-+]?\d+)?%?")


def tidy(text: str) -> str:
    """``text`` without padding or invisible marks, and with accents in one form."""
    if text.isascii() and "\0" not in text:
        return text.strip()
    normal = unicodedata.normalize("NFC", encodable(text))
    return normal.translate(_INVISIBLE).replace("\xa0", " ").strip()


def encodable(text: str) -> str:
    """With � for half an emoji, or for a byte that was no text. Python holds both, no file does."""
    return _HALVES.sub("\ufffd", text)


def fold(text: str) -> str:
    """What is left of a value when case, width, spacing and a full stop are set aside."""
    normal = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return " ".join(normal.casefold().split()).removesuffix(".")


def fold_name(name: str) -> str:
    """As ``fold``, for column names, where ``Chest pain`` is also ``chest_pain``."""
    return fold(name.replace("_", " "))


def is_figures(text: str) -> bool:
    """Whether ``text`` looks like a number or a date, and so unlike a column's name."""
    return _FIGURES.fullmatch(text) is not None


def names_remarks(name: str) -> bool:
    """Whether a column is for remarks, which people write beside any kind of row."""
    return _REMARKS.fullmatch(fold_name(name)) is not None


def as_code(text: str) -> str:
    """A file that another program has saved again may have 1.0 or 1E+00 for the code 1."""
    return as_text(float(text.replace(",", "."))) if _RESAVED.fullmatch(text) else text


def shape_of(text: str) -> str:
    """The same for ``P7`` and ``P108``."""
    return _DIGITS.sub("0", text)


def as_text(value: Any) -> str:
    """A Python value as a person would have typed it: 1.0 is ``1``, and a blank is empty."""
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def quoted(texts: Iterable[str], most: int = 5) -> str:
    """The first few of ``texts`` for a message."""
    every = list(texts)
    shown = ", ".join(f'"{t}"' if len(t) <= 80 else f'"{t[:77]}…"' for t in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
