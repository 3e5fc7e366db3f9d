"""Without sign-in, the dashboard answers only a browser that has shown its token."""

import hashlib
import html
import secrets
from functools import cache
from urllib.parse import quote, urlencode

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from casekin.errors import CasekinError
from casekin.project.home import data_folder
from casekin.project.team import settings_path
from casekin.project.tokens import kept_token, new_token, write_private
from casekin.ui.project.cookie import LIFETIME

_HEALTH = "/_stcore/health"
_ASKING = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>Casekin</title>
<body style="font: 16px/1.5 sans-serif; max-width: 34em; margin: 15vh auto; padding: 0 1em">
<h1>Casekin needs its token</h1>
<p>{why} Open the whole address that Casekin printed when it started, or paste it here.
This browser will then be remembered.</p>
<form>{kept}<label>Address or token <input name="token" type="password" size="36" autofocus></label>
<button>Open</button></form>
</body></html>"""


@cache
def token() -> str:
    """Where the data folder cannot be written, it lasts only until the server stops."""
    try:
        return kept_token("dashboard")
    except CasekinError:
        return new_token()


def with_token(address: str) -> str:
    return f"{address}/?token={token()}"


def announce() -> None:
    """Under ``streamlit run``, whose own welcome gives the address without the token."""
    if not (st.get_option("logger.hideWelcomeMessage") or settings_path().is_file()):
        address = with_token(f"http://localhost:{st.get_option('server.port')}")
        print(f"Casekin is at {address}", flush=True)


def launcher(address: str) -> str:
    """The address of a private page that leads to ``address``.

    Every account can read the arguments that a browser is started with, so they hold no token.
    """
    page = data_folder() / "open.html"
    link = html.escape(with_token(address))
    try:
        write_private(page, f'<meta http-equiv="refresh" content="0;url={link}">')
    except CasekinError:
        return address
    return page.as_uri()


class Door:
    """Stands before every page, socket, upload and download."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._signing_in = settings_path().is_file()
        if not self._signing_in:
            token()  # now, before two threads could each make one

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._signing_in or scope["path"] == _HEALTH:
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        given = request.query_params.get("token", "").rpartition("token=")[2].strip()
        if scope["type"] == "http" and _is_token(given):
            await _welcome(request)(scope, receive, send)
        elif _is_token(request.cookies.get(_cookie(), "")):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await _asking(request, wrong=bool(given))(scope, receive, send)


def _is_token(given: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token().encode())


def _cookie() -> str:
    """Browsers share cookies between ports, so each token has a cookie of its own."""
    return f"casekin_token_{hashlib.sha256(token().encode()).hexdigest()[:8]}"


def _rest_of_query(request: HTTPConnection) -> list[tuple[str, str]]:
    return [pair for pair in request.query_params.multi_items() if pair[0] != "token"]


def _welcome(request: HTTPConnection) -> Response:
    """Moves the token from the address, which gets copied and passed on, into a cookie."""
    path, query = quote(request.scope["path"].lstrip("/")), urlencode(_rest_of_query(request))
    response = RedirectResponse(f"/{path}?{query}".rstrip("?"), 303, {"Cache-Control": "no-store"})
    response.set_cookie(_cookie(), token(), LIFETIME, httponly=True, samesite="lax")
    return response


def _asking(request: HTTPConnection, wrong: bool) -> Response:
    """The form keeps the rest of the address, so that a card's link still finds its patient."""
    kept = "".join(
        f'<input type="hidden" name="{html.escape(name)}" value="{html.escape(value)}">'
        for name, value in _rest_of_query(request)
    )
    why = "That is not its token." if wrong else "It keeps other users of this computer out."
    return HTMLResponse(_ASKING.format(why=why, kept=kept), 403, {"Cache-Control": "no-store"})


MIDDLEWARE = [Middleware(Door)]
