"""Controls that keep their value through a visit to another page, and through a reload."""

from collections.abc import Container
from typing import Any

import streamlit as st


def remembered(
    store: dict[str, Any], key: str, default: Any = None, among: Container[Any] | None = None
) -> dict[str, Any]:
    """The arguments that tie a control, which takes no default of its own, to ``store[key]``.

    A kept choice that is no longer ``among`` the options gives way to ``default``.
    """
    value = store.get(key, default)
    if among is not None and isinstance(value, list):
        value = [one for one in value if one in among]
    elif among is not None and value not in among:
        value = default
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: store.update({key: st.session_state[key]})}
