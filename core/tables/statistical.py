"""SPSS, Stata and SAS files, with their labels and missing codes."""

import io
from dataclasses import replace
from typing import Any

import pandas as pd
import pyreadstat

from casekin.tables.frames import read_frame
from casekin.tables.limits import check_size
from casekin.tables.table import Declared, Note, Table
from casekin.tables.text import as_text, quoted
from casekin.tables.unpacking import damaged
from casekin.tables.upload import Upload

_READERS: dict[str, Any] = {
    "SPSS": pyreadstat.read_sav,
    "Stata": pyreadstat.read_dta,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
}


def read_statistical(file: Upload, kind: str) -> Table:
    # A transport file states no number of rows, but it comes in whole records of 80 bytes.
    if kind == "SAS transport" and len(file.data) % 80:
        raise damaged(file.name, kind)
    read = _READERS[kind]
    options = {"user_missing": True} if kind == "SPSS" else {}
    try:
        _, about = read(io.BytesIO(file.data), metadataonly=True)
        check_size(file.name, about.number_rows or 0, about.number_columns or 0)
        frame, about = read(io.BytesIO(file.data), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise damaged(file.name, kind) from None

    table = read_frame(frame, file.name)
    declared, notes = {}, []
    for name, stored in zip(table.columns, frame.columns, strict=True):
        labels = about.variable_value_labels.get(stored, {})
        ranges = about.missing_ranges.get(stored, ())
        values = frame[stored].dropna().drop_duplicates() if labels or ranges else pd.Series()
        missing = [v for v in values if any(r["lo"] <= v <= r["hi"] for r in ranges)]
        found = set(values).difference(missing)
        codes = {as_text(code): " ".join(label.split()) for code, label in labels.items()}
        # A measurement may have a label on a code or two, such as 999 for "refused".
        coded = bool(labels) and len(found & labels.keys()) > len(found) / 2
        if not coded and (few := [f"{as_text(v)} = {labels[v]}" for v in found & labels.keys()]):
            text = f"the file labels {quoted(sorted(few))}, which was kept as a number."
            notes.append(Note(text, "missing", (name,)))
        declared[name] = Declared(
            "category" if coded else "",
            label=about.column_names_to_labels.get(stored) or "",
            codes=tuple(codes.items()) if coded else (),
            missing=tuple(map(as_text, missing)),
        )
    return replace(table, declared=declared).noting(*notes)
