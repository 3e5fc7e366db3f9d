import numpy as np
import pytest

from casekin import CasekinError
from casekin.cases.browsing import among, between, exported, laid_out, mentioning
from casekin.cases.choices import Choices
from casekin.cases.draft import Draft, with_kind, with_role, with_view
from casekin.cases.examples import EXAMPLES
from casekin.cases.queries import read_patient
from casekin.tables.table import Layout
from tests.cases.typed import file, values

TEXT = "id;class;site;bili;pain\nA;ill;x;1.200,5;1\nB;well;x;<0,3;2\nC;ill;x;;3\n"


@pytest.fixture(params=["files", "stored cases"])
def draft(request):
    draft = Draft.of_files([file(TEXT)], Layout(), Choices(outcome="class"))
    return draft if request.param == "files" else Draft.of_cases(draft.cases)


@pytest.mark.parametrize("name", EXAMPLES)
def test_stored_cases_come_through_an_empty_correction_unchanged(name):
    cases = EXAMPLES[name].load()
    again = Draft.of_cases(cases).choosing().cases
    assert (again.schema, again.fingerprint) == (cases.schema, cases.fingerprint)


def test_a_kind_can_be_changed_and_changed_back(draft):
    coded = draft.under(with_kind(draft.choices, "pain", "category"))
    assert values(coded.cases, "pain") == ["1", "2", "3"]
    back = coded.under(with_kind(coded.choices, "pain", "number"))
    assert back.cases.fingerprint == draft.cases.fingerprint


def test_a_correction_keeps_the_marks_and_the_way_patients_are_read(draft):
    cases = draft.under(with_view(draft.choices, ["bili"], "lab")).cases
    assert cases.schema.views == ("", "lab")
    assert cases.marks == {"bili": {"B": "<0,3"}}
    assert read_patient(cases.schema, {"bili": "2.500"}).values == {"bili": 2500}


def test_a_former_outcome_or_id_is_not_matched_on(draft):
    assert draft.with_outcome("pain").cases.schema.by_name["class"].role == "shown"
    other = draft.under(with_role(draft.choices, draft.cases.schema, "pain", "id")).cases
    assert (list(other.ids), other.schema.by_name["id"].role) == (["1", "2", "3"], "shown")


def test_a_correction_that_leaves_one_class_is_refused(draft):
    with pytest.raises(CasekinError, match="only one class"):
        draft.with_outcome("site")


def test_a_missing_code_can_be_taken_back(draft):
    blanked = draft.blanking(["pain"], "3")
    assert values(blanked.cases, "pain") == [1, 2, None]
    assert values(blanked.choosing(missing={}).cases, "pain") == [1, 2, 3]


def test_cases_are_found_by_word_category_and_range(draft):
    cases = draft.cases
    assert mentioning(cases, "WELL").tolist() == [False, True, False]
    assert among(cases, "class", ["ill"]).tolist() == [True, False, True]
    assert between(cases, "bili", None, 1).tolist() == [False, True, False]
    shown = laid_out(cases, np.array([0, 1]), ["bili"]).to_dict("list")
    assert shown == {"bili": [1200.5, 0.3], "bili as typed": ["", "<0,3"]}
    assert exported(cases, np.arange(3))["bili"].tolist() == ["1200.5", "<0,3", ""]
