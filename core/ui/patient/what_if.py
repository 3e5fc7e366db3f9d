"""The answer with one value changed."""

import numpy as np
import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.arrays import Ints
from casekin.cases.wording import outcome_words
from casekin.errors import CasekinError
from casekin.evidence.explain.findings import briefly, titles
from casekin.evidence.explain.reasons import value_text
from casekin.retrieval.queries import Queries
from casekin.tables.text import counted
from casekin.ui.remedies import told
from casekin.ui.text import literal


def show_what_if(answer: Answer) -> None:
    field, entry = st.columns(2)
    name = field.selectbox(
        "Change",
        [*answer.matcher.encoding.vocabularies, *answer.matcher.encoding.plain_names],
        index=None,
        format_func=lambda name: answer.cases.schema.by_name[name].title,
        placeholder="Choose a field",
    )
    if name is None:
        return
    with entry:
        typed = _ask_value(answer, name)
    if not typed:
        return
    try:
        changed = answer.what_if({name: typed})
    except CasekinError as error:
        st.error(told(error))
        return
    if statement := answer.statement or changed.statement:
        before, after = (statement.said(one.summary.outlook) for one in (answer, changed))
        st.markdown(f"{literal(statement.title)}: {literal(before)} → **{literal(after)}**")
    st.markdown(literal(changed.telling.precedent))
    old, new = answer.neighbours.rows, changed.neighbours.rows
    entering, leaving = st.columns(2)
    with entering:
        _show_cases(answer, "Entering the closest", new[~np.isin(new, old)], name)
    with leaving:
        _show_cases(answer, "Leaving the closest", old[~np.isin(old, new)], name)
    st.caption(
        "This finds other patients who had that value. It does not say what changing it does."
    )


def _ask_value(answer: Answer, name: str) -> str | None:
    matcher, column = answer.matcher, answer.cases.schema.by_name[name]
    now = _values(answer, answer.query, name)[0] or "blank"
    label, key = f"From {literal(now)} to", f"what-if-{name}"
    if name in matcher.encoding.levels:
        return st.selectbox(label, matcher.encoding.levels[name], None, column.level_name, key=key)
    hint = "YYYY-MM-DD" if column.kind == "date" else None
    return st.text_input(label, placeholder=hint, key=key, autocomplete="off").strip()


def _show_cases(answer: Answer, title: str, rows: Ints, name: str) -> None:
    matcher, cases = answer.matcher, answer.cases
    st.markdown(f"**{title}: {counted(len(rows), 'case')}**")
    if len(rows):
        table = {
            "Case": cases.ids[rows],
            "value": _values(answer, matcher.stored(rows), name),
            "Outcome": outcome_words(cases, rows),
        }
        labels = {"value": cases.schema.by_name[name].title}
        st.dataframe(pd.DataFrame(table), hide_index=True, column_config=labels)


def _values(answer: Answer, of: Queries, name: str) -> list[str]:
    encoding = answer.matcher.encoding
    if vocabulary := encoding.vocabularies.get(name):
        return [briefly(titles(vocabulary, text)) for text in of.sets[name]]
    feature = encoding.position[name]
    return [value_text(answer.matcher, feature, code) for code in of.codes[:, feature]]
