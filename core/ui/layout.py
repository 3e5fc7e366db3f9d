"""What a page shows until the earlier steps are done."""

from typing import NoReturn

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.retrieval.matcher import Matcher
from casekin.ui.internals import DeltaGenerator, StopException
from casekin.ui.jobs import show_job
from casekin.ui.state import workspace


class PageEnd(StopException):
    """Ends a page early, but lets the run finish.

    After ``st.stop`` the server keeps the values of controls that the browser has dropped. They
    come back empty, which their callbacks then take for the user's doing.
    """


def need_cases() -> CaseBase:
    """The open cases. Without any, says where to open some and ends the page."""
    cases = workspace().cases
    if cases is None:
        _stop_at(
            "No cases are open yet",
            "Open a spreadsheet of past cases, a saved project or an example.",
            "cases",
        )
    return cases


def need_matcher() -> Matcher:
    """The learned distance. Without one, shows how to get it and ends the page."""
    need_cases()
    job = workspace().job("learn")
    awaited = job is not None and (job.running or workspace().matcher is None)
    if awaited and show_job(job):
        raise PageEnd
    matcher = workspace().matcher
    if matcher is None:
        _stop_at(
            "No distance is learned yet",
            "A distance decides which cases count as similar. One is recommended for your cases.",
            "distance",
        )
    return matcher


def _stop_at(title: str, advice: str, page: str) -> NoReturn:
    with st.container(border=True):
        st.subheader(title, anchor=False)
        st.write(advice)
        st.page_link(
            f"pages/{page}.py", label=f"Go to {page.title()}", icon=":material/arrow_forward:"
        )
    raise PageEnd


def in_view() -> DeltaGenerator:
    """A place for why a click did nothing. It floats for a while, as the click may be far below."""
    count = st.session_state["refusals"] = st.session_state.get("refusals", 0) + 1
    return st.container(key=f"refusal-{count}")  # a new key starts the floating afresh
