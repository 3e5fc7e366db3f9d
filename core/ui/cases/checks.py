"""What only the user can settle: open questions, likely codes, and columns to keep out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from casekin.notices import Notice
from casekin.reading.draft import Draft, with_role
from casekin.reading.hints import unit_in_cells
from casekin.reading.several_draft import with_endpoints
from casekin.tables.text import counted, quoted
from casekin.ui.cases.state import correct, key
from casekin.ui.remedies import told
from casekin.ui.text import literal

_IN_SIGHT = 2
_MOST_SHOWN = 20

_Answer = Callable[[Sequence[str]], Draft]


@dataclass(frozen=True)
class _Check:
    """``text`` is Markdown. An answer holds for those of ``columns`` that the user picks."""

    key: str
    text: str
    answers: dict[str, _Answer] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    picked: bool = True
    grave: bool = False


def show_checks(draft: Draft) -> None:
    every = list(_checks(draft))
    checks = [check for check in every if check.key not in draft.choices.settled]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"To check ({len(checks)})" if checks else "To check", anchor=False)
        if draft.notes:
            notes = counted(len(draft.notes), "note")
            st.caption(f"{notes} under “How it was read”", width="content")
    if not checks:
        st.write(":material/check_circle: Nothing here needs your answer.")
    for place, check in enumerate(checks[:_IN_SIGHT]):
        _show_check(draft, check, place)
    if rest := checks[_IN_SIGHT:_MOST_SHOWN]:
        with st.expander("More to check", key="cases-more-checks"):
            for place, check in enumerate(rest, _IN_SIGHT):
                _show_check(draft, check, place)
    features = draft.cases.schema.features
    if ordered := [column.name for column in features if column.ordered]:
        st.caption(f"Read as ordered, which Levels can change: {literal(quoted(ordered, 8))}.")
    parts = {name: None for c in features if c.derivation for name in c.derivation.sources}
    if parts:
        st.caption(f"Matched on through new columns: {literal(quoted(parts, 8))}.")
    shown = (column.name for column in draft.cases.schema.columns if column.role == "shown")
    if aside := [name for name in shown if name not in parts]:
        st.caption(f"Shown but not matched on: {literal(quoted(aside, 8))}.")
    if left := len(every) - len(checks):
        st.button(
            f"Ask again about {left:,} left as {'it was' if left == 1 else 'they were'}",
            type="tertiary",
            on_click=correct,
            args=[partial(draft.choosing, settled=())],
        )


def _show_check(draft: Draft, check: _Check, place: int) -> None:
    icon = ":red[:material/warning:]" if check.grave else ":material/help:"
    name, columns = key(f"check-{place}"), list(check.columns)
    with st.container(gap="xsmall"):
        st.write(f"{icon} {check.text}")
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            if check.answers and len(columns) > 1:
                columns = st.multiselect(
                    "Columns",
                    columns,
                    columns if check.picked else [],
                    placeholder="Which columns?",
                    key=f"{name}-columns",
                    label_visibility="collapsed",
                )
            for label, answer in check.answers.items():
                st.button(
                    literal(label),
                    key=f"{name}-{label}",
                    disabled=bool(check.columns and not columns),
                    on_click=correct,
                    args=[partial(answer, columns)],
                )
            leave = partial(draft.choosing, settled=(*draft.choices.settled, check.key))
            st.button(
                "Leave as it is", f"{name}-leave", type="tertiary", on_click=correct, args=[leave]
            )


def _checks(draft: Draft) -> Iterator[_Check]:
    schema = draft.cases.schema
    suspects = [suspect for suspect in draft.suspects if suspect.code != "leak"]
    matched = [s for s in suspects if schema.by_name[s.columns[0]].role == "feature"]
    for suspect in matched:
        yield _Check(
            suspect.key,
            literal(suspect.text),
            {"Don't match on it": partial(_set_aside, draft)},
            (suspect.columns[0],),
            grave=True,
        )
    for hint in draft.questions:
        answers, note = _answers(draft, hint), hint
        text = literal(note.text) if answers else told(note)
        columns = () if note.option == "dates" else note.columns
        yield _Check(hint.key, text, answers, columns, picked=hint.code != "maybe-categories")
    if personal := [suspect.columns[0] for suspect in suspects if suspect not in matched]:
        text = (
            f"People can be identified from {counted(len(personal), 'column')}: "
            f"{quoted(personal, 8)}. Such columns are shown and saved, though not matched on. "
            "Consider removing them from the file."
        )
        yield _Check(f"personal {quoted(personal, 8)}", literal(text))


def _answers(draft: Draft, hint: Notice) -> dict[str, _Answer]:
    note = hint
    if note.remedy and note.option == "missing" and (mark := note.remedy.value.rpartition("=")[2]):
        return {f"Read {mark} as blank": lambda names: draft.blanking(names, mark)}
    if note.code == "maybe-dates":
        return {"Read as dates": lambda names: draft.of_kind(names, "date")}
    if note.code == "maybe-categories":
        return {"Read as categories": lambda names: draft.of_kind(names, "category")}
    if note.option == "endpoint":
        return {"Each is an outcome of its own": lambda names: with_endpoints(draft, names[0])}
    if note.option == "dates":
        return {
            "Day first": lambda _: draft.choosing(dates="day-first"),
            "Month first": lambda _: draft.choosing(dates="month-first"),
        }
    if note.option == "decimal":
        return {
            f"Decimal {mark}": partial(_set, draft, "decimals", mark) for mark in ("point", "comma")
        }
    if note.option == "unit" and (unit := unit_in_cells(draft.cases, note.columns[0])):
        return {f"The whole column is in {unit}": partial(_set, draft, "units", unit)}
    return {}


def _set(draft: Draft, choice: str, value: str, names: Sequence[str]) -> Draft:
    return draft.choosing(**{choice: getattr(draft.choices, choice) | dict.fromkeys(names, value)})


def _set_aside(draft: Draft, names: Sequence[str]) -> Draft:
    return draft.under(with_role(draft.choices, draft.cases.schema, names[0], "shown"))
