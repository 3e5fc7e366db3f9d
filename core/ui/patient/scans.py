"""The selected case's scan and note beside the patient's, and the box that searches by a region."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.answer.notes import patient_note, stored_note
from casekin.cases.casebase import CaseBase
from casekin.cases.derived import Encoded
from casekin.cases.display import show
from casekin.cases.wording import outcome_words
from casekin.errors import CasekinError
from casekin.figures.scene import PATIENT, title_in_view
from casekin.project.workspace import Workspace
from casekin.reading.entering_scans import with_box, without_box
from casekin.reading.queries import Patient
from casekin.report.encoded import passages_html
from casekin.retrieval.asking import as_entered
from casekin.sources.encoded.previews import preview_in
from casekin.sources.scans.previews import Preview
from casekin.ui.remedies import told
from casekin.ui.text import literal

_SCRIPT = (files("casekin.ui.patient") / "scans.js").read_text(encoding="utf-8")
_STYLE = (files("casekin.ui.patient") / "scans.css").read_text(encoding="utf-8")
_REFUSED = "scan-box-refused"
_PASSAGES = 3


def show_enlarged(workspace: Workspace, answer: Answer, selected: str) -> None:
    cases, place = answer.cases, answer.surroundings.near.ids.index(selected)
    rows = answer.surroundings.only(place).rows
    name = f"{place + 1} · {selected}"
    title = ": ".join(filter(None, [name, *outcome_words(cases, rows)]))
    if html := passages_html(answer, [title], rows.tolist(), _PASSAGES):
        st.html(html)
    for view in cases.schema.encoded:
        if not view.is_scan:
            with st.expander(f"Read in full: {literal(view.source)}", key=f"whole-{view.source}"):
                notes = patient_note(answer, view.source), stored_note(cases, view.source, rows[0])
                for side, note in zip(st.columns(2), notes, strict=True):
                    side.text(note or "There is no note.")
    for view in cases.schema.encoded:  # last, and so right above the gallery
        if view.is_scan:
            _show_scans(workspace, cases, view, (title, int(rows[0])))


def show_own_scans(workspace: Workspace, cases: CaseBase) -> bool:
    """For a patient who can't be matched yet. Whether that is for want of a mask."""
    own = as_entered(cases, workspace.patient or Patient("", {}))
    unmasked = False
    for view in cases.schema.encoded:
        preview = preview_in(own.attachments, view.source)
        if preview.picture and preview.problem:
            unmasked = True
            st.info(
                f"This scan can't be compared yet, as {literal(preview.problem)}. "
                "Give its mask on the left, or drag a box around what matters."
            )
        if preview.picture:
            _show_scans(workspace, cases, view, None)
    return unmasked


def _show_scans(
    workspace: Workspace, cases: CaseBase, view: Encoded, case: tuple[str, int] | None
) -> None:
    patient = as_entered(cases, workspace.patient or Patient("", {}))
    own, key = preview_in(patient.attachments, view.source), f"scans-{view.source}"

    def change(made: Callable[[], Patient]) -> None:
        try:
            workspace.set_patient(made())
        except CasekinError as error:
            st.session_state[_REFUSED] = told(error)

    def dragged() -> None:
        if box := st.session_state[key].get("box"):
            change(lambda: with_box(cases.schema, patient, view, box))
            st.rerun()

    def unboxed() -> None:
        change(lambda: without_box(cases.schema, patient, view))
        st.rerun()

    scans = [_drawn(PATIENT, own) | {"draggable": bool(own.shape)}]
    if case:
        scans.append(_drawn(case[0], preview_in(cases.attachments, view.source, case[1])))
    component = st.components.v2.component(
        "casekin_scans", js=_SCRIPT, css=_STYLE, isolate_styles=False
    )
    component(data={"scans": scans}, key=key, on_box_change=dragged)
    if refused := st.session_state.pop(_REFUSED, None):
        st.error(refused)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        advice = ["Click a case in any view to see it here."] * bool(case)
        advice += ["Drag a box on the patient's scan to search by that region."] * bool(own.shape)
        st.caption(" ".join(advice))
        if own.unboxed:
            st.button("Remove the box", on_click=unboxed, key=f"unbox-{view.source}", size="small")
        if case:
            with st.popover("Measures", size="small"):
                _show_measures(cases, view, patient, case[1])


def _drawn(title: str, preview: Preview) -> dict[str, Any]:
    return {
        "title": f"{title} ({preview.caption})" if preview.caption else title,
        "picture": preview.picture and preview.address,
        "size": preview.size,
        "outlines": preview.outlines,
        "absent": f"No scan: {preview.problem}." if preview.problem else "No scan.",
    }


def _show_measures(cases: CaseBase, view: Encoded, patient: Patient, row: int) -> None:
    st.caption(literal(f"{view.source} is {view.method}."))
    table = [
        {
            "Measure": title_in_view(column),
            PATIENT: show(column, patient.values.get(column.name)),
            "This case": show(column, cases.frame[column.name].iloc[row]),
        }
        for column in cases.schema.parts_of(view.source)
        if not column.packed
    ]
    if table:
        st.dataframe(pd.DataFrame(table), hide_index=True, width=460, alt="The scans' measures")
