"""The evidence in detail, one tab at a time."""

from collections.abc import Callable

import streamlit as st

from casekin.answer.answer import Answer
from casekin.project.workspace import Workspace
from casekin.ui.downloads import download_button
from casekin.ui.patient import details, outcomes, what_if


def show_tabs(workspace: Workspace, answer: Answer) -> None:
    # The tabs are the same for every patient: the browser keeps its open tab when they change.
    sections: dict[str, Callable[[Answer], None]] = {}
    if answer.summary.has_outcome:
        sections = {
            "What happened": outcomes.show_outcomes,
            "Ledger": outcomes.show_ledger,
            "Counter-examples": details.show_counterexamples,
            "What to measure next": details.show_blanks,
        }
        if answer.statement is None:
            sections = dict.fromkeys(sections, _show_no_estimate)
    sections["What if"] = what_if.show_what_if
    if answer.matcher.distance.resamples:
        sections["How firm"] = details.show_firmness if answer.neighbours else _show_no_estimate
    sections["Report"] = lambda answer: _show_report(workspace, answer)
    st.subheader("The evidence in detail", anchor=False)
    tabs = st.tabs(list(sections), on_change="rerun", key=f"evidence-tabs-{len(sections)}")
    for tab, show in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab:
                show(answer)


def _show_no_estimate(answer: Answer) -> None:
    st.caption("There is no estimate for this patient, so there is nothing to show here.")


def _show_report(workspace: Workspace, answer: Answer) -> None:
    st.markdown(
        "The report's first page stands alone at a team meeting; the cases, the pictures and the "
        "method follow. The page for the patient holds no other patient's data. Both open in any "
        "browser, with no connection."
    )
    ids = st.checkbox("Include patient and case ids", key="evidence-report-ids")
    with st.container(horizontal=True):
        download_button(
            "Download the report",
            lambda: workspace.report(answer, ids=ids, for_patient=False),
            "casekin-report.html",
            "text/html",
            recorded=True,
            type="primary",
            icon=":material/print:",
        )
        download_button(
            "One page for the patient",
            lambda: workspace.report(answer, ids=ids, for_patient=True),
            "casekin-for-the-patient.html",
            "text/html",
            recorded=True,
            icon=":material/person:",
        )
