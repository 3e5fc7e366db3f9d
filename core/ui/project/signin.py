"""Lets in only who may be here."""

import re
from typing import NoReturn

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casekin.errors import CasekinError
from casekin.project.team import Barred, SignedOut, check_access, end_sign_in, team_for
from casekin.ui.project.browsers import browsers
from casekin.ui.remedies import told
from casekin.ui.state import browser_id, sign_in_id, signed_in_user, stay, tab
from casekin.ui.text import literal

_FAILED = "sign-in-failed"
_SIGNED_IN = r"""_streamlit_user="?[^";]"""  # the cookie, when it is set and not cleared
# The gate stops the other tabs at their next click. This also clears what they are showing.
_TELL_OTHER_TABS = """<script>
window.casekinSignIn?.close();
window.casekinSignIn = new BroadcastChannel("casekin-sign-in");
%s
</script>"""
_LISTEN = "window.casekinSignIn.onmessage = () => location.reload();"
_ANNOUNCE = 'window.casekinSignIn.postMessage("ended");'


def admit() -> None:
    """Call before anything else is drawn. It ends the run for anyone who may not see the cases."""
    try:
        # Under AppTest nothing listens, whatever the address is set to.
        tested = st.get_option("global.appTest")
        if team_for("localhost" if tested else st.get_option("server.address")):
            _check_provider()
        elif "is_logged_in" in st.user and not tested:  # such a server asks for no token either
            raise CasekinError("Sign-in is no longer set up. Restart the server.")
        check_access(signed_in_user(), sign_in_id())
        stay()
        tab().enter()
    except SignedOut as error:
        _turn_away("Sign in to Casekin", error, "Sign in")
    except Barred as error:
        _turn_away("No access", error, "Sign out")
    except CasekinError as error:
        _turn_away("Casekin is not set up for this", error)


def show_signed_in(user: str) -> None:
    st.caption(f"Signed in as {literal(user)}", width="content")
    st.html(_TELL_OTHER_TABS % _LISTEN, unsafe_allow_javascript=True, width="content")
    if st.button("Sign out", type="tertiary"):
        _sign_out()


def _check_provider() -> None:
    if "is_logged_in" not in st.user:
        raise CasekinError('Sign-in is not running. Restart the server with the command "casekin".')
    if str(st.user.get("email_verified", True)).lower() != "true":
        raise Barred(f"Your provider has not verified the address {signed_in_user()}.")


def _sign_out() -> NoReturn:
    try:
        tab().work.sign_out()
        end_sign_in(sign_in_id())
        browsers().sign_out(browser_id())
    finally:
        st.logout()
    st.stop()


def _turn_away(title: str, error: CasekinError, button: str = "") -> NoReturn:
    st.title(title)
    st.write(told(error))
    if button == "Sign in" and not st.user.get("is_logged_in"):
        st.html(_TELL_OTHER_TABS % _ANNOUNCE, unsafe_allow_javascript=True)
    if button == "Sign in" and _FAILED in st.query_params:
        st.error(
            "Your organisation's sign-in service could not be reached, or did not confirm who "
            "you are. Try again in a moment, and tell whoever runs this server if it lasts."
        )
    if button and st.button(button, type="primary"):
        if button == "Sign in":
            st.login()
        else:
            _sign_out()
    st.stop()


class _FailedSignIn:
    """When the provider fails, Streamlit ends on a bare error, or goes back without a word."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, failed = scope.get("path", ""), False
        leaving = path.endswith("/auth/login")
        returning = path.endswith("/oauth2callback") and b"code=" in scope["query_string"]

        async def send_unless_failed(message: Message) -> None:
            nonlocal failed
            if message["type"] == "http.response.start":
                cookies = Headers(raw=message["headers"]).getlist("set-cookie")
                admitted = any(re.match(_SIGNED_IN, cookie) for cookie in cookies)
                failed = not admitted if returning else message["status"] >= 400
            if not failed:
                await send(message)

        await self._app(scope, receive, send_unless_failed if leaving or returning else send)
        if failed:
            await RedirectResponse(f"/?{_FAILED}=1", 303)(scope, receive, send)


MIDDLEWARE = [Middleware(_FailedSignIn)]
