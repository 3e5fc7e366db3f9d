"""How large a table may be."""

import numpy as np

from casekin.errors import CasekinError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 250_000_000
MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 64 * 2**20


def count_of(byte: bytes, data: bytes | memoryview) -> int:
    """Several times quicker than ``bytes.count``."""
    every = np.frombuffer(data, np.uint8)
    parts = (every[start : start + 2**18] for start in range(0, len(every), 2**18))
    return sum(int(np.count_nonzero(part == ord(byte))) for part in parts)


def check_size(name: str, rows: int = 0, columns: int = 0, cells: int = 0, size: int = 0) -> None:
    """Refuse a table that is past a limit. ``size`` counts bytes once they are unpacked."""
    for found, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (max(cells, rows * columns), MAX_CELLS, "cells"),
        (size, MAX_BYTES, "bytes when unpacked"),
    ):
        if found > limit:
            raise CasekinError(
                f"{name} is too large: it has more than the limit of {limit:,} {what}. "
                "Export fewer rows or columns."
            )
