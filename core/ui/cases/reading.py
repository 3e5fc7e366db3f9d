"""All that was interpreted in the file, and the settings that undo it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from casekin.protocol.forms import MARKS
from casekin.protocol.protocol import Protocol
from casekin.reading.draft import Draft
from casekin.tables.connections import is_database
from casekin.tables.delimited import SEPARATORS
from casekin.ui.cases.protocol import show_protocol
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
        show_protocol(draft)


def query_field(protocol: Protocol, name: str) -> str:
    return st.text_area(
        "Table or query",
        protocol.sql,
        placeholder="SELECT * FROM admissions WHERE ward = 'ICU'",
        help="Several, with semicolons between them, are read as several files are.",
        key=key(f"{name}-sql"),
    ).strip()


def layout_fields(protocol: Protocol, name: str, database: bool = False) -> Protocol:
    layout = protocol.layout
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
    return replace(
        protocol,
        sql=query_field(protocol, name) if protocol.sql or database else "",
        sheet=tuple(sheets),
        header=header,
        separator=separator,
        encoding=encoding.strip() or None,
        transpose=transpose,
        all_rows=all_rows,
    )


def _show_notes(draft: Draft) -> None:
    if not draft.notes:
        st.write("Nothing had to be interpreted: every cell was taken as it stands.")
    for place, note in enumerate(draft.notes[:_MOST_SHOWN]):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            mendable = note.option != "as-typed"  # that one has its button here
            st.markdown(told(note) if mendable else literal(note.text), width="stretch")
            if note.option == "as-typed" and draft.files:
                undo = partial(draft.choosing, as_typed=draft.protocol.as_typed + note.columns)
                st.button("Keep as typed", key(f"undo-{place}"), on_click=correct, args=[undo])
    if rest := draft.notes[_MOST_SHOWN:]:
        st.dataframe({"Further notes": [note.text for note in rest]}, alt="Further notes")


def _show_settings(draft: Draft) -> None:
    protocol = draft.protocol
    with st.container(border=True):
        st.markdown("**Settings**")
        if draft.files:
            protocol = layout_fields(protocol, "open", any(map(is_database, draft.files)))
            left, right = st.columns(2)
            with left:
                decimal = _optional(
                    "Decimal mark", ["point", "comma"], protocol.decimal.get(""), "open"
                )
            with right:
                dates = _optional("Dates", ["day-first", "month-first"], protocol.dates, "open")
            kept = st.multiselect(
                "Columns kept as typed", protocol.as_typed, protocol.as_typed, key=key("as-typed")
            )
            by_column = {n: m for n, m in {**protocol.decimal, "": decimal}.items() if m}
            protocol = replace(protocol, decimal=by_column, dates=dates, as_typed=tuple(kept))
        else:
            st.caption("To change how the file itself is read, open it again.")
        marks = [
            f"{c}={mark}" if c else mark for c, own in protocol.missing.items() for mark in own
        ]
        marks = st.multiselect(
            "Values that mean not recorded",
            marks,
            marks,
            placeholder="Type 999, or chol=0 for one column",
            accept_new_options=True,
            key=key("missing"),
        )
        protocol = replace(protocol, missing=MARKS.read(marks))
        st.button(
            "Read again",
            type="primary",
            disabled=protocol == draft.protocol,
            on_click=correct,
            args=[partial(draft.read_again, protocol)],
        )


def _optional(label: str, options: list[str], current: str | None, name: str) -> str | None:
    index = options.index(current) if current in options else None
    return st.selectbox(label, options, index, placeholder=_DETECT, key=key(f"{name}-{label}"))
