"""The evidence on the Patient page: a summary above the views, and the details below them."""

from collections.abc import Callable
from html import escape

import numpy as np
import streamlit as st

from casekin.arrays import Bools
from casekin.errors import CasekinError
from casekin.evidence import followup
from casekin.evidence.comparisons import disagreement
from casekin.evidence.filters import Rule, allowed_by, usual_margin
from casekin.evidence.outlooks import ClassOutlook, NumberOutlook, Outlook, TimeOutlook
from casekin.evidence.question import Measure, Question
from casekin.evidence.sensitivity import blank_notice, fill_first
from casekin.evidence.wording import number, numbers, outcome_title, percent, percents
from casekin.project.workspace import Workspace
from casekin.retrieval.neighbourhood import Neighbourhood
from casekin.retrieval.queries import Queries
from casekin.ui.patient import details
from casekin.ui.patient.inquiry import Inquiry, inquiry_of, widget_key
from casekin.ui.patient.outcomes import show_ledger, show_outcomes
from casekin.ui.text import literal

_BADGES = {
    "good": ":green-badge[:material/check_circle: Good precedent]",
    "weak": ":orange-badge[:material/warning: Weak precedent]",
    "none": ":red-badge[:material/block: No precedent]",
}
_GOOD = "The closest cases are as alike as they usually are in this cohort."
_MOST_CLASSES = 3


def must_match(workspace: Workspace, query: Queries) -> Bools | None:
    """Asks what a case must share with the patient, and gives the cases that do."""
    matcher = workspace.matcher
    assert matcher is not None
    schema = matcher.cases.schema
    names = st.multiselect(
        "Must match",
        matcher.encoding.names,
        format_func=lambda name: schema.by_name[name].title,
        placeholder="Nothing required",
        help="Only cases that share these with the patient are shown and counted.",
        key=widget_key(matcher, "must-match"),
        persist_state="session",
    )
    rules = []
    for name in names:
        column, within = schema.by_name[name], 0.0
        if column.kind != "category":
            within = st.number_input(
                f"{literal(column.title)}: within ±" + (" days" if column.kind == "date" else ""),
                min_value=0.0,
                value=usual_margin(matcher, name),
                format="%g",
                key=widget_key(matcher, f"margin-{name}"),
                persist_state="session",
            )
        try:
            allowed_by(matcher, query, [Rule(name, within)])
            rules.append(Rule(name, within))
        except CasekinError:
            st.warning(f"Not applied: the patient has no value for {literal(column.title)}.")
    st.session_state[widget_key(matcher, "rules")] = tuple(rules)
    allowed = allowed_by(matcher, query, rules)
    if allowed is not None:
        st.caption(f"{allowed.sum():,} of {len(allowed):,} stored cases qualify.")
    return allowed


def show_summary(
    workspace: Workspace, query: Queries, near: Neighbourhood, allowed: Bools | None = None
) -> None:
    inquiry = inquiry_of(workspace, query, near, allowed)
    summary = inquiry.question.summary
    with st.container(border=True, gap="xsmall", key="evidence-summary"):
        reasons = " ".join(summary.precedent.reasons) or _GOOD
        st.markdown(f"{_BADGES[summary.precedent.level]} {literal(reasons)}")
        if summary.outlook is None:
            if summary.has_outcome:
                st.markdown("**No estimate is given.** Do not read the cases below as a forecast.")
        else:
            _show_figures(inquiry.question, summary.outlook)
            st.caption(literal(summary.basis))
        for notice in _notices(inquiry):
            st.markdown(f":orange[:material/info:] {literal(notice)}")


def show_details(
    workspace: Workspace,
    query: Queries,
    near: Neighbourhood,
    selected_id: str | None,
    allowed: Bools | None = None,
) -> None:
    inquiry = inquiry_of(workspace, query, near, allowed)
    if selected_id is not None:
        details.show_reasons(inquiry, selected_id)
    # The tabs are the same for every patient: the browser keeps its open tab when they change.
    sections: dict[str, Callable[[Inquiry], None]] = {}
    summary = inquiry.question.summary
    if summary.has_outcome:
        sections = {
            "What happened": show_outcomes,
            "Ledger": show_ledger,
            "Counter-examples": details.show_counterexamples,
            "What to measure next": details.show_blanks,
        }
        if summary.outlook is None:
            sections = dict.fromkeys(sections, _show_no_estimate)
    sections["What if"] = details.show_what_if
    if inquiry.question.matcher.distance.resamples:
        sections["How firm"] = details.show_firmness if len(near) else _show_no_estimate
    sections["Report"] = details.show_report
    st.subheader("The evidence in detail", anchor=False)
    tabs = st.tabs(list(sections), on_change="rerun", key=f"evidence-tabs-{len(sections)}")
    for tab, show in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab:
                show(inquiry)


