"""Which column holds the treatment, and how it was assigned."""

from dataclasses import dataclass

from casekin.storable import storable


@storable("treatment")
@dataclass(frozen=True)
class Treatment:
    column: str
    reference: str = ""
    """The option that the others are set against; empty to leave that to their names."""
    randomised: bool = False
    later: tuple[str, ...] = ()
    """Columns known only after it."""
