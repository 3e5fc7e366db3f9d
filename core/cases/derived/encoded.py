"""The columns that stand for a scan or a note: its measures, its terms or an encoder's vector."""

from dataclasses import dataclass, field

from casekin.cases.derived.base import Derivation
from casekin.pretrained import Pretrained
from casekin.storable import storable

WORDING, MEANING, APPEARANCE = "wording", "meaning", "appearance"
Grids = tuple[tuple[float, ...], ...]
"""The spacings that scans are brought to."""


@storable("encoded")
@dataclass(frozen=True)
class Encoded(Derivation):
    """One ``part`` of a view of scans or notes. With no part, the view as a whole.

    Its values need the files or an encoder, so ``sources.encoded`` works them out once, as a table
    is read. From then on they are kept.
    """

    source: str
    is_scan: bool
    mask: str = ""
    encoder: Pretrained | None = None
    part: str = ""
    grids: Grids = field(default=(), compare=False)
    """The spacing that its scans are brought to, chosen when the cohort is read."""
    outdated: bool = field(default=False, compare=False)
    """Whether its stored values come from a method that has since been corrected."""

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source, self.mask) if self.mask else (self.source,)

    @property
    def description(self) -> str:
        return f"the {self.part} of {self.source}"

    @property
    def column(self) -> str:
        return f"{self.source}:{self.part}"

    @property
    def packed(self) -> bool:
        """Whether a cell holds terms or a vector, which mean nothing to a reader."""
        return self.part in (WORDING, MEANING, APPEARANCE)

    @property
    def method(self) -> str:
        within = f" within {self.mask}" if self.mask else ""
        spacings = (" × ".join(f"{step:g}" for step in grid[::-1]) for grid in self.grids)
        at = f" at a spacing of {' or '.join(spacings)} mm" if self.grids else ""
        if self.encoder:
            return f"encoded by {self.encoder.title}" + (
                f", and measured{within}{at}" * bool(within)
            )
        return (
            f"compared by built-in measures{within}{at}"
            if self.is_scan
            else "compared by its words"
        )
