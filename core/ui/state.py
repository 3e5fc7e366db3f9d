"""Finds the workspace of the browser that is asking."""

import hashlib
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from casekin.project.workspace import Workspace
from casekin.ui.project.cookie import COOKIE

_KEY = "workspace"
_KEPT_SAVED = 15 * 60  # seconds in memory after the last tab has gone
_KEPT_UNSAVED = 24 * 3600


@dataclass
class _Browser:
    workspace: Workspace
    tabs: set[str] = field(default_factory=set)
    seen: float = field(default_factory=time.monotonic)

    @property
    def present(self) -> bool:
        return any(map(st.runtime.get_instance().is_active_session, self.tabs))

    @property
    def expired(self) -> bool:
        if self.present or self.workspace.busy:
            self.seen = time.monotonic()
        unsaved = self.workspace.project is not None and self.workspace.path is None
        return time.monotonic() - self.seen > (_KEPT_UNSAVED if unsaved else _KEPT_SAVED)


_BROWSERS: dict[str, _Browser] = {}
_LOCK = threading.RLock()


def workspace() -> Workspace:
    """It outlives a reload, and no other browser or user ever gets it."""
    if _KEY not in st.session_state:
        st.session_state[_KEY] = _find()
    return st.session_state[_KEY]


def signed_in_user() -> str:
    return str(st.user.get("email") or "").lower() if st.user.get("is_logged_in") else ""


def stay() -> None:
    """Count this tab as present, and let go of the browsers that have been gone for long."""
    key, context = _browser_key(), get_script_run_ctx()
    if key and context:
        with _LOCK:
            browser = _BROWSERS.setdefault(key, _Browser(workspace()))
            browser.tabs.add(context.session_id)
            for gone in [other for other, one in _BROWSERS.items() if one.expired]:
                del _BROWSERS[gone]
            st.session_state[_KEY] = browser.workspace


def open_elsewhere() -> set[Path]:
    """The saved projects that another browser has open at this moment."""
    own = workspace()
    with _LOCK:
        others = [one.workspace for one in _BROWSERS.values() if one.present]
    return {other.path for other in others if other is not own and other.path}


def _browser_key() -> str:
    """A digest, so that no file holds what would let one pose as the browser."""
    token = st.context.cookies.get(COOKIE)
    if not isinstance(token, str):
        return ""
    return hashlib.sha256(f"{token} {signed_in_user()}".encode()).hexdigest()[:32]


def _find() -> Workspace:
    key = _browser_key()
    if not key:  # with cookies refused, the work lasts as long as the tab
        return Workspace(user=signed_in_user())
    with _LOCK:
        if key not in _BROWSERS:
            found = Workspace(key, signed_in_user())
            found.resume()
            _BROWSERS[key] = _Browser(found)
        return _BROWSERS[key].workspace
