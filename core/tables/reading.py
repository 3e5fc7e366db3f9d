"""Tells what kind of file it has been given, and hands it to that format's reader."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from casekin.errors import CasekinError
from casekin.tables.delimited import read_delimited
from casekin.tables.frames import read_frame
from casekin.tables.grid import transposed
from casekin.tables.table import Layout, Table
from casekin.tables.unpacking import decode, unpack
from casekin.tables.upload import Upload

Source = str | os.PathLike[str] | pd.DataFrame | Upload
Sources = Source | Sequence[Source]


def read_tables(sources: Sources, layout: Layout) -> list[Table]:
    tables = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        if isinstance(source, pd.DataFrame):
            tables.append(read_frame(source))
            continue
        for file in unpack(source if isinstance(source, Upload) else Path(source)):
            text, notes = decode(file, layout.encoding)
            if not text.strip():
                raise CasekinError(f"{file.name} is empty. Export the table again.")
            tables.append(read_delimited(file.name, text, layout).noting(*notes))
    return [transposed(table) for table in tables] if layout.transpose else tables
