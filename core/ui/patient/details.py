"""Why a case is close, who turned out otherwise, and what would change the answer."""

from typing import Any

import pandas as pd
import streamlit as st

from casekin.arrays import Ints
from casekin.cases.queries import read_patient
from casekin.errors import CasekinError
from casekin.evidence.ledger import outcome_text
from casekin.evidence.question import Measure
from casekin.evidence.reasons import Reason, explain, value_text
from casekin.evidence.sensitivity import MOST_BLANKS, RESAMPLES, blanks_of, what_if
from casekin.evidence.wording import cases_text
from casekin.figures.scene import score
from casekin.report.patient import render_report
from casekin.ui.patient.inquiry import Inquiry
from casekin.ui.text import literal

_MOST_REASONS = 4


def show_reasons(inquiry: Inquiry, case_id: str) -> None:
    question = inquiry.question
    row = question.cases.row_of(case_id)
    reasons = inquiry.workspace.cached(
        (inquiry, row), lambda: explain(question.matcher, question.query, row)
    )
    st.subheader(f"Why case {literal(case_id)}?", anchor=False)
    joins, separates, ignored = st.columns(3, border=True)
    joins.markdown(_list(":material/link: What joins them", reasons.joining))
    separates.markdown(_list(":material/call_split: What sets them apart", reasons.separating))
    title = ":orange[:material/warning:] Differs, but was not held against it"
    ignored.markdown(_list(title, reasons.ignored))
    notes = ["Strongest first, found by changing one value at a time and matching again."]
    if reasons.examined < reasons.shared:
        notes.append(f"{reasons.examined} of {reasons.shared:,} shared fields were tried.")
    if inquiry.firmness is not None and case_id in inquiry.near.ids:
        held = round(inquiry.firmness[inquiry.near.ids.index(case_id)] * RESAMPLES)
        notes.append(
            f"This case stayed among the closest {len(inquiry.near)} in **{held} of {RESAMPLES}** "
            "repeats with the decision trees drawn again by chance."
        )
    st.caption(" ".join(notes))


def show_counterexamples(inquiry: Inquiry) -> None:
    meaning, found = inquiry.counterexamples
    cases = inquiry.question.cases
    if not found:
        st.info(f"No comparable case had {literal(meaning)}.")
        return
    st.markdown(f"The closest cases with {literal(meaning)}, and how they differ from the patient.")
    closest = inquiry.question.matcher.similarity(inquiry.near.distances)[0]
    for column, example in zip(st.columns(len(found), border=True), found, strict=True):
        title = f"{cases.ids[example.row]} · {outcome_text(cases, example.row)}"
        column.markdown(_list(literal(title), example.differences))
        column.caption(
            f"Similarity {score(example.similarity)}; the closest case has {score(closest)}."
        )


def show_blanks(inquiry: Inquiry) -> None:
    blank_count, measure = len(blanks_of(inquiry.question)), Measure.of(inquiry.outlook)
    if not inquiry.blanks:
        st.info("There is no estimate to move." if blank_count else "The patient has no blanks.")
        return
    st.markdown(
        f"{literal(measure.title)}: now **{literal(measure.said(inquiry.outlook))}**. The blanks "
        "that would move this most come first."
    )
    table = [
        {
            "Blank field": blank.title,
            "Expected change": f"{100 * blank.movement:.1f} points"
            if measure.is_share
            else measure.text(blank.movement),
            "Plausible value → estimate": ";  ".join(
                f"{value} → {measure.text(estimate)}"
                for value, estimate in zip(blank.values, blank.estimates, strict=True)
            ),
        }
        for blank in inquiry.blanks
    ]
    st.dataframe(pd.DataFrame(table), hide_index=True)
    tried = f" Of {blank_count:,} blanks, the {MOST_BLANKS} most relied on were tried."
    st.caption(
        "Plausible values come from the cases that resemble the patient in what is filled in. The "
        "cost and the risk of a test are not weighed." + tried * (blank_count > MOST_BLANKS)
    )


