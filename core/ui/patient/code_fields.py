"""A field for a set of codes, searched by name or by code."""

from collections.abc import Callable

import streamlit as st

from casekin.cases.codes.coding import UNFILLED
from casekin.preparation.vocabulary import Vocabulary
from casekin.tables.text import fold
from casekin.ui.text import literal


def show_code_field(
    vocabulary: Vocabulary, title: str, cell: str, key: str, change: Callable[[str], None]
) -> None:
    """``change`` gets the new cell. Any code can be typed, and a whole list pasted."""
    coding = vocabulary.coding
    typed = vocabulary.spellings | coding.spellings(cell)
    codes = [coding.code_of(item) or UNFILLED for item in coding.items(cell)] if cell else []
    chosen = [code for code in dict.fromkeys(codes) if code != UNFILLED or coding.ranked]

    def label(code: str) -> str:
        name = coding.title(code, typed)
        return name if code in name or code == fold(name) else f"{name} ({code})"

    def changed() -> None:
        mark = coding.separator if coding.separator != "," else ";"
        change(mark.join(typed.get(code, code) for code in st.session_state[key]))

    st.session_state.setdefault(key, chosen)
    st.multiselect(
        literal(title),
        list(dict.fromkeys([*vocabulary.offered, *st.session_state[key]])),
        format_func=label,
        key=key,
        on_change=changed,
        placeholder="Search by name or code",
        help="The first is the main one." if coding.ranked else None,
        accept_new_options=True,
        select_all=False,
        filter_mode="contains",
    )
