"""Finds the workspace of the browser that is asking."""

import streamlit as st

from casekin.project.workspace import Workspace
from casekin.ui.project_cookie import COOKIE

_OPEN: dict[str, Workspace] = {}


def workspace() -> Workspace:
    """It outlives a reload, and no other browser ever gets it."""
    if "workspace" not in st.session_state:
        token = st.context.cookies.get(COOKIE)
        st.session_state["workspace"] = (
            _OPEN.setdefault(token, Workspace()) if isinstance(token, str) else Workspace()
        )
    return st.session_state["workspace"]
