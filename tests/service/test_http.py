"""Through a real server process, with a real client."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import jsonschema
import pandas as pd
import pytest
from openapi_spec_validator import validate

import casekin
from casekin.project.gate import Tab
from casekin.project.workspace import Workspace
from casekin.service.guard import MOST_BYTES
from tests.service.wards import FIELDS, HOOK, patient_view, ward_frame


def ask(service, patient=FIELDS, **more):
    return service.http.post("/v1/answer", json={"patient": patient, **more})


def asked(entries, name):
    return [e for e in entries if e.action == "query" and name in e.details["patient"]["id"]]


def test_the_answer_is_an_entry_of_retrieve(service, command, tmp_path):
    pd.DataFrame([FIELDS]).to_csv(tmp_path / "query.csv", index=False)
    options = "-k", 4, "--must-match", "sex", "--json"
    for patient, naming in (
        (FIELDS, ("--query", tmp_path / "query.csv")),
        ("MRN00007", ("--case", "MRN00007")),
    ):
        (entry,) = json.loads(command("retrieve", service.project, *naming, *options)[1])["queries"]
        reply = ask(service, patient, k=4, must_match="sex")
        assert reply.json() == entry
        assert reply.headers["cache-control"] == "no-store"


def test_the_description_is_valid_and_true_of_the_replies(service):
    described = service.http.get("/openapi.json").json()
    validate(described)
    assert list(described["components"]["schemas"]["Patient"]["properties"])[:2] == [
        "case_id",
        "age",
    ]
    for method, path, body in (
        ("get", "/health", None),
        ("get", "/cds-services", None),
        ("post", "/v1/answer", {"patient": FIELDS}),
        ("post", "/v1/answer", {"patient": {"age": 547}}),
        ("post", "/v1/answer", {"patient": {}}),
        ("post", HOOK, patient_view()),
        ("post", HOOK, patient_view(patient=None)),
    ):
        reply, operation = service.http.request(method, path, json=body), described["paths"][path]
        parts = [(reply.json(), operation[method]["responses"][str(reply.status_code)])]
        for document, part in parts + [(body, operation[method].get("requestBody"))] * bool(body):
            schema = part["content"]["application/json"]["schema"]
            jsonschema.validate(document, schema | {"components": described["components"]})


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 400, "not JSON"),
        (b'{"patient": {"age": 61', 400, "not JSON"),
        (b'{"patient": {"age": NaN}}', 400, "null"),
        (b'{"patient": {"sex": "\xff"}}', 400, "UTF-8"),
        (b'{"patient": {"sex": "\\ud800"}}', 400, "not JSON"),
        (b"[" * 5000, 400, "not JSON"),
        (b"[]", 422, '"patient"'),
        (b"{}", 422, '"patient": Field required'),
        (b'{"age": 61}', 422, 'no key "age"'),
        (b'{"patient": 7}', 422, "id of a stored case"),
        (b'{"patient": {"age": [61]}}', 422, 'at "age"'),
        (b'{"patient": {}}', 422, "blank in every field"),
        (b'{"patient": {"age": 1e999}}', 422, "blank in every field"),
        (b'{"patient": "nobody"}', 422, 'no case "nobody"'),
        (b'{"patient": ""}', 422, 'no case ""'),
        (b'{"patient": {"age": 61}, "k": 0}', 422, '"k"'),
        (b'{"patient": {"age": 61}, "k": true}', 422, '"k"'),
        (b'{"patient": {"age": 61}, "k": 1001}', 422, "1000"),
        (b'{"patient": {"age": 61}, "horizon": "5y"}', 422, "time-to-event"),
        (b'{"patient": {"age": 61}, "must_match": "sex"}', 422, "must match"),
        (b'{"patient": {"age": 61}, "must_match": ["shoe"]}', 422, "shoe"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_told_why(service, body, status, words):
    reply = service.http.post("/v1/answer", content=body)
    assert reply.status_code == status
    assert words in reply.json()["error"]["text"]


def test_wrong_routes_types_and_sizes_are_refused(service):
    http, large = service.http, b" " * (MOST_BYTES + 1)
    replies = {
        "not-found": http.get("/v1/answers"),
        "wrong-method": http.get("/v1/answer"),
        "not-json": http.post("/v1/answer", data={"age": "61"}),
        "too-large": http.post("/v1/answer", content=large),
    }
    assert {code: r.json()["error"]["code"] for code, r in replies.items()} == {
        code: code for code in replies
    }
    assert [reply.status_code for reply in replies.values()] == [404, 405, 415, 413]
    assert http.post("/v1/answer", content=iter([large[:9], large[9:]])).status_code == 413
    assert ask(service).status_code == 200


@pytest.mark.parametrize("path", ["/v1/answer", HOOK, "/openapi.json", "/cds-services"])
def test_with_no_set_up_a_caller_needs_the_token_that_only_its_owner_can_read(service, path):
    method = "POST" if path in ("/v1/answer", HOOK) else "GET"
    reply = httpx.request(method, service.url + path, json={"patient": FIELDS}, trust_env=False)
    assert (reply.status_code, reply.json()["error"]["code"]) == (401, "unauthorised")
    kept = Path(service.log.read_text().splitlines()[0].partition("token in ")[2])
    assert kept.stat().st_mode & 0o777 == 0o600 and kept.read_text() not in service.log.read_text()


def test_eight_clients_get_their_own_answers_and_each_is_in_the_history(service, written):
    patients = ward_frame(24, seed=5, prefix="EIGHT").drop(columns="outcome").to_dict("records")
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda patient: ask(service, patient).json(), patients))
    retriever = casekin.open_project(service.project)
    assert replies == [retriever.answer(patient).to_dict() for patient in patients]
    entries = written(service.project, lambda all: len(asked(all, "EIGHT")) == 2 * 24)
    served = [e for e in asked(entries, "EIGHT") if "caller" in e.details]  # and not from Python
    kept = {e.details["patient"]["id"]: e.details["estimate"] for e in served}
    assert kept == {reply["id"]: reply["estimate"] for reply in replies}


def test_a_question_puts_no_open_tab_out_of_date(service, written):
    work = Workspace()
    work.open_project(service.project)
    tab = Tab(work)
    work.asking = lambda: tab
    work.set_patient("MRN00001")
    ask(service, FIELDS | {"case_id": "BESIDE"})
    written(service.project, lambda all: asked(all, "BESIDE"))
    work.give_verdict(True, "")
    assert not work.notices


def test_added_undone_and_erased_cases_are_taken_up(service, command, written, tmp_path):
    def nearest():
        return [one["id"] for one in ask(service, FIELDS | {"weight": 80}).json()["neighbours"]]

    twin = FIELDS | {"case_id": "TWIN9931", "weight": 81.5, "outcome": "died"}
    pd.DataFrame([twin]).to_csv(tmp_path / "more.csv", index=False)
    command("add", service.project, tmp_path / "more.csv")
    assert nearest()[0] == "TWIN9931"
    command("undo", service.project)
    assert "TWIN9931" not in nearest()

    command("add", service.project, tmp_path / "more.csv")
    (card,) = service.http.post(HOOK, json=patient_view("TWIN9931")).json()["cards"]
    assert "already stored" in card["detail"] and "TWIN9931" not in json.dumps(card)
    assert nearest()[0] == "TWIN9931"
    assert command("erase", service.project, "--case", "TWIN9931")[0] == 0
    assert "TWIN9931" not in nearest()
    ask(service, FIELDS | {"case_id": "AFTER"})
    written(service.project, lambda all: all[0].summary.startswith("patient: AFTER"))
    assert b"TWIN9931" not in service.project.read_bytes()


def test_nothing_is_served_while_the_file_is_gone(service):
    away = service.project.rename(service.project.with_suffix(".away"))
    try:
        health, reply = service.http.get("/health"), ask(service)
    finally:
        away.rename(service.project)
    assert (health.status_code, health.json()) == (503, {"status": "unavailable"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "unavailable")
    assert service.http.get("/health").json() == {"status": "ok"}


def test_what_cannot_be_served_is_refused_at_the_start(service, command, monkeypatch, tmp_path):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: pytest.fail("it started"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = "--port", taken.getsockname()[1]
        for options, words in (
            (("--host", "0.0.0.0"), "needs a token"),
            (("--dashboard", "localhost"), "no address"),
            (("--codes", tmp_path / "none.csv"), "could not be read"),
            (("--trust", service.project.with_name("codes.csv")), "must be JSON"),
            ((), "already in use"),
        ):
            status, _, said = command("serve", service.project, *port, *options)
            assert status == 2 and words in said
        monkeypatch.setenv("CASEKIN_TOKEN", "short")
        assert "at least 16" in command("serve", service.project, *port, "--host", "0.0.0.0")[2]
