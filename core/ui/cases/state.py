"""The draft behind the open cases, and the one way in which the Cases page changes it."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import streamlit as st

from casekin.cases.draft import Draft
from casekin.errors import CasekinError
from casekin.project.workspace import Workspace
from casekin.ui.state import workspace
from casekin.ui.text import literal

_ROUND = "cases-round"
_REFUSAL = "cases-refusal"
_drafts: WeakKeyDictionary[Workspace, Draft] = WeakKeyDictionary()


def current_draft() -> Draft | None:
    """Once cases have been added or erased, the uploaded files no longer describe them."""
    space = workspace()
    cases, draft = space.cases, _drafts.get(space)
    if draft is not None and draft.cases is cases:
        return draft
    _drafts.pop(space, None)
    if cases is None:
        return None
    _next_round()
    return _drafts.setdefault(space, Draft.of_cases(cases))


def open_draft(draft: Draft) -> None:
    workspace().open_cases(draft.cases)
    _drafts[workspace()] = draft
    _next_round()


def correct(change: Callable[[], Draft]) -> None:
    """For a widget's callback. A correction that is refused changes nothing."""
    try:
        draft = change()
        workspace().revise_cases(draft.cases)
        _drafts[workspace()] = draft
    except CasekinError as error:
        st.session_state[_REFUSAL] = str(error)
    _next_round()


def show_refusal() -> None:
    if refusal := st.session_state.pop(_REFUSAL, None):
        st.error(f"Nothing was changed. {literal(refusal)}", icon=":material/block:")


def key(name: str) -> str:
    """A widget's key. It changes with the cases, so that no widget shows a stale choice."""
    return f"cases-{name}-{st.session_state.get(_ROUND, 0)}"


def _next_round() -> None:
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
