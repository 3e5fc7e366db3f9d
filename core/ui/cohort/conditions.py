"""The conditions that choose a group. The map and the question about a group share them."""

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.conditions import SIGNS, Condition, as_compared
from casekin.errors import CasekinError
from casekin.project.history import group_details
from casekin.ui.cohort.state import memory
from casekin.ui.state import workspace
from casekin.ui.text import literal

_COLUMN, _REFUSED = "condition-column", "condition-refused"
_MOST_OFFERED = 10_000


def chosen_conditions() -> tuple[Condition, ...]:
    return memory().get("conditions", ())


def choose_conditions(cases: CaseBase) -> None:
    columns = cases.schema.by_name
    offered = [c.name for c in columns.values() if c.role != "id" and not c.packed]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Only cases in which",
            offered[:_MOST_OFFERED],
            None,
            format_func=lambda name: columns[name].title,
            placeholder="Choose a column",
            key=_COLUMN,
            width=260,
        )
        if name is not None:
            _ask_condition(cases, name)
    if refusal := st.session_state.pop(_REFUSED, ""):
        st.error(literal(refusal))
    with st.container(horizontal=True):
        for one in chosen_conditions():
            st.button(
                literal(one.told(cases.schema)),
                icon=":material/close:",
                key=f"condition-remove-{one!r}",
                on_click=_keep,
                args=(tuple(other for other in chosen_conditions() if other != one),),
            )


def _ask_condition(cases: CaseBase, name: str) -> None:
    column = as_compared(cases.schema, name)
    measured = column.kind in ("number", "date")
    signs = [">=", ">", "<=", "<", "=", "!="] if measured else list(SIGNS)
    signs = signs if measured or column.ordered else signs[:2]
    sign_key, value_key = f"condition-sign-{name}", f"condition-value-{name}"

    def add() -> None:
        sign, typed = st.session_state[sign_key], st.session_state[value_key]
        try:
            condition = Condition.on(column, sign, [typed] if isinstance(typed, str) else typed)
        except CasekinError as error:
            st.session_state[_REFUSED] = error.text
        else:
            _keep(tuple(dict.fromkeys((*chosen_conditions(), condition))))
            st.session_state[_COLUMN] = None

    with st.form("condition", border=False, width="content"):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        row.selectbox("Sign", signs, format_func=SIGNS.__getitem__, key=sign_key, width=140)
        if column.kind == "category":
            row.multiselect(
                "Any of",
                column.categories[:_MOST_OFFERED],
                format_func=column.level_name,
                accept_new_options=True,
                placeholder="Choose, or type 250.1*",
                select_all=False,
                key=value_key,
                width=260,
            )
        else:
            example = {"date": "2020-01-31", "text": "250.1*"}.get(column.kind, "A number")
            row.text_input("Value", placeholder=example, key=value_key, width=160)
        row.form_submit_button("Add", type="primary", on_click=add)


def _keep(conditions: tuple[Condition, ...]) -> None:
    if conditions:
        workspace().record("describe", group_details(conditions))
    memory()["conditions"] = conditions
