"""Adding to the open project's cases, and erasing a patient from them."""

import pandas as pd
import streamlit as st

from casekin.cases.queries import read_further_cases
from casekin.project.adding import Addition, plan_addition
from casekin.project.erasing import Erasure
from casekin.project.workspace import Workspace
from casekin.tables.table import Layout
from casekin.tables.text import counted
from casekin.tables.upload import Upload
from casekin.tables.workbooks import WhichSheet
from casekin.ui.text import literal

_PREVIEWED = 200
_DONE, _ERASING = "project-added", "project-erasing"


def show_adding(work: Workspace) -> None:
    project = work.opened
    cases, revision = project.state.cases, project.about.revision
    done, message = st.session_state.get(_DONE, ("", ""))
    if done == revision:
        st.success(message)
    files = st.file_uploader(
        "New cases, or later outcomes under the ids of stored cases",
        accept_multiple_files=True,
        help="The columns are read as the stored ones were. A blank never replaces a stored value.",
        key=f"project-further-{revision}",
    )
    if not files:
        return
    uploads = [Upload(file.name, file.getvalue()) for file in files]

    def planned(sheets: tuple[str, ...]) -> Addition:
        return work.cached(
            ("addition", sheets, *(file.file_id for file in files)),
            lambda: plan_addition(cases, read_further_cases(cases.schema, uploads, Layout(sheets))),
        )

    try:
        addition = planned(())
    except WhichSheet as choice:
        chosen = st.multiselect("Which sheets hold the cases?", choice.sheets)
        if not chosen:
            return
        addition = planned(tuple(chosen))
    changes = bool(addition.new or addition.updated)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{addition.summary}**", width="content")
        if not changes:
            st.caption("The project already holds all of this.")
        elif st.button("Add to the project", type="primary"):
            work.add(addition)
            message = f"Done: {addition.summary}. The project has {len(addition.after):,} cases."
            st.session_state[_DONE] = project.about.revision, message
            st.rerun()
    for warning in addition.warnings:
        st.warning(literal(warning))
    _show_preview(addition)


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


def _show_preview(addition: Addition) -> None:
    if addition.updated:
        st.caption(f"Stored values that change (up to {_PREVIEWED})")
        cells = addition.changed_cells(_PREVIEWED)
        st.dataframe(
            pd.DataFrame(cells, columns=["Case", "Column", "Stored", "New"]), hide_index=True
        )
    if addition.new:
        st.caption(f"New cases, as they were read (up to {_PREVIEWED})")
        new = addition.after.frame.iloc[len(addition.before) :]
        st.dataframe(new.iloc[:_PREVIEWED, :_PREVIEWED], hide_index=True, placeholder="")
