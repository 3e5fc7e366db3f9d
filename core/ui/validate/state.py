"""What the Validate page remembers until the cases change."""

from collections.abc import Container
from typing import Any

from casekin.ui.remembering import remembered
from casekin.ui.state import workspace

_KEY = "validate-choice-{}"


def memory() -> dict[str, Any]:
    return workspace().kept("validate", dict)


def kept(name: str, default: Any = None, among: Container[Any] | None = None) -> dict[str, Any]:
    return remembered(memory(), _KEY.format(name), default, among)


def chosen(name: str, default: Any = None) -> Any:
    """What a kept control holds, also while it is not drawn."""
    return memory().get(_KEY.format(name), default)
