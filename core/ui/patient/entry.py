"""The four ways to name a patient: the form, a pasted row, a file, or a stored case."""

import random

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.project.workspace import Workspace
from casekin.reading.queries import Patients, read_patients
from casekin.report.clinic import MOST_PATIENTS
from casekin.retrieval.matcher import Matcher
from casekin.tables.upload import Upload
from casekin.ui.encoding import while_encoding
from casekin.ui.patient.clinic import clinic_of, keep_list, open_row
from casekin.ui.patient.form import show_form
from casekin.ui.remedies import told

_WAY, _READ, _UPLOADS = "patient-way", "patients-read", "patient-uploads"
_READ_IN = "patients-read-in"
_MOST_LISTED = 5000


def show_entry(workspace: Workspace, matcher: Matcher) -> None:
    _forget_after_erasure(workspace)
    usual = "File" if clinic_of(workspace).patients else "Form"
    st.session_state.setdefault(_WAY, "Stored" if isinstance(workspace.patient, str) else usual)
    way = st.segmented_control(
        "How to enter the patient",
        ["Form", "Paste", "File", "Stored"],
        required=True,
        key=_WAY,
        on_change=_forget_read,
        label_visibility="collapsed",
        width="stretch",
        size="small",
    )
    if way == "Form":
        show_form(workspace, matcher)
    elif way == "Stored":
        _show_stored(workspace, matcher.cases)
    else:
        _show_source(workspace, matcher.cases, pasted=way == "Paste")


def try_stored_case(workspace: Workspace, cases: CaseBase) -> None:
    workspace.set_patient(random.choice(cases.ids))
    st.session_state[_WAY] = "Stored"


def clear_patient(workspace: Workspace) -> None:
    workspace.set_patient(None)
    _forget_read()
    st.session_state[_WAY] = "Form"


def _forget_after_erasure(workspace: Workspace) -> None:
    """What this tab has read may hold the patient, whichever tab or colleague erased them."""
    edition = workspace.opened.edition
    now = edition.project, edition.erasures
    if st.session_state.setdefault(_READ_IN, now) != now:
        _forget_read()
        uploads = st.session_state.get(_UPLOADS, 0) + 1
        st.session_state.update({_READ_IN: now, _UPLOADS: uploads, "patient-text": ""})


def _forget_read() -> None:
    st.session_state.pop(_READ, None)


def _show_stored(workspace: Workspace, cases: CaseBase) -> None:
    key = "stored-case"
    current = workspace.patient if isinstance(workspace.patient, str) else None

    def change() -> None:
        workspace.set_patient(st.session_state[key] or None)

    if len(cases) <= _MOST_LISTED:
        st.session_state[key] = current if current in cases.ids else None
        ids = cases.ids.tolist()
        st.selectbox("Case id", ids, None, key=key, on_change=change, placeholder="Search")
    else:
        st.session_state[key] = current or ""
        st.text_input("Case id", key=key, on_change=change, placeholder=f"such as {cases.ids[0]}")
    st.caption("It is compared as a new patient would be, by a distance that never saw it.")


def _show_source(workspace: Workspace, cases: CaseBase, pasted: bool) -> None:
    # A fresh uploader for each patient, or the next one's file would be joined to this one's.
    key = "patient-text" if pasted else f"patient-files{st.session_state.get(_UPLOADS, '')}"

    def read() -> None:
        """The earlier patient goes in any event, so that no result is taken for the new one's."""
        given = st.session_state[key]
        clear = not (given.strip() if pasted else given)
        workspace.set_patient(None)
        _forget_read()
        keep_list(workspace, None)
        if clear:
            return
        if pasted:
            uploads = [Upload("The pasted text", given.encode())]
        else:
            uploads = [Upload(file.name, file.getvalue()) for file in given]
            st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1
        try:
            patients = while_encoding(cases.schema, lambda: read_patients(cases.schema, uploads))
            st.session_state[_READ] = patients
            if 1 < len(patients) <= MOST_PATIENTS:
                keep_list(workspace, patients)
            else:
                st.session_state["patient-row"] = 1
                workspace.set_patient(patients.patient(0))
        except CasekinError as error:
            st.session_state[_READ] = told(error)

    if pasted:
        st.text_area("A row from your spreadsheet, under its column names", key=key, on_change=read)
        st.button("Use this row", on_click=read)
    else:
        label = "A file of one or more patients with your cases' columns, or one for each view"
        label += ", with their scans" * any(view.is_scan for view in cases.schema.encoded)
        st.file_uploader(label, accept_multiple_files=True, key=key, on_change=read)

    found = st.session_state.get(_READ) or clinic_of(workspace).patients
    if isinstance(found, str):
        st.error(found)
    elif found is not None:
        _show_rows(workspace, found)


def _show_listed(workspace: Workspace, patients: Patients) -> None:
    """By keyboard, what a click in the list does."""
    opened = clinic_of(workspace).opened
    st.session_state["listed-row"] = None if workspace.patient is None else opened
    st.selectbox(
        "Open a patient of the list",
        range(len(patients)),
        None,
        format_func=lambda row: f"{patients.ids[row]} (row {row + 1})",
        key="listed-row",
        on_change=lambda: open_row(workspace, st.session_state["listed-row"]),
    )


def _show_rows(workspace: Workspace, patients: Patients) -> None:
    def change() -> None:
        workspace.set_patient(patients.patient(st.session_state["patient-row"] - 1))

    if clinic_of(workspace).patients is patients:
        _show_listed(workspace, patients)
    elif len(patients) > MOST_PATIENTS:
        st.caption(f"Up to {MOST_PATIENTS} patients are shown as a list.")
        rows = range(1, min(len(patients), _MOST_LISTED) + 1)
        st.selectbox(
            f"Which of its first {len(rows):,} patients"
            if len(rows) < len(patients)
            else f"Which of its {len(rows):,} patients",
            rows,
            format_func=lambda row: f"{patients.ids[row - 1]} (row {row})",
            key="patient-row",
            on_change=change,
        )
    if workspace.patient is not None:
        st.caption("The values that were read are under Form, where you can change them.")
