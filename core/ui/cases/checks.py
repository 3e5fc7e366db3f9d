"""What only the user can settle: open questions, and the safe readings that were taken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from casekin.notices import Notice
from casekin.reading.corrections.answers import Answers, answers_to
from casekin.reading.design_doubts import TREATMENT_START
from casekin.reading.draft import Draft, with_role
from casekin.tables.text import counted, quoted
from casekin.ui.cases.state import correct, key
from casekin.ui.remedies import told
from casekin.ui.text import literal

_IN_SIGHT = 2
_MOST_SHOWN = 20


@dataclass(frozen=True)
class _Check:
    """An answer holds for those of the notice's columns that the user picks."""

    notice: Notice
    answers: Answers = field(default_factory=dict)
    grave: bool = False


def show_checks(draft: Draft) -> None:
    every = list(_checks(draft))
    checks = [check for check in every if not check.notice.is_accepted(draft.protocol.accept)]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"To check ({len(checks)})" if checks else "To check", anchor=False)
        if draft.notes:
            notes = counted(len(draft.notes), "note")
            st.caption(f"{notes} under “How it was read”", width="content")
    if not checks:
        st.write(":material/check_circle: Nothing here needs your answer.")
    in_sight = max(_IN_SIGHT, sum(check.notice.grade == "open" for check in checks))
    for place, check in enumerate(checks[:in_sight]):
        _show_check(draft, check, place)
    if rest := checks[in_sight:_MOST_SHOWN]:
        with st.expander("More to check", key="cases-more-checks"):
            for place, check in enumerate(rest, in_sight):
                _show_check(draft, check, place)
    features = draft.cases.schema.features
    if ordered := [column.name for column in features if column.ordered]:
        st.caption(f"Read as ordered, which Levels can change: {literal(quoted(ordered, 8))}.")
    parts = {name: None for c in features if c.derivation for name in c.derivation.sources}
    if parts:
        st.caption(f"Matched on through new columns: {literal(quoted(parts, 8))}.")
    parts |= {c.coding.absent: None for c in features if c.coding}
    shown = (column.name for column in draft.cases.schema.columns if column.role == "shown")
    if aside := [name for name in shown if name not in parts]:
        st.caption(f"Shown but not matched on: {literal(quoted(aside, 8))}.")
    if draft.protocol.accept:
        left = max(len(every) - len(checks), 1)
        st.button(
            f"Ask again about {left:,} left as {'it was' if left == 1 else 'they were'}",
            type="tertiary",
            on_click=correct,
            args=[partial(draft.choosing, accept=())],
        )


def _show_check(draft: Draft, check: _Check, place: int) -> None:
    notice, name = check.notice, key(f"check-{place}")
    is_open, columns = notice.grade == "open", list(notice.columns)
    icon = ":red[:material/warning:]" if check.grave or is_open else ":material/help:"
    text = literal(notice.text) if check.answers else told(notice)
    waiting = "comparison of treatments" if notice.code == TREATMENT_START else "estimate"
    with st.container(gap="xsmall"):
        st.write(f"{icon} {f'**No {waiting} until this is answered.** ' * is_open}{text}")
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            if check.answers and len(columns) > 1 and notice.option != "dates":
                columns = st.multiselect(
                    "Columns",
                    columns,
                    [] if notice.code == "maybe-categories" else columns,
                    placeholder="Which columns?",
                    key=f"{name}-columns",
                    label_visibility="collapsed",
                )
            for label, answer in check.answers.items():
                st.button(
                    literal(label),
                    key=f"{name}-{label}",
                    disabled=bool(notice.columns and not columns),
                    on_click=correct,
                    args=[partial(answer, columns)],
                )
            leave = partial(draft.accepting, notice.keys)
            st.button(
                "Leave as it is", f"{name}-leave", type="tertiary", on_click=correct, args=[leave]
            )


def _checks(draft: Draft) -> Iterator[_Check]:
    schema, questions = draft.cases.schema, draft.questions
    suspects = [suspect for suspect in draft.suspects if suspect.code != "leak"]
    matched = [s for s in suspects if schema.by_name[s.columns[0]].role == "feature"]
    yield from (_Check(one, answers_to(draft, one)) for one in questions if one.grade == "open")
    for suspect in matched:
        yield _Check(suspect, {"Don't match on it": partial(_set_aside, draft)}, grave=True)
    yield from (_Check(one, answers_to(draft, one)) for one in questions if one.grade != "open")
    if personal := [suspect.columns[0] for suspect in suspects if suspect not in matched]:
        text = (
            f"People can be identified from {counted(len(personal), 'column')}: "
            f"{quoted(personal, 8)}. Such columns are shown and saved, though not matched on. "
            "Consider removing them from the file."
        )
        yield _Check(Notice("identifying", text, columns=tuple(personal)))


def _set_aside(draft: Draft, names: Sequence[str]) -> Draft:
    return draft.under(with_role(draft.protocol, draft.cases.schema, names[0], "shown"))
