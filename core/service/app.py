"""The routes, and what every request passes on its way in and out."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from casekin.errors import CasekinError
from casekin.project.history import result_details
from casekin.service.answering import answer_to
from casekin.service.bodies import AnswerRequest, FeedbackRequest, HookRequest, checked
from casekin.service.faults import log_fault
from casekin.service.guard import Guard, body_of, parsed
from casekin.service.hooks import SERVICE, Hooks
from casekin.service.openapi import description
from casekin.service.recording import Recorder
from casekin.service.refusals import Refusal
from casekin.service.served import Served, Snapshot
from casekin.threads import CORES

_MOST_AT_ONCE = 64
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

Work = Callable[[Snapshot, Any], Any]


def make_app(served: Served, recorder: Recorder, guard: Guard, hooks: Hooks) -> Starlette:
    # More threads than this would only take turns at Python's lock.
    workers, at_once = CapacityLimiter(min(CORES, 4)), 0

    def health(seen: Snapshot, _: None) -> Any:
        return {"status": "ok"}

    def openapi(seen: Snapshot, _: None) -> Any:
        return description(seen.basis.cases)

    def answer(seen: Snapshot, document: Any) -> Any:
        found = answer_to(seen.basis, checked(AnswerRequest, document))
        said = found.to_dict()
        who = f"{seen.caller}, through the service"
        recorder.add(seen, who, "query", partial(result_details, found, said))
        return said

    def discovery(seen: Snapshot, _: None) -> Any:
        return hooks.discovery(seen)

    def patient_view(seen: Snapshot, document: Any) -> Any:
        return hooks.patient_view(seen, checked(HookRequest, document))

    def feedback(seen: Snapshot, document: Any) -> Any:
        return hooks.feedback(seen, checked(FeedbackRequest, document))

    def worked(work: Work, body: bytes | None, caller: str) -> Response:
        document = None if body is None else parsed(body)
        seen = replace(served.current(), caller=caller)
        recorder.check()
        return _json(work(seen, document))

    async def wake() -> None:
        recorder.wake()

    def endpoint(work: Work) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            nonlocal at_once
            at_once += 1
            try:
                caller = guard.admit(request, anybody=work is health)
                if at_once > _MOST_AT_ONCE:
                    text = f"{_MOST_AT_ONCE} requests are waiting already. Try again in a moment."
                    raise Refusal("too-many", text, {"Retry-After": "1"})
                body = await body_of(request) if request.method == "POST" else None
                response = await to_thread.run_sync(worked, work, body, caller, limiter=workers)
            except Exception as error:
                response = _refused(error)
                if work is health and response.status_code == 503:  # the cause may name a file
                    response = _json({"status": "unavailable"}, 503)
            finally:
                at_once -= 1
            response.background = BackgroundTask(wake)
            return response

        return respond

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        recorder.close()

    routes: dict[str, tuple[str, Work]] = {
        "/health": ("GET", health),
        "/openapi.json": ("GET", openapi),
        "/v1/answer": ("POST", answer),
        "/cds-services": ("GET", discovery),
        f"/cds-services/{SERVICE}": ("POST", patient_view),
        f"/cds-services/{SERVICE}/feedback": ("POST", feedback),
    }

    async def unrouted(request: Request, error: Exception) -> Response:
        listed = ", ".join(f"{method} {path}" for path, (method, _) in routes.items())
        wrong = isinstance(error, HTTPException) and error.status_code == 405
        headers = dict(getattr(error, "headers", None) or {})
        code = "wrong-method" if wrong else "not-found"
        return _refused(Refusal(code, f"The routes are {listed}.", headers))

    app = Starlette(
        routes=[Route(path, endpoint(work), methods=[how]) for path, (how, work) in routes.items()],
        exception_handlers={HTTPException: unrouted},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False  # a redirect would be built from the Host header
    return app


def _refused(error: Exception) -> Response:
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, CasekinError):
        refusal = Refusal("invalid", error.text)
    else:
        log_fault(error)
        text = "Casekin ran into a fault of its own. The service's output shows where."
        refusal = Refusal("fault", text)
    said = {"error": {"code": refusal.code, "text": refusal.text}}
    return _json(said, refusal.http_status, refusal.headers)


def _json(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = to_json(document, inf_nan_mode="null", fallback=lambda value: value.tolist())
    return Response(body, status, _HEADERS | (headers or {}), "application/json")
