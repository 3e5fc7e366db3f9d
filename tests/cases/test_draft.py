from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casekin import CasekinError
from casekin.cohort.browsing import among, between, exported, laid_out, mentioning
from casekin.examples.catalogue import EXAMPLES
from casekin.project.blocks import compressed
from casekin.project.codec import pack, unpack
from casekin.project.state import State
from casekin.protocol.protocol import Protocol
from casekin.reading.draft import Draft, with_kind, with_role, with_view
from casekin.reading.queries import read_patient
from tests.cases.typed import file, read, values

TEXT = "id;class;site;bili;pain\nA;ill;x;1.200,5;1\nB;well;x;<0,3;2\nC;ill;x;;3\n"


@pytest.fixture(params=["files", "stored cases"])
def draft(request):
    draft = Draft.of_files([file(TEXT)], Protocol(outcome="class"))
    return draft if request.param == "files" else Draft.of_cases(draft.cases)


@pytest.mark.parametrize("name", EXAMPLES)
def test_stored_cases_come_through_an_empty_correction_unchanged(name):
    cases = EXAMPLES[name].load()
    again = Draft.of_cases(cases).choosing().cases
    assert (again.schema, again.fingerprint) == (cases.schema, cases.fingerprint)


def test_a_kind_can_be_changed_and_changed_back(draft):
    coded = draft.under(with_kind(draft.protocol, "pain", "category"))
    assert values(coded.cases, "pain") == ["1", "2", "3"]
    back = coded.under(with_kind(coded.protocol, "pain", "number"))
    assert back.cases.fingerprint == draft.cases.fingerprint


def test_a_correction_keeps_the_marks_and_the_way_patients_are_read(draft):
    cases = draft.under(with_view(draft.protocol, ["bili"], "lab")).cases
    assert cases.schema.views == ("", "lab")
    assert cases.marks == {"bili": {"B": "<0,3"}}
    assert read_patient(cases.schema, {"bili": "2.500"}).values == {"bili": 2500}


def test_a_former_outcome_or_id_is_not_matched_on(draft):
    assert draft.with_outcome("pain").cases.schema.by_name["class"].role == "shown"
    other = draft.under(with_role(draft.protocol, draft.cases.schema, "pain", "id")).cases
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


def reopened(cases):
    packed = pack(State(cases))
    return Draft.of_cases(unpack(packed.root, lambda name: compressed(packed.blocks[name])).cases)


CELLS = ["007", "1.50", "2", "999", "<5", "mild", "Mild", "3 kg", "1,250", "unknown", "", "3a"]


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.sampled_from(CELLS), min_size=2, max_size=8),
    st.sampled_from(["number", "category"]),
)
def test_a_reopened_project_is_corrected_as_its_file_would_be(cells, kind):
    text = "\n".join(["id\tx\tage", *(f"P{n}\t{cell}\t{n}" for n, cell in enumerate(cells))])
    fresh = Draft.of_files([file(text)], Protocol())
    other = "number" if kind == "category" else "category"
    stored = reopened(fresh.of_kind(["x"], other).blanking(["x"], "999").cases)
    corrected = stored.choosing(missing={}).of_kind(["x"], kind)
    assert values(corrected.cases) == values(fresh.of_kind(["x"], kind).cases)


def test_open_questions_outlast_reopening_and_other_corrections():
    text = "id;seen;sg;crp\nA;04/03/2021;1.011;0,5\nB;05/06/2021;1.025;2\n"
    draft = reopened(Draft.of_files([file(text)], Protocol()).cases)
    draft = reopened(draft.under(with_view(draft.protocol, ["crp"], "lab")).cases)
    assert {note.option for note in draft.open_questions} == {"dates", "decimal"}
    draft = draft.choosing(dates="day-first").setting("decimal", "sg", "point")
    assert values(draft.cases, "seen") == ["2021-03-04", "2021-06-05"]
    assert (values(draft.cases, "sg"), draft.open_questions) == ([1.011, 1.025], [])


def test_a_typed_cell_goes_with_its_case_and_never_overrules_a_later_value():
    cases = read("id,x,age\nA,4711 kg,1\nB,2 kg,2\nC,3 kg,3\n")
    assert cases.take(np.array([2, 1])).source.cells["text"].tolist() == ["2 kg", "3 kg"]
    updated = replace(cases, frame=cases.frame.assign(x=[70.0, 2, 3]))
    assert values(Draft.of_cases(updated).choosing().cases) == [70, 2, 3]


def test_names_leave_the_values_and_the_fingerprint(draft):
    named = draft.setting("label", "pain", "ache").setting("levels", "class", {"ill": "sick"})
    assert named.cases.frame is draft.cases.frame
    again = reopened(named.cases).choosing().cases
    assert (again.schema, again.fingerprint) == (named.cases.schema, draft.cases.fingerprint)
