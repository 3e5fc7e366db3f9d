"""Where the open project is kept, under what name, and who else may open it."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.project.database import file_name
from casekin.project.workspace import Workspace
from casekin.ui.downloads import download_button
from casekin.ui.project.passphrase import show_protecting
from casekin.ui.project.sharing import show_sharing
from casekin.ui.state import workspace
from casekin.ui.text import literal


def may_replace() -> bool:
    """Whether other cases may be opened now. Unsaved work goes only if the user says so."""
    work = workspace()
    if not work.unsaved:
        return True
    st.warning(f"**{literal(work.opened.about.name)}** is not saved. Other cases replace it.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Save it first"):
            work.save()
            st.rerun()
        return st.checkbox("Discard it", key=f"project-discarded-{work.opened.edition}")


def show_storage(work: Workspace) -> None:
    about = work.opened.about
    how = "encrypted with its passphrase" if about.lock else "unencrypted"
    if work.unsaved:
        st.write(
            f"This project is in memory only, and is lost when Casekin stops. Copies are {how}."
        )
    else:
        st.write(
            "The cases, the patients who were looked up and the history are saved as you go, "
            f"**{how}**, in {literal(work.path)}"
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not work.read_only:
            _show_naming(work)
        download_button("Download a copy", work.download, file_name(about.name), recorded=True)
        if work.owns:
            show_protecting(work)
        if work.unsaved:
            if st.button("Save this project", type="primary"):
                work.save()
                st.rerun()
        elif work.owns:
            _show_deleting(work)
    if work.user and not work.unsaved:
        show_sharing(work)


def _show_naming(work: Workspace) -> None:
    """The field follows a colleague's renaming, unless something else has been typed into it."""
    name, key = work.opened.about.name, f"project-name-{work.opened.edition.project}"
    if st.session_state.get(key) in (None, st.session_state.get(f"{key}-was")):
        st.session_state[key] = name
    st.session_state[f"{key}-was"] = name
    with (
        st.form("project-naming", border=False, width="content"),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        typed = st.text_input("Name", max_chars=100, width=280, key=key).strip()
        if st.form_submit_button("Rename") and typed != name:
            if not typed:
                raise CasekinError("A project needs a name. Type one, then rename it.")
            work.rename(typed)
            st.rerun()


def _show_deleting(work: Workspace) -> None:
    with st.popover("Delete"):
        st.write("The saved file is deleted for good, also for anyone who shares it.")
        for label, closes in (("Delete and close", True), ("Delete and go on unsaved", False)):
            if st.button(label):
                work.delete_saved()
                if closes:
                    work.close()
                st.rerun()
