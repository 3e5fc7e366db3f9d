"""A new patient's records, uploaded or typed, and the choice of what the timeline shows."""

import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.figures.colouring import Colouring
from casekin.figures.timeline import USUAL_PANELS
from casekin.project.workspace import Workspace
from casekin.reading.entering_records import time_example, with_own_records, with_records_of
from casekin.report.timeline import picture_of, timeline_of
from casekin.retrieval.asking import as_entered
from casekin.sources.records.columns import measures_of
from casekin.sources.records.wording import index_words
from casekin.tables.upload import Upload
from casekin.ui.linked import Panel
from casekin.ui.remedies import told
from casekin.ui.text import literal

_GIVEN = "patient-records-given"
_MOST_PANELS = 8


def show_record_fields(workspace: Workspace, cases: CaseBase, stamp: str) -> None:
    """Another patient has another ``stamp``, so that nobody gets the last one's records."""
    timing = cases.schema.timing
    if timing is None or not (measures := measures_of(cases.schema.features)):
        return
    given, patient, kept, before = st.session_state.get(_GIVEN, ("", None, "", None))
    if patient is not None and patient is workspace.patient:
        st.session_state[_GIVEN] = given, patient, (kept := stamp), before
    key, example = given if kept == stamp else f"records-{stamp}", time_example(timing)
    title = "Earlier visits" if timing.visits else "Records over time"
    menu = st.popover(title, icon=":material/timeline:", width="stretch", key=f"menu-{stamp}")
    with menu, st.container(width=460):
        moment = ""
        if timing.column:
            label = f"{timing.moment.capitalize()}: {literal(timing.column)}"
            usual = "their last record" if timing.start == "column" else index_words(timing)
            hint = f"Such as {example}" if timing.visits else f"Blank for {usual}"
            moment = st.text_input(label, key=f"{key}-at", placeholder=hint, autocomplete="off")
        st.caption(f"Type a few values, with times such as {example}. A diagnosis needs no value.")
        typed = st.data_editor(
            pd.DataFrame({part: pd.array([None] * 3, "str") for part in ("time", "name", "value")}),
            column_config={
                "time": st.column_config.TextColumn("Time"),
                "name": st.column_config.SelectboxColumn(
                    "What", options=[m.name for m in measures]
                ),
                "value": st.column_config.TextColumn("Value"),
            },
            num_rows="add",
            hide_index=True,
            placeholder="",
            key=f"{key}-typed",
        )
        files = st.file_uploader(
            "Or their records as a file, or FHIR", accept_multiple_files=True, key=f"{key}-files"
        )
        uploads = [Upload(file.name, file.getvalue()) for file in files]
        if st.button(
            "Use these records",
            type="primary",
            disabled=not (uploads or typed.notna().any(axis=None)),
        ):
            entered = as_entered(cases, workspace.patient) if workspace.patient else None
            if entered and kept == stamp:  # a record that is retyped must not stay as it first was
                entered = with_records_of(cases.schema, entered, before)
            else:
                before = entered
            try:
                patient = with_own_records(cases.schema, entered, uploads, typed, moment)
            except CasekinError as error:
                st.error(told(error))
                return
            workspace.set_patient(patient)
            st.session_state[_GIVEN] = key, patient, "", before  # what was typed stays in view
            st.rerun()


def ask_timeline(answer: Answer, colours: Colouring) -> list[Panel]:
    """Draws the timeline's button in the bar above the views, and gives it as it is set."""
    if (timeline := timeline_of(answer)) is None:
        return []
    offered = sorted(timeline.measures, key=lambda measure: measure.name.casefold())
    with st.popover("Timeline", size="small"):
        chosen = st.multiselect(
            "Show",
            range(len(offered)),
            format_func=lambda place: timeline.title(offered[place]),
            placeholder=f"The {USUAL_PANELS} that count most",
            max_selections=_MOST_PANELS,
            select_all=False,
            key=f"timeline-{answer.cases.fingerprint}",
            persist_state="session",
        )
    picture = picture_of(timeline, colours, [offered[place] for place in chosen])
    return [Panel(picture.title, picture.figure, picture.caption, wide=True)]
