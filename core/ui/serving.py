"""What the web server adds to Streamlit: plotly.js, and a fence around the patient data."""

import logging
import sys
import traceback
from importlib.resources import files
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casekin.errors import CasekinError
from casekin.ui.internals import MediaFileStorageError
from casekin.ui.layout import in_view
from casekin.ui.remedies import told

PLOTLY_PATH = "casekin/plotly.min.js"
_OWN_SOURCES_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:"


class SameOrigin:
    """Lets a page load from this server alone, and lets no other site's page connect to it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Streamlit would ask an outside service for this machine's address before refusing.
        if scope["type"] == "websocket" and _is_foreign(Headers(scope=scope)):
            await send({"type": "websocket.close", "code": 1008})
            return

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _OWN_SOURCES_ONLY
                if "content-disposition" in headers:  # a download, which no cache is to keep
                    headers["Cache-Control"] = "no-store"
            await send(message)

        await self._app(scope, receive, send_with_policy)


def show_failure(error: Exception) -> bool:
    """Stands in for a traceback on the page."""
    if isinstance(error, CasekinError):
        in_view().error(told(error))
    else:
        st.container(key="failure").error(
            "Casekin ran into a fault of its own. Your cases are unchanged: reload the page to go "
            "on. The window that started Casekin shows where it happened."
        )
    return True


def _without_values(record: logging.LogRecord) -> bool:
    """An exception's text may quote a patient's values, so only its kind and place are logged."""
    error = record.exc_info[1] if record.exc_info else None
    if error is not None:
        if isinstance(error, MediaFileStorageError):  # Streamlit's wrapping of a failed download
            error = error.__cause__ or error
        place = "".join(traceback.format_tb(error.__traceback__))
        record.msg, record.args = "A page failed with %s at\n%s", (type(error).__name__, place)
        record.exc_info = None
    return not isinstance(error, CasekinError)


def _in_one_line(record: logging.LogRecord) -> bool:
    """That the provider is down needs its cause, not a traceback."""
    if record.exc_info:
        record.msg, record.args = "%s %r", (record.getMessage(), record.exc_info[1])
        record.exc_info = None
    return True


def _is_foreign(headers: Headers) -> bool:
    return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")


def _plotly(request: Request) -> FileResponse:
    return FileResponse(
        str(files("plotly") / "package_data" / "plotly.min.js"), media_type="text/javascript"
    )


# Starlette would move an upload of over 1 MB to a temporary file. It ends up in memory anyway.
MultiPartParser.spool_max_size = sys.maxsize
logging.getLogger("streamlit.error_util").addFilter(_without_values)
logging.getLogger("streamlit.runtime.backend_operation_handler").addFilter(_without_values)
logging.getLogger("streamlit.web.server.starlette.starlette_auth_routes").addFilter(_in_one_line)
# Streamlit means the access log to be off. Its addresses would include sign-in codes.
logging.getLogger("uvicorn.access").addFilter(lambda record: False)

ROUTES = [
    Route(f"/{PLOTLY_PATH}", _plotly),
    Route("/cases", lambda request: RedirectResponse("./")),  # the first page has no other address
]
MIDDLEWARE = [Middleware(SameOrigin)]
