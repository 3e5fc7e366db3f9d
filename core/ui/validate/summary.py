"""The top of a validation: one sentence, one button and one chart."""

from collections.abc import Mapping, Sequence

import pandas as pd
import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.evaluation.level_words import judge
from casekin.evaluation.metrics import METRICS
from casekin.evaluation.plan import PRESETS
from casekin.evaluation.validation import Validation
from casekin.evaluation.verdict import verdict
from casekin.evidence.scores.skill import Score
from casekin.figures.validation import scores_figure
from casekin.project.workspace import Workspace
from casekin.reading.guard import findings
from casekin.report.validation_lists import LIST_MEANINGS, list_rows
from casekin.report.validation_tables import Rows, header_of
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
        if warnings := [*said.objections, *validation.file_doubts, *said.faults]:
            st.warning("\n\n".join(map(literal, warnings)), icon=":material/warning:")
        if said.lists:
            st.markdown("\n".join(f"- {literal(line)}" for line in said.lists))
        if plainly := " ".join(filter(None, [said.plainly, *said.level])):
            st.markdown(f"**The estimate.** {literal(plainly)}")
        if said.details:
            st.caption(literal(" ".join(said.details)))
        _offer(work, cases, validation)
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

    if rows_of_lists := list_rows(validation):
        st.markdown("**The cases shown**, apart from any estimate")
        show_table(rows_of_lists, LIST_MEANINGS)
        st.caption("95% intervals are in brackets. Point at a heading to see what it means.")

    metric = validation.metric
    rows = [
        (method.title, method.scores[metric], method.is_distance)
        for method in validation.of_role("result", "baseline")
        if metric in method.scores
    ]
    if regression := validation.leader.regression:
        rows.append(("The regression alone, with no similar cases", regression, False))
    if rows:
        st.markdown("**The estimates**")
        show_scores(validation, rows, "validate-scores", guessing=True)
        paper = f", as in {PRESETS[plan.preset].title.rstrip('.')}" if plan.preset else ""
        meaning = METRICS[metric].meaning
        st.caption(
            f"{METRICS[metric].title}: {meaning[0].lower()}{meaning[1:]} Lines are 95% intervals. "
            f"{literal(validation.design)}{paper}."
        )


def _offer(work: Workspace, cases: CaseBase, validation: Validation) -> None:
    """The recommended distance. It gets no primary button while its estimates are clearly off."""
    if work.recipe and (differs := validation.differs_from(work.recipe)):
        st.info(literal(f"{differs} Run the test again to judge it."))
    if (best := validation.method(validation.recommended or "")) is None:
        return
    recipe = validation.plan.recipe_for(best.name)
    if work.recipe == recipe:
        label = literal(f"“{best.title}” is in use. Find similar cases")
        st.page_link("pages/patient.py", label=label, icon=":material/check:")
    elif st.button(
        "Use this distance",
        type="secondary" if judge(validation, best, cases).faults else "primary",
        help=literal(best.title),
    ):
        work.learn(recipe)
        st.switch_page("pages/distance.py")


def show_table(rows: Rows, meanings: Mapping[str, str]) -> None:
    helped = {title: st.column_config.TextColumn(help=text) for title, text in meanings.items()}
    frame = pd.DataFrame(rows, columns=header_of(rows)).fillna("")
    pinned = {frame.columns[0]: st.column_config.TextColumn(pinned=True)}
    st.dataframe(frame, hide_index=True, column_config=helped | pinned)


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
