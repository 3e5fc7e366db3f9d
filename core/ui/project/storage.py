"""Where the open project is kept, under what name, and who else may open it."""

import streamlit as st

from casekin.project.database import file_name
from casekin.project.team import colleagues
from casekin.project.workspace import Workspace
from casekin.ui.downloads import download_button
from casekin.ui.project.passphrase import show_protecting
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
        key = f"project-name-{work.opened.edition.project}-{hash(about.name)}"

        def rename() -> None:
            if name := st.session_state[key].strip():
                work.rename(name)

        st.text_input("Name", about.name, max_chars=100, width=320, key=key, on_change=rename)
        download_button("Download a copy", work.download, file_name(about.name))
        if work.owns:
            show_protecting(work)
        if work.unsaved:
            if st.button("Save this project", type="primary"):
                work.save()
                st.rerun()
        elif work.owns:
            _show_deleting(work)
    if work.user and not work.unsaved:
        if work.owns:
            _show_sharing(work)
        else:
            st.caption(f"Shared with you by {literal(about.owner)}")


def _show_deleting(work: Workspace) -> None:
    with st.popover("Delete"):
        st.write("The saved file is deleted for good, also for anyone who shares it.")
        for label, closes in (("Delete and close", True), ("Delete and go on unsaved", False)):
            if st.button(label):
                work.delete_saved()
                if closes:
                    work.close()
                st.rerun()


def _show_sharing(work: Workspace) -> None:
    with st.form("project-sharing", border=False):
        typed = st.text_input(
            "Share with",
            ", ".join(work.opened.about.shared_with),
            key=f"project-shared-{work.path}",
            placeholder="Email addresses, separated by commas or semicolons",
            help="They can see and change everything in the project, but not share or delete it.",
        )
        if not st.form_submit_button("Save sharing"):
            return
    users = tuple(user for user in colleagues(typed) if user != work.user)
    work.share(users)
    st.success(literal(f"Shared with {', '.join(users)}." if users else "Private to you."))
