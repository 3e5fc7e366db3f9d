"""A long job on the page: its progress, a way to cancel it, and why it failed."""

from typing import Any

import streamlit as st

from casekin.project.jobs import Job
from casekin.ui.text import literal


def show_job(job: Job[Any] | None) -> None:
    """The page reruns when the job ends. A job that ended well shows nothing."""
    if job is None:
        return
    if job.running:
        _show_progress(job)
    elif job.error:
        st.error(literal(job.error))


@st.fragment(run_every=0.25)
def _show_progress(job: Job[Any]) -> None:
    if not job.running:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(max(job.progress, 0.0), 1.0), literal(job.title))
        st.button("Cancel", key=f"cancel-{id(job)}", on_click=job.cancel)
