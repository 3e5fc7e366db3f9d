"""All that was interpreted in the file, and the settings that undo it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from casekin.reading.choices import Choices, missing_marks
from casekin.reading.draft import Draft
from casekin.tables.delimited import SEPARATORS
from casekin.tables.table import Layout
from casekin.ui.cases.state import correct, key
from casekin.ui.remedies import told
from casekin.ui.text import literal

_MOST_SHOWN = 40
_DETECT = "Work it out"


def show_reading(draft: Draft) -> None:
    notes, settings = st.columns([3, 2], gap="large")
    with notes:
        _show_notes(draft)
    with settings:
        _show_settings(draft)


def layout_fields(layout: Layout, name: str) -> Layout:
    left, right = st.columns(2)
    header = left.number_input(
        "Row of column names",
        0,
        value=layout.header,
        placeholder=_DETECT,
        help="0 if the columns have no names.",
        key=key(f"{name}-header"),
    )
    sheets = right.multiselect(
        "Sheets",
        layout.sheets,
        layout.sheets,
        placeholder="Type a name, or all",
        accept_new_options=True,
        key=key(f"{name}-sheets"),
    )
    with left:
        separator = _optional("Separator", list(SEPARATORS), layout.separator, name)
    encoding = right.text_input(
        "Encoding", layout.encoding or "", placeholder=_DETECT, key=key(f"{name}-encoding")
    )
    transpose = st.checkbox(
        "The cases are in columns, as in a gene matrix", layout.transpose, key(f"{name}-transpose")
    )
    all_rows = st.checkbox(
        "Keep rows that look like totals or footnotes", layout.all_rows, key(f"{name}-all-rows")
    )
    given = Layout(tuple(sheets), header, separator, encoding.strip() or None, transpose, all_rows)
    return replace(given, join=layout.join, ids=layout.ids)


def _show_notes(draft: Draft) -> None:
    if not draft.notes:
        st.write("Nothing had to be interpreted: every cell was taken as it stands.")
    for place, note in enumerate(draft.notes[:_MOST_SHOWN]):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            mendable = note.option != "as-typed"  # that one has its button here
            st.markdown(told(note) if mendable else literal(note.text), width="stretch")
            if note.option == "as-typed" and draft.files:
                undo = partial(draft.choosing, as_typed=draft.choices.as_typed + note.columns)
                st.button("Keep as typed", key(f"undo-{place}"), on_click=correct, args=[undo])
    if rest := draft.notes[_MOST_SHOWN:]:
        st.dataframe({"Further notes": [note.text for note in rest]}, alt="Further notes")


def _show_settings(draft: Draft) -> None:
    choices, layout = draft.choices, draft.layout
    with st.container(border=True):
        st.markdown("**Settings**")
        if draft.files:
            layout = layout_fields(layout, "open")
            left, right = st.columns(2)
            with left:
                decimal = _optional("Decimal mark", ["point", "comma"], choices.decimal, "open")
            with right:
                dates = _optional("Dates", ["day-first", "month-first"], choices.dates, "open")
            kept = st.multiselect(
                "Columns kept as typed", choices.as_typed, choices.as_typed, key=key("as-typed")
            )
            choices = replace(choices, decimal=decimal, dates=dates, as_typed=tuple(kept))
        else:
            st.caption("To change how the file itself is read, open it again.")
        marks = [f"{c}={mark}" if c else mark for c, own in choices.missing.items() for mark in own]
        marks = st.multiselect(
            "Values that mean not recorded",
            marks,
            marks,
            placeholder="Type 999, or chol=0 for one column",
            accept_new_options=True,
            key=key("missing"),
        )
        choices = replace(choices, missing=missing_marks(marks))
        st.button(
            "Read again",
            type="primary",
            disabled=(choices, layout) == (draft.choices, draft.layout),
            on_click=correct,
            args=[partial(_read_again, draft, layout, choices)],
        )


def _optional(label: str, options: list[str], current: str | None, name: str) -> str | None:
    index = options.index(current) if current in options else None
    return st.selectbox(label, options, index, placeholder=_DETECT, key=key(f"{name}-{label}"))


def _read_again(draft: Draft, layout: Layout, choices: Choices) -> Draft:
    if layout == draft.layout:
        return draft.under(choices)
    plain = Choices(decimal=choices.decimal, dates=choices.dates)
    fresh = Draft.of_files(draft.files, layout, plain, draft.cases.schema.encoded)
    # Under another layout the columns may be others, and then no earlier choice applies.
    same = all(
        set(new.columns) == set(old.columns)
        for new, old in zip(fresh.tables, draft.tables, strict=False)
    )
    return fresh.under(choices) if same else fresh
