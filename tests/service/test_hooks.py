"""CDS Hooks 2.0, by the tables of its specification, through a real server process."""

import json
import re
import socket
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest

import casekin
from casekin.project.following import PatientLink, follow
from casekin.project.workspace import Workspace
from tests.service.wards import (
    FIELDS,
    HOOK,
    bundle,
    observation,
    patient_view,
    ward_cases,
)


def has_no_empty_value(node):
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return node not in (None, "", [], {}) and all(map(has_no_empty_value, children))


def card_for(service, *arguments, **prefetch):
    (card,) = service.http.post(HOOK, json=patient_view(*arguments, **prefetch)).json()["cards"]
    assert has_no_empty_value(card) and len(card["summary"]) < 140
    assert card["indicator"] in ("info", "warning") and card["source"]["label"]
    return card


def link_of(card):
    query = parse_qs(urlsplit(card["links"][0]["url"]).query)
    return PatientLink(query["project"][0], query["card"][0])


def send_feedback(service, *cards, **more):
    usual = {"outcome": "overridden", "outcomeTimestamp": "2026-03-21T10:05:31Z"}
    body = {"feedback": [usual | {"card": card} | more for card in cards]}
    return service.http.post(f"{HOOK}/feedback", json=body)


def test_discovery_asks_only_for_the_confirmed_codes(service):
    (listed,) = service.http.get("/cds-services").json()["services"]
    assert has_no_empty_value(listed) and listed["description"]
    assert (listed["hook"], f"/cds-services/{listed['id']}") == ("patient-view", HOOK)
    codes = ("2160-0", "14682-9", "8480-6", "85354-9", "55284-4")
    assert listed["prefetch"] == {
        "patient": "Patient/{{context.patientId}}",
        "observations": "Observation?patient={{context.patientId}}&code="
        + ",".join(f"http://loinc.org|{code}" for code in codes)
        + "&_sort=-date",
        "conditions": "Condition?patient={{context.patientId}}",
    }


def test_the_card_gives_the_one_answer_and_nothing_of_another_patient(service):
    card = card_for(service)
    answer = casekin.open_project(service.project).answer(FIELDS)
    assert card["summary"].startswith(answer.telling.headline)
    assert answer.telling.precedent in card["detail"]
    assert f"From {answer.statement.outlook.patients} similar patients" in card["detail"]
    assert "- creatinine: 1.7 mg/dL, 20" in card["detail"]
    assert "MRN0" not in json.dumps(card)
    (link,) = card["links"]
    assert link["type"] == "absolute" and link["label"]
    form = r"http://localhost:8501/patient\?project=[0-9a-f]{16}&card=[0-9a-f]{32}"
    assert re.fullmatch(form, link["url"])
    assert card["selectionBehavior"] == "at-most-one"
    assert all(reason["display"] for reason in card["overrideReasons"])


def test_a_patient_with_no_estimate_gets_a_card_that_says_so(service):
    wrong = card_for(service, observations=bundle(observation("2160-0", 150, "mg/dL")))
    assert wrong["summary"].startswith("No estimate") and "suggestions" not in wrong
    nameless = {"resourceType": "Patient", "id": "fhir-77"}
    paged = bundle(link=[{"relation": "next", "url": "page-2"}])
    blank = card_for(service, patient=nameless, observations=None, conditions=paged)
    assert "none of the values" in blank["summary"]
    dead = patient_view(patient=nameless | {"deceasedBoolean": True})
    assert service.http.post(HOOK, json=dead).json() == {"cards": []}


def test_missing_prefetch_is_412_and_the_named_server_is_never_called(service):
    with socket.create_server(("127.0.0.1", 0)) as fhir:
        server = {"fhirServer": f"http://127.0.0.1:{fhir.getsockname()[1]}"}
        server["fhirAuthorization"] = {"access_token": "fhir-secret", "token_type": "Bearer"}
        whole = patient_view() | server
        some = {key: whole["prefetch"][key] for key in ("patient", "conditions")}
        failed = some | {"observations": {"resourceType": "OperationOutcome"}}
        paged = some | {
            "observations": bundle(link=[{"relation": "next", "url": server["fhirServer"]}])
        }
        replies = [
            service.http.post(HOOK, json=whole | {"prefetch": prefetch})
            for prefetch in (None, some, failed, paged)
        ]
        assert [reply.status_code for reply in replies] == [412, 412, 412, 200]
        fhir.setblocking(False)
        with pytest.raises(BlockingIOError):
            fhir.accept()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"hook": "order-sign"}, "patient-view"),
        ({"hookInstance": None}, "hookInstance"),
        ({"context": {"userId": "Practitioner/12"}}, "context.patientId"),
        ({"context": {"userId": "Practitioner/12", "patientId": "other"}}, "not the one"),
        (patient_view(conditions={"resourceType": "Patient"}), "must be a FHIR Bundle"),
        (patient_view(conditions=bundle(entry=[7])), "not valid FHIR"),
        (
            patient_view(
                observations=bundle(
                    observation("2160-0", 1, "mg/dL", subject={"reference": "Patient/other"})
                )
            ),
            "more than one patient",
        ),
    ],
)
def test_a_call_that_is_not_about_this_patient_is_refused(service, change, words):
    reply = service.http.post(HOOK, json=patient_view() | change)
    assert reply.status_code == 422 and words in reply.json()["error"]["text"]


def test_feedback_is_kept_with_the_estimate_that_it_is_on(service, written):
    own = {"context": {"userId": "Patient/fhir-77", "patientId": "fhir-77"}}
    assert service.http.post(HOOK, json=patient_view() | own).status_code == 200
    card, stranger = card_for(service, "JUDGED"), str(uuid.uuid4())
    reason = {"reason": card["overrideReasons"][0], "userComment": "fit for her age"}
    reply = send_feedback(service, card["uuid"], stranger, overrideReason=reason)
    assert reply.json() == {"recorded": 1, "unknown": [stranger]}
    assert send_feedback(service, stranger).status_code == 404
    assert send_feedback(service, card["uuid"], outcome="accepted").status_code == 422
    assert send_feedback(service, card["uuid"], outcomeTimestamp="noon").status_code == 422
    taken = [{"id": card["suggestions"][0]["uuid"]}]
    send_feedback(service, card["uuid"], outcome="accepted", acceptedSuggestions=taken)

    agreed, overrode, asked = written(service.project, lambda all: all[0].action == "agree")[:3]
    assert (overrode.action, asked.action) == ("override", "query")
    assert overrode.details["reason"].endswith("lower for this patient. fit for her age")
    assert agreed.details["estimate"] == overrode.details["estimate"] == asked.details["estimate"]
    assert asked.who.startswith("Practitioner/12")
    kept = service.project.read_bytes()
    assert not any(word in kept for word in (b"Synthetica", b"fhir-77", b"fhir-secret"))


def test_the_link_opens_the_project_on_that_patient_and_a_wrong_one_on_nobody(service, written):
    link = link_of(card_for(service, "LINKED"))
    written(service.project, lambda all: "LINKED" in all[0].summary)
    work = Workspace()
    follow(work, PatientLink(link.project, "0" * 32))
    assert work.project is None and "no patient was opened" in work.notices[0]

    follow(work, link)
    assert work.patient.values == FIELDS | {"case_id": "LINKED"} and not work.notices
    follow(work, PatientLink("../" + link.project, "0" * 32))
    assert work.patient is None

    unsaved = Workspace()
    unsaved.set_saving(False)
    unsaved.open_cases(ward_cases(count=40))
    follow(unsaved, link)
    assert len(unsaved.cases) == 40 and "unsaved" in unsaved.notices[0]
