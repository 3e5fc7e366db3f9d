"""Finds the tab that is asking, and the workspace of its browser."""

import hashlib
from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from casekin.errors import CasekinError
from casekin.project.gate import Tab
from casekin.project.team import Barred
from casekin.project.workspace import Workspace
from casekin.ui.internals import session_id
from casekin.ui.project.browsers import browsers
from casekin.ui.project.cookie import COOKIE

_TAB, _WORKSPACE = "tab", "workspace"


class BrowserTab(Tab):
    work: Workspace
    cases_drawn: object = None
    """Stands for the cases that the page's callbacks were made for."""
    last_clicked: frozenset[str] = frozenset()
    last_changed: frozenset[str] = frozenset()
    noticed: Sequence[str] = ()
    """The workspace's notices that this tab has shown."""
    refusal: CasekinError | None = None
    """Why the last click did nothing, until the page has said so."""

    def refuse(self, error: CasekinError) -> NoReturn:
        """Ends a callback, a fragment and a page alike, and draws things as they are now."""
        self.refusal = None if isinstance(error, Barred) else error
        st.rerun()


def workspace() -> Workspace:
    """It outlives a reload, and no other browser or user ever gets it."""
    return tab().work


def tab() -> BrowserTab:
    if _WORKSPACE not in st.session_state:
        st.session_state[_WORKSPACE] = browsers().workspace(browser_id(), signed_in_user())
    work = st.session_state[_WORKSPACE]
    if _TAB not in st.session_state or st.session_state[_TAB].work is not work:
        st.session_state[_TAB] = BrowserTab(work, sign_in_id())
        work.asking = _asking
    return st.session_state[_TAB]


def stay() -> None:
    """Count this tab as present."""
    if (browser := browser_id()) and session_id():
        st.session_state[_WORKSPACE] = browsers().stay(
            browser, workspace(), sign_in_id(), session_id()
        )


def signed_in_user() -> str:
    return str(st.user.get("email") or "").lower() if st.user.get("is_logged_in") else ""


def sign_in_id() -> str:
    """The same in all tabs that share one sign-in, and different after the next."""
    if not st.user.get("is_logged_in"):
        return ""
    claims = [st.user.get(name) for name in ("iss", "sub", "iat", "nonce")]
    return hashlib.sha256(repr(claims).encode()).hexdigest()[:32]


def browser_id() -> str:
    """Empty if the browser refuses cookies."""
    token = st.context.cookies.get(COOKIE)
    return token if isinstance(token, str) else ""


def _asking() -> Tab | None:
    """None in a job or a download, which have threads of their own."""
    return tab() if session_id() else None
