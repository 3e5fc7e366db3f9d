"""A patient's records, such as a FHIR bundle, for a cohort that is a plain table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.cases.cells import cells_by_name
from casekin.cases.schema import Column
from casekin.cases.timing import TimeChoices, Timing
from casekin.notices import Notice
from casekin.reading.identity import detect_id
from casekin.sources.records import planning
from casekin.sources.records.columns import Moments
from casekin.sources.records.measures import Seen, choose_measures
from casekin.sources.records.owners import owned
from casekin.sources.records.parsing import RecordHabits, parse
from casekin.tables.frames import cells_of, text_of
from casekin.tables.records import BORN
from casekin.tables.table import Declared, Table


def flattened(table: Table) -> Table:
    """The latest of each measure as columns of the table, for a cohort that keeps no records."""
    name = detect_id(table, cells_by_name(table.columns)) or next(iter(table.columns))
    keys = np.array(text_of(table.columns[name]).to_pylist(), object)
    parsed = parse(table.records, RecordHabits())
    timing = Timing(TimeChoices(), name, bool(parsed.dated), parsed.unit)
    frame, known = pd.DataFrame({name: keys}), {}
    if BORN in table.columns:
        frame[BORN], known[BORN] = table.columns[BORN].to_pandas(), Column(BORN, "text")
    records = owned(parsed.records, keys, table.records, False)
    moments = Moments.of(timing, known, frame, keys, records)
    measures, _ = choose_measures(moments.records, Seen.of(moments.records), {}, (), every=True)
    made = planning.course_columns(moments, measures, table.columns, latest_only=True)
    if known:
        made.append((planning.AGE, moments.values([planning.AGE])["age"]))
    cells = {
        c.name: cells_of([None if pd.isna(v) else v for v in values.tolist()]) for c, values in made
    }
    declared = {column.name: Declared(unit=column.unit) for column, _ in made}
    whole = any(source.standard and source.whole for source in table.records)
    text = (
        "The stored cases keep no records, so only the latest values were used, and were matched "
        "to the columns by name and not by code."
    )
    return replace(
        table,
        columns={**cells, **table.columns},
        declared={**declared, **table.declared},
        records=(),
        unlisted={"condition": "no"} if whole else {},
    ).noting(*parsed.notes, Notice("records-flattened", text))
