"""Two distances side by side: the neighbours that they share, and where they part."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from casekin.arrays import Ints
from casekin.cohort.neighbours import nearest_stored
from casekin.cohort.sampling import sample
from casekin.cohort.space import matchable
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher

LISTED = 10
_MOST_ASKED = 1000
_MOST_FEATURES = 10


@dataclass(frozen=True, eq=False)
class Agreement:
    matchers: tuple[Matcher, Matcher]
    rows: Ints
    """The cases that were asked about, in id order."""
    lists: tuple[Ints, Ints]
    """Under each distance, their held-out neighbours; -1 where a list is short."""

    @cached_property
    def shared(self) -> Ints:
        """For each case, the neighbours that are on both lists."""
        first, second = self.lists
        return ((first[:, :, None] == second[:, None, :]).any(axis=2) & (first >= 0)).sum(axis=1)

    @property
    def by_chance(self) -> float:
        """The mean of ``shared`` if one list were drawn by lot."""
        first, second = ((found >= 0).sum(axis=1) for found in self.lists)
        return float((first * second).mean() / max(len(self.matchers[0].cases) - 1, 1))

    @property
    def most_different_first(self) -> Ints:
        """Positions in ``rows``."""
        return np.argsort(self.shared, kind="stable")

    def reliance(self) -> dict[str, tuple[float, float]]:
        """The features whose share in the two distances differs most, with both shares."""
        first, second = (
            {
                matcher.encoding.field_name(f): float(matcher.field_relevance[f])
                for f in matcher.encoding.fields
            }
            for matcher in self.matchers
        )
        names = sorted(first, key=lambda name: -abs(first[name] - second[name]))
        return {name: (first[name], second[name]) for name in names[:_MOST_FEATURES]}


def compare_distances(first: Matcher, second: Matcher, progress: Progress = silent) -> Agreement:
    """Both hold the same cases."""
    rows = sample(first.cases, matchable(first), _MOST_ASKED)
    ours = nearest_stored(first, rows, LISTED, progress=part(progress, 0, 0.5))
    theirs = nearest_stored(second, rows, LISTED, progress=part(progress, 0.5, 1))
    return Agreement((first, second), rows, (ours.rows, theirs.rows))
