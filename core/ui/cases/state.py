"""The draft behind the open cases, and the one way in which the Cases page changes it."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

import streamlit as st

from casekin.cases.draft import Draft, NeedsBlanks
from casekin.errors import CasekinError
from casekin.project.workspace import Workspace
from casekin.ui.project.panel import show_undo
from casekin.ui.remedies import told
from casekin.ui.state import workspace

_ROUND = "cases-round"
_REFUSAL = "cases-refusal"
_UNLEARNED = "cases-unlearned"
_drafts: WeakKeyDictionary[Workspace, Draft] = WeakKeyDictionary()


def current_draft() -> Draft | None:
    """Once cases have been added or erased, the uploaded files no longer describe them."""
    space = workspace()
    cases, draft = space.cases, _drafts.get(space)
    if draft is not None and draft.cases is cases:
        return draft
    _drafts.pop(space, None)
    st.session_state.pop(_UNLEARNED, None)
    if cases is None:
        return None
    _next_round()
    return _drafts.setdefault(space, Draft.of_cases(cases))


def open_draft(draft: Draft) -> None:
    workspace().open_cases(draft.cases)
    _drafts[workspace()] = draft
    st.session_state.pop(_UNLEARNED, None)
    _next_round()


def correct(change: Callable[[], Draft]) -> None:
    """For a widget's callback. A correction that is refused changes nothing."""
    space = workspace()
    learned = space.matcher is not None
    try:
        draft = change()
        space.revise_cases(draft.cases)
        _drafts[space] = draft
        st.session_state[_UNLEARNED] = learned and space.matcher is None
    except NeedsBlanks as error:
        st.session_state[_REFUSAL] = told(error), error.choices
    except CasekinError as error:
        st.session_state[_REFUSAL] = told(error), None
    _next_round()


def show_refusal() -> None:
    """Why the last correction was not made, or what it has cost."""
    text, choices = st.session_state.pop(_REFUSAL, (None, None))
    if text:
        st.error(f"Nothing was changed. {text}", icon=":material/block:")
    if choices and (draft := current_draft()):
        blanking = partial(draft.under, choices)
        st.button("Read negative times as blank", type="primary", on_click=correct, args=[blanking])
    if st.session_state.get(_UNLEARNED) and workspace().matcher is None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(
                "The distance was learned before this correction, so it has been dropped, with "
                "its validation. Learn it again on the Distance page, or undo.",
                icon=":material/restart_alt:",
            )
            show_undo(workspace(), "correction")


def key(name: str) -> str:
    """A widget's key. It changes with the cases, so that no widget shows a stale choice."""
    return f"cases-{name}-{st.session_state.get(_ROUND, 0)}"


def _next_round() -> None:
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
