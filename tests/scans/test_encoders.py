"""With the real models, where they are cached or CASEKIN_TEST_DOWNLOADS=1 agrees to fetch them."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin import pretrained as hub
from casekin.errors import CasekinError
from casekin.preparation.embedding import fit_embedding
from casekin.pretrained import Pretrained
from casekin.reading.entering_scans import with_box
from casekin.retrieval.asking import as_entered
from casekin.sources.encoded.cohort import at_hand
from casekin.sources.scans import encoders
from casekin.tables.upload import Upload

# Raised inside the libraries as they load.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def real(name, for_images):
    """Once downloads are agreed to, a model that can't be had fails the test."""
    try:
        hub.need(*(("torch", "transformers") if for_images else ("tokenizers", "onnxruntime")))
    except CasekinError as error:
        pytest.skip(error.text)
    try:
        return at_hand(Pretrained(name), for_images, os.getenv("CASEKIN_TEST_DOWNLOADS") == "1")
    except hub.NotDownloaded as error:
        pytest.skip(error.text)


@pytest.fixture(scope="module")
def sentences():
    return real(encoders.USUAL_SENTENCE_ENCODER, for_images=False)


def test_nothing_is_downloaded_until_the_user_agrees(run, folder, monkeypatch):
    pytest.importorskip("huggingface_hub")
    asked = []

    def download(model):
        asked.append(model.name)
        raise CasekinError("No connection.")

    monkeypatch.setattr(Pretrained, "download", download)
    options = [folder / "cases.csv", "--text", "note", "--encoder", "note=nobody/nothing"]
    assert "--download" in run("inspect", *options, status=2) and not asked
    assert "No connection" in run("inspect", *options, "--download", status=2)
    assert asked == ["nobody/nothing"]


def test_meaning_counts_more_than_words_and_a_long_note_is_read_to_its_end(sentences):
    encode = encoders.sentence_encoder(sentences)
    asked, meant, other = encode(
        ["heart attack", "myocardial infarction", "panic attack of a child"]
    )
    assert asked @ meant > asked @ other

    start = "The patient was seen in clinic today. " * 40
    ends = ["Metastatic melanoma of the liver. " * 12, "Fracture of the left wrist. " * 12]
    cancer, broken, *long = encode(["skin cancer", "broken arm", *(start + end for end in ends)])
    assert long[0] @ cancer > long[1] @ cancer and long[1] @ broken > long[0] @ broken


def test_a_note_about_something_else_is_not_compared(sentences, shared):
    notes = pd.read_csv(shared / "notes" / "abstracts.csv.gz", nrows=100)["text"].str[:150].tolist()
    asked = ["Heart attack.", "Seizures since childhood.", "Recipe for apple pie.", "Lorem ipsum"]
    cells = list(map(encoders.written, encoders.sentence_encoder(sentences)(notes + asked)))
    placed = fit_embedding(cells[:-4], of_terms=False).place(cells[-4:])
    assert np.isnan(placed).all(axis=1).tolist() == [False, False, True, True]


def test_a_project_names_its_encoder_and_says_what_is_needed_without_it(
    sentences, table, tmp_path, monkeypatch
):
    cases = casekin.read_cases(
        table[["case_id", "age", "note", "biopsy"]],
        outcome="biopsy",
        text="note",
        encoder={"note": sentences.name},
    )
    assert cases.schema.encoded[0].encoder == sentences and len(sentences.revision) == 40
    casekin.fit(cases, trees=10).save(tmp_path / "p.casekin")
    new = {"age": 50, "note": "A hard lump that has grown."}
    assert casekin.open_project(tmp_path / "p.casekin").answer(new).compared_on[0] == 2

    monkeypatch.setattr(hub, "find_spec", lambda name: None if name == "onnxruntime" else name)
    retriever = casekin.open_project(tmp_path / "p.casekin")
    assert retriever.answer("L003").compared_on[0] == 2
    answer = retriever.answer(new)
    assert answer.compared_on[0] == 1
    assert sentences.name in str(answer) and 'pip install ".[notes]"' in str(answer)


def test_a_folder_serves_as_an_encoder_until_its_weights_change(sentences, table, tmp_path):
    folder = shutil.copytree(sentences.folder(), tmp_path / "model")
    table = table[["case_id", "note"]][:6]
    own, named = (
        casekin.read_cases(table, text="note", encoder={"note": name})
        for name in (folder, sentences.name)
    )
    assert own.frame.equals(named.frame)
    with (folder / "onnx" / "model.onnx").open("ab") as weights:
        weights.write(b"0")
    with pytest.raises(CasekinError, match="has changed since"):
        casekin.fit(own).retrieve({"note": "A lump."})


def test_the_pooling_that_a_model_declares_is_used_even_once_its_notes_are_cached(
    sentences, tmp_path
):
    folder = shutil.copytree(sentences.folder(), tmp_path / "model")
    (folder / "1_Pooling").mkdir(exist_ok=True)

    def vectors(settings):
        (folder / "1_Pooling" / "config.json").write_text(json.dumps(settings))
        table = pd.DataFrame({"note": ["A hard lump.", "A soft cyst.", "No pain."]})
        cases = casekin.read_cases(table, text="note", encoder={"note": folder})
        return cases.frame["note:meaning"].tolist()

    first = vectors({"pooling_mode_cls_token": True})
    assert vectors({"pooling_mode": "cls"}) == first != vectors({"pooling_mode": "mean"})
    with pytest.raises(CasekinError, match="can't be loaded"):
        vectors({"pooling_mode": "attention"})


def test_a_box_around_a_lesion_looks_most_like_that_lesion_to_the_image_encoder(read, files, table):
    model = real(encoders.USUAL_IMAGE_ENCODER, for_images=True)
    few = Upload("cases.csv", table[:5].to_csv(index=False).encode())
    cases = read([few, *files[1:]], encoder={"scan": model.name})
    patient = as_entered(cases, "L002")
    line = np.reshape(patient.attachments["image:scan"][0].outlines[0], (-1, 2))
    boxed = with_box(cases.schema, patient, cases.schema.encoded[0], [*line.min(0), *line.max(0)])
    stored = np.array([encoders.vector_of(cell) for cell in cases.frame["scan:appearance"]], float)
    assert (stored @ encoders.vector_of(boxed.values["scan:appearance"])).argmax() == 1


def test_the_sentence_encoder_under_its_short_name_gives_the_same_vectors(sentences):
    pytest.importorskip("torch")  # its makers' copy may come without ONNX weights
    model = real(Pretrained.named("all-MiniLM-L6-v2").name, for_images=False)
    notes = ["A hard lump that has grown."]
    theirs, ours = (encoders.SentenceEncoder(one)(notes) for one in (model, sentences))
    assert theirs == pytest.approx(ours, abs=1e-3)
