"""Other programs' exports, read by the rules of their formats."""

import pandas as pd
import pyreadstat
import pytest

from casekin import CasekinError, read_cases
from casekin.reading.queries import read_patients
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout
from tests.cases.typed import file, read, said, values

DICTIONARY = file(
    "Variable / Field Name,Form Name,a,b,c,d,e,f,g,h,Identifier?\n"
    "record_id,f,,text,Record,,,,,,\n"
    "age,f,,text,Age <18 or >65,,,,,,\n"
    'pain,f,,radio,Pain,"1, 0 | 2, 1 | 3, <i>2</i>",,,,,\n'
    'hx,f,,checkbox,History,"1, Stroke | 2, MI",,,,,\n'
    "cut_complete,f,,yesno,R0,,,,,,\n",
    "dictionary.csv",
)
RECORDS = file(
    "record_id,age,pain,hx___1,hx___2,hx___unk,cut_complete,f_complete\n"
    "1,61,1,1,0,0,1,2\n2,NI,2,0,0,1,UNK,2\n3,55,3,0,0,0,0,2\n4,70,NASK,0,0,0,,0\n"
)


@pytest.mark.parametrize(
    ("files", "no", "yes"), [([RECORDS], 0, 1), ([RECORDS, DICTIONARY], "No", "Yes")]
)
def test_redcaps_missing_codes_and_form_status_are_honoured(files, no, yes):
    cases = read_cases(files)
    assert [c.name for c in cases.schema.features] == [
        "age",
        "pain",
        "hx___1",
        "hx___2",
        "cut_complete",
    ]
    assert values(cases, "age") == [61, None, 55, 70]
    assert values(cases, "hx___1") == values(cases, "cut_complete") == [yes, None, no, None]


def test_a_project_that_never_sets_a_forms_status_keeps_its_unticked_boxes():
    cases = read("record_id,age,hx___1,f_complete\n1,61,1,0\n2,50,0,0\n3,,0,0\n")
    assert values(cases, "hx___1") == [1, 0, None]


def test_redcap_codes_in_a_query_decode_as_in_the_cohort():
    schema = read_cases([RECORDS, DICTIONARY]).schema
    assert schema.by_name["age"].label == "Age <18 or >65"
    query = file("record_id,age,pain\n9,60,2\n")
    for source in (query, [query, DICTIONARY]):
        assert read_patients(schema, source).patient(0).values["pain"] == "1"
    labels = file("record_id,age,pain\n8,60,0\n9,60,2\n")
    assert values(read_patients(schema, labels), "pain") == ["0", "2"]


def test_redcaps_export_with_labels_sets_its_own_columns_aside():
    cases = read(
        "Record ID,Event Name,Age,Hx (choice=MI),Complete?\n1,Start,61,Checked,Complete\n"
        "1,End,62,Unchecked,Incomplete\n2,Start,50,Unchecked,Complete\n"
    )
    assert [column.name for column in cases.schema.features] == ["Age", "Hx (choice=MI)"]
    assert values(cases, "Hx (choice=MI)") == ["Checked", None, "Unchecked"]
    assert cases.patients.tolist() == [0, 0, 1]
    other = read("id,Event Name,land,Complete?\nA,fall,NI,yes\nB,fit,UK,no\n")
    assert len(other.schema.features) == 3 and values(other, "land")[0] == "NI"


@pytest.mark.parametrize("fifth", ["", "#PATIENT" + "\tPATIENT" * 5 + "\n"])
def test_a_cbioportal_file_is_read_as_its_validator_reads_it(fifth):
    cases = read(
        "#Patient\tER\tOS\tMonths\tDFS\tDFS months\n#a\tb\tc\td\te\tf\n"
        f"#STRING\tSTRING\tSTRING\tNUMBER\tSTRING\tNUMBER\n{fifth}#1\t1\t1\t1\t1\t1\n"
        "PATIENT_ID\tER\tOS_STATUS\tOS_MONTHS\tDFS_STATUS\tDFS_MONTHS\n"
        "A\t[PENDING]\t1:DECEASED\t5\t1:Recurred\t2\nB\tpos\tDECEASED\t6\t1:Recurred\t3\n"
        "C\tneg\t0:LIVING\t9\t0:Free\t9\nD\t[Completed]\t[Discrepancy]\t9\t0:Free\t9\n",
        time="OS_MONTHS",
        event="OS_STATUS=1:DECEASED",
    )
    assert [column.name for column in cases.schema.features] == ["ER"]
    assert values(cases, "ER") == [None, "pos", "neg", None]
    assert (cases.target.events.sum(), cases.target.known.sum()) == (2, 3)


@pytest.mark.parametrize(
    "header", ["age\tgrade\tout\nc\td\td\n\t\tclass\n", "C#age\tD#grade\tcD#out\n"]
)
def test_orange_in_three_rows_or_one(header):
    cases = read(header + "61\t1\ta\n~\t2\tb\n50\t~\ta\n")
    assert (values(cases, "age"), values(cases, "grade")) == ([61, None, 50], ["1", "2", None])
    assert cases.target.classes == ("a", "b")


def test_arff_weights_are_no_values():
    cases = read(
        "@relation r\n@attribute a real\n@attribute c {1}\n@data\n1,1,{5}\n{0 2}, {.5}\n3,1\n"
    )
    assert values(cases, "a") == [1, 2, 3] and "weights of 2 rows" in said(cases)


