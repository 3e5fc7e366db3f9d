"""Progress, and a way to cancel, while a page encodes the scans and notes of an upload."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st

from casekin.cases.schema import Schema
from casekin.errors import CasekinError
from casekin.sources.scans.reporting import reporting
from casekin.ui.internals import DeltaGenerator
from casekin.ui.state import workspace

TITLE = "Reading the scans and notes"
_CANCELLED = "encoding-cancelled"
_STEP = 0.02

T = TypeVar("T")


def while_encoding(schema: Schema, read: Callable[[], T], key: str | None = None) -> T:
    """Any click stops ``read``. With a ``key`` for the upload, Cancel keeps it from restarting."""
    if not schema.encoded:
        return read()
    if key and st.session_state.get(_CANCELLED) == key:
        st.button("Read them after all", on_click=st.session_state.pop, args=[_CANCELLED, None])
        raise CasekinError("Reading these files was cancelled. Nothing was changed.")
    place = st.empty()
    bars: list[DeltaGenerator] = []
    shown = [0.0]

    def report(done: float) -> None:
        if not bars:
            row = place.container(horizontal=True, vertical_alignment="bottom")
            bars.append(row.progress(0.0, TITLE))
            if key:
                cancel = partial(st.session_state.update, {_CANCELLED: key})
                row.button("Cancel", key=f"cancel-{key}", on_click=cancel)
        if abs(done - shown[0]) >= _STEP:
            bars[0].progress(done, TITLE)
            shown[0] = done

    with reporting(report, remember=workspace().saving):
        result = read()
    place.empty()
    return result
