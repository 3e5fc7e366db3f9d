"""Enter a patient, and see the most similar cases and what happened to them."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.figures.scene import Scene
from casekin.ui.distance.weights import show_view_weights
from casekin.ui.layout import need_matcher
from casekin.ui.patient.clinic import clinic_of, follow_address, offer_return, show_list
from casekin.ui.patient.controls import Controls, ask_count
from casekin.ui.patient.entry import clear_patient, show_entry, try_stored_case
from casekin.ui.patient.form import follow_form
from casekin.ui.patient.rules import ask_rules
from casekin.ui.patient.scans import show_own_scans
from casekin.ui.patient.summary import show_summary
from casekin.ui.patient.tabs import show_tabs
from casekin.ui.patient.treatments import show_treatments
from casekin.ui.patient.views import ask_panels, counts_html, show_selection
from casekin.ui.project.steering import show_steering
from casekin.ui.remedies import told
from casekin.ui.state import workspace

work = workspace()
if work.matcher is None:
    st.title("Patient")
matcher = need_matcher()
follow_address(work)

entry, results = st.columns([2, 7], gap="medium")

with entry, st.container(key="rail-patient", gap="xsmall"):
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Patient", anchor=False)
        if work.patient is not None:
            st.button("Clear", on_click=clear_patient, args=(work,), type="tertiary")
    show_entry(work, matcher)
    if work.patient is not None or work.question.rules or clinic_of(work).patients:
        ask_rules(work, matcher)
    if len(matcher.view_weights) > 1:
        with st.expander("Views"):
            show_view_weights(work, matcher)


def show_results() -> None:
    learning = work.job("learn")
    if work.patient is None or work.matcher is not matcher or (learning and learning.running):
        st.rerun()  # the rest of the page is out of date too
    try:
        answer = work.answer
    except CasekinError as error:
        if not show_own_scans(work, matcher.cases):
            st.error(told(error))
        return
    near = answer.neighbours
    scene = Scene(answer.matcher, answer.query, near)
    show_summary(work, answer, scene)
    show_treatments(answer)
    if not len(near):
        st.info("No similar case was found. Fill in more fields, or loosen what must match.")
        show_tabs(work, answer)
        show_steering(work, answer, None)
        return

    controls = Controls(work, scene)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        title = f"The {len(near)} most similar cases" if len(near) > 1 else "The most similar case"
        st.subheader(title, anchor=False)
        ask_count(work)
        panels, table = ask_panels(controls, answer)
    if matcher.cases.schema.outcome:
        st.html(counts_html(work, scene, controls.groups()))
    show_selection(work, answer, scene, panels, table)


with results, st.container(gap="xsmall", key="patient-results"):
    if work.patient is not None:
        offer_return(work)
        follow_form(show_results)
    elif clinic_of(work).patients:
        show_list(work)
    else:
        with st.container(border=True):
            st.subheader("Who is your patient?", anchor=False)
            st.write(
                "Fill in what you know on the left, and leave the rest blank. The most similar of "
                f"your {len(matcher.cases):,} cases appear here as you go."
            )
            st.button("Try a stored case", on_click=try_stored_case, args=(work, matcher.cases))
