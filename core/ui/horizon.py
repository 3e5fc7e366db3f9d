"""The one horizon, which the Patient and Cohort pages share."""

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import (
    horizon_choices,
    parse_horizon,
    time_text,
    time_unit,
    usual_horizon,
)
from casekin.errors import CasekinError
from casekin.project.workspace import Workspace
from casekin.ui.remedies import told

_KEY, _REFUSED = "horizon", "horizon-refused"


def ask_horizon(workspace: Workspace, timed: CaseBase | None = None) -> None:
    """Draws nothing unless the main outcome, or that of ``timed``, is a time to an event."""
    cases, now = workspace.cases, workspace.horizon
    if timed is not None and now is None:
        cases, now = timed, workspace.question.horizon
        now = usual_horizon(timed) if now is None else now
    if cases is None or now is None:
        return
    times = {time_text(cases, time): time for time in sorted({*horizon_choices(cases), now})}
    times[time_text(cases, now)] = now

    def change() -> None:
        typed = st.session_state[_KEY]
        try:
            workspace.ask(horizon=parse_horizon(cases, times.get(typed, typed or "")))
        except CasekinError as error:
            # Anything drawn from a callback would take the place of the page's style sheet.
            st.session_state[_REFUSED] = told(error)

    st.session_state[_KEY] = time_text(cases, now)
    st.selectbox(
        "Within",
        list(times),
        key=_KEY,
        on_change=change,
        accept_new_options=True,
        width=150,
        help="Choose a time, or type one" + (", such as 3y or 6m." if time_unit(cases) else "."),
    )
    if refusal := st.session_state.pop(_REFUSED, ""):
        st.caption(f":red[:material/warning:] {refusal}")
