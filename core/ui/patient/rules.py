"""What a case must share with the patient."""

import streamlit as st

from casekin.evidence.filters import Rule, usual_rule
from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import Matcher
from casekin.ui.text import literal

_KEY = "must-match"


def ask_rules(workspace: Workspace, matcher: Matcher) -> None:
    columns = matcher.cases.schema.by_name
    rules = {rule.column: rule for rule in workspace.question.rules}

    def choose() -> None:
        names = st.session_state[_KEY]
        workspace.ask(rules=tuple(rules.get(name) or usual_rule(matcher, name) for name in names))

    def widen(name: str) -> None:
        rule = Rule(name, st.session_state[f"margin-{name}"] or 0.0)
        workspace.ask(rules=tuple((rules | {name: rule}).values()))

    st.session_state[_KEY] = list(rules)
    st.multiselect(
        "Must match",
        matcher.encoding.plain_names,
        format_func=lambda name: columns[name].title,
        placeholder="Nothing required",
        help="Only cases that share these with the patient are shown and counted.",
        select_all=False,
        key=_KEY,
        on_change=choose,
    )
    for name, rule in rules.items():
        if (column := columns[name]).kind != "category":
            st.session_state[f"margin-{name}"] = rule.within
            st.number_input(
                f"{literal(column.title)}: within ±" + (" days" if column.kind == "date" else ""),
                min_value=0.0,
                format="%g",
                key=f"margin-{name}",
                on_change=widen,
                args=(name,),
            )