def _show_no_estimate(inquiry: Inquiry) -> None:
    st.caption("The cohort has no precedent for this patient, so there is nothing to show here.")


def _notices(inquiry: Inquiry) -> list[str]:
    summary = inquiry.question.summary
    if summary.outlook is None:
        return list(filter(None, [fill_first(inquiry.question)]))
    blanks = blank_notice(inquiry.blanks, Measure.of(summary.outlook), summary.outlook)
    return list(filter(None, [*summary.cautions, disagreement(inquiry.views), blanks]))


def _show_figures(question: Question, outlook: Outlook) -> None:
    if isinstance(outlook, ClassOutlook):
        _show_classes(outlook)
    elif isinstance(outlook, NumberOutlook):
        _show_number(outlook)
    else:
        _show_time(question, outlook)
        if outlook.doubt:
            _show_statuses(question, outlook)


def _show_classes(outlook: ClassOutlook) -> None:
    low, high = outlook.interval
    shown = np.argsort(-outlook.probabilities, kind="stable")[:_MOST_CLASSES]
    for column, label in zip(st.columns(len(shown)), shown.tolist(), strict=True):
        with column:
            _figure(
                percent(outlook.probabilities[label]),
                Measure.of(outlook, label).title,
                f"95% interval {percents(low[label], high[label])} · whole cohort "
                f"{percent(outlook.cohort_shares[label])} "
                f"({outlook.cohort_counts[label]:,} of {outlook.cohort_counts.sum():,})",
            )


def _show_number(outlook: NumberOutlook) -> None:
    mean, expected = st.columns(2)
    with mean:
        _figure(
            number(outlook.mean),
            f"mean {outcome_title(outlook.cases)}",
            f"95% interval {numbers(*outlook.interval)} · whole cohort "
            f"{number(outlook.cohort_mean)} ({outlook.cohort_size:,} cases)",
        )
    if outlook.expected is not None:
        with expected:
            note = "Such a range holds the true value for about 9 in 10 patients."
            _figure(numbers(*outlook.expected), "for one patient", note)


def _show_time(question: Question, outlook: TimeOutlook) -> None:
    similar, cohort, horizon = st.columns([5, 4, 2], vertical_alignment="center")
    for column, curve, reading, title in (
        (similar, outlook.curve, outlook.reading, outlook.title),
        (cohort, outlook.cohort, outlook.cohort_reading, "Whole cohort"),
    ):
        with column:
            if reading is None:
                _figure("No estimate", title, f"Follow-up ends at {number(curve.end, 6)}.")
            else:
                _figure(
                    percent(reading.value),
                    title,
                    f"95% interval {percents(reading.low, reading.high)} · "
                    f"{reading.at_risk:,} of {len(curve.times):,} still followed",
                )
    horizon.number_input(
        f"By {literal(outcome_title(outlook.cases))}",
        min_value=0.0,
        value=followup.usual_horizon(outlook.cases),
        step=1.0,
        format="%g",
        key=widget_key(question.matcher, "horizon"),
        persist_state="session",
    )


def _show_statuses(question: Question, outlook: TimeOutlook) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(literal(outlook.doubt), width="content")
        st.popover("Change", type="tertiary", size="small").multiselect(
            "Statuses that rule the event out, such as a transplant. Counting them as censored "
            "overstates the risk. Leave out the status that means alive or lost to follow-up.",
            followup.other_statuses(outlook.cases),
            key=widget_key(question.matcher, "competing"),
            persist_state="session",
        )


def _figure(value: str, title: str, note: str) -> None:
    st.html(
        f'<div><span style="font-size:1.7rem;font-weight:600;line-height:1.2">{escape(value)}'
        f'</span> &nbsp;{escape(title)}<div style="font-size:.875rem;opacity:.75">{escape(note)}'
        "</div></div>"
    )
