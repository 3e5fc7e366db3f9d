"""The top of a validation: one sentence, one button and one chart."""

from collections.abc import Sequence

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.evaluation.metrics import METRICS
from casekin.evaluation.plan import PRESETS
from casekin.evaluation.validation import Validation
from casekin.evaluation.verdict import verdict
from casekin.evidence.scores.skill import Score
from casekin.figures.validation import scores_figure
from casekin.project.workspace import Workspace
from casekin.reading.guard import findings
from casekin.tables.text import counted
from casekin.ui.linked import show_figure
from casekin.ui.text import literal
from casekin.ui.validate.recalibration import show_offer


def show_summary(work: Workspace, cases: CaseBase, validation: Validation) -> None:
    said, plan = verdict(validation, cases, in_use(work, validation)), validation.plan
    with st.container(border=True):
        if said.best:
            st.markdown(f"**{literal(said.sentence)}**")
        else:
            st.warning(literal(said.sentence))
        if said.faults:
            st.warning("\n\n".join(map(literal, said.faults)), icon=":material/warning:")
        if plainly := " ".join(filter(None, [said.plainly, *said.level])):
            st.markdown(literal(plainly))
        if said.details:
            st.caption(literal(" ".join(said.details)))
        if said.best and work.recipe == plan.recipe_for(said.best):
            st.page_link(
                "pages/patient.py",
                label="This distance is in use. Find similar cases",
                icon=":material/check:",
            )
        elif said.best and st.button("Use this distance", type="primary"):
            work.learn(plan.recipe_for(said.best))
            st.switch_page("pages/distance.py")
    show_offer(work, cases, validation, off=bool(said.faults))
    for note in plan.notes:
        if note not in validation.file_notes:
            st.info(literal(note))
    if remarks := validation.file_notes:
        title = f"{counted(len(remarks), 'remark')} on reading {validation.test_name}"
        with st.expander(literal(title), icon=":material/info:"):
            st.markdown("\n".join(f"- {literal(remark)}" for remark in remarks))
    if not plan.adjusted:
        st.info("This test left the estimates unadjusted. The Patient page adjusts them.")
    if suspects := work.cached(("validate-suspects", cases), lambda: findings(cases)):
        st.warning(literal(" ".join(suspect.text for suspect in suspects[:3])))

    metric = validation.metric
    rows = [
        (method.title, method.scores[metric], method.is_distance)
        for method in validation.of_role("result", "baseline")
        if metric in method.scores
    ]
    if rows:
        show_scores(validation, rows, "validate-scores", guessing=True)
        paper = f", as in {PRESETS[plan.preset].title.rstrip('.')}" if plan.preset else ""
        meaning = METRICS[metric].meaning
        st.caption(
            f"{METRICS[metric].title}: {meaning[0].lower()}{meaning[1:]} Lines are 95% intervals. "
            f"{literal(validation.design)}{paper}."
        )


def in_use(work: Workspace, validation: Validation) -> str | None:
    """The name of the project's distance, if the test was asked for it."""
    tested = {method.name for method in validation.of_role("result")}
    return work.recipe.distance if work.recipe and work.recipe.distance in tested else None


def show_scores(
    validation: Validation, rows: Sequence[tuple[str, Score, bool]], key: str, *, guessing: bool
) -> None:
    """The score that methods are ranked by, for each labelled row."""
    metric = METRICS[validation.metric]
    axis = f"{metric.title} ({'higher' if metric.better > 0 else 'lower'} is better)"
    guess = validation.of_role("guess")[0].scores[validation.metric].value if guessing else None
    show_figure(scores_figure(rows, axis, guess), key=key, alt=f"{axis}, with 95% intervals")
