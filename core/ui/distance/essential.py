"""The columns that always count in the default distance."""

import streamlit as st

from casekin.distances.base import Distance
from casekin.distances.registry import default_distance
from casekin.preparation.essential import essential_columns
from casekin.ui.cases.state import correct, current_draft, show_refusal
from casekin.ui.state import workspace

_KEY = "essential-columns"
_STORED = "essential-stored"


def ask_essential(distance: Distance) -> None:
    draft = current_draft()
    if draft is None or distance.name not in ("resemblance", default_distance("class")):
        return
    schema, now = draft.cases.schema, list(essential_columns(draft.cases))
    offered = [column.name for column in schema.features if column.view not in schema.wide_views]

    def choose(essential: tuple[str, ...] | None) -> None:
        work = workspace()
        recipe = work.recipe
        correct(lambda: draft.choosing(essential=essential))
        if recipe is not None and work.matcher is None:
            work.learn(recipe.as_learned())

    if _KEY not in st.session_state or st.session_state.get(_STORED) != (now, offered):
        st.session_state[_KEY], st.session_state[_STORED] = now, (now, offered)
    with st.container(border=True):
        chosen = st.multiselect(
            "Always alike in",
            list(dict.fromkeys([*offered, *now])),
            format_func=lambda name: schema.by_name[name].title,
            key=_KEY,
            placeholder="Nothing: only what foretells the outcome counts",
            select_all=False,
        )
        proposed = bool(now) and schema.essential is None
        st.caption(
            "These essential columns count even if they say nothing about the outcome: who the "
            "patient is and what they have." + " Casekin proposed them." * proposed
        )
        with st.container(horizontal=True):
            if sorted(chosen) != sorted(now):
                st.button(
                    "Use these columns", type="primary", on_click=choose, args=[tuple(chosen)]
                )
            if schema.essential is not None:
                st.button("Back to the proposal", type="tertiary", on_click=choose, args=[None])
        show_refusal()
