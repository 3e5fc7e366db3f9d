import datetime as dt
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from casekin import CasekinError, read_cases
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient, read_patients
from casekin.tables.table import Layout
from tests.cases.typed import file, read, said, values

ROWS = [["id", "age", "seen"], ["007", 61, dt.date(2021, 3, 4)], ["008", 47.5, None]]
FRAME = pd.DataFrame({"id": ["a", "b", "c"], "sex": [1.0, 2.0, 9.0], "age": [61.0, 999.0, 47.0]})


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def written(write, path, **options):
    write(FRAME, str(path), **options)
    return path


def test_the_only_sheet_with_a_table_is_taken_with_a_note():
    data = workbook(About=[["Our clinic"], ["Ask before use"]], Data=[["Export"], [], *ROWS])
    cases = read(data, "cases.xlsx")
    assert [values(cases, name) for name in ROWS[0]] == [
        ["007", "008"],
        [61, 47.5],
        ["2021-03-04", None],
    ]
    assert 'the sheet "Data"' in said(cases)


def test_among_several_sheets_one_is_picked_or_they_are_stacked():
    data = workbook(North=ROWS, South=[["age", "id"], [30, 9], [35, 10]])
    with pytest.raises(CasekinError, match='"North", "South"'):
        read(data, "cases.xlsx")
    assert list(read(data, "cases.xlsx", sheet="south").ids) == ["9", "10"]
    stacked = read(data, "cases.xlsx", sheet="all")
    assert values(stacked, "age") == [61, 47.5, 30, 35]
    more = read_further_cases(stacked.schema, file(data, "more.xlsx"), Layout(("South",)))
    assert list(more.ids) == ["9", "10"]
    assert values(stacked, "sheet") == ["North", "North", "South", "South"]


def test_sheets_with_different_columns_are_joined_as_views():
    data = workbook(Clinic=ROWS, Labs=[["id", "bili", "ast"], ["008", 1, 2], ["007", 3, 4]])
    cases = read(data, "cases.xlsx", sheet="all")
    assert (cases.schema.views, values(cases, "bili")) == (("Clinic", "Labs"), [3, 1])


def test_one_far_off_cell_is_refused_before_the_sheet_is_laid_out():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(out := io.BytesIO())
    with pytest.raises(CasekinError, match="too large"):
        read(out.getvalue(), "cases.xlsx")


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in rows
    )
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{body}</table:table>')
    return out.getvalue()


def test_open_document_is_read():
    assert values(read(ods([["id", "x"], ["A", "1,5"], ["B", "2"]]), "cases.ods")) == [1.5, 2]


def test_parquet_gives_what_its_dataframe_gives():
    frame = FRAME.astype({"sex": "category"}).set_index("id")
    assert read(frame.to_parquet(), "cases.parquet").fingerprint == read_cases(frame).fingerprint


def test_spss_labels_and_missing_codes_hold_for_cases_and_queries(tmp_path):
    path = written(
        pyreadstat.write_sav,
        tmp_path / "cases.sav",
        column_labels={"age": "Age at entry"},
        variable_value_labels={"sex": {1: "male", 2: "female", 9: "refused"}},
        missing_ranges={"sex": [9], "age": [{"lo": 900, "hi": 999}]},
    )
    cases = read_cases(path)
    assert (values(cases, "sex"), values(cases, "age")) == (
        ["male", "female", None],
        [61, None, 47],
    )
    assert read_patient(cases.schema, {"sex": 2, "Age at entry": 999}).values == {"sex": "female"}
    assert values(read_cases(path, as_typed="sex"), "sex") == ["1", "2", "9"]


def test_labels_that_look_like_other_codes_are_not_mixed_up(tmp_path):
    labels = {"sex": {1: "0", 2: "1", 9: "2"}}
    path = written(pyreadstat.write_dta, tmp_path / "cases.dta", variable_value_labels=labels)
    cases = read_cases(path)
    assert values(cases, "sex") == values(read_patients(cases.schema, path), "sex") == list("012")


