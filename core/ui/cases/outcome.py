"""Naming the outcome, which is then read back as counts."""

import re

import streamlit as st

from casekin.cases.display import show
from casekin.cases.draft import Draft, with_kind
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.profile import outcome_read_back
from casekin.cases.schema import Column
from casekin.ui.cases.state import correct, key
from casekin.ui.text import literal

_MOST_OFFERED = 1000
_MOST_STATUSES = 50
_USUAL_NAME = re.compile(r"class|outcome|diagnosis|label|target", re.IGNORECASE)


def show_outcome(draft: Draft) -> None:
    schema = draft.cases.schema
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("What happened to them?", anchor=False)
        timed = st.toggle(
            "Time to an event",
            isinstance(schema.outcome, TimeOutcome),
            key=key("timed"),
            help="Such as survival: a follow-up time, and whether it ended in the event.",
        )
    usable = [c for c in schema.columns if c.kind in ("number", "category") and c.role != "id"]
    if len(usable) > _MOST_OFFERED:  # among thousands of measurements, an outcome is at one end
        ends = {column.name for column in usable[:100] + usable[-100:]}
        usable = [c for c in usable if c.kind != "number" or c.role != "feature" or c.name in ends]
    if timed:
        _show_timed(draft, usable)
    else:
        _show_plain(draft, usable)

    if schema.outcome:
        st.success(literal(outcome_read_back(draft.cases)), icon=":material/flag:")
    else:
        st.caption(
            "The distance learns from the outcome. Without one, cases are matched on resemblance."
        )


def _show_plain(draft: Draft, usable: list[Column]) -> None:
    outcome = draft.cases.schema.outcome
    current = None if outcome is None or outcome.kind == "time" else outcome.column
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = key("outcome")
        st.selectbox(
            "Outcome",
            names := [column.name for column in usable],
            names.index(current) if current else None,
            placeholder="Choose the column that holds the outcome",
            key=name,
            on_change=lambda: correct(lambda: draft.with_outcome(st.session_state[name])),
        )
        if outcome and current and _could_be_either(draft, current):
            numeric = outcome.kind == "number"
            choices = with_kind(draft.choices, current, "category" if numeric else "number")
            label = "Read as classes" if numeric else "Read as a number"
            st.button(label, on_click=correct, args=[lambda: draft.under(choices)])
        usual = next(filter(_USUAL_NAME.fullmatch, names), None)
        if usual and outcome is None:
            st.button(
                f'Use "{usual}" as the outcome',
                type="primary",
                on_click=correct,
                args=[lambda: draft.with_outcome(usual)],
            )


def _could_be_either(draft: Draft, name: str) -> bool:
    column = draft.cases.schema.by_name[name]
    values = _values(draft, column)
    return len(values) > 2 and all(value.lstrip("-").isdigit() for value in values)


def _show_timed(draft: Draft, usable: list[Column]) -> None:
    outcome = draft.cases.schema.outcome
    now = (
        (outcome.column, outcome.status, outcome.event) if isinstance(outcome, TimeOutcome) else ()
    )
    fields = [key("time"), key("status"), key("event")]

    def apply() -> None:
        time, status, event = map(st.session_state.get, fields)
        if time and status and event:
            correct(lambda: draft.with_outcome(time, (status, event)))

    def ask(place: int, label: str, options: list[str]) -> str | None:
        same = now and now[place] in options and (place < 2 or status == now[1])
        return boxes[place].selectbox(
            label,
            options,
            options.index(now[place]) if same else None,
            placeholder="Choose",
            key=fields[place],
            on_change=None if place == 1 else apply,
        )

    boxes = st.columns(3)
    time = ask(0, "Follow-up time", [column.name for column in usable if column.kind == "number"])
    status = ask(1, "Status column", [column.name for column in usable if column.name != time])
    fields[2] += f"-{status}"
    ask(2, "The event is", _values(draft, draft.cases.schema.by_name[status]) if status else [])


def _values(draft: Draft, column: Column) -> list[str]:
    """The column's values, or none if they are too many to be classes or statuses."""
    distinct = draft.cases.frame[column.name].dropna().drop_duplicates().sort_values()
    return [show(column, value) for value in distinct] if len(distinct) <= _MOST_STATUSES else []
