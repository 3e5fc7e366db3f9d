"""The one way in which a page offers a download."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from casekin.errors import CasekinError
from casekin.ui.gate import fragment
from casekin.ui.state import tab


def download_button(
    label: str,
    make: Callable[[], bytes | str],
    file_name: str,
    mime: str | None = None,
    *,
    recorded: bool = False,
    **options: Any,
) -> None:
    """``make`` runs at the click, if the user may still have what the page was drawn from.

    The download goes into the history, unless ``make`` has ``recorded`` it there itself.
    """
    own = tab()
    edition = own.drawn

    def checked() -> bytes | str:
        own.check(edition)
        data = make()
        own.check(edition)  # a large file takes long enough for an erasure to come between
        if own.work.project and not recorded:
            own.work.record("export", {"what": label, "file": file_name})
        return data

    def clicked() -> None:
        """The download itself has no way to say why it failed."""
        try:
            own.check(edition)
        except CasekinError as error:
            own.refuse(error)

    @fragment  # so that a click costs next to nothing
    def show() -> None:
        st.download_button(label, checked, file_name, mime, on_click=clicked, **options)

    with st.container(width=options.get("width", "content")):
        show()
