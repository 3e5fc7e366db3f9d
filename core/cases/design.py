"""What the user has said of how the cohort was drawn and observed."""

from dataclasses import dataclass

from casekin.storable import storable


@storable("design")
@dataclass(frozen=True)
class Design:
    """Columns by their exact names, as the options of the same names give them."""

    entry: str = ""
    followed_until: str = ""
    treated_at: str = ""
    weight: str = ""
    closed_on: str = ""
    """In place of ``followed_until``, one date for all cases, in ISO 8601."""

    @property
    def times(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.entry, self.followed_until, self.treated_at)))

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.times, self.weight) if self.weight else self.times
