"""The Validate page's part on how the estimates have fared since they were given."""

import time
from typing import Any

import streamlit as st

from casekin.figures.monitoring import levels_figure
from casekin.project.monitoring.report import Monitoring, monitoring_of
from casekin.project.monitoring.tables import PERIODS, SHIFTS, VERDICTS, tables_of
from casekin.project.workspace import Workspace
from casekin.ui.linked import show_figure
from casekin.ui.text import literal

_RESTING = 30  # times as long as the reading took
_HOW = (
    "Each estimate goes into the history. When you add those patients with their outcomes, under "
    "the same id or with the very same values, what was said at the time is scored here."
)
_ON_VERDICTS = (
    "An override was borne out where the observed figure lies clearly off the expected one. "
    "Clinicians may also have acted on their doubt, and so changed the outcome."
)


def show_monitoring(work: Workspace) -> None:
    monitoring = _current(work)
    st.subheader("Since you started using it", anchor=False)
    with st.container(border=True):
        if monitoring.notices:
            st.warning(literal(monitoring.sentence))
            st.markdown(
                "Every answer now carries this notice. Check first that the outcomes are complete, "
                "and recorded as before. If they are, start a project from recent cases, or test "
                "on a file of recent cases that the project lacks and move the estimates to their "
                "level."
            )
        else:
            st.markdown(f"**{literal(monitoring.sentence)}**")
        st.caption(literal(f"{monitoring.coverage} {_HOW * (monitoring.overall is None)}"))
        tables = tables_of(monitoring)
        if len(monitoring.periods) > 1:
            _show_chart(monitoring)
        if monitoring.periods:
            with st.expander("The figures", type="compact", expanded=len(monitoring.periods) == 1):
                st.dataframe(tables[PERIODS], hide_index=True)
        if monitoring.verdicts:
            st.markdown("**How overrides fared**")
            st.dataframe(tables[VERDICTS], hide_index=True)
            st.caption(_ON_VERDICTS)
        if monitoring.on_patients:
            st.markdown(f"**Drift in the patients.** {monitoring.on_patients}")
        if monitoring.shifts:
            st.dataframe(tables[SHIFTS], hide_index=True)


def _current(work: Workspace) -> Monitoring:
    """A service's questions come in all the time, and a long history is slow to read."""
    project, started = work.opened, time.monotonic()
    kept: dict[str, Any] = work.kept("monitoring", dict)
    last = [entry.number for entry in project.entries(1)]
    if kept.get("state") is not project.state or (kept["last"] != last and started > kept["until"]):
        with st.spinner("Reading the history"):
            found = monitoring_of(project)
        seconds = time.monotonic() - started
        until = started + _RESTING * seconds * (seconds > 1)
        kept.update(state=found.state, last=last, until=until, found=found)
    return kept["found"]


def _show_chart(monitoring: Monitoring) -> None:
    periods = [
        (f"{one.name}<br>from {one.first.astimezone():%d %b %Y}", one.level)
        for one in monitoring.periods
    ]
    figure = levels_figure(periods, monitoring.scored.title(monitoring.label))
    figure.update_xaxes(title="Patients, in the order in which they were asked about")
    show_figure(figure, key="monitoring-levels", alt="Observed and expected outcomes over time")
