import io
import json
import pickle
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import PIL.Image
import pytest

import casekin
from casekin.answer.answer import Answer
from casekin.answer.question import Question
from casekin.cases.derived import Encoded
from casekin.errors import CasekinError
from casekin.examples.lesions import lesion_files
from casekin.progress import Cancelled, silent
from casekin.project.adding import plan_addition
from casekin.reading.corrections.scans import likely_views, tables_of, with_encoded
from casekin.reading.draft import Draft
from casekin.reading.entering_scans import with_box, without_box
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient
from casekin.retrieval.asking import as_entered, ask
from casekin.sources.encoded.previews import preview_in
from casekin.sources.scans import encoding
from casekin.sources.scans.previews import Preview
from casekin.sources.scans.reporting import reporting
from casekin.tables.upload import Upload
from tests.scans.files import dicom, picture, written, zipped


def as_file(table):
    return Upload("cases.csv", table.to_csv(index=False).encode())


def test_paths_a_zip_and_loose_files_give_the_same_cases(read, folder, files):
    sources = [folder / "cases.csv", files, zipped("all.zip", files, "export/")]
    sources += [[files[0], zipped("scans.zip", files[1:], "scans/")]]
    every = list(map(read, sources))
    assert len({cases.fingerprint for cases in every}) == 1
    assert every[0].schema.views == ("", "note", "scan")
    assert every[0].frame["scan:circularity"].between(0.2, 1).all()


def test_each_table_has_its_own_folder(read, files, table, tmp_path):
    for site, start in (("a", 1), ("b", 21)):
        scans = [
            replace(new, name=old.name)
            for old, new in zip(files[1:21], files[start:], strict=False)
        ]
        written(tmp_path / site, [replace(as_file(table[:10]), name=f"{site}.csv"), *scans])
    both = read([tmp_path / "a/a.csv", tmp_path / "b/b.csv"], ids="separate")
    area = "scan:area in pixels"
    assert both.frame[area].tolist() == read(files).frame[area][:20].tolist()


def test_a_bad_file_names_its_case_and_leaves_only_that_view_blank(read, files, table):
    table.loc[0, "scan"], table.loc[1, "scan"] = "gone.png", "text.png"
    table.loc[2, "outline"], table.loc[3, "scan"] = "small.png", None
    more = [Upload("text.png", b"no"), picture("small.png", np.ones((4, 4), bool))]
    cases = read([as_file(table), *files[1:], *more])
    said = [warning for warning in cases.warnings if warning.startswith("Case")]
    assert [re.match(r'Case "(\w+)"', warning)[1] for warning in said] == ["L001", "L002", "L003"]
    assert "another size" in said[2]
    blank = cases.frame[[c.name for c in cases.schema.parts_of("scan")]].isna().all(axis=1)
    assert blank.tolist() == [True] * 4 + [False] * 44
    assert cases.frame["note:wording"].notna().all()


def test_an_upload_and_a_typed_path_reach_nothing_on_the_disk(read, cases, files, table, folder):
    table["scan"] = [str(folder / name) for name in table["scan"]]
    table.loc[0, "scan"] = f"../../../../../../..{folder}/L001.png"
    with pytest.raises(CasekinError, match="not among the uploaded files"):
        read(as_file(table), mask=None)
    typed = {"scan": str(folder / "L001.png"), "outline": str(folder / "L001-outline.png")}
    assert set(read_patient(cases.schema, typed).values) == {"scan", "outline"}


def test_sizes_in_pixels_are_never_compared_with_millimetres(read, files, table):
    pixels = np.arange(160 * 160).reshape(160, 160) % 200
    table.loc[0, "scan"] = "a.dcm"
    cases = read([as_file(table), *files[1:], dicom("a.dcm", pixels, PixelSpacing=[0.5, 0.5])])
    area = read(files).frame["scan:area in pixels"][0]
    assert cases.frame["scan:area"].dropna().tolist() == [area / 4]
    assert np.isnan(cases.frame["scan:area in pixels"][0])


def test_no_dicom_tag_is_kept_but_geometry(table, tmp_path):
    scans = [dicom(f"{n}.dcm", np.eye(16) * n, PixelSpacing=[1, 1]) for n in range(1, 9)]
    table = table[:8].assign(scan=[scan.name for scan in scans])
    kept = pickle.dumps(casekin.read_cases([as_file(table), *scans], image="scan"))
    assert b"Quaglia" not in kept and b"MRN-77120" not in kept and b"8.dcm" in kept


def test_an_unchanged_file_is_not_encoded_again_and_work_can_be_cancelled(read, files, monkeypatch):
    with reporting(silent, remember=True):
        read(files)
    measured, measure = [], encoding.measure
    monkeypatch.setattr(encoding, "measure", lambda *given: measured.append(1) or measure(*given))
    read([files[0], picture(files[1].name, np.eye(160, dtype=np.uint8)), *files[2:]])
    assert len(measured) == 1

    def cancel(done):
        if done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled), reporting(cancel):
        read(files)


