"""An answer as a single HTML file that prints well and asks for nothing outside."""

import re
from datetime import date
from importlib.metadata import version
from typing import Any

from plotly.offline import get_plotlyjs

from casekin.answer.answer import Answer
from casekin.answer.notices import nameless
from casekin.cases.wording import outcome_words
from casekin.evidence.explain.reasons import feature_title
from casekin.figures import palette
from casekin.figures.evidence import outlook_figures
from casekin.figures.scene import Scene, score
from casekin.report import method
from casekin.report.attached import attached_pictures
from casekin.report.encoded import identity_warnings, passages_html
from casekin.report.pictures import Picture, views
from casekin.report.summary import STYLE, TEMPLATES, summary_html, waterfall_html
from casekin.report.treatments import adjustment_html, outcomes_html, treatments_html

_MOST_FIELDS = 24  # as many as leave the first page room for the rest
_MOST_REASONS = 3
_DOUBTS = {
    "no-skill",
    "not-for-care",
    "leak",
    "views-disagree",
    "blank-matters",
    "out-of-range",
    "recalibration-lapsed",
}
_PAGE_WIDTH = 700  # pixels that fit on A4 and on Letter


def render_report(answer: Answer, *, ids: bool, for_patient: bool = False) -> str:
    """Without ``ids``, cases go by their rank. The page ``for_patient`` names no other case."""
    shared = {
        "answer": answer,
        "patient": _name(answer) if ids else "",
        "today": date.today().isoformat(),
        "version": version("casekin"),
        "style": STYLE,
        "summary": summary_html(answer, alone=for_patient),
        "fields": _fields(answer),
        "field_count": len(answer.matcher.encoding.fields),
    }
    if for_patient:
        doubted = any(notice.code in _DOUBTS for notice in answer.notices)
        return TEMPLATES.get_template("handout.html").render(shared, doubted=doubted)

    near = answer.neighbours
    names = near.ids if ids else [f"Case {rank + 1}" for rank in range(len(near))]
    pictures = []
    if (outlook := answer.summary.outlook) is not None:
        drawn = outlook_figures(outlook, near.rows, names)
        pictures += [Picture(title, "", figure) for title, figure in drawn.items()]
    if len(near):
        pictures += attached_pictures(answer, ids=ids).values()
        pictures += views(answer, ids=ids, width=_PAGE_WIDTH).values()
    for picture in pictures:
        picture.figure.update_layout(width=_PAGE_WIDTH)
    return TEMPLATES.get_template("patient.html").render(
        shared,
        ids=ids,
        line=answer.patient_line,
        waterfall=waterfall_html(answer),
        outcomes=outcomes_html(answer),
        treatments=treatments_html(answer, ids=ids),
        adjustment=adjustment_html(answer),
        notices=([] if ids else identity_warnings(answer)) + _notices(answer, ids),
        passages=passages_html(answer, names, near.rows.tolist(), 1),
        trust=method.performance_lines(answer.basis),
        neighbours=_neighbours(answer, names),
        score=score,
        pictures=pictures,
        background={
            "How this was worked out": answer.telling.method,
            "Cohort": method.cohort_lines(answer.cases),
            "Distance": method.method_lines(answer.matcher),
            "Validation": method.validated_lines(answer.basis),
        },
        intended_use=method.INTENDED_USE,
        plotly=get_plotlyjs(),
        config=palette.PLOTLY_CONFIG | {"displayModeBar": False},
    )


def render_notebook(answer: Answer) -> str:
    """The summary, the notices and the cases, with no script."""
    return TEMPLATES.get_template("notebook.html").render(
        answer=answer,
        style=STYLE,
        summary=summary_html(answer),
        waterfall=waterfall_html(answer),
        board=outcomes_html(answer) + treatments_html(answer),
        cases=zip(answer.neighbours.ids, *_likeness(answer), strict=True),
    )


def _name(answer: Answer) -> str:
    """The patient's id. One who came without an id has only a number of Casekin's own."""
    name = answer.query.ids[0]
    return "" if re.fullmatch(r"new-\d+", name) else name


def _notices(answer: Answer, ids: bool) -> list[str]:
    return [one.text if ids else nameless(one) for one in answer.notices]


def _fields(answer: Answer) -> list[tuple[str, str]]:
    """The patient's values, those that the distance relies on most first."""
    matcher = answer.matcher
    scene = Scene(matcher, answer.query, answer.neighbours)
    cells = {
        feature_title(matcher, feature): scene.cells(feature)[0]
        for feature in matcher.ranked[:_MOST_FIELDS]
    }
    return [(title, cell.words * (cell.state == "recorded")) for title, cell in cells.items()]


def _likeness(answer: Answer) -> tuple[list[str], list[str]]:
    near = answer.neighbours
    similarities = [score(value) for value in answer.matcher.similarity(near.distances)]
    return similarities, outcome_words(answer.cases, near.rows)


def _neighbours(answer: Answer, names: list[str]) -> list[dict[str, Any]]:
    similarities, outcomes = _likeness(answer)
    return [
        {
            "name": names[place],
            "line": answer.case_lines[place],
            "similarity": similarities[place],
            "outcome": outcomes[place],
            "held": "" if answer.firmness is None else f"{answer.firmness[place]:.0%}",
            "joining": reasons.joining[:_MOST_REASONS],
            "separating": reasons.separating[:_MOST_REASONS],
            "ignored": reasons.ignored[:1],
        }
        for place, reasons in enumerate(map(answer.reasons, answer.neighbours.ids))
    ]
