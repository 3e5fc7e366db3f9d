"""The cases themselves, to search, filter and download."""

import numpy as np
import streamlit as st

from casekin.arrays import Bools
from casekin.cases.browsing import among, between, laid_out, mentioning
from casekin.cases.casebase import CaseBase
from casekin.cases.draft import Draft
from casekin.figures.palette import NOT_RECORDED
from casekin.tables.export import csv_bytes
from casekin.tables.text import counted
from casekin.ui.cases.state import key
from casekin.ui.text import literal

_MOST_ROWS = 2000
_MOST_COLUMNS = 100
_MOST_OFFERED = 10_000


def show_cases(draft: Draft) -> None:
    cases = draft.cases
    columns = cases.schema.columns
    left, right = st.columns(2)
    text = left.text_input("Search", placeholder="An id or a word", key=key("search")).strip()
    offered = [column.name for column in columns if column.kind in ("number", "category")]
    filters = right.multiselect("Filter by", offered[:_MOST_OFFERED], key=key("filters"))
    chosen = mentioning(cases, text) if text else np.ones(len(cases), dtype=bool)
    for name in filters:
        chosen = chosen & _filter(cases, name)
    rows = np.flatnonzero(chosen)

    first = [column.name for column in columns if column.role == "outcome"] + filters
    names = list(dict.fromkeys(first + [column.name for column in columns if column.role != "id"]))
    summary = f"{len(rows):,} of {counted(len(cases), 'case')}."
    if len(rows) > _MOST_ROWS or len(names) > _MOST_COLUMNS:
        summary += f" Up to {_MOST_ROWS:,} and {_MOST_COLUMNS} columns are shown; download for all."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(summary)
        st.download_button(
            "Download these cases",
            lambda: csv_bytes(laid_out(cases, rows, [column.name for column in columns])),
            "cases.csv",
            "text/csv",
            icon=":material/download:",
            on_click="ignore",
        )
    table = laid_out(cases, rows[:_MOST_ROWS], names[:_MOST_COLUMNS])
    st.dataframe(
        table.rename_axis(cases.schema.with_role("id")), placeholder="", alt="The stored cases"
    )


def _filter(cases: CaseBase, name: str) -> Bools:
    everyone = np.ones(len(cases), dtype=bool)
    if cases.schema.by_name[name].kind == "category":
        values = st.multiselect(
            f"{literal(name)} is",
            [*cases.frame[name].cat.categories, None],
            format_func=lambda value: NOT_RECORDED if value is None else value,
            key=key(f"among-{name}"),
        )
        return among(cases, name, values) if values else everyone
    left, right = st.columns(2)
    low = left.number_input(
        f"{literal(name)} from", value=None, format="%g", key=key(f"low-{name}")
    )
    high = right.number_input("to", value=None, format="%g", key=key(f"high-{name}"))
    return everyone if low is None and high is None else between(cases, name, low, high)
