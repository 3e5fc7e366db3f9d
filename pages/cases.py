"""Open past cases, check how they were read, and name the outcome."""

import streamlit as st

from casekin.ui.cases import codes
from casekin.ui.cases.browsing import show_cases, show_kept
from casekin.ui.cases.checks import show_checks
from casekin.ui.cases.columns import show_columns
from casekin.ui.cases.deriving import show_deriving
from casekin.ui.cases.design import show_design
from casekin.ui.cases.joining import show_joining
from casekin.ui.cases.leaks import show_leaks
from casekin.ui.cases.levels import show_levels
from casekin.ui.cases.more_outcomes import show_more_outcomes
from casekin.ui.cases.opening import show_examples, show_unread, show_uploader, uploads_key
from casekin.ui.cases.outcome import show_outcome
from casekin.ui.cases.over_time import TITLE, is_over_time, show_over_time, show_over_time_first
from casekin.ui.cases.reading import show_reading
from casekin.ui.cases.scans import show_scans
from casekin.ui.cases.state import current_draft, show_refusal
from casekin.ui.project.panel import show_projects
from casekin.ui.project.storage import may_replace
from casekin.ui.text import literal

draft = current_draft()

if draft is None:
    st.title("Cases")
    st.write(
        "Find the past patients most like yours, and see what happened to them. Start with a table "
        "of past cases, one to a row. **Your data stay on this machine.**"
    )
    show_uploader()
    show_unread()
    show_examples()
else:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Cases")
        with st.popover(
            "Open other cases", icon=":material/folder_open:", key=uploads_key("other")
        ):
            if may_replace():
                show_uploader()
                show_examples(compact=True)
        st.page_link(
            "pages/distance.py",
            label="**Next: choose a distance**",
            icon=":material/arrow_forward:",
            icon_position="right",
        )
    st.write(f"**{literal(draft.cases.name)}** · {draft.overview}")
    with st.container():
        show_kept(draft)
        show_unread()
        show_refusal()
        show_joining(draft)
        if over_time := is_over_time(draft):
            show_over_time_first(draft)

    outcome, checks = st.columns(2)
    with outcome, st.container(border=True, height="stretch"):
        show_outcome(draft)
    with checks:
        with st.container(border=True, height="stretch"):
            show_checks(draft)
        show_leaks(draft)
    show_more_outcomes(draft)
    show_design(draft)

    sections = {
        "Columns": show_columns,
        "Levels": show_levels,
        "Browse the cases": show_cases,
        "How it was read": show_reading,
        "Views and new columns": show_deriving,
        codes.TITLE: codes.show_codes,
        "Scans and notes": show_scans,
    } | ({} if over_time else {TITLE: show_over_time})
    tabs = st.tabs(list(sections), key="cases-tab", on_change="rerun")
    for tab, show_section in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab:
                show_section(draft)

show_projects()
