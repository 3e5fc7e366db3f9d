"""The one question on which columns were known when the patient was first seen."""

from functools import partial

import streamlit as st

from casekin.cases.draft import Draft, with_role
from casekin.ui.cases.state import correct, key
from casekin.ui.text import literal


def show_leaks(draft: Draft) -> None:
    for place, suspect in enumerate(suspect for suspect in draft.suspects if suspect.leaks):
        choices = with_role(draft.choices, draft.cases.schema, suspect.column, "shown")
        st.write(f":red[:material/warning:] {literal(suspect.message)}")
        answer = partial(draft.under, choices)
        st.button("Don't match on it", key(f"leak-{place}"), on_click=correct, args=[answer])
