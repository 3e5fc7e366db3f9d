"""Lets in only who may be here."""

from typing import NoReturn

import streamlit as st

from casekin.errors import CasekinError
from casekin.project.team import Team, team_for
from casekin.ui.state import signed_in_user, stay, workspace
from casekin.ui.text import literal


def admit() -> None:
    """Call before anything else is drawn. It ends the run for anyone who may not see the cases."""
    try:
        # Under AppTest nothing listens, whatever the address is set to.
        tested = st.get_option("global.appTest")
        team = team_for("localhost" if tested else st.get_option("server.address"))
    except CasekinError as error:
        _turn_away("Casekin is not set up for this", str(error))
    if team is not None:
        _check_user(team)
    elif signed_in_user():
        _turn_away("Sign-in is no longer set up", "Ask whoever runs this server to restart it.")
    stay()
    own = workspace()
    own.catch_up()
    with st.container(horizontal=True, vertical_alignment="center"):
        if own.notices:
            st.warning("  \n".join(map(literal, dict.fromkeys(own.notices))))
            st.button("Dismiss", on_click=own.notices.clear, type="tertiary", key="notices")


def _check_user(team: Team) -> None:
    if "is_logged_in" not in st.user:
        _turn_away("Sign-in is not running", 'Restart the server with the command "casekin".')
    if not st.user.is_logged_in:
        _turn_away("Sign in to Casekin", "This server holds patient data.", "Sign in")
    user = signed_in_user()
    if str(st.user.get("email_verified", True)).lower() != "true":
        _turn_away("No access", f"Your provider has not verified the address {user}.", "Sign out")
    if not team.allows(user):
        _turn_away(
            "No access",
            f"{user or 'An account with no email address'} is not among those who may use this "
            "server. Ask whoever runs it to add you.",
            "Sign out",
        )


def _turn_away(title: str, text: str, button: str = "") -> NoReturn:
    st.title(title)
    st.write(literal(text))
    if button and st.button(button, type="primary"):
        (st.login if button == "Sign in" else st.logout)()
    st.stop()