def test_a_new_patient_is_read_as_a_stored_one_from_fields_and_from_a_table(
    retriever, folder, table
):
    fields = table.iloc[40].to_dict()
    fields |= {name: folder / fields[name] for name in ("scan", "outline")}
    one, many = retriever.answer(fields), retriever.answer_many(folder / "new.csv")[0]
    assert one.to_dict() == many.to_dict()
    assert [n["compared_on"] for n in one.to_dict()["neighbours"]] == [4] * 10
    assert len(one.figures()["gallery"].layout.images) == 11
    without = retriever.answer({"age": 50, "note": fields["note"]})
    assert "missing-view" in [notice.code for notice in without.notices]


def test_the_commands_point_to_the_options_and_count_a_view_once(run, folder, table, tmp_path):
    said = " ".join(casekin.read_cases(folder / "cases.csv").warnings)
    assert "--image" in said and "--text" in said
    table[["case_id", "note"]].to_csv(notes := tmp_path / "notes.csv", index=False)
    assert "--text" in run("inspect", notes, status=2)
    shown = run("retrieve", notes, "--text", "note", "--case", "L001", "--distance", "gower")
    assert "1 of 1 " in shown


def test_masks_that_only_one_class_has_are_one_finding(read, files, table):
    table.loc[table["biopsy"] == "benign", "outline"] = None
    cases = read([as_file(table), *files[1:]])
    notices = casekin.fit(cases, "euclidean").answer("L001").notices
    for texts in cases.warnings, [notice.text for notice in notices]:
        (said,) = (text for text in texts if "gives the outcome away" in text)
        assert said.startswith('Whether "scan" is filled in')


def test_a_scan_on_another_scale_of_greys_is_queried(retriever, folder):
    pixels = np.asarray(PIL.Image.open(folder / "L041.png"))
    for scan, queried in ((pixels, False), (pixels.astype(np.uint16) * 257, True)):
        fields = {"scan": picture("own.png", scan), "outline": folder / "L041-outline.png"}
        assert ("unlike-scan" in [one.code for one in retriever.answer(fields).notices]) == queried


def test_a_view_is_one_field_wherever_an_answer_names_fields(retriever, tmp_path):
    answer = retriever.answer("L007")
    fields = {"age", "family history", "scan", "note"}
    reasons = [answer.reasons(case) for case in answer.neighbours.ids]
    titles = {one.title for r in reasons for one in (*r.joining, *r.separating, *r.ignored)}
    assert {"scan", "note"} <= titles <= fields
    assert {one["feature"] for one in answer.estimate["adjustments"]} <= fields | {"(whole cohort)"}
    columns = set(answer.figures()["heatmap"].layout.xaxis.ticktext)
    assert columns == {"age", "family history", "scan likeness", "note likeness"}
    assert "note:wording" not in answer.neighbours.to_frame()

    answer.report(tmp_path / "report.html", ids=False)
    page = (tmp_path / "report.html").read_text().partition("<script>")[0]
    assert "burnt into a scan" in page and "may hold names" in page and "<mark>" in page
    assert not re.search(r"circularity|GLCM|¬|\bL0\d\d\b", re.sub(r"base64,[^&]*", "", page))


def test_the_likeness_of_a_note_follows_its_negations(retriever, cases):
    for said in ("Skin dimpling is seen.", "No skin dimpling."):
        assert all(
            said in note for note in retriever.retrieve({"note": said}, k=3).to_frame()["note"]
        )


def test_an_unrelated_note_is_called_unlike_the_stored_ones_and_not_blank(retriever):
    with pytest.raises(CasekinError, match="too unlike the stored") as refused:
        retriever.answer({"note": "Whisk three eggs into the flour."})
    assert "blank" not in str(refused.value)


def test_a_box_replaces_the_outline_keeps_the_case_held_out_and_can_be_removed(retriever, cases):
    view, patient = cases.schema.encoded[0], as_entered(cases, "L003")
    line = np.reshape(preview_in(patient.attachments, "scan").outlines[0], (-1, 2))
    around = with_box(cases.schema, patient, view, [*line.min(axis=0), *line.max(axis=0)])
    for name in ("scan:median intensity", "scan:area in pixels"):
        assert around.values[name] == pytest.approx(patient.values[name], rel=0.25)
    assert "scan:circularity" not in around.values

    corner = with_box(cases.schema, around, view, [0, 0, 0.2, 0.2])
    assert corner.values["scan:mean intensity"] > patient.values["scan:mean intensity"] + 30
    assert ask(retriever._matcher, replace(corner, id="new")).rows[0] == cases.row_of("L003")
    reloaded = Question.from_json(cases, json.loads(json.dumps(Question(corner).to_json()))).patient
    assert without_box(cases.schema, reloaded, view) == patient


