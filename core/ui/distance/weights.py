"""How much each feature and each view counts. A change of view weights re-ranks at once."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from casekin.evidence.explain.reasons import feature_title
from casekin.figures.relevance import MOST_BARS, relevance_figure
from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import view_title
from casekin.ui.linked import show_figure
from casekin.ui.text import literal

_ALONE = "view-alone"
_REFUSED = "view-weights-refused"


def show_feature_weights(matcher: Matcher) -> None:
    st.markdown("**What it relies on most**")
    show_figure(relevance_figure(matcher), key="relevance", alt="Each feature's share")
    st.caption(
        f"Each feature's share in the distance, of {len(matcher.ranked):,} in all. "
        "A large share does not make a feature a cause of the outcome."
    )
    if len(matcher.ranked) > MOST_BARS:
        with st.expander("Every feature's weight"):
            share = st.column_config.NumberColumn(format="%.2f%%")
            table = pd.DataFrame(
                {
                    "Feature": [feature_title(matcher, feature) for feature in matcher.ranked],
                    "Share": 100 * matcher.field_relevance[matcher.ranked],
                }
            )
            st.dataframe(table, hide_index=True, column_config={"Share": share})


def view_alone(matcher: Matcher) -> str | None:
    """The one view that counts, if the others have no weight."""
    counting = [view for view, weight in matcher.recipe.view_weights.items() if weight]
    return counting[0] if len(counting) == 1 else None


def show_view_weights(workspace: Workspace, matcher: Matcher) -> None:
    views = list(matcher.view_weights)
    keys = {view: f"view-weight-{place}" for place, view in enumerate(views)}

    def use(weights: dict[str, float]) -> None:
        assert workspace.recipe is not None
        workspace.adjust(replace(workspace.recipe, view_weights=weights))

    def slide() -> None:
        weights = {view: st.session_state[key] / 100 for view, key in keys.items()}
        if any(weights.values()):
            use(weights)
        else:
            st.session_state[_REFUSED] = True

    def look() -> None:
        place = st.session_state[_ALONE]
        use({} if place < 0 else {views[place]: 1.0})

    alone = view_alone(matcher)
    st.session_state[_ALONE] = -1 if alone is None else views.index(alone)
    st.selectbox(
        "Look through",
        range(-1, len(views)),
        format_func=lambda place: "All views" if place < 0 else f"{view_title(views[place])} alone",
        key=_ALONE,
        on_change=look,
    )
    weights = matcher.recipe.view_weights or matcher.view_weights
    scale = 100 / max(*weights.values(), 1.0)
    for view, key in keys.items():
        st.session_state[key] = round(scale * weights.get(view, 0.0))
        label = f"{literal(view_title(view))}: {matcher.view_weights[view]:.0%} of the similarity"
        st.slider(label, 0, 100, key=key, on_change=slide)
    if st.session_state.pop(_REFUSED, False):
        st.warning("At least one view must count.")
    if matcher.recipe.view_weights:
        st.button("Reset the weights", on_click=use, args=({},), type="tertiary")
