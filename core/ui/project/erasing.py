"""Erasing a patient from the open project, after a look at what will go."""

import re
from dataclasses import replace

import streamlit as st

from casekin.project.erasing import Erasure, ErasurePreview
from casekin.project.finding import erasure_in
from casekin.project.only_asked import typed_patients
from casekin.project.traces import is_nameless
from casekin.project.workspace import Workspace
from casekin.tables.text import counted
from casekin.ui.project.history import entries_table
from casekin.ui.text import literal

_COLUMNS_SHOWN = 200
_ENTRIES_SEARCHED = 500
_ERASING, _ERASED = "project-erasing", "project-erased"


def show_erasing(work: Workspace) -> None:
    project = work.opened
    count, job = st.session_state.get(_ERASING, (0, None))
    if job and job.succeeded:  # this tab's own, whatever others have erased
        count, job = st.session_state[_ERASING] = count + 1, None
        st.session_state[_ERASED] = project.edition
    cases = project.state.cases
    st.write(
        "Erasing takes a patient out of this project's cases, marks and history, and relearns the "
        "distance without them. **It cannot be undone**, and earlier steps can no longer be undone "
        "either. Other projects, backups and downloaded files are not touched."
    )
    column = cases.schema.with_role("patient")
    visits = bool(cases.schema.timing and cases.schema.timing.visits)
    key = f"project-erased-{project.edition.project}-{count}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by_patient = column is not None and st.selectbox(
            "Find by", [visits, not visits], format_func=["Case id", column].__getitem__, width=200
        )
        name = st.text_input("Id to erase", key=key, width=280, autocomplete="off").strip()
        typed = st.text_input(
            "Other names for them (optional)",
            placeholder="Separated by commas",
            help="A name or number that the cases lack, but that may be in a typed reason.",
            key=f"{key}-words",
            width=280,
            autocomplete="off",
        )
    name = name or _ask_typed_in(work, key)
    if not name:
        if st.session_state.get(_ERASED) == project.edition:
            st.success("The patient has been erased from this project.")
        return
    words = tuple(filter(None, map(str.strip, re.split("[,;]", typed))))
    asked = name, bool(by_patient), words
    erasure = work.cached(("erasure", asked, project.edition), lambda: erasure_in(project, *asked))
    if len(erasure.rows):
        st.dataframe(cases.frame.take(erasure.rows).iloc[:, :_COLUMNS_SHOWN], hide_index=True)
    if erasure.whereabouts:
        st.info(erasure.whereabouts)
    erasure = _ask_about_doubts(erasure, erasure.preview(project), f"{key}-{name}")
    _show_preview(erasure.preview(project))
    what = counted(len(erasure.rows), "case") if len(erasure.rows) else "the patient"
    if st.button(f"Erase {what} for good", type="primary"):
        st.session_state[_ERASING] = count, work.erase(erasure)
        st.rerun()


def _ask_typed_in(work: Workspace, key: str) -> str:
    """Those who were entered with no id go by their label in the history."""
    typed = typed_patients(work.opened, _ENTRIES_SEARCHED)
    labels = [label for label, patient in typed.items() if is_nameless(patient["id"])]
    if not labels:
        return ""
    label = "Or a patient who was typed in lately"
    return st.selectbox(label, labels, None, key=f"{key}-typed", width=580) or ""


def _ask_about_doubts(erasure: Erasure, preview: ErasurePreview, key: str) -> Erasure:
    if preview.doubts:
        st.markdown("**These may or may not be about the same person.** Tick what is to be erased.")
    decided = {
        doubt.subject: st.checkbox(
            literal(doubt.text), doubt.suggested, key=f"{key}-{hash(doubt.subject)}"
        )
        for doubt in preview.doubts
    }
    return replace(erasure, decided=decided)


def _show_preview(preview: ErasurePreview) -> None:
    st.write(preview.summary)
    for title, entries in (("To be emptied", preview.emptied), ("To be edited", preview.edited)):
        if entries:
            with st.expander(title):
                st.dataframe(entries_table(entries), hide_index=True)
