"""Where the open project is kept, under what name, and who else may open it."""

import streamlit as st

from casekin.project.database import file_name
from casekin.project.project import Project
from casekin.project.team import colleagues
from casekin.project.workspace import Workspace
from casekin.ui.downloads import download_button
from casekin.ui.state import workspace
from casekin.ui.text import literal


def may_replace() -> bool:
    """Whether other cases may be opened now. Unsaved work goes only if the user says so."""
    work = workspace()
    if work.project is None or work.path is not None:
        return True
    st.warning(f"**{literal(work.project.about.name)}** is not saved. Other cases replace it.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Save it first", on_click=work.save)
        return st.checkbox("Discard it", key=f"project-discarded-{work.project.edition}")


def show_storage(work: Workspace) -> None:
    project = work.opened
    owns = not work.user or project.about.owner == work.user
    if work.path is None:
        st.write("This project is in memory only, and is lost when Casekin stops.")
    else:
        st.write(
            "The cases, the patients who were looked up and the history are saved as you go, "
            f"unencrypted, in {literal(work.path)}"
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", project.about.name, max_chars=100, width=320).strip()
        if name and name != project.about.name:
            project.describe(name=name)
            work.record("rename", {"name": name})
            st.rerun()
        saved_as = file_name(project.about.name)
        download_button("Download a copy", lambda: _download(work, project), saved_as)
        if work.path is None:
            if st.button("Save this project", type="primary"):
                work.save()
                st.rerun()
        elif owns:
            _show_deleting(work)
    if work.user and work.path is not None:
        if owns:
            _show_sharing(work)
        else:
            st.caption(f"Shared with you by {literal(project.about.owner)}")


def _download(work: Workspace, project: Project) -> bytes:
    work.record("download", {})
    return project.portable().database.to_bytes()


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
            placeholder="Email addresses, separated by commas",
            help="They can see and change everything in the project, but not share or delete it.",
        )
        if not st.form_submit_button("Save sharing"):
            return
    users = tuple(user for user in colleagues(typed) if user != work.user)
    work.share(users)
    st.success(literal(f"Shared with {', '.join(users)}." if users else "Private to you."))
