import bz2
import csv
import gzip
import io
import re
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import casekin
from casekin import CasekinError
from casekin.tables import limits
from casekin.tables.export import csv_bytes
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout
from tests.cases.typed import file, read, said, values

CLEAN = """case_id,class,age,sex,oldpeak
A1,absent,61,male,1.5
A2,present,47,female,
A3,absent,55,male,0.25
"""


def rewritten(text, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


def zipped(text):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("export/cases.csv", text)
    return file(out.getvalue(), "cases.zip")


def below_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def width(text):
    return text.partition("\n")[0].count(",")


VARIANTS = {
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "no last line end": lambda t: t.rstrip("\n"),
    "tabs": lambda t: rewritten(t, delimiter="\t"),
    "bars": lambda t: rewritten(t, delimiter="|"),
    "decimal commas": lambda t: re.sub(r"(\d)\.(\d)", r"\1,\2", rewritten(t, delimiter=";")),
    "all quoted": lambda t: rewritten(t, quoting=csv.QUOTE_ALL),
    "spaces": lambda t: t.replace(",", " , "),
    "spaces before quotes": lambda t: rewritten(t, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "sep line": lambda t: "sep=;\n" + rewritten(t, delimiter=";"),
    "title": lambda t: "Heart clinic, 2021\nExported:,today\n\n" + t,
    "padded title": lambda t: "Heart clinic" + "," * width(t) + "\n" + t,
    "empty rows": lambda t: below_header(t, "\n  \n" + "," * width(t)) + "\n\n",
    "repeated header": lambda t: t + t.partition("\n")[0] + "\n",
    "trailing separators": lambda t: t.replace("\n", ",\n"),
    "total and footnote": lambda t: t + "Total,,163" + "," * (width(t) - 2) + "\n* seen twice\n",
    "capitals in a value": lambda t: t.replace(",male,", ",Male,", 1).replace("Male", "male ", 1),
    "utf-8 mark": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.encode("utf-16"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "bzip2": lambda t: bz2.compress(t.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(variant):
    pd.testing.assert_frame_equal(read(VARIANTS[variant](CLEAN)).frame, read(CLEAN).frame)


def test_every_variant_of_heart_gives_the_same_neighbours(shared):
    text = (shared / "cohorts/heart.csv").read_text()

    def neighbours(source):
        retriever = casekin.fit(casekin.read_cases(source, outcome="class"), "forest", trees=20)
        near = retriever.retrieve({"age": 61, "sex": "female", "oldpeak": 1.5, "thal": "normal"})
        return list(near.ids), list(near.distances)

    clean = neighbours(file(text))
    assert neighbours(zipped(text)) == clean
    assert [name for name, made in VARIANTS.items() if neighbours(file(made(text))) != clean] == []


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, "utf-8") for word in ("Daë Lübä-Duçsémü", "−5 ℃", "男性", "👩‍🔬")]
    + [(word, "cp1252") for word in ("männlich", "élevé", "µmol/L")]
    + [("мужской", "cp1251")],
)
def test_letters_survive_the_usual_encodings(word, encoding):
    assert values(read(CLEAN.replace("female", word).encode(encoding)), "sex")[1] == word


def test_an_encoding_can_be_stated():
    data = CLEAN.replace("female", "γυναίκα").encode("cp1253")
    assert values(read(data, encoding="cp1253"), "sex")[1] == "γυναίκα"


@given(
    st.lists(st.lists(st.text('ab ,;"\n\t1', max_size=5), min_size=3, max_size=3), max_size=4),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, separator):
    rows = [[f"P{number}", *row] for number, row in enumerate([["x", "y", "z"], *rows])]
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["id", "a", "b", "c"], *rows])
    (table,) = read_tables(file(out.getvalue()), Layout(all_rows=True))
    cells = zip(*(column.to_pylist() for column in table.columns.values()), strict=True)
    assert [[(c or "").strip() for c in row] for row in cells] == [
        [cell.strip() for cell in row] for row in rows
    ]


