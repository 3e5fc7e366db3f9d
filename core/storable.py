"""Marks the dataclasses that a project file may hold.

A storable class is a frozen dataclass whose fields are arrays of numbers, JSON values, other
storable objects, or tuples and text-keyed dicts of those. Its tag and field names are part of the
file format: they never change, and a new field needs a default.
"""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)

STORABLE: dict[str, type] = {}


def storable(tag: str) -> Callable[[T], T]:
    """Let a dataclass be saved and opened under ``tag``."""

    def register(cls: T) -> T:
        STORABLE[tag] = cls
        return cls

    return register
