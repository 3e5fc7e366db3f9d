"""What only the user can settle: open questions, likely codes, and columns to keep out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import streamlit as st

from casekin.cases.draft import Draft, with_kind, with_role
from casekin.tables.text import counted, quoted
from casekin.ui.cases.state import correct, key
from casekin.ui.text import literal

_SETTLED = "cases-settled"
_IN_SIGHT = 2
_MOST_SHOWN = 20
_ANSWERS = {
    "dates": {"Day first": "day-first", "Month first": "month-first"},
    "decimal": {"Decimal point": "point", "Decimal comma": "comma"},
}


@dataclass(frozen=True)
class _Check:
    text: str
    answers: dict[str, Callable[[], Draft]]
    grave: bool = False
    codes: tuple[str, ...] = ()


def show_checks(draft: Draft) -> None:
    settled = st.session_state.setdefault(_SETTLED, set())
    checks = [check for check in _checks(draft) if (draft.cases.name, check.text) not in settled]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"To check ({len(checks)})" if checks else "To check", anchor=False)
        if draft.notes:
            notes = counted(len(draft.notes), "note")
            st.caption(f"{notes} under “How it was read”", width="content")
    if not checks:
        other = " else" * any(suspect.leaks for suspect in draft.suspects)
        st.write(f":material/check_circle: Nothing{other} needs your answer.")
    for place, check in enumerate(checks[:_IN_SIGHT]):
        _show_check(draft, check, place)
    if rest := checks[_IN_SIGHT:_MOST_SHOWN]:
        with st.expander("More to check", key="cases-more-checks"):
            for place, check in enumerate(rest, _IN_SIGHT):
                _show_check(draft, check, place)
    if aside := [column.name for column in draft.cases.schema.columns if column.role == "shown"]:
        st.caption(f"Shown but not matched on: {literal(quoted(aside, 8))}.")


def _show_check(draft: Draft, check: _Check, place: int) -> None:
    icon = ":red[:material/warning:]" if check.grave else ":material/help:"
    with st.container(gap="xsmall"):
        st.write(f"{icon} {literal(check.text)}")
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            _show_answers(draft, check, key(f"check-{place}"))
            st.button(
                "Leave as it is",
                key=key(f"leave-{place}"),
                type="tertiary",
                on_click=st.session_state[_SETTLED].add,
                args=[(draft.cases.name, check.text)],
            )


def _show_answers(draft: Draft, check: _Check, name: str) -> None:
    for label, answer in check.answers.items():
        st.button(literal(label), key=f"{name}-{label}", on_click=correct, args=[answer])
    if check.codes:
        chosen = st.multiselect(
            "Codes for categories",
            check.codes,
            placeholder="Which are codes?",
            key=f"{name}-codes",
            label_visibility="collapsed",
        )
        st.button(
            "Read as categories",
            key=f"{name}-categories",
            disabled=not chosen,
            on_click=correct,
            args=[partial(_as_categories, draft, chosen)],
        )


def _checks(draft: Draft) -> Iterator[_Check]:
    schema = draft.cases.schema
    matched = [s for s in draft.suspects if schema.by_name[s.column].role == "feature"]
    for suspect in (s for s in matched if not s.leaks):
        choices = with_role(draft.choices, schema, suspect.column, "shown")
        yield _Check(suspect.message, {"Don't match on it": partial(draft.under, choices)}, True)
    for note in draft.notes:
        if note.asks and note.switch not in ("ids", "join"):
            answers = _ANSWERS.get(note.switch, {}).items()
            yield _Check(
                note.sentence,
                {
                    label: partial(draft.choosing, **{note.switch: value})
                    for label, value in answers
                },
            )
    for hint in draft.hints:
        if hint.missing:
            blanking = partial(draft.blanking, hint.note.columns[0], hint.missing)
            yield _Check(hint.note.sentence, {f"Read {hint.missing} as blank": blanking})
        elif hint.kind == "date":
            choices = with_kind(draft.choices, hint.note.columns[0], "date")
            yield _Check(hint.note.sentence, {"Read as dates": partial(draft.under, choices)})
        else:
            yield _Check(hint.note.sentence, {}, codes=hint.note.columns)
    if personal := [
        suspect.column for suspect in draft.suspects if suspect not in matched and not suspect.leaks
    ]:
        yield _Check(
            f"People can be identified from {counted(len(personal), 'column')}: "
            f"{quoted(personal, 8)}. Such columns are shown and saved, though not matched on. "
            "Consider removing them from the file.",
            {},
        )


def _as_categories(draft: Draft, names: list[str]) -> Draft:
    choices = draft.choices
    for name in names:
        choices = with_kind(choices, name, "category")
    return draft.under(choices)
