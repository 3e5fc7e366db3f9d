"""Tables for download."""

import re
from typing import Any

import pandas as pd

_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]+")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """``frame`` as UTF-8 CSV without its index. No cell or name can run as a formula."""
    safe = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(place, frame.iloc[:, place].astype(object).map(inert))
    return safe.to_csv(
        index=False, header=[inert(str(name)) for name in frame.columns], lineterminator="\r\n"
    ).encode()


def inert(cell: Any) -> Any:
    """``cell`` behind an apostrophe if a spreadsheet would otherwise run it."""
    if not isinstance(cell, str) or _SIGNED_NUMBER.fullmatch(cell):
        return cell
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if runs else cell