def test_arff_keeps_its_declared_kinds_dense_or_sparse():
    cases = read(
        "% a comment\n@RELATION r\n@attribute 'pain type' {0,1,2}\n@attribute n integer\n"
        "@attribute seen date 'yyyy-MM-dd'\n@data\n1,2.5,2021-03-04\n{1 3, 2 ?}\n?,?,?\n",
        "cases.arff",
    )
    assert values(cases, "pain type") == ["1", "0", None]
    assert (values(cases, "n"), values(cases, "seen")[0]) == ([2.5, 3, None], "2021-03-04")


def test_a_redcap_dictionary_gives_labels_choices_and_identifiers():
    dictionary = file(
        "Variable / Field Name,Form Name,a,b,c,d,e,f,g,h,Identifier?\n"
        "rec,f,,text,Record,,,,,,\n"
        'sex,f,,radio,<b>Sex</b>,"0, Female | 1, Male, born so",,,,,\n'
        'meds,f,,checkbox,Takes,"1, Aspirin",,,,,\n'
        "tel,f,,text,Phone,,,,,,y\n",
        "dictionary.csv",
    )
    cases = read_cases(
        [file("rec,sex,meds___1,tel,f_complete\n1,0,1,55,2\n2,1,0,56,2\n"), dictionary]
    )
    assert values(cases, "sex") == ["Female", "Male, born so"]
    assert [column.title for column in cases.schema.features] == ["Sex", "Takes: Aspirin"]


def bundle(who, *resources):
    patient = {"resourceType": "Patient", "id": who, "gender": "male", "birthDate": "1960"}
    entries = [{"resource": r | {"subject": {"reference": f"urn:uuid:u{who}"}}} for r in resources]
    entries.append({"fullUrl": f"urn:uuid:u{who}", "resource": patient})
    return file(json.dumps({"resourceType": "Bundle", "entry": entries}), f"{who}.json")


def weight(value, when, unit="kg", status="final"):
    return {
        "resourceType": "Observation",
        "status": status,
        "code": {"coding": [{"code": "29463-7", "display": "Weight"}]},
        "effectiveDateTime": when,
        "valueQuantity": {"value": value, "unit": unit},
    }


def test_fhir_becomes_one_row_a_patient_with_the_latest_results():
    gout = {"resourceType": "Condition", "code": {"text": "Gout"}}
    results = [weight(82, "2020-01-01T00:00:00Z"), weight(80, "2020-01-01T01:00:00+05:00")]
    wrong = weight(8, "2021-01-01", status="entered-in-error")
    cases = read_cases([bundle("a", *results, wrong, gout), bundle("b", weight(60, "2010"))])
    assert values(cases, "observation:Weight") == [82, 60]
    assert (values(cases, "condition:Gout"), values(cases, "age")) == (["yes", "no"], [60, 50])

    patient = read_patients(cases.schema, bundle("c", weight(150, "2020", "lb"))).patient(0)
    assert patient.values["condition:Gout"] == "no"
    assert patient.values["observation:Weight"] == pytest.approx(68.04, abs=0.01)
    assert any("in lb and not kg" in one.text for one in patient.warnings)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "xpt", "json"])
def test_a_cut_off_file_of_any_format_says_so(tmp_path, suffix):
    path = tmp_path / f"cases.{suffix}"
    data = {
        "xlsx": lambda: workbook(Data=ROWS),
        "parquet": FRAME.to_parquet,
        "sav": lambda: written(pyreadstat.write_sav, path).read_bytes(),
        "dta": lambda: written(pyreadstat.write_dta, path).read_bytes(),
        "xpt": lambda: written(pyreadstat.write_xport, path).read_bytes(),
        "json": lambda: bundle("a").data,
    }[suffix]()
    with pytest.raises(CasekinError, match="cut off"):
        read(data[: len(data) * 2 // 3 + 1], path.name)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("a.sav", bytes(8) + b"ENCRYPTEDSAV", "password"),
        ("a.xlsx", b"id,age\nA,1\n", "not really a .xlsx file"),
        ("a.xls", b"<html><table>", "a web page"),
        ("a.arff", b"@relation r\n@attribute a {x}\n@data\ny\n", "line 4: a value is not among"),
    ],
)
def test_a_locked_or_misnamed_file_says_so(name, data, message):
    with pytest.raises(CasekinError, match=message):
        read(data, name)
