"""What a case must share with the patient."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.evidence.filters import Rule, condition_rule, usual_rule
from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import Matcher
from casekin.ui.remedies import told
from casekin.ui.text import literal

_KEY, _REFUSAL = "must-match", "must-match-refusal"
_CONDITIONS = "must-meet"


def ask_rules(workspace: Workspace, matcher: Matcher) -> None:
    columns = matcher.cases.schema.by_name
    asked = workspace.question.rules
    rules = {rule.column: rule for rule in asked if not rule.condition}
    conditions = {str(rule.condition): rule for rule in asked if rule.condition}

    def choose() -> None:
        chosen = (rules.get(name) or usual_rule(matcher, name) for name in st.session_state[_KEY])
        workspace.ask(rules=(*chosen, *conditions.values()))

    def widen(name: str) -> None:
        rule = Rule(name, st.session_state[f"margin-{name}"] or 0.0)
        workspace.ask(rules=(*(rules | {name: rule}).values(), *conditions.values()))

    def narrow() -> None:
        try:
            typed = [condition_rule(matcher.cases.schema, t) for t in st.session_state[_CONDITIONS]]
        except CasekinError as error:
            st.session_state[_REFUSAL] = told(error)
        else:
            workspace.ask(rules=(*rules.values(), *dict.fromkeys(typed)))

    st.session_state[_KEY] = list(rules)
    st.multiselect(
        "Must match",
        list(
            dict.fromkeys([*matcher.encoding.vocabularies, *matcher.encoding.plain_names, *rules])
        ),
        format_func=lambda name: columns[name].title,
        placeholder="Nothing required",
        help="Only cases that share these with the patient are shown and counted.",
        select_all=False,
        key=_KEY,
        on_change=choose,
    )
    for name, rule in rules.items():
        if (column := columns[name]).kind in ("number", "date"):
            st.session_state[f"margin-{name}"] = rule.within
            st.number_input(
                f"{literal(column.title)}: within ±" + (" days" if column.kind == "date" else ""),
                min_value=0.0,
                format="%g",
                key=f"margin-{name}",
                on_change=widen,
                args=(name,),
            )
    st.session_state[_CONDITIONS] = list(conditions)
    st.multiselect(
        "Cases must also meet",
        conditions,
        placeholder="Such as age>=70",
        help="Type a condition, such as `stage=3,4` or `diag=250.1*`, and press Enter.",
        accept_new_options=True,
        select_all=False,
        key=_CONDITIONS,
        on_change=narrow,
    )
    if refusal := st.session_state.pop(_REFUSAL, ""):
        st.error(refusal)
