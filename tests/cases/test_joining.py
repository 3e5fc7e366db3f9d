import io

import numpy as np
import pandas as pd
import pytest

from casekin import CasekinError, read_cases
from casekin.reading.queries import read_patient, read_patients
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
    assert "view:name" in patient.warnings[0].text


def people(seed=0, count=30):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "patient_id": [f"P{number:03}" for number in range(1, count + 1)],
            "age": random.integers(40, 60, count),
            "sex": random.choice(["f", "m"], count),
            "volume": np.arange(count) + 0.5,
        }
    )


def two_files(clinic, scan):
    return [
        file(clinic.to_csv(index=False), "clinic.csv"),
        file(scan.to_csv(index=False), "scan.csv"),
    ]


def counted(frame):
    return pd.concat(
        [pd.DataFrame({"id": np.arange(len(frame)) + 1}), frame.reset_index(drop=True)], axis=1
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("ours", "theirs", "numeric"),
    [
        ("patient_id", "patient_id", False),
        ("patient_id", "patient_id", True),
        ("MRN", "PatientID", False),
        ("Fallnummer", "Fallnummer", True),
        ("dossier", "dossier", False),
    ],
)
def test_a_real_id_is_the_key_whatever_counts_the_rows(seed, ours, theirs, numeric):
    frame = people(seed)
    if numeric:
        frame["patient_id"] = np.arange(30) + (1, 1001)[seed % 2]
    clinic = frame[["patient_id", "age"]].rename(columns={"patient_id": ours})
    scan = frame[["patient_id", "volume"]].sample(27, random_state=seed)
    files = two_files(counted(clinic), counted(scan.rename(columns={"patient_id": theirs})))
    cases = read_cases(files)
    assert cases.frame.volume.equals(frame.volume.where(frame.index.isin(scan.index)))
    assert [column.name for column in cases.schema.features] == ["age", "volume"]


def test_a_leading_column_that_both_files_share_is_the_key_whatever_its_name():
    frame = (
        people().assign(patient_id=np.arange(30) * 7 + 100).rename(columns={"patient_id": "IPP"})
    )
    cases = read_cases(two_files(frame[["IPP", "age"]], frame[["IPP", "volume"]][::-1]))
    assert cases.frame.volume.equals(frame.volume)


def test_counters_alone_are_asked_about_until_the_user_names_them():
    files = two_files(counted(people()[["age"]]), counted(people()[["volume"]]))
    assert "joined by row order" in said(read_cases(files))
    assert "row order" not in said(read_cases(files, join="id"))


@pytest.mark.parametrize("column", ["sex", "age", "ward"])
def test_a_shared_column_that_disagrees_stops_the_join_until_the_key_is_named(column):
    frame = people().assign(ward=list("abc") * 10)
    files = two_files(counted(frame[[column]]), counted(frame[[column, "volume"]][::-1]))
    with pytest.raises(CasekinError, match=f'disagree on "{column}"'):
        read_cases(files)
    assert f"scan:{column}" in read_cases(files, join="id").frame


def test_a_value_that_is_only_written_differently_is_no_disagreement():
    first = file("id,dob,crp,sex\nA,1950-03-14,1.50,NA\nB,1960-01-02,2,m\n", "a.csv")
    second = file("id;DOB;crp;sex;x\nA;14.03.1950;1,5;f;1\nB;02.01.1960;?;M;2\n", "b.csv")
    cases = read_cases([first, second])
    assert list(cases.frame) == ["id", "dob", "crp", "sex", "x"]
    assert (values(cases, "crp"), values(cases, "sex")) == ([1.5, 2], ["f", "m"])


def test_the_key_can_be_named_for_each_file():
    frame = people()
    clinic = (
        frame[["age", "patient_id"]].rename(columns={"patient_id": "a"}).assign(a=range(50, 80))
    )
    scan = pd.DataFrame({"volume": frame.volume, "b": clinic.a})[::-1]
    with pytest.raises(CasekinError, match="--join"):
        read_cases(two_files(clinic, scan))
    for join in (["clinic.csv=a", "scan=b"], ["a", "b"]):
        assert read_cases(two_files(clinic, scan), join=join).frame.volume.equals(frame.volume)


def test_everybody_who_is_missing_is_named():
    frame = people()
    cases = read_cases(two_files(frame.iloc[:, :2], frame[["patient_id", "volume"]][:10]))
    assert all(f'"{one}"' in said(cases) for one in frame.patient_id[10:])


def test_ids_written_alike_are_asked_about_and_joined_only_on_request():
    scan = people()[["patient_id", "volume"]].replace({"P007": "p007", "P008": "P-8"})
    files = two_files(people().iloc[:, :2], scan)
    assert len(cases := read_cases(files)) == 32 and "Are they the same cases?" in said(cases)
    assert "same cases?" not in said(read_cases(files, ids="exact"))
    assert read_cases(files, ids="loose").frame.volume.equals(people().volume)


def test_a_repeated_id_is_named_unless_the_rows_have_ids_of_their_own():
    scan = people()[["patient_id", "volume"]].iloc[[0, *range(29)]]
    clinic = people().iloc[:, :2]
    with pytest.raises(CasekinError, match='rows 2 and 3: duplicate id "P001"'):
        read_cases(two_files(clinic, counted(scan.rename(columns={"patient_id": "PatientID"}))))
    samples = scan.assign(sample_id=[f"S{number}" for number in range(30)])
    cases = read_cases(two_files(clinic, samples))
    assert (len(cases), len(set(cases.patients)), list(cases.ids[[1, 30]])) == (
        31,
        30,
        ["S1", "P030"],
    )
    assert cases.frame.age.tolist() == clinic.age[[0, *range(30)]].tolist()
    assert len(set(read_cases(two_files(clinic, scan), patient="patient_id").patients)) == 30


def test_stacked_sheets_are_different_patients_unless_the_user_says_otherwise():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        people(0).to_excel(writer, sheet_name="north", index=False)
        people(1).rename(columns=str.upper).to_excel(writer, sheet_name="south", index=False)
    sheets = file(book.getvalue(), "sites.xlsx")
    cases = read_cases(sheets, sheet="all", outcome="sex")
    assert (len(set(cases.patients)), cases.ids[30]) == (60, "south-P001")
    assert cases.target.known.all() and len(cases.schema.features) == 2
    assert len(set(read_cases(sheets, sheet="all", patient="patient_id").patients)) == 30


def test_files_that_each_number_their_own_patients_are_stacked_on_request():
    files = two_files(people(0), people(1))
    with pytest.raises(CasekinError, match="may be different patients"):
        read_cases(files)
    assert len(set(read_cases(files, ids="separate").patients)) == 60


def test_counters_are_no_key_beside_a_real_id_even_when_named():
    files = two_files(counted(people().iloc[:, :2]), counted(people().iloc[::-1, ::3]))
    for options in ({"id": "id"}, {"join": "id"}):
        with pytest.raises(CasekinError, match='only counts the rows: join on "patient_id"'):
            read_cases(files, **options)
