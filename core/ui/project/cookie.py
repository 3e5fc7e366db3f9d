"""Tells browsers apart by a random cookie, which unlike a link cannot be passed on by mistake."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "casekin_browser"
LIFETIME = 400 * 24 * 3600  # the longest that browsers allow


class _BrowserCookie:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # Pages only: a proxy may cache a script, and would hand its cookie to everyone.
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append("set-cookie", _cookie(HTTPConnection(scope)))
                    headers["cache-control"] = "no-store"
            await send(message)

        await self._app(scope, receive, send_with_cookie)


def _cookie(request: HTTPConnection) -> str:
    token = request.cookies.get(COOKIE, "")
    token = token if token.isascii() and token.isalnum() else secrets.token_hex(32)
    secure = "; Secure" if request.url.scheme == "https" else ""
    return f"{COOKIE}={token}; Max-Age={LIFETIME}; Path=/; HttpOnly; SameSite=Lax{secure}"


MIDDLEWARE = [Middleware(_BrowserCookie)]
