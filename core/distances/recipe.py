"""Every choice that decides which cases are similar."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Literal

from casekin.errors import CasekinError
from casekin.storable import storable

Merge = Literal["average", "learned", "concatenate"]
MERGES: tuple[Merge, ...] = ("average", "learned", "concatenate")
MOST_TREES = 10_000


@storable("recipe")
@dataclass(frozen=True)
class Recipe:
    """The same cases and the same recipe give the same answer, in any process."""

    distance: str
    trees: int | None = None
    """None lets the distance choose from the size of the cohort."""
    seed: int = 0
    imputation: str = "none"
    """With "none", a distance that can't take blanks gets the mean or the commonest category."""
    select: int | None = None
    """Keep this many features of each view, those of highest information gain."""
    pairs: int | None = None
    """The most pairs that a pair distance learns from; None is its default budget."""
    pair_share: float = 1.0
    merge: Merge = "average"

    # The fields below re-rank without relearning.
    view_weights: dict[str, float] = field(default_factory=dict)
    """The clinician's weight for each view; empty leaves the weights to ``merge``."""
    feature_weights: dict[str, float] = field(default_factory=dict)
    """Weights of the plain resemblance that steering mixes in; a feature left out has 0."""
    steering: float = 0.0
    """The share of the distance that comes from ``feature_weights``."""

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0, 2**32 - 1)
        for name, most in (("trees", MOST_TREES), ("select", 10**9), ("pairs", 10**7)):
            if (count := getattr(self, name)) is not None:
                check_count(name, count, 1, most)
        if not 0 < self.pair_share <= 1:
            raise CasekinError("The share of pairs must be above 0 and at most 1.")
        if self.merge not in MERGES:
            raise CasekinError(f'Views cannot merge by "{self.merge}". Use {", ".join(MERGES)}.')
        weights = list(self.view_weights.values())
        if weights and not (all(0 <= w < float("inf") for w in weights) and any(weights)):
            raise CasekinError("View weights must be 0 or more, and at least one above 0.")

    def as_learned(self) -> "Recipe":
        """The recipe without what can change after learning."""
        return replace(self, view_weights={}, feature_weights={}, steering=0.0)


def check_count(name: str, count: object, least: int, most: int) -> None:
    whole = isinstance(count, Integral) and not isinstance(count, bool)
    if not (whole and least <= int(count) <= most):  # type: ignore[call-overload]
        raise CasekinError(
            f"{name} must be a whole number from {least} to {most:,}; it is {count!r}."
        )
