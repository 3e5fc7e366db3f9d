"""Who else may open the project. Each click concerns the people whom it names, and no others."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.project.team import colleagues
from casekin.project.workspace import Workspace
from casekin.ui.remedies import told
from casekin.ui.text import literal

_ROLES = {False: "May change it", True: "May only read"}
_TYPED, _ROLE, _FAULT = "project-share-with", "project-share-role", "project-share-fault"


def show_sharing(work: Workspace) -> None:
    about = work.opened.about
    if not work.owns:
        st.caption(f"Shared with you by {literal(about.owner)}")
        return

    def share() -> None:
        try:
            users = tuple(one for one in colleagues(st.session_state[_TYPED]) if one != work.user)
            if not users:
                raise CasekinError("Give the email address of a colleague.")
            work.share(users, st.session_state[_ROLE])
            st.session_state[_TYPED] = ""
        except CasekinError as error:
            st.session_state[_FAULT] = told(error)

    with (
        st.form("project-sharing", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        hint = "Email addresses, separated by commas or semicolons"
        st.text_input("Share with", key=_TYPED, placeholder=hint)
        st.selectbox(
            "Role",
            _ROLES,
            format_func=_ROLES.__getitem__,
            key=_ROLE,
            width=200,
            help="Both can look up patients and download. Neither can share or delete the project. "
            "To change a colleague's role, share with them again.",
        )
        st.form_submit_button("Share", on_click=share)
    if fault := st.session_state.pop(_FAULT, None):
        st.error(fault)
    if not about.shared_with:
        st.caption("Private to you.")
    for user in about.shared_with:
        with st.container(horizontal=True, vertical_alignment="center"):
            role = _ROLES[user in about.read_only].lower()
            st.markdown(f"Shared with {literal(user)}, who {role}", width="content")
            st.button("Remove", f"unshare-{user}", on_click=work.unshare, args=[user])
