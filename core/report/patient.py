"""One patient's evidence as a single HTML file that prints well and asks for nothing outside."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from casekin.cases.guard import suspect_columns
from casekin.evaluation.validation import Validation
from casekin.evidence.calibration import Calibration
from casekin.evidence.comparisons import by_view, disagreement
from casekin.evidence.counterexamples import counterexamples
from casekin.evidence.filters import Rule, allowed_by
from casekin.evidence.ledger import outcome_text
from casekin.evidence.outlooks import Outlook, TimeOutlook
from casekin.evidence.question import Measure, Question
from casekin.evidence.reasons import explain, feature_title, value_text
from casekin.evidence.sensitivity import blank_notice, fill_first, firmness, worth_measuring
from casekin.figures import graph, heatmap, palette, treemap
from casekin.figures.evidence import outlook_figure
from casekin.figures.evidence_survival import timeline_figure
from casekin.figures.scene import score
from casekin.report.method import (
    INTENDED_USE,
    cohort_lines,
    held_out_lines,
    method_lines,
    validated_lines,
)
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.neighbourhood import Neighbourhood
from casekin.retrieval.queries import Queries

_MOST_FIELDS = 60
_MOST_REASONS = 3
_PAGE_WIDTH = 700  # pixels that fit on A4 and on Letter
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("casekin.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


@dataclass(frozen=True)
class _Picture:
    title: str
    caption: str
    figure: go.Figure

    @property
    def json(self) -> str:
        return self.figure.update_layout(width=_PAGE_WIDTH).to_json()


def patient_report(
    matcher: Matcher,
    calibration: Calibration,
    query: Queries,
    near: Neighbourhood,
    *,
    rules: Sequence[Rule] = (),
    ids: bool = True,
    horizon: float | None = None,
    competing: tuple[str, ...] = (),
) -> str:
    """``near`` must have been found under the same ``rules``."""
    allowed = allowed_by(matcher, query, rules)
    question = Question(matcher, calibration, query, allowed, horizon, competing)
    return render_report(question, near, rules, None, ids=ids)


def render_report(
    question: Question,
    near: Neighbourhood,
    rules: Sequence[Rule],
    validation: Validation | None,
    *,
    ids: bool,
) -> str:
    """Without ``ids``, cases go by their rank."""
    summary, matcher = question.summary, question.matcher
    names = near.ids if ids else [f"Case {rank + 1}" for rank in range(len(near))]
    warnings = [
        *_query_warnings(question, near, ids),
        *matcher.notes,
        *(suspect.message for suspect in suspect_columns(question.cases)),
    ]
    outcomes: list[_Picture] = []
    others: dict[str, Any] = {}
    if (outlook := summary.outlook) is None:
        warnings.append(fill_first(question))
    else:
        measure = Measure.of(outlook)
        warnings.append(blank_notice(worth_measuring(question, measure), measure, outlook))
        warnings.append(disagreement(by_view(question)))
        outcomes = [_Picture("What happened", "", outlook_figure(outlook, summary.counted))]
        if isinstance(outlook, TimeOutlook):
            timeline = timeline_figure(outlook, near.rows, names)
            outcomes.append(_Picture("Follow-up of each case shown", "", timeline))
        others = _counterexamples(question, outlook, ids)
    return _TEMPLATES.get_template("patient.html").render(
        patient=question.query.ids[0] if ids else "",
        today=date.today().isoformat(),
        version=version("casekin"),
        summary=summary,
        warnings=list(filter(None, warnings)),
        fields=_fields(question),
        field_count=len(matcher.encoding.names),
        neighbours=_neighbours(question, near, names),
        others=others,
        outcomes=outcomes,
        views=_views(question, near, ids) if len(near) else [],
        background={
            "Cohort": cohort_lines(question.cases),
            "Method": method_lines(matcher, rules),
            "On held-out patients": [
                *validated_lines(validation, matcher),
                *held_out_lines(question.calibration),
            ],
        },
        intended_use=INTENDED_USE,
        plotly=get_plotlyjs(),
        config=palette.PLOTLY_CONFIG | {"displayModeBar": False},
    )


def _query_warnings(question: Question, near: Neighbourhood, ids: bool) -> list[str]:
    cases, query = question.cases, question.query
    warnings = list(near.warnings)
    if ids:
        return warnings
    names = [query.ids[0]]
    if query.rows[0] >= 0 and (column := cases.schema.with_role("patient")):
        names.append(cases.frame[column].iloc[query.rows[0]])
    for name in names:
        warnings = [warning.replace(f'"{name}"', "(id left out)") for warning in warnings]
    return warnings


def _fields(question: Question) -> list[tuple[str, str]]:
    """The patient's values, those that the distance relies on most first."""
    matcher, codes = question.matcher, question.query.codes[0]
    return [
        (feature_title(matcher, feature), value_text(matcher, feature, codes[feature]))
        for feature in np.argsort(-matcher.relevance, kind="stable")[:_MOST_FIELDS]
    ]


def _neighbours(question: Question, near: Neighbourhood, names: list[str]) -> list[dict[str, Any]]:
    held = firmness(question, near)
    similarities = question.matcher.similarity(near.distances)
    neighbours = []
    for place, row in enumerate(near.rows.tolist()):
        reasons = explain(question.matcher, question.query, row)
        neighbours.append(
            {
                "name": names[place],
                "similarity": score(similarities[place]),
                "outcome": outcome_text(question.cases, row),
                "held": "" if held is None else f"{held[place]:.0%}",
                "joining": reasons.joining[:_MOST_REASONS],
                "separating": reasons.separating[:_MOST_REASONS],
                "ignored": reasons.ignored[:1],
            }
        )
    return neighbours


def _counterexamples(question: Question, outlook: Outlook, ids: bool) -> dict[str, Any]:
    meaning, found = counterexamples(question, outlook)
    cases = question.cases
    return {
        "meaning": meaning,
        "cases": [
            (
                cases.ids[one.row] if ids else "A case",
                outcome_text(cases, one.row),
                score(one.similarity),
                one.differences,
            )
            for one in found
        ],
    }


def _views(question: Question, near: Neighbourhood, ids: bool) -> list[_Picture]:
    drawn = (question.matcher, question.query, near)
    return [
        _Picture("Neighbourhood graph", graph.CAPTION, graph.graph_figure(*drawn, ids=ids)),
        _Picture("Treemap", treemap.CAPTION, treemap.treemap_figure(*drawn, ids=ids)),
        _Picture("Heatmap", heatmap.CAPTION, heatmap.heatmap_figure(*drawn, ids=ids)),
    ]
