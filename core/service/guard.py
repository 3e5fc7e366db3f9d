"""Who may ask, how often and how much."""

import asyncio
import math
import secrets
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request

from casekin.service.refusals import Refusal

if TYPE_CHECKING:
    from casekin.service.clients import TrustedClient

TOKEN = "CASEKIN_TOKEN"
MOST_BYTES = 5_000_000
_PATIENCE = 30  # seconds for a body
_MOST_ADDRESSES = 10_000
_LONGEST_PROGRAM = 60


@dataclass(eq=False)
class Guard:
    rate: int
    """Requests a minute from one address."""
    tokens: dict[str, str] = field(repr=False)
    """By the name of their holder."""
    client: "TrustedClient | None" = None
    _buckets: dict[tuple[str, bool], tuple[float, float]] = field(default_factory=dict)

    def admit(self, request: Request, anybody: bool = False) -> str:
        """Who is calling, for the history. Strangers use up nobody's allowance."""
        address = request.client.host if request.client else ""
        if anybody:
            self._spend((address, False))
            return ""
        try:
            holder = self._holder(request)
        except Refusal:
            self._spend((address, False))
            raise
        self._spend((address, True))
        program = request.headers.get("user-agent", "")[:_LONGEST_PROGRAM]
        return f"{holder} at {address}" + (f" ({program})" if program else "")

    def _holder(self, request: Request) -> str:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        for holder, token in self.tokens.items():
            if secrets.compare_digest(given.encode(), token.encode()):
                return holder
        text = 'Send the service\'s token in the header "Authorization: Bearer TOKEN".'
        path = request.scope["path"]
        if given and self.client and path.startswith("/cds-services"):
            if not (text := self.client.objection(given, path)):
                return self.client.issuer
        elif given:
            text = "That is not the service's token."
        raise Refusal("unauthorised", text, {"WWW-Authenticate": "Bearer"})

    def _spend(self, key: tuple[str, bool]) -> None:
        """A token bucket that holds a minute's worth."""
        now = time.monotonic()
        left, then = self._buckets.pop(key, (self.rate, now))
        left = min(self.rate, left + (now - then) * self.rate / 60)
        self._buckets[key] = left - (left >= 1), now
        if len(self._buckets) > _MOST_ADDRESSES:
            del self._buckets[next(iter(self._buckets))]
        if left < 1:
            wait = math.ceil((1 - left) * 60 / self.rate)
            raise Refusal(
                "too-many",
                f"The limit is {self.rate:,} requests a minute. Try again in {wait} s.",
                {"Retry-After": str(wait)},
            )


async def body_of(request: Request) -> bytes:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in ("", "application/json") and not kind.endswith("+json"):
        raise Refusal("not-json", 'Send JSON, with the header "Content-Type: application/json".')
    large = Refusal("too-large", f"A request may hold at most {MOST_BYTES // 10**6} MB.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise large
    body = bytearray()
    try:
        async with asyncio.timeout(_PATIENCE):
            async for piece in request.stream():
                body += piece
                if len(body) > MOST_BYTES:
                    raise large
    except (TimeoutError, ClientDisconnect):
        raise Refusal("too-slow", f"The body did not arrive within {_PATIENCE} s.") from None
    return bytes(body)


def parsed(body: bytes) -> Any:
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise Refusal(
            "malformed", f"The body is not JSON in UTF-8: {error}. A blank value is null."
        ) from None
