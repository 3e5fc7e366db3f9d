"""What the three views draw: some cases, their positions and their links."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial.distance import squareform

from casekin.arrays import Floats, Ints
from casekin.cohort import graphs
from casekin.cohort.grouping import Grouping
from casekin.cohort.layout import lay_out, place_among
from casekin.cohort.sampling import in_id_order, sample
from casekin.cohort.space import CaseSpace
from casekin.progress import Progress, part, silent
from casekin.retrieval.queries import Queries

GraphKind = Literal["relative", "nearest", "threshold"]

MOST_LINKS = 8000
_PATIENT_LINKS = 5
_ASKED_PER_GROUP, _COUNTED_LINKS = 100, 10


@dataclass(frozen=True, eq=False)
class Links:
    directed: bool
    edges: Ints
    """Pairs of positions in the drawing."""
    similarities: Floats
    found: int
    """How many there were before the weakest were dropped to keep the picture drawable."""


@dataclass(frozen=True, eq=False)
class Visitor:
    """The current patient in a drawing."""

    place: Floats
    nearest: Ints
    """Positions in the drawing, nearest first."""


@dataclass(frozen=True, eq=False)
class Drawing:
    space: CaseSpace
    rows: Ints
    """In id order."""
    total: int
    """The number of cases that ``rows`` are a sample of."""
    similarities: Floats
    places: Floats

    def only(self, rows: Ints) -> "Drawing":
        """Some of the cases, each where it was."""
        kept = np.flatnonzero(np.isin(self.rows, rows))
        among = self.similarities[np.ix_(kept, kept)]
        return Drawing(self.space, self.rows[kept], len(rows), among, self.places[kept])

    def thinned(self, most: int, keep: Ints) -> "Drawing":
        """A sample of the cases that includes ``keep``."""
        return replace(self.only(_sample_with(self.space, self.rows, most, keep)), total=self.total)

    def links(self, kind: GraphKind, k: int, least: float) -> Links:
        """The graph's edges that have at least the similarity ``least``."""
        similarities = self.similarities if kind == "nearest" else self._mutual
        if kind == "nearest":
            edges = graphs.nearest_edges(1 - self.similarities, k, unrelated=1.0)
        elif kind == "relative":
            edges = self._relative_edges
        else:
            edges = graphs.threshold_edges(1 - self.similarities, 1 - least, unrelated=1.0)
        strengths = similarities[tuple(edges.T)]
        kept = np.flatnonzero(strengths >= least - 1e-12)
        drawn = np.sort(kept[np.argsort(-strengths[kept], kind="stable")[:MOST_LINKS]])
        return Links(kind == "nearest", edges[drawn], strengths[drawn], len(kept))

    @cached_property
    def readable_threshold(self) -> float:
        """The similarity that leaves about three links for each case."""
        pairs = np.nan_to_num(squareform(self._mutual, checks=False))
        weakest = np.sort(pairs)[-3 * len(self.rows) :].min(initial=1.0)
        return float(np.floor(weakest * 100) / 100)

    def visitor(self, query: Queries) -> Visitor | None:
        """None if the patient shares nothing with any case in the drawing."""
        matcher = self.space.matcher
        allowed = np.zeros(len(matcher.cases), dtype=bool)
        allowed[self.rows] = True
        near = matcher.search(query, _PATIENT_LINKS, allowed=allowed)[0]
        if not len(near):
            return None
        ranks = matcher.cases.id_ranks
        nearest = np.searchsorted(ranks[self.rows], ranks[near.rows])
        own = self.places[self.rows == query.rows[0]]
        if len(own) and matcher.cases.ids[query.rows[0]] == query.ids[0]:
            return Visitor(own[0], nearest)
        weights = matcher.similarity(near.distances) + 1e-9
        return Visitor(place_among(self.places[nearest], weights), nearest)

    @cached_property
    def _mutual(self) -> Floats:
        return 1 - graphs.symmetric(1 - self.similarities)

    @cached_property
    def _relative_edges(self) -> Ints:
        return graphs.relative_neighbourhood_edges(1 - self.similarities, unrelated=1.0)


def arrange(
    space: CaseSpace, rows: Ints, keep: Ints, most: int | None = None, progress: Progress = silent
) -> Drawing:
    """A drawing of ``rows``, or of a sample of them that includes ``keep``."""
    drawn = _sample_with(space, rows, min(most or len(rows), len(space.core)), keep)
    similarities = space.among(drawn, part(progress, 0, 0.5))
    places = lay_out(similarities, space.coordinates[drawn], part(progress, 0.5, 1))
    return Drawing(space, drawn, len(rows), similarities, places)


def _sample_with(space: CaseSpace, rows: Ints, most: int, keep: Ints) -> Ints:
    cases = space.matcher.cases
    return in_id_order(cases, np.union1d(sample(cases, rows, most), keep[np.isin(keep, rows)]))


def group_links(grouping: Grouping) -> Floats:
    """Groups by groups: where the nearest neighbours of a sample of each group's cases are."""
    matcher, count = grouping.space.matcher, len(grouping.numbers)
    shares = np.zeros((count, count))
    for number in grouping.numbers:
        asked = sample(matcher.cases, grouping.members(number), _ASKED_PER_GROUP)
        found = matcher.search(matcher.stored(asked), _COUNTED_LINKS)
        labels = grouping.labels[np.concatenate([near.rows for near in found])]
        shares[number - 1] = np.bincount(labels - 1, minlength=count) / max(len(labels), 1)
    return shares


def neighbours_by_group(grouping: Grouping, query: Queries) -> Ints:
    """How many of one patient's closest cases are in each group."""
    near = grouping.space.matcher.search(query, _COUNTED_LINKS)[0]
    return np.bincount(grouping.labels[near.rows] - 1, minlength=len(grouping.numbers))
