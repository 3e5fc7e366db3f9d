"""A validation as one printable HTML file for a committee. It holds no patient's own data."""

from datetime import date
from importlib.metadata import version

from plotly.offline import get_plotlyjs

from casekin.cases.wording import outcome_title
from casekin.evaluation.assessment import Assessment
from casekin.evidence.estimate.recalibration import Recalibration
from casekin.figures import palette
from casekin.report.dossier_methods import introduction, methods, open_science
from casekin.report.dossier_results import abstract, discussion, results
from casekin.report.method import INTENDED_USE
from casekin.report.summary import TEMPLATES

_PAGE_WIDTH = 700


def render_dossier(assessment: Assessment, adopted: Recalibration | None = None) -> str:
    """``adopted`` is the recalibration that the project has now."""
    sections = {
        "Summary": abstract(assessment),
        "Introduction": introduction(assessment),
        "Methods": methods(assessment, adopted),
        "Open science, patients and the public": open_science(assessment),
        "Results": results(assessment, adopted),
        "Discussion": discussion(assessment),
    }
    items = [item for section in sections.values() for item in section]
    for item in items:
        for picture in item.pictures:
            half = len(item.pictures) > 1
            picture.figure.update_layout(width=_PAGE_WIDTH // 2 - 8 if half else _PAGE_WIDTH)
    return TEMPLATES.get_template("dossier.html").render(
        outcome=outcome_title(assessment.cases),
        cohort=assessment.cases.name,
        sections=sections,
        open_items=[item.number for item in items if item.ask],
        today=date.today().isoformat(),
        version=version("casekin"),
        intended_use=INTENDED_USE,
        plotly=get_plotlyjs(),
        config=palette.PLOTLY_CONFIG | {"staticPlot": True},
    )
