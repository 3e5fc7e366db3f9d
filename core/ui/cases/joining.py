"""How several files or sheets were put together, and the controls that change it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd
import streamlit as st

from casekin.reading.draft import Draft
from casekin.reading.joins.joining import pair, repeated_ids, view_names
from casekin.reading.joins.pairing import Pairing
from casekin.tables.export import csv_bytes
from casekin.tables.table import Table
from casekin.tables.text import counted
from casekin.ui.cases.state import correct, key
from casekin.ui.downloads import download_button
from casekin.ui.state import workspace
from casekin.ui.text import literal

_TITLE = "How the files were joined"
_COLUMNS_OFFERED = 500


def show_joining(draft: Draft) -> None:
    """Draws nothing for a single table."""
    tables, protocol = draft.tables, draft.protocol
    if not draft.files:
        _show_record(draft)
    elif len(tables) == 1:
        for name in repeated_ids(tables[0], protocol.id)[-1:]:
            _show_sheets(draft, name)
    elif draft.layout.ids == "separate":
        with st.expander(f"{_TITLE}: stacked, each with its own patients", icon=":material/join:"):
            _offer(draft, "The same id is the same patient", ids=None)
    else:
        pairing = workspace().cached(
            ("pairing", draft.cases),
            lambda: pair(tables, protocol.id, draft.layout, protocol.patient),
        )
        _show_files(draft, pairing)


def key_fields(tables: Sequence[Table], keys: Sequence[str | None], name: str) -> tuple[str, ...]:
    """A choice of column for each file, as ``Layout.join``. It is empty until all are chosen."""
    chosen = []
    for place, (table, view, own) in enumerate(zip(tables, view_names(tables), keys, strict=True)):
        names = list(dict.fromkeys(filter(None, [own, *islice(table.columns, _COLUMNS_OFFERED)])))
        label = f"The id in {literal(table.name)}"
        column = st.selectbox(label, names, 0 if own else None, key=f"{name}-{place}", width=240)
        chosen.append(column and f"{view}={column}")
    return tuple(filter(None, chosen)) if all(chosen) else ()


def _show_record(draft: Draft) -> None:
    """A project keeps what was said of its join, but not the files."""
    if notes := [note for note in draft.notes if note.option in ("join", "ids")]:
        with st.expander(_TITLE, icon=":material/join:"):
            for note in notes:
                st.write(literal(note.text))
            st.caption("To join them in another way, open the files again.")


def _show_files(draft: Draft, pairing: Pairing) -> None:
    summary = f"{pairing.complete:,} of {len(pairing):,} cases are in every file"
    if pairing.stacks:
        summary = "stacked, as they have the same columns"
    with st.expander(f"{_TITLE}: {summary}", expanded=True, icon=":material/join:"):
        steering, missing = st.columns([3, 2], gap="large")
        with steering:
            with st.container(horizontal=True, vertical_alignment="bottom"):
                join = key_fields(pairing.tables, pairing.keys, key("join"))
                _offer(draft, "Join on these", join=join)
            if pairing.by_row and not draft.layout.join:
                _ask("These columns only count the rows. Is the same number the same patient?")
            if pairing.alike:
                _show_alike(draft, pairing)
        with missing:
            if not pairing.stacks:
                _show_missing(pairing)


def _show_alike(draft: Draft, pairing: Pairing) -> None:
    given, other = next(iter(pairing.alike.items()))
    verb = "is" if len(pairing.alike) == 1 else "are"
    text = f"{counted(len(pairing.alike), 'id')} {verb} written differently, such as "
    text += f"“{literal(given)}” and “{literal(other)}”."
    if draft.layout.ids is None:
        _ask(f"{text} Are they the same cases?")
    else:
        st.write(f"{text} They were {'joined' if draft.layout.ids == 'loose' else 'kept apart'}.")
    with st.container(horizontal=True):
        for label, ids in (("They are the same cases", "loose"), ("Keep them apart", "exact")):
            if ids != draft.layout.ids:
                _offer(draft, label, ids=ids)


def _show_missing(pairing: Pairing) -> None:
    missing = pd.DataFrame(pairing.missing(), columns=["Case", "Missing from"])
    if missing.empty:
        st.write(":material/check_circle: Nobody is missing from any file.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        cases = counted(missing["Case"].nunique(), "case")
        st.caption(f"{cases} missing from a file, and kept with blanks there")
        download_button("Download", partial(csv_bytes, missing), "missing.csv", "text/csv")
    st.dataframe(missing, hide_index=True, height=145, alt="Cases that a file lacks")


def _show_sheets(draft: Draft, name: str) -> None:
    same = draft.protocol.patient == name
    taken = "one patient" if same else "different patients"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f":material/join: The sheets were stacked. The same “{literal(name)}” in two sheets "
            f"is taken for **{taken}**.",
            width="stretch",
        )
        change = partial(draft.choosing, id=None, patient=None if same else name)
        label = "They are different patients" if same else "They are the same patient"
        st.button(label, key("join-sheets"), on_click=correct, args=[change])


def _ask(text: str) -> None:
    st.warning(text, icon=":material/help:")


def _offer(draft: Draft, label: str, **changes: Any) -> None:
    again = partial(draft.read_again, replace(draft.protocol, **changes))
    st.button(label, key(label), on_click=correct, args=[again])
