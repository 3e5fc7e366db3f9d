"""Enter a patient, and see the most similar cases and what happened to them."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.figures.scene import Scene
from casekin.retrieval.asking import ask
from casekin.ui.distance.weights import show_view_weights
from casekin.ui.layout import need_matcher
from casekin.ui.patient.controls import Controls, ask_count, shown_count
from casekin.ui.patient.entry import clear_patient, show_entry, try_stored_case
from casekin.ui.patient.form import follow_form
from casekin.ui.patient.notices import patient_line, show_notices
from casekin.ui.patient.summary import must_match, show_details, show_summary
from casekin.ui.patient.views import ask_panels, counts_html, show_selection
from casekin.ui.state import workspace
from casekin.ui.text import literal

work = workspace()
if work.matcher is None:
    st.title("Patient")
matcher = need_matcher()

entry, results = st.columns([2, 7], gap="medium")

with entry, st.container(key="rail-patient", gap="xsmall"):
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Patient", anchor=False)
        if work.patient is not None:
            st.button("Clear", on_click=clear_patient, args=(work,), type="tertiary")
    show_entry(work, matcher)
    filters = st.container()
    filters.empty()  # a fragment may write only to an outside container that has had a write
    if len(matcher.view_weights) > 1:
        with st.expander("Views"):
            show_view_weights(work, matcher)


def show_results() -> None:
    patient = work.patient
    if patient is None or work.matcher is not matcher:
        st.rerun()  # another tab has changed them
    try:
        query = ask(matcher, patient)
    except CasekinError as error:
        st.error(literal(error))
        return
    with filters:
        allowed = must_match(work, query)
    near = matcher.search(query, shown_count(), allowed=allowed)[0]
    scene = Scene(matcher, query, near)

    st.caption(patient_line(scene, patient))
    with st.container():
        show_notices(scene, patient, shown_count())
    show_summary(work, query, near, allowed)
    if not len(near):
        st.info("No similar case was found. Fill in more fields, or loosen what must match.")
        show_details(work, query, near, None, allowed)
        return

    controls = Controls(work, scene)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        title = f"The {len(near)} most similar cases" if len(near) > 1 else "The most similar case"
        st.subheader(title, anchor=False)
        ask_count()
        panels, table = ask_panels(controls)
    if matcher.cases.schema.outcome:
        st.html(counts_html(scene, controls.groups()))
    show_selection(work, patient, scene, panels, table, allowed)


with results, st.container(gap="xsmall", key="patient-results"):
    if work.patient is not None:
        follow_form(show_results)
    else:
        with st.container(border=True):
            st.subheader("Who is your patient?", anchor=False)
            st.write(
                "Fill in what you know on the left, and leave the rest blank. The most similar of "
                f"your {len(matcher.cases):,} cases appear here as you go."
            )
            st.button("Try a stored case", on_click=try_stored_case, args=(work, matcher.cases))
