"""What cases carry beside their columns, such as timed records or the previews of their scans."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Self, TypeVar

import numpy as np

from casekin.arrays import Ints


class Attachment(ABC):
    """Something for each row of the cases, or of new patients. No distance ever reads it.

    A subclass is a frozen ``@storable`` dataclass, and so is saved with the project.
    """

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """For these rows, in this order; a row of -1 has nothing.

        Nothing of the other rows may remain, as this is also how a patient is erased.
        """

    @abstractmethod
    def updated(self, further: Self) -> Self:
        """With what ``further``, which is for the same rows, adds to each or puts in its place."""


Attachments = dict[str, Attachment]
"""By a key that starts with the kind, such as ``records`` or ``image:scan``."""

A = TypeVar("A", bound=Attachment)


def taken(attachments: Attachments, rows: Ints) -> Attachments:
    return {key: one.take(rows) for key, one in attachments.items()}


def of_kind(attachments: Mapping[str, Attachment], kind: type[A]) -> dict[str, A]:
    return {key: one for key, one in attachments.items() if isinstance(one, kind)}


def merged(stored: Attachments, further: Attachments, count: int, places: Ints) -> Attachments:
    """For ``count`` stored cases and the new ones after them.

    ``places`` has the row that each of the further cases goes to, or -1 for one that is left out.
    """
    rows = np.arange(max(count, places.max(initial=-1) + 1))
    theirs = np.full(len(rows), -1)
    theirs[places[places >= 0]] = np.flatnonzero(places >= 0)
    own, more = taken(stored, np.where(rows < count, rows, -1)), taken(further, theirs)
    return more | {key: one.updated(more[key]) if key in more else one for key, one in own.items()}
