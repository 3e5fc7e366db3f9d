"""A stored value as a person reads it, and as JSON holds it."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from casekin.cases.schema import Column
from casekin.tables.text import as_text


def show(column: Column, value: Any) -> str:
    """The value without its unit, which ``column.title`` has. A blank is empty."""
    value = plain(value)
    if value is None:
        return ""
    if column.kind != "number" or isinstance(value, str):
        return as_text(value)
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def plain(value: Any) -> float | int | str | None:
    """None for a blank, an int for a whole number, and ISO text for a date."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return None
    if isinstance(value, dt.datetime | np.datetime64):
        return pd.Timestamp(value).isoformat().removesuffix("T00:00:00")
    number = float(value)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
