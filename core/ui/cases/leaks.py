"""The one question on which columns were known when the patient was first seen."""

from functools import partial

import streamlit as st

from casekin.notices import Notice
from casekin.reading.corrections.known import (
    answering,
    asked_about,
    is_answered,
    open_leaks,
    set_aside,
)
from casekin.reading.draft import Draft
from casekin.tables.text import counted, quoted
from casekin.ui.cases.state import correct, key
from casekin.ui.text import literal

_MOST_SHOWN = 8


def show_leaks(draft: Draft) -> None:
    if draft.cases.schema.outcome is None or not asked_about(draft):
        return
    if is_answered(draft):
        known = sum(column.known for column in draft.cases.schema.features)
        _show_findings([suspect for suspect in draft.suspects if suspect.code == "leak"])
        title = f"Known when first seen: {counted(known, 'column')}, by your answer"
        with st.expander(title, icon=":material/check_circle:"):
            _ask(draft, "Known only later, or set aside for another reason", set_aside(draft))
        return
    found = open_leaks(draft)
    with st.container(border=True):
        st.subheader("Known when first seen", anchor=False)
        timing = draft.cases.schema.timing
        when = f"at {timing.moment}" if timing else "when the patient was first seen"
        st.write(
            f"Which columns were **not yet known** {when}? A new patient "
            "won't have them, and matching on them makes the estimates look better than they are."
        )
        _show_findings(found)
        _ask(draft, "Known only later", [suspect.columns[0] for suspect in found])


def _show_findings(found: list[Notice]) -> None:
    lines = [f":red[:material/warning:] {literal(one.text)}" for one in found[:_MOST_SHOWN]]
    if rest := [suspect.columns[0] for suspect in found[_MOST_SHOWN:]]:
        lines.append(f"Look also at {literal(quoted(rest, 10))}.")
    if lines:
        st.markdown("  \n".join(lines))


def _ask(draft: Draft, label: str, proposed: list[str]) -> None:
    later = st.multiselect(
        label,
        asked_about(draft),
        proposed,
        placeholder="None: all were known",
        key=key("known-later"),
    )
    st.button(
        f"Don't match on {'it' if len(later) == 1 else 'these'}" if later else "All were known",
        key("known-answer"),
        type="primary" if later else "secondary",
        disabled=is_answered(draft) and later == proposed,
        on_click=correct,
        args=[partial(answering, draft, later)],
    )
