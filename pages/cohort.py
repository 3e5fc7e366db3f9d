"""The whole cohort under the learned distance: its map, its groups and its odd cases."""

import streamlit as st

from casekin.cohort.space import place_cases
from casekin.ui.cohort.comparison import show_comparison
from casekin.ui.cohort.map import show_map
from casekin.ui.cohort.question import show_question
from casekin.ui.cohort.review import show_review
from casekin.ui.cohort.state import awaited, kept
from casekin.ui.layout import need_matcher
from casekin.ui.text import literal

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Cohort", width="content")
matcher = need_matcher()
heading.caption(f"{len(matcher.cases):,} cases, compared by “{matcher.distance.title}”")
section = heading.segmented_control(
    "Section",
    ["Map and groups", "Ask about a group", "Cases to review", "Compare distances"],
    required=True,
    label_visibility="collapsed",
    **kept("section", "Map and groups"),
)
for note in matcher.notes:
    st.caption(literal(note))

if section == "Cases to review":
    show_review(matcher)
elif section == "Compare distances":
    show_comparison(matcher)
elif section == "Ask about a group" and not show_question(matcher):
    st.info("No case meets all these conditions. Remove one.")
else:
    space = awaited("space", (), "Comparing the cases", lambda done: place_cases(matcher, done))
    show_map(space, asking=section == "Map and groups")
