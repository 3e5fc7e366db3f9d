"""The open project's history, and an earlier result as it was."""

import pandas as pd
import streamlit as st

from casekin.project.entries import damage_in
from casekin.project.history import Entry
from casekin.project.workspace import Workspace
from casekin.tables.export import csv_bytes
from casekin.ui.downloads import download_button
from casekin.ui.text import literal

_LISTED = 500


def show_history(work: Workspace) -> None:
    project = work.opened
    entries = project.entries(_LISTED)
    if damage := damage_in(entries):
        st.warning(damage)
    st.dataframe(
        entries_table(entries), hide_index=True, height=300 if len(entries) > 8 else "content"
    )
    results = {entry.number: entry for entry in entries if entry.has_result}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Show an earlier result as it was",
            results,
            index=None,
            format_func=lambda n: f"{results[n].when} · {results[n].title} · {results[n].summary}",
            placeholder="Choose a result" if results else "No patient has been looked up yet",
        )
        download_button(
            "Download the whole history",
            lambda: csv_bytes(entries_table(project.entries())),
            "history.csv",
            "text/csv",
        )
    if chosen is not None:
        _show_result(results[chosen])


def entries_table(entries: list[Entry]) -> pd.DataFrame:
    rows = [(entry.when, entry.who, entry.title, entry.summary) for entry in entries]
    return pd.DataFrame(rows, columns=["When", "Who", "What", "Details"])


def _show_result(entry: Entry) -> None:
    details = entry.details
    with st.container(border=True):
        st.caption(literal(f"As shown to {entry.who} at {entry.when}. Nothing is recomputed."))
        if reason := details.get("reason"):
            st.markdown(f"**{entry.title}:** {literal(reason)}")
        if values := details["patient"].get("values"):
            st.dataframe(pd.DataFrame([dict(list(values.items())[:_LISTED])]), hide_index=True)
        st.text("\n".join(details["lines"]))
        similar = pd.DataFrame(details["neighbours"], columns=["id", "distance", "outcome"])
        similar.columns = ["Similar case", "Distance", "Outcome at the time"]
        st.dataframe(similar, hide_index=True, placeholder="")
