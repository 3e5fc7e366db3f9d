"""Takes whole pages and fragments through the gate. Callbacks meet it in the workspace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, wraps
from typing import Any, ParamSpec, overload

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from casekin.errors import CasekinError
from casekin.ui.state import tab

P = ParamSpec("P")


@contextmanager
def whole_page() -> Iterator[None]:
    own = tab()
    if own.work.kept("gate", object) is not own.cases_drawn:  # it lasts until the cases change
        own.cases_drawn = own.work.kept("gate", object)
        _drop_callbacks()
    with own.drawing():
        yield
    if own.drawn != own.edition:  # by a job, say: the page would show parts of two states
        st.rerun()


def _drop_callbacks() -> None:
    """Those of earlier pages hold other cases, and Streamlit has no public way to be rid of them.

    It keeps the callback of a widget that has left the page, and runs it when a message that was
    already on its way brings that widget's unchanged value. Widgets that are drawn get new ones.
    """
    if context := get_script_run_ctx():
        widgets = context.session_state._state._new_widget_state.widget_metadata
        for name, widget in list(widgets.items()):
            widgets[name] = replace(
                widget, callback=None, callbacks=None, callback_args=None, callback_kwargs=None
            )


@overload
def fragment(show: Callable[P, None], **options: Any) -> Callable[P, None]: ...
@overload
def fragment(**options: Any) -> Callable[[Callable[P, None]], Callable[P, None]]: ...
def fragment(show: Callable[..., None] | None = None, **options: Any) -> Any:
    """``st.fragment``, but the whole page reruns once what the fragment holds is out of date."""
    if show is None:
        return partial(fragment, **options)

    @wraps(show)
    def draw(*arguments: Any, **named: Any) -> None:
        own = tab()
        edition, first = own.drawn, True

        @wraps(show)
        def checked() -> None:
            nonlocal first
            if not first:  # the first call is part of a run that has passed the gate
                try:
                    own.check(edition)
                except CasekinError:
                    st.rerun()
            first = False
            show(*arguments, **named)

        st.fragment(checked, **options)()

    return draw
