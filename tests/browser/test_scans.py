import io
import re
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from casekin.examples.lesions import lesion_files
from casekin.sources.scans.encoders import USUAL_IMAGE_ENCODER, USUAL_SENTENCE_ENCODER
from tests.browser.dashboard import go_to, settle
from tests.scans.files import written, zipped
from tests.scans.test_encoders import real


def test_uploaded_scans_are_shown_enlarged_and_searched_by_a_dragged_box(page, tmp_path):
    table, *scans = lesion_files(30)
    archive = zipped("cases.zip", [replace(table, name="cases.csv"), *scans])
    page.locator("input[type=file]").first.set_input_files(written(tmp_path, [archive]))
    page.get_by_role("button", name="Open the cases").click()
    expect(page.get_by_text("in 3 views")).to_be_visible()
    go_to(page, "Distance")
    for label in ("Learn this distance", "Find similar cases", "Try a stored case"):
        page.get_by_role("button", name=label).click()
    tile = page.locator(".ck-card[data-title^=Gallery] .bars .point").nth(3)
    tile.wait_for()
    settle(page)
    tile.click(force=True)
    expect(page.locator(".ck-scans figcaption").last).to_contain_text("3 · L")
    expect(page.locator(".ck-passages")).to_contain_text("3 · L")
    settle(page)

    scan = page.locator(".ck-draggable")
    scan.drag_to(scan, source_position={"x": 130, "y": 90}, target_position={"x": 220, "y": 170})
    expect(page.get_by_text("the oval in the box is compared")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Remove the box").click()
    expect(page.get_by_text("the oval in the box is compared")).to_have_count(0)


def learn_with_the_encoder(page, file):
    page.locator("input[type=file]").first.set_input_files(file)
    page.get_by_text("A pretrained encoder").click()
    page.get_by_label("Its name on the Hugging Face hub").wait_for()
    settle(page)
    page.get_by_role("button", name="Open the cases").click()
    page.get_by_role("button", name="as the outcome").click()
    settle(page)
    go_to(page, "Distance")
    for label in ("Learn this distance", "Find similar cases"):
        page.get_by_role("button", name=label).click()
    page.get_by_text("Who is your patient?").wait_for()
    settle(page)


def test_a_table_of_notes_is_offered_and_the_sentence_encoder_matches_by_meaning(page, tmp_path):
    real(USUAL_SENTENCE_ENCODER, for_images=False)
    told = {
        "heart": "Admitted on day {} with myocardial infarction and a raised troponin.",
        "bone": "Admitted on day {} with a fractured femur after a fall at home.",
    }
    rows = [(f"N{n}{kind}", note.format(n), kind) for n in range(15) for kind, note in told.items()]
    table = pd.DataFrame(rows, columns=["id", "note", "outcome"])
    table.to_csv(file := tmp_path / "notes.csv", index=False)
    learn_with_the_encoder(page, file)
    note = page.get_by_role("textbox", name="note")
    for text, kind in (("a heart attack", "heart"), ("a broken leg after tripping", "bone")):
        note.fill(f"Admitted on day 3 with {text}.")
        note.blur()
        expect(page.locator(".ck-passages")).to_contain_text(re.compile(rf"1 · N\d+{kind}"))
        settle(page)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_the_image_encoder_knows_a_scan_that_is_dropped_with_its_mask(page, tmp_path):
    real(USUAL_IMAGE_ENCODER, for_images=True)
    table, *scans = lesion_files(24)
    rows = pd.read_csv(io.BytesIO(table.data))[["case_id", "scan", "outline", "biopsy"]]
    rows = rows.rename(columns={"biopsy": "outcome"})
    table = replace(table, name="cases.csv", data=rows.to_csv(index=False).encode())
    learn_with_the_encoder(page, written(tmp_path, [zipped("cases.zip", [table, *scans])]))
    written(tmp_path, scans[4:6])
    dropped = [tmp_path / file.name for file in scans[4:6]]
    page.locator("input[type=file][multiple]").first.set_input_files(dropped[::-1])
    expect(page.get_by_text('of the stored case "L003"').first).to_be_visible()
    expect(page.locator(".ck-card[data-title^=Gallery]")).to_be_visible()
    page.get_by_role("button", name="Measures").click()
    expect(page.get_by_text(f"encoded by {USUAL_IMAGE_ENCODER}").first).to_be_attached()
