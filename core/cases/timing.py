"""What the user has said about time, and the recipe that a cohort keeps of it."""

from dataclasses import dataclass
from typing import Literal

from casekin.storable import storable

RECORDS = "records"
"""The key of the attachment, and the view of what plain records give."""


@storable("time-choices")
@dataclass(frozen=True)
class TimeChoices:
    """The options of ``read_cases`` by the same names, as they were typed."""

    at: str = ""
    visit: str = ""
    look_back: str = ""
    event_codes: tuple[str, ...] = ()
    within: str = ""
    observed_until: str = ""
    loose: bool = False
    """Whether the records' ids may be written differently from those of the cases."""


@storable("timing")
@dataclass(frozen=True)
class Timing:
    """How records become features, for the cohort, added cases and a patient alike.

    Times are in seconds: since 1970 if ``dated``, and else since each patient's own zero. Where
    the ``unit`` of bare numbers is not known either, they are just those numbers.
    """

    choices: TimeChoices
    key: str
    """The column of the cases that the records' ids are found in."""
    dated: bool = False
    unit: str = ""
    start: Literal["column", "fixed", "first record", "last record"] = "last record"
    """The index time is this, plus ``offset``. The last record stands in for none at all."""
    column: str = ""
    offset: float = 0.0
    look_back: float = 0.0
    events: tuple[str, ...] = ()
    """The names and codes of the records that are the event."""
    within: float = 0.0
    observed_until: str = ""
    standard: str = ""
    headings: tuple[tuple[str, str], ...] = ()
    date_order: str = ""
    missing: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Values that mean not recorded, by measure, or under ``""`` for all."""
    zone: float | None = None
    """Of a fixed index time that has one: the seconds by which its clock is ahead of UTC."""
    died: str = ""
    """A column that was taken for the date of death by its values, and not by its name."""
    same_day: bool = False
    """Whether a record with no hour is known at an index time of that same bare date."""
    by_filing: bool = True
    """Whether a record counts only from when it was filed, where the records say that."""

    @property
    def visits(self) -> bool:
        return bool(self.choices.visit)

    @property
    def has_index(self) -> bool:
        return self.start != "last record"

    @property
    def moment(self) -> str:
        """The index time as a sentence names it."""
        return "the visit" if self.visits else "the index time"
