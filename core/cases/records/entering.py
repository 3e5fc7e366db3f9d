"""A patient who is being entered, with records that are uploaded or typed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.cases.derived.course import Course, FromRecords
from casekin.cases.queries import Patient, read_patient_with
from casekin.cases.records.timing import RECORDS, Timing
from casekin.cases.schema import Column, Schema
from casekin.tables.records import AsRecords
from casekin.tables.upload import Upload


def with_own_records(
    schema: Schema,
    patient: Patient | None,
    files: Sequence[Upload],
    typed: pd.DataFrame,
    moment: str,
) -> Patient:
    """The records replace whatever earlier ones gave. ``moment`` is the index time, as typed.

    A few ``typed`` values say nothing of all that they leave out, as a whole file does.
    """
    assert schema.timing is not None
    earlier = patient.values if patient else {}
    had_records = bool(patient and RECORDS in patient.attachments)
    own = {
        name: value
        for name, value in earlier.items()
        if not (had_records and isinstance(schema.by_name[name].derivation, FromRecords))
    }
    given = {schema.timing.column: moment.strip()} if moment.strip() else {}
    typed = typed.replace("", np.nan).dropna(how="all")
    sources = [*files, *[AsRecords(typed, whole=False)] * bool(len(typed))]
    # What was typed in a course's field stays only where the records have nothing to say.
    plain = {name: value for name, value in own.items() if not is_course(schema.by_name[name])}
    read = read_patient_with(schema, plain | given, sources)
    if patient is None:
        return read
    attachments = patient.attachments | read.attachments
    return replace(read, id=patient.id, values=own | read.values, attachments=attachments)


def is_course(column: Column) -> bool:
    return isinstance(column.derivation, Course)


def is_summary(column: Column) -> bool:
    """Whether it sums up several records, and so is nothing that anybody would type."""
    course = column.derivation
    return isinstance(course, Course) and course.summary not in ("latest", "ever")


def time_example(timing: Timing) -> str:
    if timing.dated:
        return "2024-03-21"
    if timing.unit in ("hours", "minutes"):
        return "12:30 or 12h"
    return f"180, in {timing.unit}" if timing.unit else "180"
