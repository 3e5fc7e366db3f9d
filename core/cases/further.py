"""Further cases for a cohort: to add to it, or to test on."""

from dataclasses import replace

from casekin.cases.casebase import CaseBase
from casekin.cases.identity import checked_ids, row_numbers
from casekin.cases.naming import matched_table, none_known
from casekin.cases.queries import _typed, _warning
from casekin.cases.schema import Schema
from casekin.tables.reading import Sources
from casekin.tables.table import Layout
from casekin.tables.text import counted, quoted

_MOST_REMARKS = 10


def read_further_cases(schema: Schema, source: Sources, layout: Layout | None = None) -> CaseBase:
    """More cases for a cohort, with outcomes and ids.

    A category that the cohort lacks comes after those it has. If the file has no ids, they are
    row numbers, and the result's ``has_ids`` is false.
    """
    table, general = matched_table(schema, source, layout)
    id_name = schema.with_role("id")
    if not any(name in schema.by_name and name != id_name for name in table.columns):
        raise none_known(schema, table)
    frame, remarks = _typed(schema, table)
    has_ids = id_name in table.columns
    ids = checked_ids(table, id_name) if id_name and has_ids else row_numbers(table)

    columns = []
    for column in schema.columns:
        if column.kind == "category":
            column = replace(column, categories=tuple(frame[column.name].cat.categories))
        columns.append(
            replace(column, role="shown") if column.role == "id" and not has_ids else column
        )
    absent = [
        column.name
        for column in schema.columns
        if column.name not in table.columns and column.role != "shown" and not column.span
    ]
    warnings = list(general)
    if absent:
        warnings.append(f"{table.name} lacks {quoted(absent)}; new cases get blanks there.")
    marks: dict[str, dict[str, str]] = {}
    for row, column, text, _ in remarks:
        marks.setdefault(column.name, {})[ids[row]] = text
    for row, column, text, remark in remarks[:_MOST_REMARKS]:
        warnings.append(f"{table.name}, row {table.rows[row]}: {_warning(column, text, remark)}")
    if len(remarks) > _MOST_REMARKS:
        warnings.append(f"So it is with {counted(len(remarks) - _MOST_REMARKS, 'more cell')}.")
    own = Schema(tuple(columns), schema.outcome)
    return CaseBase(frame, own, ids, table.name, tuple(warnings), marks)
