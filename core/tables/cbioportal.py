"""cBioPortal's clinical files."""

import re
from dataclasses import replace
from itertools import takewhile

from casekin.notices import Notice, Remedy
from casekin.tables.frames import distinct_texts
from casekin.tables.notices import about
from casekin.tables.table import Declared, Header, Rows, Table

_TYPES = {"STRING", "NUMBER", "BOOLEAN"}
# Those of its validator, which ignores case, and two that TCGA's studies bring along.
_BLANKS = (
    *("[not applicable]", "[not available]", "[pending]", "[discrepancy]", "[completed]"),
    *("[null]", "na", "[unknown]", "[not evaluated]"),
)
_NUMBERED_STATUS = re.compile(r"[01]:(.+)")


def cbioportal_header(head: Rows) -> Header | None:
    """``#`` rows give each column's label, description, type and priority.

    Older files have a fifth, which says whether it is about the patient or the sample.
    """
    above = [
        [cell.lstrip("#") for cell in row]
        for row in takewhile(lambda row: row and row[0].startswith("#"), head[:-1])
    ]
    for labels, types in zip(above, above[2:], strict=False):
        if any(types) and set(filter(None, types)) <= _TYPES:
            declared = [
                Declared("" if kind == "NUMBER" else "words", label=label)
                for label, kind in zip(labels, types, strict=False)
            ]
            note = Notice(
                "format",
                "Read as a cBioPortal clinical file, with its labels and types.",
                Remedy("header", "ROW"),
            )
            return Header(head[len(above)], len(above) + 1, declared, (note,), _BLANKS)
    return None


def with_survival_columns(table: Table) -> Table:
    """Each pair of ``X_STATUS`` and ``X_MONTHS`` is an outcome, and so never a feature."""
    if "PATIENT_ID" not in table.columns:
        return table
    declared, outcomes = dict(table.declared), []
    for status in (name for name in table.columns if name.endswith("_STATUS")):
        if (months := status.removesuffix("STATUS") + "MONTHS") in table.columns:
            outcomes += [status, months]
            for name in (status, months):
                declared[name] = replace(declared.get(name, Declared()), role="shown")
            # Older rows have DECEASED where newer ones have 1:DECEASED.
            texts = distinct_texts(table.columns[status])
            numbered = filter(None, map(_NUMBERED_STATUS.fullmatch, texts))
            codes = tuple((found[1], found[0]) for found in numbered if found[1] in texts)
            declared[status] = replace(declared[status], codes=codes)
    if not outcomes:
        return table
    note = about(outcomes, "later-outcomes", "these are outcomes, known only later.")
    return replace(table, declared=declared).noting(note)
