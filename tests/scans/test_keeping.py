"""What scans and notes leave on the disk, and what survives a correction."""

import io
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import casekin
from casekin.project.adding import plan_addition
from casekin.reading.corrections.scans import with_encoded
from casekin.reading.draft import Draft
from casekin.reading.further import read_further_cases
from casekin.sources.encoded.previews import preview_in
from casekin.sources.scans.cache import Cache, cache_file
from casekin.tables.upload import Upload
from tests.scans.files import dicom, zipped


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKIN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def few(files, table):
    return [Upload("cases.csv", table[:12].to_csv(index=False).encode()), *files[1:25]]


def test_an_upload_leaves_nothing_on_the_disk_unless_work_is_being_saved(read, few, home):
    read(few)
    assert not home.exists()


def test_the_cache_is_sealed_and_erasing_a_patient_empties_it(
    read, few, home, tmp_path, run, monkeypatch
):
    (tmp_path / "few.zip").write_bytes(zipped("few.zip", few).data)
    cases, project = read(tmp_path / "few.zip"), tmp_path / "p.casekin"
    picture = preview_in(cases.attachments, "scan", 3).picture[900:960].encode()
    assert cache_file().stat().st_size > 50_000 and picture not in cache_file().read_bytes()

    casekin.fit(cases, trees=5).save(project, passphrase="a long phrase")
    monkeypatch.setenv("CASEKIN_PASSPHRASE", "a long phrase")
    assert picture in pickle.dumps(casekin.open_project(project, passphrase="a long phrase"))
    run("erase", project, "--case", "L004")
    assert not cache_file().exists()
    assert picture not in pickle.dumps(casekin.open_project(project, passphrase="a long phrase"))


def test_pictures_are_not_held_in_memory_but_reach_another_process(cases):
    previews = cases.attachments["image:scan"]
    assert max(map(len, previews.stubs)) < 150 and min(map(len, previews.cells)) > 2000
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[3].picture)"
    told = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(previews))
    assert told.decode().strip() == previews[3].picture


def test_an_earlier_project_keeps_its_values_and_says_what_would_be_measured_otherwise(
    files, tmp_path
):
    old = Path(__file__).parents[1] / "project" / "formats" / "synthetic-2-lesions.casekin"
    retriever = casekin.open_project(shutil.copy(old, tmp_path))
    pixels = np.asarray(PIL.Image.open(io.BytesIO(files[41].data)))
    spaced = dicom("a.dcm", pixels, PixelSpacing=[0.5, 0.5])

    def said(**fields):
        return "an earlier method" in str(retriever.answer({"age": 50, **fields}))

    assert said(note="A lump.") and said(scan=spaced, outline=files[42])
    assert not said() and not said(scan=files[41], outline=files[42])

    cases = retriever.answer("L001").cases
    renewed = with_encoded(Draft.of_cases(cases), cases.schema.encoded, files[1:3]).cases
    assert {v.source: v.outdated for v in renewed.schema.encoded} == {"scan": True, "note": False}
    assert renewed.frame["scan:GLCM contrast"][1:].equals(cases.frame["scan:GLCM contrast"][1:])


def test_a_damaged_cache_is_started_again(home):
    home.mkdir()
    cache_file().write_bytes(b"damaged" * 500)
    for _ in range(2):
        with Cache(writing=True) as cache:
            cache.put(bytes(32), "kept")
            found = cache.get(bytes(32))
    assert found == "kept"


def test_a_missing_scan_can_be_given_later_and_the_others_stay(read, few):
    lacking, whole = read([few[0], *few[2:]]), read(few)
    assert np.isnan(lacking.frame["scan:circularity"][0])
    mended = with_encoded(Draft.of_cases(lacking), lacking.schema.encoded, few[1:3]).cases
    pd.testing.assert_frame_equal(mended.frame, whole.frame, check_like=True)
    assert (mended.attachments["image:scan"].cells == whole.attachments["image:scan"].cells).all()


def test_masks_may_come_in_a_second_zip_but_never_from_another_tables(read, few):
    first, masks = zipped("a.zip", [few[0], *few[1::2]]), zipped("masks.zip", few[2::2])
    assert read([first, masks]).fingerprint == read(few).fingerprint

    other = pd.read_csv(io.BytesIO(few[0].data)).assign(case_id=lambda rows: "B" + rows["case_id"])
    second = zipped("b.zip", [Upload("b.csv", other.to_csv(index=False).encode()), *few[3:]])
    both = read([zipped("a.zip", few), second])
    assert both.ids[both.frame["scan:circularity"].isna()].tolist() == ["BL001"]


def test_a_mask_without_its_scan_changes_nothing_and_says_so(cases, files):
    update = Upload("new.csv", b"case_id,age,outline\nL001,80,L002-outline.png\n")
    addition = plan_addition(cases, read_further_cases(cases.schema, [update, files[4]]))
    assert set(addition.updates) == {"age"}
    assert any("only be measured with its scan" in one.text for one in addition.warnings)


def test_scans_and_timed_records_go_through_saving_adding_and_erasing_together(
    run, cases, folder, table, tmp_path
):
    values = [
        (case, day, "crp", n + day) for n, case in enumerate(table["case_id"]) for day in (1, 2)
    ]
    records = pd.DataFrame(values, columns=["case_id", "time", "name", "value"])
    records[:80].to_csv(old := tmp_path / "old.csv", index=False)
    records[80:].to_csv(new := tmp_path / "new.csv", index=False)
    project = tmp_path / "p.casekin"
    views = ["--image", "scan", "--mask", "outline", "--outcome", "biopsy", "--trees", 5]
    run("fit", folder / "stored.csv", *views, "--records", old, "--at", 3, "--out", project)
    run("add", project, folder / "new.csv", "--records", new, "--accept", "unit-changed")
    run("erase", project, "--case", "L002")

    answer = casekin.open_project(project).answer("L045")
    own = answer.cases.frame.iloc[answer.cases.row_of("L045")]
    assert own[[name for name in own.index if "crp" in name]].max() == 46
    assert own.notna()["scan:circularity"] and len(answer.query.attachments) == 2
    assert len(answer.figures()["gallery"].layout.images) == 11
    row = answer.cases.row_of("L003")
    assert preview_in(answer.cases.attachments, "scan", row) == preview_in(
        cases.attachments, "scan", 2
    )


def test_a_plain_table_loads_no_library_for_scans(folder):
    code = (
        "import sys, casekin; casekin.read_cases(sys.argv[1]); "
        "print(*{'PIL', 'pydicom', 'nibabel', 'skimage', 'trimesh', 'torch'} & sys.modules.keys())"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, folder / "cases.csv"], text=True)
    assert loaded.strip() == ""
