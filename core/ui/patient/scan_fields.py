"""The form's fields for a scan, its mask and a note."""

from typing import Any
from uuid import uuid4

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.derived import Encoded
from casekin.errors import CasekinError
from casekin.pretrained import NotDownloaded
from casekin.project.workspace import Workspace
from casekin.reading.entering_scans import with_given
from casekin.reading.queries import Patient
from casekin.retrieval.asking import as_entered
from casekin.sources.encoded.later import lacking_encoder
from casekin.sources.scans.sorting import bundled, scan_and_mask
from casekin.tables.upload import Upload
from casekin.ui.remedies import told
from casekin.ui.text import literal

_REFUSED = "scan-field-refused"


def show_scan_fields(workspace: Workspace, cases: CaseBase) -> None:
    for view in cases.schema.encoded:
        if error := lacking_encoder(view):
            st.info(literal(error.text))
            _offer_download(view)
        else:
            (_show_scan if view.is_scan else _show_note)(workspace, cases, view)
    if refused := st.session_state.pop(_REFUSED, None):
        st.error(refused)


def _entered(workspace: Workspace, cases: CaseBase) -> Patient:
    return as_entered(cases, workspace.patient or Patient("new-1", {}))


def _give(workspace: Workspace, cases: CaseBase, view: Encoded, given: dict[str, Any]) -> None:
    try:
        patient = with_given(cases.schema, _entered(workspace, cases), view, given)
        workspace.set_patient(patient if patient.values else None)
    except CasekinError as error:
        st.session_state[_REFUSED] = told(error)


def _show_note(workspace: Workspace, cases: CaseBase, view: Encoded) -> None:
    key = f"note-{view.source}"

    def change() -> None:
        note = st.session_state[key].strip()
        _give(workspace, cases, view, {view.source: note} if note else {})

    st.session_state[key] = str(_entered(workspace, cases).values.get(view.source, ""))
    st.text_area(literal(cases.schema.by_name[view.source].title), key=key, on_change=change)


def _show_scan(workspace: Workspace, cases: CaseBase, view: Encoded) -> None:
    """The uploaders are emptied once the patient's scan is not the one that they gave.

    So a mask never stays behind for the next scan.
    """
    held, name = f"scan-given-{view.source}", _entered(workspace, cases).values.get(view.source)
    if held not in st.session_state or st.session_state[held][1] != name:
        st.session_state[held] = uuid4().hex, name
    stamp = st.session_state[held][0]
    keys = {column: f"scan-{stamp}-{column}" for column in view.sources}

    def change() -> None:
        scans, masks = (
            [
                Upload(file.name, file.getvalue())
                for file in st.session_state.get(keys.get(n, ""), [])
            ]
            for n in (view.source, view.mask)
        )
        if scans:
            try:
                given = _sorted(view, scans, masks)
            except CasekinError as error:
                st.session_state[_REFUSED], given = told(error), {}
            _give(workspace, cases, view, given)
            st.session_state[held] = stamp, _entered(workspace, cases).values.get(view.source)
            st.session_state[f"{held}-own"] = stamp
        elif st.session_state.get(f"{held}-own") == stamp:
            _give(workspace, cases, view, {})

    for column, key in keys.items():
        st.file_uploader(
            literal(cases.schema.by_name[column].title),
            accept_multiple_files=True,
            key=key,
            on_change=change,
            help="One file, or all the slices of a DICOM series."
            + " Its mask may come too." * bool(view.mask)
            if column == view.source
            else "The mask of the scan given above. With none, drag a box on the scan.",
        )
    if view.mask and st.session_state[keys[view.mask]] and not st.session_state[keys[view.source]]:
        again = " again, as only a preview of it was kept" * bool(name)
        st.warning(f"This mask is not used yet. Upload its scan{again}.")
    if name and st.session_state.get(f"{held}-own") != stamp:
        st.button(
            f"Leave out {literal(str(name))}",
            on_click=_give,
            args=(workspace, cases, view, {}),
            key=f"without-{view.source}",
            type="tertiary",
        )


def _sorted(view: Encoded, scans: list[Upload], masks: list[Upload]) -> dict[str, Upload]:
    """A mask in its own field goes before one that was dropped with the scan."""
    scan, mask = scan_and_mask(scans)
    if mask and not view.mask:
        raise CasekinError(
            f'"{mask.name}" is a mask, but the stored scans have none. Give the scan alone.'
        )
    mask = bundled(masks) if masks else mask
    return {view.source: scan} | ({view.mask: mask} if mask else {})


def _offer_download(view: Encoded) -> None:
    assert view.encoder is not None
    try:
        view.encoder.folder()
    except NotDownloaded:
        if st.button("Agree and download", key=f"download-{view.source}"):
            try:
                with st.spinner("Downloading…"):
                    view.encoder.download()
                st.rerun()
            except CasekinError as error:
                st.error(literal(error.text))
    except CasekinError:
        return
