"""How much each view counts. A change re-ranks at once, without learning again."""

from dataclasses import replace

import streamlit as st

from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import view_title
from casekin.ui.text import literal

_ALONE = "view-alone"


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
            st.toast("At least one view must count.")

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
    if matcher.recipe.view_weights:
        st.button("Reset the weights", on_click=use, args=({},), type="tertiary")
