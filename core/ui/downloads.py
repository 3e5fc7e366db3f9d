"""The one way in which a page offers a download."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from casekin.ui.gate import fragment
from casekin.ui.state import tab


def download_button(
    label: str,
    make: Callable[[], bytes | str],
    file_name: str,
    mime: str | None = None,
    **options: Any,
) -> None:
    """``make`` runs at the click, if the user may still have what the page was drawn from."""
    own = tab()
    edition = own.drawn

    def checked() -> bytes | str:
        own.check(edition)
        data = make()
        own.check(edition)  # a large file takes long enough for an erasure to come between
        return data

    # As a fragment, a click costs next to nothing, and yet brings an outdated page up to date.
    @fragment
    def show() -> None:
        st.download_button(label, checked, file_name, mime, **options)

    with st.container(width=options.get("width", "content")):
        show()
