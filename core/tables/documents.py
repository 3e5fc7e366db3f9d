"""JSON and NDJSON: FHIR resources, or plain records with one value a field."""

import json
import re
from collections.abc import Iterator
from typing import Any

from casekin.errors import CasekinError
from casekin.tables.frames import cells_of
from casekin.tables.limits import SizeTally
from casekin.tables.table import Table, table_of

_NOT_SPACE = re.compile(r"\S")
# An emoji is written as two escapes, and a program that shortens text may leave only one.
_HALVES = re.compile(r"(\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..)|\\u[dD][89a-fA-F]..")


def documents(name: str, text: str) -> Iterator[Any]:
    """Each value at the top of the text, or each item of a list there."""
    text = _HALVES.sub(lambda found: found[1] or r"\ufffd", text)
    decoder = json.JSONDecoder()
    end = 0
    while start := _NOT_SPACE.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1)
            raise CasekinError(
                f"{name}, line {line}: the JSON is cut off or corrupt. Export or copy it again."
            ) from None
        yield from document if isinstance(document, list) else [document]


def read_records(name: str, text: str) -> Table:
    records = list(documents(name, text))
    if not all(
        isinstance(record, dict) and not any(isinstance(v, dict | list) for v in record.values())
        for record in records
    ):
        raise CasekinError(
            f"{name} is JSON, but neither FHIR nor a list of flat records. Save the table as CSV."
        )
    names = list(dict.fromkeys(key for record in records for key in record))
    SizeTally(name, len(text)).add_table(len(records), len(names))
    return table_of(name, names, [cells_of([r.get(key) for r in records]) for key in names])
