"""Distances that count the trees in which two cases share a leaf.

Breiman (2001) and Tsymbal et al. (eq. 2) count every tree alike. The others weigh a shared leaf
by the leaf, by the stored case, or by both.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from casekin.arrays import Array, Codes, Floats
from casekin.distances.base import (
    ANY_OUTCOME,
    SUPERVISED,
    Distance,
    Model,
    Origin,
    Points,
    Searcher,
)
from casekin.distances.nearest import Candidates, Wanted
from casekin.distances.postings import UNWEIGHTED, Postings, shared_directly
from casekin.distances.recipe import Recipe
from casekin.preparation.growing import Forest, grow_forest, growth_for, regrow_forest
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable


@storable("shared-leaves")
@dataclass(frozen=True, eq=False)
class SharedLeaves(Model):
    """1 minus the mean, over the trees that never saw the query's patient, of the shared weight."""

    forest: Forest
    leaf_weights: Floats | None = None
    case_weights: Array | None = None
    """Training cases by trees, float32."""
    stranger_weights: Array | None = None
    """By leaf, float32: the weight of a stored case that the forest was not grown on."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        leaves = self.forest.trees.leaves(codes)
        points = {
            "leaves": leaves,
            "uses": (self.forest.drawn(origin.patients) == 0).view(np.uint8),
        }
        if self.case_weights is not None and self.stranger_weights is not None:
            grown_on = origin.rows[:, None] >= 0
            points["weights"] = np.where(
                grown_on, self.case_weights[origin.rows], self.stranger_weights[leaves]
            )
        return points

    def distances(self, queries: Points, cases: Points) -> Floats:
        weights, totals = self.tree_weights(queries)
        case_weights = cases.get("weights", UNWEIGHTED)
        shared = shared_directly(queries["leaves"], weights, cases["leaves"], case_weights)
        return apart(shared, totals[:, None])

    def tree_weights(self, queries: Points) -> tuple[Array, Floats]:
        """What a shared leaf adds in each tree, and what each query's sums are divided by."""
        uses = queries["uses"]
        totals = np.maximum(uses.sum(axis=1), 1.0)
        if self.leaf_weights is not None:
            return uses * self.leaf_weights[queries["leaves"]], totals
        # Plain counts are summed in 16 bits, which keeps a large cohort's sums in the cache.
        return uses.astype(np.uint16 if self.case_weights is None else float), totals

    def relevance(self) -> Floats:
        return self.forest.gains

    @property
    def unrelated(self) -> float:
        return 1.0

    def searcher(self, cases: Points) -> Searcher:
        return LeafSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        return queries | {"uses": queries["uses"] * rng.poisson(size=queries["uses"].shape)}


@storable("plain-leaves")
@dataclass(frozen=True, eq=False)
class PlainLeaves(SharedLeaves):
    """With no weights, trees can be replaced one by one."""

    def refreshed(
        self, training: Training, recipe: Recipe, share: float, progress: Progress
    ) -> "PlainLeaves":
        return replace(self, forest=regrow_forest(self.forest, training, share, progress))


def apart(shared: Array, totals: Floats | float) -> Floats:
    distances = shared / -totals
    distances += 1
    return np.maximum(distances, 0.0, out=distances)


class LeafSearcher(Searcher):
    model: SharedLeaves

    @cached_property
    def postings(self) -> Postings:
        leaf_count = len(self.model.forest.trees.leaf_nodes)
        return Postings.of(self.cases["leaves"], leaf_count, self.cases.get("weights", UNWEIGHTED))

    def distances(self, queries: Points) -> Floats:
        weights, totals = self.model.tree_weights(queries)
        return apart(self.postings.shared(queries["leaves"], weights), totals[:, None])

    def nearest(self, queries: Points, wanted: Wanted) -> list[Candidates]:
        weights, totals = self.model.tree_weights(queries)
        found = self.postings.most_shared(queries["leaves"], weights, wanted)
        return [
            (rows, apart(sums, total)) for (rows, sums), total in zip(found, totals, strict=True)
        ]


def forest_for(training: Training, recipe: Recipe, progress: Progress) -> Forest:
    return grow_forest(training, growth_for(training, recipe.trees), [recipe.seed], progress)


def _fit_forest(training: Training, recipe: Recipe, progress: Progress) -> Model:
    return PlainLeaves(forest_for(training, recipe, progress))


def _fit_unsupervised(training: Training, recipe: Recipe, progress: Progress) -> Model:
    blind = replace(training, target=replace(training.target, kind="none"))
    growth = replace(growth_for(blind, recipe.trees), real_or_shuffled=True)
    return PlainLeaves(grow_forest(blind, growth, [recipe.seed], progress))


def _fit_gap(training: Training, recipe: Recipe, progress: Progress) -> Model:
    """Rhodes, Cutler and Moon: a case weighs its bootstrap count over the leaf's total count.

    A case with no outcome, or one added later, weighs as one draw, so that it can be found.
    """
    forest = forest_for(training, recipe, progress)
    counts = forest.drawn(training.patients).astype(np.float32)
    totals = np.bincount(forest.trees.leaves(training.codes).ravel(), counts.ravel())
    return SharedLeaves(forest, 1 / totals, counts, np.ones(len(totals), dtype=np.float32))


FOREST = Distance(
    name="forest",
    title="Random forest",
    summary="Learns which features matter for the outcome. Two cases are similar when many "
    "decision trees sort them into the same small group.",
    fit=_fit_forest,
    held_out="out-of-bag",
    outcomes=SUPERVISED,
    takes_blanks=True,
    symmetric=True,
    has_trees=True,
    resamples=True,
    research=False,
)

UNSUPERVISED = replace(
    FOREST,
    name="forest-unsupervised",
    title="Random forest, without the outcome",
    summary="Learns which features go together, and matches on those. The outcome plays no part.",
    fit=_fit_unsupervised,
    outcomes=ANY_OUTCOME,
    takes_unlabelled=True,
)

GAP = replace(
    FOREST,
    name="forest-gap",
    title="Random forest, by weight in the prediction",
    summary="A case is as similar as it weighs in the forest's own prediction for the patient. "
    "The weights add up to 1, so even the closest case has a distance near 1.",
    fit=_fit_gap,
    symmetric=False,
    votes_by_similarity=True,
    research=True,
)
