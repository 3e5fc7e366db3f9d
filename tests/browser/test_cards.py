import uuid

from playwright.sync_api import expect

from casekin.answer.answer import Answer
from casekin.answer.question import Question
from casekin.project.answering import basis_of
from casekin.project.cards import CARD, register
from casekin.project.files import open_file
from casekin.project.history import result_details
from casekin.reading.queries import read_patient
from tests.browser.dashboard import go_to
from tests.service.wards import FIELDS, save_ward


def test_a_cards_link_opens_its_patient_and_an_unknown_one_nobody(
    server, visit, tmp_path, monkeypatch
):
    monkeypatch.setenv("CASEKIN_HOME", str(server.home))
    project, card = open_file(save_ward(tmp_path)), uuid.uuid4().hex
    patient = read_patient(project.state.cases.schema, FIELDS | {"case_id": "NEW4711"})
    answer = Answer.to(basis_of(project), Question(patient))
    project.record("query", result_details(answer) | {CARD: {"key": card}})
    link = f"patient?project={register(project)}&card="

    page = visit(server, link + card)
    expect(page.get_by_text("Patient NEW4711")).to_be_visible()
    expect(page.get_by_text(answer.telling.headline).first).to_be_visible()
    assert page.url.endswith("/patient")
    go_to(page, "Validate")
    expect(page.get_by_text("1 with no outcome among the cases yet")).to_be_visible()

    page.goto(f"{server.url}/{link}{uuid.uuid4().hex}")
    expect(page.get_by_text("no patient was opened")).to_be_visible()
    expect(page.get_by_text("Who is your patient?")).to_be_visible()
