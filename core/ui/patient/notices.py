"""Who the patient is, and what to know before reading the result."""

import streamlit as st

from casekin.cases.queries import Patient
from casekin.figures.colouring import outcome_words
from casekin.figures.scene import Scene
from casekin.retrieval.queries import view_title
from casekin.ui.distance.weights import view_alone
from casekin.ui.text import literal


def show_notices(scene: Scene, patient: Patient | str, wanted: int) -> None:
    matcher, near = scene.matcher, scene.near
    warnings = list(near.warnings)
    if isinstance(patient, Patient) and patient.id in near.ids:
        warnings.append(
            f'A stored case has this patient\'s id, "{patient.id}". If they are the same person, '
            "open the case under Stored: matched with itself, it makes the result look too good."
        )
    if warnings:
        st.warning("  \n".join(map(literal, warnings)), icon=":material/warning:")

    notes = list(matcher.notes)
    if (view := view_alone(matcher)) is not None:
        notes.append(f"Everything here is seen through {view_title(view)} alone.")
    if 0 < len(near) < wanted:
        notes.append(f"Only {len(near)} of the {wanted} cases asked for were found.")
    if notes:
        st.info("  \n".join(map(literal, notes)), icon=":material/info:")


def patient_line(scene: Scene, patient: Patient | str) -> str:
    """In Markdown."""
    matcher = scene.matcher
    basis = f"Cases: {literal(matcher.cases.name)}. Distance: {literal(matcher.distance.title)}."
    if isinstance(patient, Patient):
        name = "New patient" if patient.id == "new-1" else f"Patient {literal(patient.id)}"
        return f"**{name}**, with {scene.recorded} fields. {basis}"
    outcome = outcome_words(matcher.cases, scene.query.rows)[0]
    outcome = outcome and f" Its own outcome, not used here: {literal(outcome)}."
    return f"**Stored case {literal(patient)}**, with {scene.recorded} fields.{outcome} {basis}"
