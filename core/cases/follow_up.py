"""A column of follow-up as it was typed, and as it is counted from the index time."""

from dataclasses import replace
from typing import TYPE_CHECKING

from casekin.cases.derived.course import FromIndex
from casekin.cases.outcomes import Outcome, TimeOutcome

if TYPE_CHECKING:
    from casekin.cases.schema import Schema


def on_typed_time(schema: "Schema", outcome: Outcome) -> Outcome:
    """The outcome under the column of times that the user named."""
    made = schema.by_name[outcome.column].derivation
    if isinstance(outcome, TimeOutcome) and isinstance(made, FromIndex):
        return replace(outcome, column=made.time)
    return outcome


def counted_time(schema: "Schema", typed: str) -> str:
    """The column that counts ``typed`` from the index time; itself if there is none."""
    for column in schema.columns if schema.timing else ():
        if isinstance(column.derivation, FromIndex) and column.derivation.time == typed:
            return column.name
    return typed
