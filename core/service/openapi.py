"""The OpenAPI 3.1 description, with the served project's own fields."""

from importlib.metadata import version
from typing import Any

from pydantic.json_schema import models_json_schema

from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Column
from casekin.service.bodies import AnswerRequest, FeedbackRequest, HookRequest
from casekin.service.hooks import SERVICE
from casekin.service.refusals import STATUSES

_MOST_FIELDS, _MOST_LEVELS = 1000, 30
_TEXT, _NUMBER, _COUNT = ({"type": name} for name in ("string", "number", "integer"))
_ALWAYS = ("unauthorised", "too-many", "unavailable")
_WITH_BODY = ("malformed", "too-slow", "too-large", "not-json", "invalid")

Schema = dict[str, Any]


def description(cases: CaseBase) -> Schema:
    bodies = (AnswerRequest, HookRequest, FeedbackRequest)
    _, made = models_json_schema(
        [(body, "validation") for body in bodies], ref_template="#/components/schemas/{model}"
    )
    schemas = made["$defs"] | _REPLIES | {"Patient": _patient(cases)}
    schemas["AnswerRequest"]["properties"]["patient"]["anyOf"] = [_named("Patient"), _TEXT]
    hook = f"/cds-services/{SERVICE}"
    health = _operation(
        "health", "Whether questions can be answered", "Health", refusals=("too-many",)
    )
    health["responses"]["503"] = _reply("They cannot", "Health")
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Casekin",
            "version": version("casekin"),
            "description": "The past cases most like a patient, what happened to them, and how far "
            "to trust that. Research software: it gives evidence to review, and no directive.",
        },
        "security": [{"token": []}],
        "paths": {
            "/health": {"get": health | {"security": []}},
            "/v1/answer": {
                "post": _operation("answer", "Answer for one patient", "Answer", AnswerRequest)
            },
            "/cds-services": {"get": _operation("discovery", "CDS Hooks discovery", "Services")},
            hook: {
                "post": _operation(
                    "patientView",
                    "The card for a patient whose record is opened",
                    "Cards",
                    HookRequest,
                    (*_ALWAYS, "prefetch-missing"),
                )
            },
            f"{hook}/feedback": {
                "post": _operation(
                    "feedback",
                    "Cards that were accepted or overridden",
                    "Recorded",
                    FeedbackRequest,
                    (*_ALWAYS, "not-found"),
                )
            },
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(
    name: str,
    summary: str,
    reply: str,
    body: type | None = None,
    refusals: tuple[str, ...] = _ALWAYS,
) -> Schema:
    errors = sorted(STATUSES[code] for code in (*refusals, *(_WITH_BODY if body else ())))
    responses = {str(status): _reply(meaning, "Error") for status, meaning in errors}
    operation = {
        "operationId": name,
        "summary": summary,
        "responses": {"200": _reply(summary, reply)} | responses,
    }
    if body is None:
        return operation
    return operation | {"requestBody": {"required": True, "content": _content(body.__name__)}}


def _patient(cases: CaseBase) -> Schema:
    columns = [c for c in cases.schema.columns if c.role in ("id", "patient")]
    columns += [c for c in cases.schema.features if not c.encoded][:_MOST_FIELDS]
    return {
        "type": "object",
        "description": "Leave out what is not known. A field that cannot be used gives a notice.",
        "properties": {column.name: _field(column) for column in columns},
        "additionalProperties": {"type": ["number", "string", "boolean", "null"]},
    }


def _field(column: Column) -> Schema:
    said: Schema = {"type": ["number", "string", "boolean", "null"], "description": column.title}
    if column.role != "feature":
        said["description"] += ". Not matched on: it ties the answer to the patient's own cases"
    elif column.kind == "category":
        said["examples"] = list(column.categories[:_MOST_LEVELS])
    elif column.kind == "date":
        said["description"] += ", as YYYY-MM-DD"
    return said


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(name: str) -> Schema:
    return {"application/json": {"schema": _named(name)}}


def _reply(meaning: str, name: str) -> Schema:
    return {"description": meaning, "content": _content(name)}


def _object(required: Schema, **optional: Schema) -> Schema:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _maybe(kind: str, meaning: str) -> Schema:
    return {"type": [kind, "null"], "description": meaning}


_ESTIMATE = {
    "type": ["object", "null"],
    "description": "Null if the cohort holds nobody comparable, and absent if it has no outcome. "
    "Which keys it has depends on the kind of outcome.",
    "properties": {
        "probabilities": _maybe("object", "Classes: the chance of each"),
        "intervals": _maybe("object", "Classes: the 95% interval of each chance"),
        "mean": _maybe("number", "A number: its mean"),
        "horizon": _maybe("number", "A time: when the figures are read, in the follow-up's unit"),
        "survival": _maybe("number", "A time: the chance of being free of the event by then"),
        "incidence": _maybe("number", "A time with competing statuses: the risk of the event"),
        "interval": _maybe("array", "The 95% interval of the mean, survival or incidence"),
        "observed": _maybe("object", "The same figures among the counted cases, unadjusted"),
        "adjustments": _list(_object({"feature": _TEXT, "change": _NUMBER})),
        "cohort": _maybe("object", "The same for the whole cohort"),
        "counted": _COUNT,
    },
}
_NEIGHBOUR = {"id": _TEXT, "distance": _NUMBER, "outcome": {}, "compared_on": _COUNT}
_CARD = {"summary": _TEXT, "indicator": _TEXT, "source": _object({"label": _TEXT})}
_SERVICE = {"id": _TEXT, "hook": _TEXT, "title": _TEXT, "description": _TEXT}
_REPLIES = {
    "Answer": _object(
        {
            "id": _TEXT,
            "neighbours": _list(_object(_NEIGHBOUR)),
            "precedent": {"enum": ["good", "weak", "none"]},
            "precedent_reasons": _list(_TEXT),
            "notices": _list(_object({"code": _TEXT, "text": _TEXT})),
            "warnings": _list(_TEXT),
        },
        estimate=_ESTIMATE,
        outcomes={"type": "object", "description": "Of several outcomes, the estimate of each"},
        treatments={"type": "array", "description": "Each option among similar patients"},
    ),
    "Health": _object({"status": {"enum": ["ok", "unavailable"]}}),
    "Services": _object({"services": _list(_object(_SERVICE, prefetch={"type": "object"}))}),
    "Cards": _object({"cards": _list(_object(_CARD, uuid=_TEXT, detail=_TEXT))}),
    "Recorded": _object({"recorded": _COUNT}, unknown=_list(_TEXT)),
    "Error": _object({"error": _object({"code": {"enum": list(STATUSES)}, "text": _TEXT})}),
}