def test_a_gct_13_counts_its_annotations_too():
    text = "#1.3\n2\t2\t1\t1\nid\tsym\tS1\tS2\nsex\tna\tm\tf\ng1\tA\t1\t2\n"
    assert list(read(text + "g2\tB\t3\t4\n").frame) == ["id", "sex", "g1", "g2"]
    with pytest.raises(CasekinError, match="cut off"):
        read(text)


def written(tmp_path, suffix, x, **options):
    write = {
        "sav": pyreadstat.write_sav,
        "dta": pyreadstat.write_dta,
        "xpt": pyreadstat.write_xport,
    }
    path = tmp_path / f"cases.{suffix}"
    write[suffix](pd.DataFrame({"age": range(50, 50 + len(x)), "x": x}), str(path), **options)
    return path


@pytest.mark.parametrize(
    ("suffix", "display", "stored", "expected"),
    [
        ("sav", "MOYR8", 12_495_427_200, "1978-10-01"),
        ("sav", "EDATE10", 13_028_601_600, "1995-08-24"),
        ("sav", "TIME8", 26 * 3600, 26),
        ("sav", "DTIME11", 40 * 86400, 40),
        ("dta", "%tdnn/dd/CCYY", 18282, "2010-01-20"),
        ("dta", "%tc", 18282 * 86_400_000, "2010-01-20"),
        ("dta", "%tw", 2601, "2010-01-08"),
        ("dta", "%tm", 600, "2010-01-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("xpt", "MONYY7", 18282, "2010-01-20"),
        ("xpt", "DATETIME20", 18282 * 86400, "2010-01-20"),
        ("xpt", "TIME8", 26 * 3600, 26),
    ],
)
def test_dates_and_durations_follow_their_display_format(
    tmp_path, suffix, display, stored, expected
):
    path = written(tmp_path, suffix, [float(stored), None], variable_format={"x": display})
    assert values(read_cases(path)) == [expected, None]


def test_a_missing_code_is_found_among_numbers_of_single_precision(tmp_path):
    frame = pd.DataFrame({"x": [1.1, 99.9, 2.3]}, dtype="float32")
    frame.to_stata(stata := tmp_path / "cases.dta", write_index=False)
    for source in (stata, frame, file(frame.to_parquet(), "cases.parquet")):
        assert values(read_cases(source, missing="99.9")) == [1.1, None, 2.3]


def test_a_transport_file_in_a_code_page_is_read(tmp_path):
    data = written(tmp_path, "xpt", ["Xg", "mg"]).read_bytes().replace(b"Xg", b"\xe6g")
    assert values(read(data, "cases.xpt")) == values(read(data, "c.xpt", encoding="latin-1"))
    assert values(read(data, "cases.xpt", encoding="cp850")) == ["µg", "mg"]
    with pytest.raises(CasekinError, match="can't be read as utf-8"):
        read(data, "cases.xpt", encoding="utf-8")


@pytest.mark.parametrize(
    ("labels", "x", "kind"),
    [
        ({0: "none", 10: "worst"}, [0, 10, 0, 4], "number"),
        ({1: "low", 3: "middle", 5: "high"}, [1, 3, 5, 2], "number"),
        ({1: "yes", 5: "no"}, [1, 5, 1, 5], "category"),
        ({0: "no", 1: "yes", 9: "unsure"}, [0, 1, 9, 2], "category"),
    ],
)
def test_a_scale_with_labelled_ends_is_a_number(tmp_path, labels, x, kind):
    path = written(tmp_path, "sav", x, variable_value_labels={"x": labels})
    assert read_cases(path).schema.by_name["x"].kind == kind


def test_an_order_that_the_file_declares_is_kept(tmp_path):
    levels = ["mild", "fair", "bad"]
    frame = pd.DataFrame({"x": pd.Categorical(["bad", "mild", "fair"], levels, ordered=True)})
    labels = {"x": dict(enumerate(levels))}
    spss = written(
        tmp_path, "sav", [2, 0, 1], variable_value_labels=labels, variable_measure={"x": "ordinal"}
    )
    for source in (frame, file(frame.to_parquet(), "cases.parquet"), spss):
        assert read_tables(source, Layout())[0].declared["x"].order == tuple(levels)


def test_a_redcap_export_that_was_saved_again_keeps_its_choices():
    again = file("record_id,age,pain,hx___1,f_complete\n1,61,1.0,1.0,2.0\n2,50,3.0,0.0,2.0\n")
    cases = read_cases([again, DICTIONARY])
    assert (values(cases, "pain"), values(cases, "hx___1")) == (["0", "2"], ["Yes", "No"])


@pytest.mark.parametrize("dictionary", [[], [DICTIONARY]])
@pytest.mark.parametrize("change", ["reversed", "exponents", "remarks"])
def test_redcap_is_read_alike_once_it_has_been_saved_again(change, dictionary):
    rows = [line.split(",") for line in RECORDS.data.decode().splitlines()]
    changed = {
        "reversed": [row[::-1] for row in rows],
        "exponents": [
            [row[0], *(f"{c}E+00" if c.isdigit() else c for c in row[1:])] for row in rows
        ],
        "remarks": [[*row, "seen" if number else "Remarks"] for number, row in enumerate(rows)],
    }[change]
    expected = read_cases([RECORDS, *dictionary]).frame
    found = read_cases([file("".join(",".join(row) + "\n" for row in changed)), *dictionary]).frame
    pd.testing.assert_frame_equal(found[list(expected)], expected)


def test_a_dictionary_tells_a_box_its_form_in_any_order_of_columns():
    text = "record_id,f_complete,age,hx___1\n1,2,61,1\n2,2,55,0\n3,0,70,0\n"
    assert values(read_cases([file(text), DICTIONARY]), "hx___1") == ["Yes", "No", None]
