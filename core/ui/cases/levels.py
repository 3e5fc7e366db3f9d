"""Names for a column's values, and their order."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from casekin.cases.profile import few_values
from casekin.cases.schema import Column
from casekin.reading.draft import Draft
from casekin.ui.cases.state import correct, key

_CHOSEN = "cases-levels-column"
_MOST_OFFERED = 500
_MOST_CODES = 12


def show_levels(draft: Draft) -> None:
    cases = draft.cases
    own = [
        c
        for c in cases.schema.columns
        if c.view not in cases.schema.wide_views or c.role == "outcome"
    ]
    counts = {
        c.name: few_values(cases, c.name, 60 if c.kind == "category" else _MOST_CODES)
        for c in own[:_MOST_OFFERED]
        if c.kind in ("category", "number")
    }
    names = [name for name, values in counts.items() if values]
    if not names:
        st.write("No column has so few values that they could be named.")
        return
    choice, table = st.columns([1, 2], gap="large")
    with choice:
        name = st.selectbox(
            "Column",
            names,
            format_func=lambda name: cases.schema.by_name[name].title,
            key=_CHOSEN,
            persist_state="session",
        )
        column = cases.schema.by_name[name]
        if column.kind == "category" and column.role != "outcome" and not column.derivation:
            change = partial(draft.of_kind, [name], "category")
            st.toggle(
                "The levels have an order",
                column.ordered,
                key(f"ordered-{name}"),
                help="Then neighbouring levels count as more alike than distant ones.",
                on_change=correct,
                args=[change if column.ordered else partial(draft.ordering, name)],
            )
        st.caption(
            "Double-click to give a value a label, such as yes for 1. The stored values and what "
            "was learned from them stay as they are."
            + " Change a place to move a level."
            * column.ordered
        )
    with table:
        _show_table(draft, column, counts[name])


def _show_table(draft: Draft, column: Column, counts: dict[str, int]) -> None:
    labels, levels = dict(column.level_labels), list(counts)
    table = pd.DataFrame(
        {
            "Place": range(1, len(levels) + 1),
            "Value": levels,
            "Label": [labels.get(level, "") for level in levels],
            "Cases": counts.values(),
        }
    )
    name = key(f"levels-{column.name}")
    place = st.column_config.NumberColumn(min_value=1, max_value=len(levels), step=1, required=True)
    st.data_editor(
        table,
        key=name,
        on_change=lambda: correct(lambda: _edited(draft, column, levels, st.session_state[name])),
        hide_index=True,
        placeholder="",
        disabled=["Value", "Cases"],
        column_config={"Place": place if column.ordered else None},
        alt="The column's values, with their labels and counts",
    )


def _edited(draft: Draft, column: Column, levels: list[str], edits: dict[str, Any]) -> Draft:
    labels = dict(column.level_labels)
    for row, cells in edits["edited_rows"].items():
        level = levels[int(row)]
        if "Label" in cells:
            labels[level] = cells["Label"] or ""
            draft = draft.setting("levels", column.name, dict(labels))
        if "Place" in cells:
            order = [other for other in levels if other != level]
            order.insert(int(cells["Place"]) - 1, level)
            draft = draft.ordering(column.name, order)
    return draft
