"""What a case must share with the patient."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.evidence.filters import Rule, family_rule, usual_rule
from casekin.project.workspace import Workspace
from casekin.retrieval.matcher import Matcher
from casekin.ui.remedies import told
from casekin.ui.text import literal

_KEY, _REFUSAL = "must-match", "must-match-refusal"


def ask_rules(workspace: Workspace, matcher: Matcher) -> None:
    columns = matcher.cases.schema.by_name
    rules = {rule.column: rule for rule in workspace.question.rules}

    def choose() -> None:
        names = st.session_state[_KEY]
        workspace.ask(rules=tuple(rules.get(name) or usual_rule(matcher, name) for name in names))

    def widen(name: str) -> None:
        rule = Rule(name, st.session_state[f"margin-{name}"] or 0.0)
        workspace.ask(rules=tuple((rules | {name: rule}).values()))

    def narrow(name: str) -> None:
        family = st.session_state[f"family-{name}"].strip()
        try:
            rule = family_rule(matcher.cases.schema, name, family) if family else Rule(name)
        except CasekinError as error:
            st.session_state[_REFUSAL] = told(error)
        else:
            workspace.ask(rules=tuple((rules | {name: rule}).values()))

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
        if (column := columns[name]).kind == "text":
            st.session_state[f"family-{name}"] = rule.family
            st.text_input(
                f"{literal(column.title)}: a code, or a family such as 250.1*",
                placeholder="The patient's own",
                key=f"family-{name}",
                on_change=narrow,
                args=(name,),
            )
        elif column.kind != "category":
            st.session_state[f"margin-{name}"] = rule.within
            st.number_input(
                f"{literal(column.title)}: within ±" + (" days" if column.kind == "date" else ""),
                min_value=0.0,
                format="%g",
                key=f"margin-{name}",
                on_change=widen,
                args=(name,),
            )
    if refusal := st.session_state.pop(_REFUSAL, ""):
        st.error(refusal)