def test_corrections_keep_the_views_with_no_files_and_can_add_and_drop_them(cases, files, read):
    draft = Draft.of_cases(cases)
    assert draft.under(draft.protocol).cases.fingerprint == cases.fingerprint
    some = draft.choosing(only={"family history": ("no",)}).cases
    row = cases.row_of(some.ids[-1])
    assert preview_in(some.attachments, "scan", -1) == preview_in(cases.attachments, "scan", row)

    plain = with_encoded(draft, [], [])
    assert [c.name for c in plain.cases.schema.features] == ["age", "family history"]
    assert not plain.cases.attachments
    views = likely_views(tables_of(plain))
    assert views == [Encoded("scan", True, "outline"), Encoded("note", False)]
    again = with_encoded(Draft.of_cases(plain.cases), views, files[1:])
    assert again.cases.fingerprint == cases.fingerprint


def test_added_cases_get_the_values_and_previews_of_a_fresh_reading(cases, folder, read):
    after = plan_addition(cases, read_further_cases(cases.schema, folder / "new.csv")).after
    whole = read(folder / "cases.csv")
    pd.testing.assert_frame_equal(after.frame, whole.frame)
    assert (after.attachments["image:scan"].cells == whole.attachments["image:scan"].cells).all()


def test_a_project_needs_no_originals_and_erasing_takes_the_preview_and_note(
    run, cases, folder, tmp_path
):
    copy, project = shutil.copytree(folder, tmp_path / "copy"), tmp_path / "p.casekin"
    table = pd.read_csv(copy / "stored.csv")
    table.loc[4, "note"] += " Brought by Mrs Quaglia."
    table.to_csv(copy / "stored.csv", index=False)
    views = ["--image", "scan", "--mask", "outline", "--text", "note", "--outcome", "biopsy"]
    run("fit", copy / "stored.csv", *views, "--trees", 10, "--out", project)
    run("add", project, copy / "new.csv")
    shutil.rmtree(copy)
    assert (
        len(casekin.open_project(project).answer("L045").figures()["gallery"].layout.images) == 11
    )

    def kept():
        return pickle.dumps(casekin.open_project(project))

    own = Preview.of(cases.attachments["image:scan"].cells[4]).picture[900:960].encode()
    assert own in kept() and b"uaglia" in kept()
    run("erase", project, "--case", "L005")
    assert own not in kept() and b"uaglia" not in kept()


def test_words_that_only_test_cases_have_are_not_learned_from(table):
    from casekin.preparation.encoding import fit_encoding

    table["note"] += [f" Token{'ab'[row >= 40]}." for row in range(48)]
    cases = casekin.read_cases(table[["case_id", "note", "biopsy"]], text="note", outcome="biopsy")
    fitted = fit_encoding(cases.take(np.arange(40)))[0].embeddings["note:wording"]
    known, unknown = fitted.place(["tokena", "tokenb"])
    assert np.isfinite(known).all() and np.isnan(unknown).all()
    shuffled = fit_encoding(cases.take(np.arange(40)[::-1]))[0].embeddings["note:wording"]
    assert (shuffled.axes == fitted.axes).all()


def test_validation_finds_the_drawn_signal_and_the_cohort_commands_run(
    run, cases, folder, tmp_path
):
    scores = casekin.evaluate(cases, "blend", cv="3x1", trees=20, baselines=False)
    assert scores.results[0]["auc"] > 0.75
    options = [folder / "stored.csv", "--text", "note", "--ignore", "scan,outline,age"]
    assert "wording" not in run(
        "groups", *options, "--outcome", "biopsy", "--trees", 20, "--out", tmp_path / "g.csv"
    )


def test_a_box_gives_look_alikes_and_no_estimate(retriever, cases):
    patient = as_entered(cases, "L003")
    boxed = with_box(cases.schema, patient, cases.schema.encoded[0], [0.3, 0.3, 0.7, 0.7])
    outlined, answer = (Answer.to(retriever._basis, Question(one)) for one in (patient, boxed))
    assert outlined.estimate and answer.estimate is None and len(answer.neighbours) == 10
    assert "dragged-box" in [notice.code for notice in answer.notices]


def test_a_scan_that_tells_the_outcome_counts_for_more_than_a_column_that_does_not(read):
    files = lesion_files(200)
    table = pd.read_csv(io.BytesIO(files[0].data))[["case_id", "scan", "outline", "biopsy"]]
    table = table.assign(weight=60.5 + 5 * (table.groupby("biopsy").cumcount() % 5))
    matcher = casekin.fit(read([as_file(table), *files[1:]], text=None))._matcher
    assert matcher.view_weights["scan"] > 3 * matcher.view_weights[""]
