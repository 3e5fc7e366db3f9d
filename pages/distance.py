"""Choose how similarity is measured, learn it, and see what it relies on."""

import streamlit as st

from casekin.evidence.lists.checking import list_notices, lists_of
from casekin.ui.distance.choice import ask_settings, chosen_distance, show_distances
from casekin.ui.distance.essential import ask_essential
from casekin.ui.distance.trying import offer_to_learn
from casekin.ui.distance.weights import show_feature_weights, show_view_weights
from casekin.ui.jobs import show_job
from casekin.ui.layout import PageEnd, need_cases
from casekin.ui.remedies import told
from casekin.ui.state import workspace
from casekin.ui.text import literal

st.title("Distance")
cases = need_cases()
work = workspace()

choice, result = st.columns(2, gap="large")

with choice:
    st.write("A distance decides which of your cases count as similar to a patient.")
    distance = chosen_distance(cases, work.recipe)
    ask_essential(distance)
    show_distances(cases, distance, work.recipe)
    recipe = ask_settings(cases, distance, work.recipe)

with result, st.container(border=True, key="rail-distance"):
    if show_job(work.job("learn")):
        raise PageEnd
    matcher = work.matcher
    if matcher is None or matcher.recipe.as_learned() != recipe.as_learned():
        st.subheader(literal(distance.title), anchor=False)
        st.caption(
            f"For the {len(cases):,} cases of {literal(cases.name)}, "
            f"on {len(cases.schema.features):,} features."
        )
        offer_to_learn(work, cases, distance, recipe)

    if matcher is not None:
        st.subheader(f"In use: {literal(matcher.distance.title)}", anchor=False)
        for note in matcher.notes:
            st.info(literal(note))
        for notice in list_notices(lists_of(matcher, work.calibration), cases):
            st.warning(told(notice))
        if work.list_change:
            st.info(literal(work.list_change))
        with st.container(horizontal=True):
            if st.button("Find similar cases", type="primary", icon=":material/person_search:"):
                st.switch_page("pages/patient.py")
            if cases.schema.outcome and st.button("Can I trust it?", icon=":material/fact_check:"):
                st.switch_page("pages/validate.py")
        show_feature_weights(matcher)
        if len(matcher.view_weights) > 1:
            st.markdown("**How much each view counts**")
            show_view_weights(work, matcher)
