"""Erasing a patient from the open project."""

import streamlit as st

from casekin.project.erasing import Erasure
from casekin.project.workspace import Workspace
from casekin.tables.text import counted

_PREVIEWED = 200
_ERASING = "project-erasing"


def show_erasing(work: Workspace) -> None:
    job = work.job("learn")
    if not (job and job.running) and st.session_state.pop(_ERASING, False):
        st.rerun()  # it may have ended after the cases above were drawn
    if any(entry.action == "erase" for entry in work.opened.entries(1)):
        st.success("The patient has been erased from this project.")
    cases = work.opened.state.cases
    st.write(
        "Erasing takes a patient out of this project's cases, marks and history, and relearns the "
        "distance without them. **It cannot be undone**, and earlier steps can no longer be undone "
        "either. Other projects, backups and downloaded files are not touched."
    )
    column = cases.schema.with_role("patient")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by_patient = column is not None and st.selectbox(
            "Find by", [False, True], format_func=["Case id", column].__getitem__, width=200
        )
        key = f"project-erased-{work.opened.about.revision}"
        name = st.text_input("Id to erase", key=key, width=280, autocomplete="off").strip()
    if not name:
        return
    erasure = Erasure.of(cases, name, by_patient=bool(by_patient))
    st.dataframe(cases.frame.take(erasure.rows).iloc[:, :_PREVIEWED], hide_index=True)
    if st.button(f"Erase {counted(len(erasure.rows), 'case')} for good", type="primary"):
        work.erase(erasure)
        st.session_state[_ERASING] = True
        st.rerun()
