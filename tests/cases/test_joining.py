import pytest

from casekin import CasekinError, read_cases
from casekin.cases.queries import read_patient, read_patients
from tests.cases.typed import file, said, values

CLINIC = file("id,class,age,size\nA,ill,50,1\nB,well,60,2\nC,ill,70,3\n", "clinic.csv")
SCAN = file("size,id,class,edge\n30,C,ill,0.3\n10,A,ill,0.1\n40,D,well,0.4\n", "scan.csv")


@pytest.fixture(scope="module")
def joined():
    return read_cases([CLINIC, SCAN], outcome="class")


def test_files_join_by_id_into_views_and_nobody_is_dropped(joined):
    assert list(joined.ids) == ["A", "B", "C", "D"]
    assert values(joined, "edge") == [0.1, None, 0.3, 0.4]
    assert values(joined, "class") == ["ill", "well", "ill", "well"]
    assert {column.name: column.view for column in joined.schema.features} == {
        "age": "clinic",
        "clinic:size": "clinic",
        "scan:size": "scan",
        "edge": "scan",
    }


def test_the_report_says_who_matched_and_who_did_not(joined):
    assert "2 of 4 cases are in every file" in said(joined)
    assert 'scan.csv lacks 1 case, kept with its columns blank: "B"' in said(joined)


def test_the_order_of_the_files_changes_nothing(joined):
    assert read_cases([SCAN, CLINIC], outcome="class").fingerprint == joined.fingerprint


def test_files_with_the_same_columns_and_other_cases_are_stacked():
    cases = read_cases([CLINIC, file("id,class,age,size\nX,well,20,9\n", "more.csv")])
    assert (len(cases), cases.schema.views) == (4, ("",))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("edge,depth\n1,2\n3,4\n5,6\n", "never joined by row order"),
        ("id,edge\na,1\nb,2\n", "No id is in more than one file"),
        ("id,edge\nA,1\nA,2\n", "duplicate id"),
    ],
)
def test_a_join_that_could_mix_up_patients_is_refused(other, message):
    with pytest.raises(CasekinError, match=message):
        read_cases([CLINIC, file(other, "other.csv")])


def test_files_that_disagree_on_the_outcome_are_refused():
    with pytest.raises(CasekinError, match='"clinic:class", "late:class"'):
        read_cases([CLINIC, file("id,class,edge\nA,well,1\n", "late.csv")], outcome="class")


def test_a_query_may_come_as_several_files(joined):
    files = [file("id,size,edge\nN,25,0.2\n", "b.csv"), file("id,age,size\nN,55,2\n", "a.csv")]
    patient = read_patients(joined.schema, files).patient(0)
    assert patient.values == {"id": "N", "age": 55, "clinic:size": 2, "scan:size": 25, "edge": 0.2}


def test_a_field_needs_its_view_only_when_two_views_share_its_name(joined):
    patient = read_patient(joined.schema, {"clinic:age": 55, "edge": 0.2, "size": 2})
    assert patient.values == {"age": 55, "edge": 0.2}
    assert "view:name" in patient.warnings[0]
