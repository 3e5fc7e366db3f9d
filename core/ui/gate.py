"""Takes whole pages and fragments through the gate. Callbacks meet it in the workspace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from typing import Any, ParamSpec, overload

import streamlit as st

from casekin.errors import CasekinError
from casekin.project.gate import Missed, Outdated
from casekin.ui import internals
from casekin.ui.state import BrowserTab, tab

P = ParamSpec("P")


@contextmanager
def whole_page() -> Iterator[None]:
    own = tab()
    refusal = own.refusal
    with _no_click_lost(own):
        if own.work.kept("gate", object) is not own.cases_drawn:  # it lasts until the cases change
            own.cases_drawn = own.work.kept("gate", object)
            internals.drop_callbacks()  # they hold other cases
        with own.drawing():
            yield
    if own.drawn != own.edition:  # by a job, say: the page would show parts of two states
        st.rerun()
    if own.refusal is refusal:  # this page has said so, and stays on the screen
        own.refusal = None


@contextmanager
def _no_click_lost(own: BrowserTab) -> Iterator[None]:
    """Around drawing. A control that is not drawn again cannot act, so its use is refused here."""
    used, outdated = internals.used_controls(), own.seen != own.edition
    # The second half of a double click finds its button gone because the first has acted.
    waiting = used.clicked - own.last_clicked
    if outdated:  # a run that the page itself asks for sees the same changed values again
        waiting = used.clicked | (used.changed - own.last_changed)
    own.last_clicked, own.last_changed = used.clicked or own.last_clicked, used.changed
    try:
        yield
    finally:  # a page may end by asking for another run, which would not know of the click
        if lost := waiting - internals.usable_controls():
            own.refusal = Outdated() if outdated else Missed()
    if lost:
        st.rerun()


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
            if first:  # part of a run that has passed the gate
                first = False
                show(*arguments, **named)
                return
            try:
                own.check(edition)
            except CasekinError:
                if internals.used_controls().clicked:
                    own.refuse(Outdated())
                st.rerun()
            with _no_click_lost(own) if internals.is_only_fragment() else nullcontext():
                show(*arguments, **named)

        st.fragment(checked, **options)()

    return draw
