"""A long job on the page: its progress, a way to cancel it, and why it failed."""

from typing import Any

import streamlit as st

from casekin.compiling import NOTICE, Compiling
from casekin.errors import CasekinError
from casekin.project.jobs import Job
from casekin.ui.gate import fragment
from casekin.ui.remedies import told
from casekin.ui.text import literal

_COMPILING = Compiling().listen()  # of the whole process, and from before its first job


def show_job(job: Job[Any] | None) -> bool:
    """Whether the job runs; the page then reruns when it ends. One that ended well shows nothing.

    Go by this answer, and read the job's result only after it: a job can end at any moment.
    """
    if job is not None and job.running:
        _show_progress(job)
        return True
    if job is not None and job.error:
        st.error(told(CasekinError(job.error, job.remedy)))
    elif job is not None and job.cancelled:
        st.info(f"Cancelled: {literal(job.title)}. What was there before stays as it was.")
    return False


@fragment(run_every=0.25)
def _show_progress(job: Job[Any]) -> None:
    if not job.running:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(max(job.progress, 0.0), 1.0), literal(job.title))
        st.button("Cancel", key=f"cancel-{id(job)}", on_click=job.cancel)
    if _COMPILING.lately():
        st.caption(NOTICE)
