"""Following the link on a card from a record system to its patient."""

import threading

import streamlit as st

from casekin.project.following import PatientLink, follow
from casekin.project.workspace import Workspace
from casekin.ui.internals import session_id
from casekin.ui.state import browser_id

_MOST_WAITING = 1000
_WAITING: dict[str, PatientLink] = {}
"""By browser, as signing in leaves the page and its address behind."""
_LOCK = threading.Lock()


def take_link() -> None:
    """Out of the address, so that a reload does not bring the patient back over a later one."""
    if "card" in st.query_params:
        link = PatientLink(st.query_params.get("project", "")[:64], st.query_params["card"][:64])
        st.query_params.clear()
        with _LOCK:
            _WAITING[_visitor()] = link
            for stale in list(_WAITING)[:-_MOST_WAITING]:
                del _WAITING[stale]


def follow_link(work: Workspace) -> None:
    with _LOCK:
        link = _WAITING.pop(_visitor(), None)
    if link is None:
        return
    if waiting := follow(work, link):
        with _LOCK:
            _WAITING[_visitor()] = waiting
    else:
        st.switch_page("pages/patient.py")


def _visitor() -> str:
    return browser_id() or session_id()
