"""Scores a block of queries with one index, and puts each query's nearest in order."""

from functools import cached_property

import numpy as np

from casekin.arrays import Bools, Codes, Floats, Ints, sets_at, wholly_blank
from casekin.cases.casebase import CaseBase
from casekin.distances.base import (
    Distance,
    Origin,
    Points,
    Searcher,
    take,
)
from casekin.distances.merging import Merged, MergedSearcher
from casekin.distances.nearest import Wanted, closest
from casekin.distances.recipe import Recipe
from casekin.distances.steered import Steered, SteeredSearcher, steer
from casekin.preparation.encoding import Encoding
from casekin.retrieval.learning import Index
from casekin.retrieval.queries import Queries
from casekin.retrieval.ties import NearestRows, Ties
from casekin.retrieval.visits import closest_visits

_REFERENCES = 500


class Scorer:
    """An index under the recipe's view weights and steering."""

    def __init__(
        self,
        index: Index,
        cases: CaseBase,
        encoding: Encoding,
        codes: Codes,
        distance: Distance,
        recipe: Recipe,
        ties: Ties,
    ) -> None:
        self._index = index
        self._cases = cases
        self._visits = bool(cases.schema.timing and cases.schema.timing.visits)
        self._ties = ties
        self.unsteered = index.model
        if recipe.view_weights and isinstance(index.model, Merged):
            self.unsteered = index.model.weighted(recipe.view_weights)
        self.model, self._points = self.unsteered, index.points
        if recipe.steering:
            references = np.argsort(ties.lots)[:_REFERENCES] if distance.expects_blanks else None
            self.model, self._points = steer(
                self.unsteered, index.points, codes, encoding, recipe, references
            )

    @cached_property
    def searcher(self) -> Searcher:
        searcher = self._index.searcher
        if isinstance(searcher, MergedSearcher) and isinstance(self.unsteered, Merged):
            searcher = searcher.under(self.unsteered)
        if isinstance(self.model, Steered):
            return SteeredSearcher(self.model, self._points, searcher)
        return searcher

    def cells(self, k: int) -> int:
        """About how many distances the search for one query's ``k`` nearest holds."""
        scans = self._visits or self.searcher.scans
        return len(self._cases) if scans else min(len(self._cases), max(k, len(self._cases) // 30))

    def nearest(
        self, asked: Queries, which: Ints, k: int, allowed: Bools, rng: np.random.Generator | None
    ) -> list[NearestRows]:
        queries, codes, rows = self._place(asked, which), asked.codes[which], asked.rows[which]
        if rng is not None:
            queries = self.model.resampled(queries, rng)
        patients = self._cases.patients
        wanted = Wanted(
            int(min(k, len(patients))), allowed, patients, np.where(rows < 0, -1, patients[rows])
        )
        if self._visits:
            visits = closest_visits(self.searcher.distances(queries), wanted, self._ties.lots)
            found = closest(visits, self.model.unrelated, wanted)
        else:
            found = self.searcher.nearest(queries, wanted)
        for query in np.flatnonzero(wholly_blank(codes)):
            found[query] = np.zeros(0, np.int64), np.zeros(0)
        return [
            self._ties.first(codes[query : query + 1], candidates, wanted, wanted.barred[query])
            for query, candidates in enumerate(found)
        ]

    def distances(self, asked: Queries, which: Ints, among: Ints | None) -> Floats:
        queries = self._place(asked, which)
        if among is None:
            return self.searcher.distances(queries)
        return self.model.distances(queries, take(self._points, among))

    def view_distances(self, query: Queries, among: Ints) -> dict[str, Floats]:
        if not isinstance(self.unsteered, Merged):
            return {}
        by_view = self.unsteered.by_view(
            self._place(query, np.arange(1)), take(self._points, among)
        )
        return {view: distances[0] for view, distances in by_view.items()}

    def _place(self, asked: Queries, which: Ints) -> Points:
        rows, sets = asked.rows[which], sets_at(asked.sets, which)
        patients = np.where(rows < 0, -1, self._index.patients[rows])
        return self.model.place(asked.codes[which], Origin(np.full(len(rows), -1), patients, sets))
