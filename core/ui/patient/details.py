"""Why a case is close, who turned out otherwise, and which blanks are worth filling."""

import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.answer.sensitivity import MOST_BLANKS, RESAMPLES, blanks_of
from casekin.evidence.explain.reasons import Reason
from casekin.figures.scene import score
from casekin.ui.text import literal

_MOST_REASONS = 4


def show_reasons(answer: Answer, case_id: str) -> None:
    reasons, near = answer.reasons(case_id), answer.neighbours
    st.subheader(f"Why case {literal(case_id)}?", anchor=False)
    joins, separates, ignored = st.columns(3, border=True)
    joins.markdown(_list(":material/link: What joins them", reasons.joining))
    separates.markdown(_list(":material/call_split: What sets them apart", reasons.separating))
    title = ":orange[:material/warning:] Differs, but was not held against it"
    ignored.markdown(_list(title, reasons.ignored))
    notes = ["Strongest first, found by changing one value at a time and matching again."]
    if reasons.examined < reasons.shared:
        notes.append(f"{reasons.examined} of {reasons.shared:,} shared fields were tried.")
    if answer.firmness is not None and case_id in near.ids:
        held = round(answer.firmness[near.ids.index(case_id)] * RESAMPLES)
        notes.append(
            f"This case stayed among the closest {len(near)} in **{held} of {RESAMPLES}** "
            "repeats in which what the distance has learned was varied by chance."
        )
    st.caption(" ".join(notes))


def show_counterexamples(answer: Answer) -> None:
    assert answer.statement is not None
    meaning, found = literal(answer.statement.otherwise()[0]), answer.counterexamples
    if not found:
        st.info(f"There are no comparable cases that {meaning}.")
        return
    st.markdown(f"The closest cases that {meaning}, and how they differ from the patient.")
    closest = answer.matcher.similarity(answer.neighbours.distances)[0]
    for column, example in zip(st.columns(len(found), border=True), found, strict=True):
        column.markdown(_list(literal(f"{example.id} · {example.outcome}"), example.differences))
        column.caption(
            f"Similarity {score(example.similarity)}; the closest case has {score(closest)}."
        )


def show_blanks(answer: Answer) -> None:
    blank_count, statement = len(blanks_of(answer)), answer.statement
    if statement is None or not answer.blanks:
        st.info("There is no estimate to move." if blank_count else "The patient has no blanks.")
        return
    st.markdown(
        f"{literal(statement.title)}: now **{literal(statement.said(statement.outlook))}**. The "
        "blanks that would move this most come first."
    )
    table = [
        {
            "Blank field": blank.title,
            "Expected change": statement.text(blank.movement),
            "Plausible value → estimate": ";  ".join(
                f"{value} → {statement.text(estimate)}"
                for value, estimate in zip(blank.values, blank.estimates, strict=True)
            ),
        }
        for blank in answer.blanks
    ]
    st.dataframe(pd.DataFrame(table), hide_index=True)
    tried = f" Of {blank_count:,} blanks, the {MOST_BLANKS} most relied on were tried."
    st.caption(
        "Plausible values come from the cases that resemble the patient in what is filled in. The "
        "cost and the risk of a test are not weighed." + tried * (blank_count > MOST_BLANKS)
    )


def show_firmness(answer: Answer) -> None:
    near = answer.neighbours
    st.markdown(
        f"What the distance has learned was varied by chance, {RESAMPLES} times. A case that "
        f"often drops out of the closest {len(near)} is no closer than some that are not shown."
    )
    held = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, width=320)
    table = pd.DataFrame({"Case": near.ids, "Stayed": answer.firmness})
    st.dataframe(table, hide_index=True, column_config={"Stayed": held}, width="content")


def _list(title: str, reasons: tuple[Reason, ...]) -> str:
    items = [f"- {literal(reason)}" for reason in reasons[:_MOST_REASONS]]
    return "\n".join([f"**{title}**\n", *(items or ["Nothing stands out."])])
