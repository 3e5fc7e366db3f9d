"""Scans and notes as the Patient page, the report and ``Answer.figures`` all show them."""

from collections.abc import Sequence

from markupsafe import Markup

from casekin.answer.answer import Answer
from casekin.answer.notes import passages, patient_note, stored_note
from casekin.figures import gallery
from casekin.figures.colouring import colouring
from casekin.figures.scene import Scene
from casekin.report.pictures import Picture
from casekin.report.summary import TEMPLATES


def galleries(answer: Answer, ids: bool) -> dict[str, Picture]:
    sources = [view.source for view in answer.cases.schema.encoded if view.is_scan]
    if not sources:
        return {}
    scene = Scene(answer.matcher, answer.query, answer.neighbours, ids)
    colours = colouring(answer.cases, horizon=answer.horizon)
    cut = f" The closest {gallery.MOST_CASES} are shown." * (len(scene.near) > gallery.MOST_CASES)
    return {
        "gallery" if len(sources) == 1 else f"gallery:{source}": Picture(
            f"Gallery: {answer.cases.schema.by_name[source].title}",
            gallery.CAPTION + cut,
            gallery.gallery_figure(scene, source, colours),
        )
        for source in sources
    }


def passages_html(answer: Answer, names: Sequence[str], rows: Sequence[int], most: int) -> Markup:
    """For each column of notes that the patient has, what it shares with these stored rows."""
    cases = answer.cases
    sources = [view.source for view in cases.schema.encoded if not view.is_scan]
    notes = {
        cases.schema.by_name[source].title: [
            (name, bool(stored_note(cases, source, row)), passages(answer, source, row, most))
            for name, row in zip(names, rows, strict=True)
        ]
        for source in sources
        if len(rows) and patient_note(answer, source)
    }
    return Markup(TEMPLATES.get_template("passages.html").render(notes=notes) if notes else "")


def identity_warnings(answer: Answer) -> list[str]:
    """For a report without ids, which can't leave out what is in a picture or in prose."""
    said = {
        True: "A name, a date or a number may be burnt into a scan, or be part of its file's name.",
        False: "Passages of notes are quoted as they were written, and may hold names.",
    }
    kinds = dict.fromkeys(said[view.is_scan] for view in answer.cases.schema.encoded)
    return [
        f"Ids are left out, but check this report before you share it. {' '.join(kinds)}"
    ] * bool(kinds)
