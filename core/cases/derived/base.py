"""What every derivation offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Bools

NO_YES = ("no", "yes")


class Derivation(ABC):
    """A stored recipe for one column, applied alike to the cohort, added cases and a patient.

    A row's value depends on that case alone, so it tells nothing of another patient.
    """

    @property
    @abstractmethod
    def sources(self) -> tuple[str, ...]:
        """The columns that it reads. They come before its own in the schema."""

    @property
    @abstractmethod
    def description(self) -> str:
        """Such as "days from diagnosed to last contact"."""

    @property
    def has_own_levels(self) -> bool:
        """Whether its categories come from the cases, and not from the recipe."""
        return False

    def is_used(self, values: pd.Series) -> bool:
        """Whether any case calls for the column. If none does, its name may be somebody's own."""
        return True


class Formula(Derivation):
    """A derivation from the cells of the same row. Any other is worked out by its source."""

    @abstractmethod
    def apply(self, *sources: pd.Series) -> Any:
        """The values, as floats or a categorical. Blank sources give a blank."""

    def remark(self, text: str, siblings: Sequence["Formula"]) -> str:
        """What is lost of a source's text by ``siblings``, all the derivations that read it."""
        return ""


def no_or_yes(yes: Bools, known: Bools) -> pd.Categorical:
    return pd.Categorical.from_codes(np.where(known, yes, -1), pd.Index(NO_YES, dtype="str"))


def filled(first: Any, second: Any) -> Any:
    """``first``, with the values of ``second`` in its blanks."""
    if isinstance(first, np.ndarray):
        return np.where(np.isnan(first), second, first)
    texts = pd.Series(first, dtype=object).fillna(pd.Series(second, dtype=object))
    if not isinstance(first, pd.Categorical):
        return pd.array(texts, dtype="str")
    levels = pd.Index([*first.categories, *second.categories], dtype="str").unique()
    return pd.Categorical(texts, levels)


def free_name(name: str, taken: Collection[str]) -> str:
    """A derived column never takes the place of another."""
    names = (name if copy == 1 else f"{name} ({copy})" for copy in range(1, len(taken) + 2))
    return next(free for free in names if free not in taken)
