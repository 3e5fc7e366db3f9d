"""Every column's kind, use, gaps and spread, open to correction."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from casekin.cases.profile import profiles
from casekin.cases.ranges import parse_range, range_text
from casekin.cases.schema import Column, Kind, Role
from casekin.figures.palette import ACCENT
from casekin.reading.corrections.outcomes import with_use
from casekin.reading.draft import Draft, with_view
from casekin.ui.cases.state import correct, key

_MOST_LISTED = 200
_KINDS: dict[Kind, str] = {
    "number": "Number",
    "category": "Category",
    "date": "Date",
    "text": "Text",
}
_ORDERED = "Ordered"
_ROLES: dict[Role, str] = {
    "feature": "Matched on",
    "shown": "Shown only",
    "outcome": "Outcome",
    "treatment": "Treatment",
    "id": "Case id",
    "patient": "Patient id",
}


def show_columns(draft: Draft) -> None:
    cases = draft.cases
    columns = _listed(cases.schema.columns)
    st.caption(
        "Double-click a cell to change it. Labels and normal ranges cost no relearning. "
        "If a patient has several rows, set the use of the column that names them to Patient id."
    )
    found = profiles(cases, columns)
    longest = max((len(column.name) for column in columns), default=0)
    table = pd.DataFrame(
        {
            "Column": [column.name for column in columns],
            "Label": [column.label for column in columns],
            "Kind": [_ORDERED if column.ordered else _KINDS[column.kind] for column in columns],
            "Use": [_ROLES[column.role] for column in columns],
            "Values": [profile.values for profile in found],
            "Spread": [profile.bars for profile in found],
            "Blank": [profile.missing for profile in found],
            "Unit": [column.unit for column in columns],
            "Normal range": [range_text(column.reference) for column in columns],
            "View": [column.view for column in columns],
        }
    )
    config = st.column_config
    name = key(f"columns-{st.session_state.get(key('find'))}")
    st.data_editor(
        table,
        key=name,
        on_change=lambda: correct(lambda: _edited(draft, columns, st.session_state[name])),
        hide_index=True,
        height=min(len(columns), 16) * 35 + 38,
        row_height=35,
        placeholder="",
        disabled=["Column", "Values", "Spread", "Blank"],
        column_config={
            "Column": config.TextColumn(width=min(max(8 * longest, 150), 300)),
            "Label": config.TextColumn(width=130, help="What every page calls the column."),
            "Kind": config.SelectboxColumn(options=[*_KINDS.values(), _ORDERED], required=True),
            "Use": config.SelectboxColumn(options=_ROLES.values(), required=True),
            "Values": config.TextColumn(width="medium"),
            "Spread": config.BarChartColumn(y_min=0, color=ACCENT, width=120),
            "Normal range": config.TextColumn(help="Such as 3.5-5, <5 or >60."),
            "Blank": config.ProgressColumn(
                max_value=len(cases), format="%d", color="gray", width=90
            ),
        },
        alt="The columns of the cases, with their kind, use, values and gaps",
    )


def _listed(columns: Sequence[Column]) -> Sequence[Column]:
    if len(columns) <= 30:
        return columns
    wanted = st.text_input(
        "Find a column", placeholder="Find a column", key=key("find"), label_visibility="collapsed"
    ).casefold()
    found = [c for c in columns if wanted in f"{c.name} {c.label} {c.view}".casefold()]
    if len(found) > _MOST_LISTED:
        st.caption(f"Listing {_MOST_LISTED} of {len(found):,} columns. Type a name to find others.")
        found.sort(key=lambda column: column.role == "feature")
    return found[:_MOST_LISTED]


def _edited(draft: Draft, columns: Sequence[Column], edits: dict[str, Any]) -> Draft:
    for row, cells in edits["edited_rows"].items():
        for field, text in cells.items():
            draft = _EDITS[field](draft, columns[int(row)], (text or "").strip())
    return draft


def _kind(draft: Draft, column: Column, text: str) -> Draft:
    if text == _ORDERED:
        return draft.ordering(column.name)
    kinds = {label: kind for kind, label in _KINDS.items()}
    return draft.of_kind([column.name], kinds[text])


def _use(draft: Draft, column: Column, text: str) -> Draft:
    roles = {label: role for role, label in _ROLES.items()}
    return with_use(draft, column.name, roles[text])


_EDITS: dict[str, Callable[[Draft, Column, str], Draft]] = {
    "Kind": _kind,
    "Use": _use,
    "Label": lambda draft, column, text: draft.setting("label", column.name, text),
    "Unit": lambda draft, column, text: draft.in_unit(column.name, text),
    "Normal range": lambda draft, c, text: draft.setting("reference", c.name, parse_range(text)),
    "View": lambda draft, column, text: draft.under(with_view(draft.protocol, [column.name], text)),
}