def show_firmness(inquiry: Inquiry) -> None:
    st.markdown(
        f"The decision trees were drawn again by chance, {RESAMPLES} times. A case that often "
        f"drops out of the closest {len(inquiry.near)} is no closer than some that are not shown."
    )
    held = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, width=320)
    table = pd.DataFrame({"Case": inquiry.near.ids, "Stayed": inquiry.firmness})
    st.dataframe(table, hide_index=True, column_config={"Stayed": held}, width="content")


def show_what_if(inquiry: Inquiry) -> None:
    question = inquiry.question
    field, entry = st.columns(2)
    name = field.selectbox(
        "Change",
        question.matcher.encoding.names,
        index=None,
        format_func=lambda name: question.cases.schema.by_name[name].title,
        placeholder="Choose a field",
        key=inquiry.key("what-if"),
    )
    if name is None:
        return
    with entry:
        typed = _ask_value(inquiry, name)
    if typed is None:
        return
    try:
        value = read_patient(question.cases.schema, {name: typed}).values.get(name)
        changed = what_if(question, inquiry.near, name, value, inquiry.rules)
    except CasekinError as error:
        st.error(literal(error))
        return
    before, after = question.summary, changed.question.summary
    if outlook := before.outlook or after.outlook:
        measure = Measure.of(outlook)
        st.markdown(
            f"{literal(measure.title)}: {literal(measure.said(before.outlook))} → "
            f"**{literal(measure.said(after.outlook))}**"
        )
    st.markdown(f"Precedent: {after.precedent.level}. {literal(' '.join(after.precedent.reasons))}")
    entering, leaving = st.columns(2)
    with entering:
        _show_cases(inquiry, "Entering the closest", changed.entered, name)
    with leaving:
        _show_cases(inquiry, "Leaving the closest", changed.left, name)
    st.caption(
        "This finds other patients who had that value. It does not say what changing it does."
    )


def show_report(inquiry: Inquiry) -> None:
    st.markdown(
        "One file to print or to bring to a meeting: the patient, the three views, the outcomes, "
        "every warning and the method. It opens in any browser, with no connection."
    )
    ids = st.checkbox("Include patient and case ids", key="evidence-report-ids")
    rules = inquiry.rules
    validation = inquiry.workspace.validation
    st.download_button(
        "Download the report",
        lambda: render_report(inquiry.question, inquiry.near, rules, validation, ids=ids),
        "casekin-report.html",
        "text/html",
        on_click=lambda: inquiry.workspace.record("report", {"ids": ids}),
        type="primary",
        icon=":material/print:",
    )


def _list(title: str, reasons: tuple[Reason, ...]) -> str:
    items = [f"- {literal(reason)}" for reason in reasons[:_MOST_REASONS]]
    return "\n".join([f"**{title}**\n", *(items or ["Nothing stands out."])])


def _ask_value(inquiry: Inquiry, name: str) -> Any:
    matcher = inquiry.question.matcher
    feature = matcher.encoding.position[name]
    now = value_text(matcher, feature, inquiry.question.query.codes[0, feature]) or "blank"
    label, key = f"From {literal(now)} to", inquiry.key(f"what-if-{name}")
    if name in matcher.encoding.levels:
        return st.selectbox(label, matcher.encoding.levels[name], index=None, key=key)
    if name in matcher.encoding.dates:
        return st.text_input(label, placeholder="YYYY-MM-DD", key=key) or None
    return st.number_input(label, value=None, format="%g", key=key)


def _show_cases(inquiry: Inquiry, title: str, rows: Ints, name: str) -> None:
    matcher, cases = inquiry.question.matcher, inquiry.question.cases
    st.markdown(f"**{title}: {cases_text(len(rows))}**")
    if len(rows):
        feature = matcher.encoding.position[name]
        table = {
            "Case": cases.ids[rows],
            "value": [value_text(matcher, feature, code) for code in matcher.codes[rows, feature]],
            "Outcome": [outcome_text(cases, row) for row in rows],
        }
        labels = {"value": cases.schema.by_name[name].title}
        st.dataframe(pd.DataFrame(table), hide_index=True, column_config=labels)