def test_commas_in_titles_and_numbers_do_not_outvote_the_semicolons():
    cases = read("Liver clinic, 2021\nExported, today\n\nid;x;y\nA;1,4;2\nB;2,5;3\n")
    assert values(cases) == [1.4, 2.5]


def test_runs_of_spaces_separate_where_nothing_else_does():
    assert values(read("id   x\nA    1.5\nB   12\n")) == [1.5, 12]


def test_without_a_header_no_case_is_lost():
    cases = read("61,,,male\n47,2,3,female\n55,4,5,male\n")
    assert values(cases, "column 1") == [61, 47, 55]
    assert "no row of column names" in said(cases)


def test_names_may_be_numbers():
    assert list(read("id,2019,2020\nA,1,2\nB,3,4\n").frame) == ["id", "2019", "2020"]
    assert list(read("10,20\n1,2\n3,4\n", header=1).frame) == ["10", "20"]


def test_a_row_of_units_labels_the_columns():
    cases = read(below_header(CLEAN, ",,years,,(mm)"))
    assert (len(cases), cases.schema.by_name["oldpeak"].unit) == (3, "mm")


def test_a_case_is_not_mistaken_for_units_or_a_total():
    assert len(read("id,age,bp\nann,-,-\nbo,50,120\ncy,60,130\n")) == 3
    assert len(read("operation,age\ntotal,50\npartial,60\npartial,65\ntotal,70\n")) == 4
    assert len(read("operation,age\na,50\nb,60\nb,65\ntotal,70\n", all_rows=True)) == 4


def test_row_names_from_r_are_the_ids():
    assert list(read('"age"\t"bp"\n"ann"\t50\t120\n"bo"\t60\t130\n"cy"\t1\t2\n').ids)[1] == "bo"


def test_genes_in_rows_are_turned_by_a_switch_and_gct_by_itself():
    turned = read("gene\tS1\tS2\nTP53\t1.5\t2\nEGFR\t3\t4\n", transpose=True)
    gct = read("#1.2\n2\t2\nName\tDescription\tS1\tS2\nTP53\tna\t1.5\t2\nEGFR\tna\t3\t4\n")
    assert turned.frame.to_numpy().tolist() == [["S1", 1.5, 3], ["S2", 2, 4]]
    assert gct.fingerprint == turned.fingerprint


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN[:-12], "middle of row 4.*cut off"),
        (CLEAN.replace("female", '"female'), "row 3: a quotation mark is never closed"),
        (CLEAN.replace("0.25", '"0.25'), "row 4: a quotation mark is never closed"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has 6 fields"),
        (gzip.compress(CLEAN.encode())[:-20], "cut off or corrupt"),
        (bytes(range(256)) * 9, "corrupt or of another type"),
        (bytes(500), "corrupt"),
        (b"%PDF-1.7 ...", "a PDF document"),
        (b"\x89PNG\r\n", "an image"),
        ("#1.2\n9\t1\nName\tDescription\tS1\nTP53\tna\t1\n", "cut off"),
    ],
)
def test_a_broken_file_gets_a_message_that_names_the_cause(data, message):
    with pytest.raises(CasekinError, match=f"cases.csv.*{message}"):
        read(data)


def test_the_limits_are_above_what_users_bring():
    limits.check_size("cases.csv", rows=2_000_000, columns=100)
    limits.check_size("cases.csv", rows=2000, columns=100_000)
    with pytest.raises(CasekinError, match="limit of 200,000 columns"):
        read("x," * 200_001 + "\n")


def test_a_small_file_that_unpacks_past_the_limits_is_refused():
    with pytest.raises(CasekinError, match="limit of 5,000,000 rows"):
        read(gzip.compress(b"1,2\n" * 1_000_000) * 2000)


def test_a_formula_stays_text_in_a_download_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", " @x", "-2+3", "-5"], "b": [-1.5, 2, 3, 4]})
    frame["c"] = pd.Categorical(["+cmd", None, "-", "x"])
    assert csv_bytes(frame).decode().split("\r\n")[:-1] == [
        "'=a,b,c",
        "'=1+1,-1.5,'+cmd",
        "' @x,2.0,",
        "'-2+3,3.0,-",
        "-5,4.0,x",
    ]
