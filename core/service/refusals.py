"""What the service says when it will not answer."""

from casekin.errors import CasekinError

STATUSES = {
    "malformed": (400, "The body is not JSON"),
    "unauthorised": (401, "The token is missing or wrong"),
    "not-found": (404, "No such route, service or card"),
    "wrong-method": (405, "The route takes another method"),
    "too-slow": (408, "The body did not arrive in time"),
    "prefetch-missing": (412, "FHIR resources that the service asked for were not sent"),
    "too-large": (413, "The body is over the limit"),
    "not-json": (415, "The content type is not application/json"),
    "invalid": (422, "The request is JSON, but cannot be answered as it stands"),
    "too-many": (429, "Too many requests. Retry-After says how many seconds to wait"),
    "fault": (500, "A fault of Casekin's own"),
    "unavailable": (503, "The project cannot be read, or its history cannot be written"),
}
"""By the ``code`` of an error, its HTTP status and what it means."""


class Refusal(CasekinError):
    def __init__(self, code: str, text: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(text)
        self.code = code
        self.headers = headers or {}

    @property
    def http_status(self) -> int:
        return STATUSES[self.code][0]
