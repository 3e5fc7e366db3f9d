"""Files as a registry keeps them: totals, letters, row counters and national encodings."""

import numpy as np
import pytest

from casekin import CasekinError, read_cases
from casekin.cohort.browsing import exported
from casekin.tables.export import csv_bytes
from tests.cases.typed import file, read, said, values

ROWS = [
    f"P{n:03},{40 + n * 7 % 31},{'MF'[n % 2]},{('no', 'yes')[n % 3 == 0]}" for n in range(1, 25)
]


@pytest.mark.parametrize(
    "total",
    [
        'Total,,"M 12, F 12",yes 8',
        "n = 24,55.1,M: 12,yes: 8",
        "N=24,,,",
        "Summe,,m 12 / w 12,ja: 8",
    ],
)
def test_a_total_is_no_patient_however_it_is_worded(total):
    assert len(read("\n".join(["ID,Age,Sex,Relapse", *ROWS, total]))) == 24


@pytest.mark.parametrize(
    "text",
    [
        "Dear Dr Ash,\n\nI saw this man, 71, in clinic today.\n"
        "He has a cough, no fever, and is well.\n"
        "His chest, on the whole, is clear.\n\nKind regards,\nThe ward",
        "Codes\n\nsex: 1 = male, 2 = female\nstage: 1 = early, 2 = late\n99 = not known",
        "sex: 1=male, 2=female\nsmoker: 0=no, 1=yes",
    ],
)
def test_a_letter_or_a_code_book_is_refused(text):
    with pytest.raises(CasekinError, match="is not a table"):
        read(text, "notes.txt")


@pytest.mark.parametrize("counter", ["No", "Nr.", "#", "row"])
def test_row_counters_play_no_part_and_a_cell_is_named_by_its_own_file(counter):
    ids = [f"00{1000 + 7 * n}" for n in range(30)]
    one = [f"{n + 1},{id},{40 + n * 5 % 37}" for n, id in enumerate(ids)]
    other = [
        f"{n + 1},{id},{'artefact' if n == 2 else n * 3 % 17 + 0.5}"
        for n, id in enumerate(ids[::-1])
    ]
    first = file("\n".join([f"{counter},MRN,age", *one]), "a.csv")
    cases = read_cases([first, file("\n".join([f"{counter},MRN,volume", *other]), "b.csv")])
    assert [column.name for column in cases.schema.features] == ["age", "volume"]
    assert '"artefact" in row 4 of b.csv' in said(cases)
    assert [column.name for column in read_cases(first).schema.features] == ["age"]


def test_a_download_opened_again_has_the_same_features():
    cases = read("\n".join(["id,bp,age", *(f"P{n},{110 + n}/{70 + n},{n % 9}" for n in range(12))]))
    again = read(csv_bytes(exported(cases, np.arange(12))))
    assert [c.name for c in again.schema.features] == [c.name for c in cases.schema.features]


def test_a_unit_in_one_files_heading_makes_no_second_feature():
    files = [
        file("id,Age,x\nA,50,1\nB,61,2", "a.csv"),
        file("id,Age (years),x\nA,70,3\nB,45,4", "b.csv"),
    ]
    cases = read_cases(files, ids="separate")
    assert values(cases, "Age (years)") == [50, 61, 70, 45] and "same unit" in said(cases)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1253", ["διάγνωση", "πνευμονία", "καρδιακή ανεπάρκεια", "διαβήτης"]),
        ("cp1255", ["אבחנה", "דלקת ריאות", "אי ספיקת לב", "סוכרת"]),
        ("cp1251", ["диагноз", "пневмония", "сердечная недостаточность", "диабет"]),
        ("cp1256", ["التشخيص", "التهاب رئوي", "قصور القلب", "السكري"]),
        ("cp1254", ["tanı", "zatürre", "kalp yetmezliği", "şeker hastalığı"]),
        ("cp1252", ["Befund", "Lungenentzündung", "Herzschwäche", "Übergewicht"]),
    ],
)
def test_a_file_in_a_national_encoding_keeps_its_words(encoding, words):
    name, *cells = words
    text = "\n".join([f"id,age,{name}", *(f"P{n},{40 + n},{cells[n % 3]}" for n in range(12))])
    assert values(read(text.encode(encoding)), name)[:3] == cells
