"""The cases that deserve a second look."""

import numpy as np
import pandas as pd
import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cohort.review import Findings, review
from casekin.retrieval.matcher import Matcher
from casekin.tables.export import csv_bytes
from casekin.ui.cohort.state import awaited, choices, open_as_patient
from casekin.ui.text import literal

_MOST_AT_FIRST = 10_000


def show_review(matcher: Matcher) -> None:
    cases, chosen = matcher.cases, choices()
    most = None if chosen.review_all else _MOST_AT_FIRST
    found = awaited("review", most, "Checking the cases", lambda done: review(matcher, most, done))
    sampled = len(found.rows) == most and len(cases) > _MOST_AT_FIRST
    with st.container(horizontal=True, vertical_alignment="center"):
        checked = f"A sample of {len(found.rows):,}" if sampled else f"{len(found.rows):,}"
        st.markdown(
            f"{checked} of {len(cases):,} cases were checked, each as if it were a new patient. "
            "A case on these lists need not be wrong."
        )
        if sampled and st.button("Check all cases"):
            chosen.review_all = True
            st.rerun()
        st.download_button(
            "Review list (CSV)",
            lambda: csv_bytes(found.to_frame()),
            "review.csv",
            on_click="ignore",
            icon=":material/download:",
        )
    lists = {
        "Unexpected outcome": (
            found.disagreeing,
            "Their closest cases had another outcome: a slip in the record, or an unusual course.",
        ),
        "Outliers": (found.outliers, "No other case is much like them. Check values and units."),
        "Near-duplicates": (
            found.duplicates,
            "They may be one patient entered twice, which makes a distance look better than it is.",
        ),
    }
    if cases.schema.outcome is None:
        del lists["Unexpected outcome"]
    tabs = st.tabs([f"{name} ({len(findings):,})" for name, (findings, _) in lists.items()])
    for tab, (name, (findings, meaning)) in zip(tabs, lists.items(), strict=True):
        with tab:
            _show_findings(cases, name, findings, meaning)


def _show_findings(cases: CaseBase, name: str, findings: Findings, meaning: str) -> None:
    if not findings:
        st.write("None was found.")
        return
    st.caption(meaning)
    ids = cases.ids[np.array(list(findings))]
    picked = st.dataframe(
        pd.DataFrame({"Case": ids, "Why": list(findings.values())}),
        hide_index=True,
        column_config={
            "Case": st.column_config.Column(width=140),
            "Why": st.column_config.Column(width=900),
        },
        on_select="rerun",
        selection_mode="single-row-required",
        key=f"cohort-review-{name}-{len(ids)}",
    )
    case_id = ids[picked.selection.rows[0]]
    if st.button(f"Open {literal(case_id)} on the Patient page", key=f"cohort-open-{name}"):
        open_as_patient(case_id)
