"""The project's part of the Cases page, and the line on every page that says where it is kept."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.project.staleness import reasons_to_relearn, refreshing
from casekin.project.workspace import Workspace
from casekin.retrieval.refreshing import can_refresh
from casekin.tables.text import counted
from casekin.ui.jobs import show_job
from casekin.ui.layout import in_view
from casekin.ui.project.adding import show_adding
from casekin.ui.project.erasing import show_erasing
from casekin.ui.project.history import show_history
from casekin.ui.project.recent import show_recent
from casekin.ui.project.signin import show_signed_in
from casekin.ui.project.storage import show_storage
from casekin.ui.remedies import told
from casekin.ui.state import tab, workspace
from casekin.ui.text import literal

_REFRESHED = 0.25
_SECTIONS = {
    "Add or update cases": show_adding,
    "History": show_history,
    "Erase a patient": show_erasing,
    "Saving": show_storage,
}
_READING = {name: _SECTIONS[name] for name in ("History", "Saving")}


def show_projects() -> None:
    """With nothing open, the saved projects. Otherwise all that can be done to the open one."""
    work = workspace()
    if work.project is None:
        show_recent(work)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"Project: {literal(work.project.about.name)}", anchor=False)
        show_undo(work, "project")
        unsaved = work.unsaved
        with st.popover("Close") if unsaved else st.container(width="content"):
            if unsaved:
                st.write("This project is not saved. Closing it discards it.")
            if st.button("Discard it" if unsaved else "Close project"):
                work.close()
                st.rerun()
    with st.container():  # keeps the tabs in their place, whatever is said here
        if not show_job(work.job("learn")):
            if work.list_change:
                st.info(literal(work.list_change))
            _show_upkeep(work)
    sections = _READING if work.read_only else _SECTIONS
    tabs = st.tabs(list(sections), on_change="rerun", key="project-tabs")
    for section, show in zip(tabs, sections.values(), strict=True):
        if section.open:
            with section:
                try:
                    show(work)
                except CasekinError as error:
                    st.error(told(error))


def show_notices() -> None:
    """What has happened to the project, or to the last click, that the user did not ask for."""
    own = tab()
    notices = own.work.notices
    with st.container():
        if own.refusal:
            in_view().warning(literal(own.refusal.text))
        if notices or own.refusal:
            with st.container(horizontal=True, vertical_alignment="center"):
                if notices:
                    is_new = notices != own.noticed and not own.refusal
                    with in_view() if is_new else st.container():
                        st.warning("  \n".join(map(literal, dict.fromkeys(notices))))
                st.button("Dismiss", on_click=notices.clear, type="tertiary", key="notices")
    own.noticed = list(notices)


def show_saving() -> None:
    work = workspace()
    machine = "this server" if work.user else "this computer"
    with st.container(horizontal=True, vertical_alignment="center"):
        if work.path is not None:
            how = ", encrypted," if work.opened.about.lock else ""
            st.caption(f"Saved as you go{how} on {machine}, in {literal(work.path.parent)}")
        elif work.original:
            st.caption(":orange[Not saved.] This is a copy, and the saved project stays as it was.")
        elif work.project is not None:
            st.caption(":orange[Not saved.] This work is lost when Casekin stops.")
        if work.read_only:
            st.caption(":blue-badge[Read-only]", width="content")
        if work.user:
            show_signed_in(work.user)


def show_undo(work: Workspace, place: str) -> None:
    step = None if work.read_only else work.opened.undoable()
    # The key changes with each step, so that a double click undoes one step and not two.
    key = f"undo-{place}-{work.opened.edition.project}-{work.opened.edition.changes}"
    if step and st.button(f"Undo: {step.lower()}", icon=":material/undo:", key=key):
        work.undo()
        st.rerun()


def _show_upkeep(work: Workspace) -> None:
    state = work.opened.state
    matcher = state.matcher
    if matcher is None or work.read_only or not (state.added or state.updated):
        return
    reasons = work.cached("relearning", lambda: reasons_to_relearn(state))
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if reasons:
            text = f":orange-badge[Relearning is due] {literal(' '.join(reasons))}"
        else:
            behind = counted(state.added + state.updated, "new or updated case")
            text = f"The distance has not learned from {behind}. Relearning is not due yet."
        st.markdown(text, width="stretch")
        if st.button("Relearn", type="primary" if reasons else "secondary"):
            work.learn(matcher.recipe)
            st.rerun()
        quicker = f"Quicker than relearning: replaces {_REFRESHED:.0%} of the trees."
        if can_refresh(matcher) and st.button("Refresh", help=quicker):
            work.start_change(
                "Refreshing the distance", lambda base, done: refreshing(base, _REFRESHED, done)
            )
            st.rerun()
