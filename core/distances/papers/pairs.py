"""The chance that two cases differ in class, from a classifier of pairs (Tsymbal et al., 2.1)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.distances.base import Distance, Model, Origin, Points
from casekin.distances.papers.pair_growing import Grown, Shape, grow
from casekin.distances.papers.pair_sampling import Constraints, constraints_of, sample_pairs
from casekin.distances.papers.pair_trees import PairTrees, join_pair_trees
from casekin.distances.recipe import Recipe
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training, columns_of
from casekin.progress import Progress
from casekin.storable import storable
from casekin.threads import map_threads

TREES = 50
_MOST_FEATURES = 200
_BOOST_TRIES = 50
_FOREST_DEPTH = 64
_Z_LIMIT = 4.0  # on LogitBoost's working response, as Friedman, Hastie and Tibshirani advise


@storable("pair-votes")
@dataclass(frozen=True, eq=False)
class PairVotes(Model):
    width: int
    features: Ints
    """Those that the trees read, out of ``width``."""
    product: bool
    trees: PairTrees

    def place(self, codes: Codes, origin: Origin) -> Points:
        return {"values": columns_of(codes, self.features).astype(np.float32)}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.chance(self.trees.scores(queries["values"], cases["values"], self.product))

    def chance(self, scores: Floats) -> Floats:
        return np.minimum(scores / len(self.trees), 1.0)

    def relevance(self) -> Floats:
        relevance = np.zeros(self.width)
        relevance[self.features] = self.trees.gains(len(self.features))
        return relevance


@storable("pair-log-odds")
@dataclass(frozen=True, eq=False)
class PairLogOdds(PairVotes):
    def chance(self, scores: Floats) -> Floats:
        return expit(scores)


@storable("pair-forest")
@dataclass(frozen=True, eq=False)
class PairForest(PairVotes):
    refreshes: int = 0

    def refreshed(
        self, training: Training, recipe: Recipe, share: float, progress: Progress
    ) -> "PairForest":
        """The oldest ``share`` of the trees give way to trees grown on pairs of ``training``."""
        count = int(np.clip(round(share * len(self.trees)), 1, len(self.trees)))
        rng = np.random.default_rng([recipe.seed, self.refreshes + 1])
        grown = _learn(
            bagged_trees, training.only(self.features), self.product, count, recipe, rng, progress
        )
        trees = join_pair_trees([self.trees.without_first(count), grown])
        return replace(self, trees=trees, refreshes=self.refreshes + 1)


Learner = Callable[[Constraints, Ints, Progress], PairTrees]
"""Takes a seed for each tree."""


def bagged_trees(pairs: Constraints, seeds: Ints, progress: Progress) -> PairTrees:
    shape = Shape(int(np.sqrt(pairs.columns)), _FOREST_DEPTH, 2, entropy=False)

    def one(seed: int) -> PairTrees:
        rng = np.random.default_rng(seed)
        drawn = rng.integers(len(pairs), size=len(pairs))
        weights = np.bincount(drawn, minlength=len(pairs)).astype(float)
        tree = grow(pairs.binned, pairs.differ, weights, shape, seed)
        # A leaf that no split can make pure says yes as often as its pairs differ.
        return _voting(tree, tree.value > rng.random(), 0.0, 1.0)

    return join_pair_trees(map_threads(one, seeds.tolist(), progress))


def boosted_trees(pairs: Constraints, seeds: Ints, progress: Progress) -> PairTrees:
    """AdaBoost.M1 (Freund and Schapire 1996). The trees' weighted votes have a mean of 0 to 1."""
    # About one leaf for each 200 pairs: a tree that fits every pair would end the boosting.
    depth = int(np.clip(round(np.log2(len(pairs) / 200)), 2, 8))
    shape = Shape(_BOOST_TRIES, depth, 4, entropy=True)
    weights = np.full(len(pairs), 1 / len(pairs))
    least = 0.5 / (len(pairs) + 1)
    trees, says = [], []
    for done, seed in enumerate(seeds.tolist(), 1):
        tree = grow(pairs.binned, pairs.differ, weights, shape, seed)
        wrong = (tree.fitted > 0.5) != pairs.differ
        error = np.clip(weights[wrong].sum(), least, 0.5 - 1e-6)
        trees.append(tree)
        says.append(np.log((1 - error) / error))
        weights[wrong] *= (1 - error) / error
        weights /= weights.sum()
        progress(done / len(seeds))
    shares = np.array(says) / np.mean(says)
    return join_pair_trees(
        [
            _voting(tree._replace(gain=tree.gain * share), tree.value > 0.5, 0.0, share)
            for tree, share in zip(trees, shares, strict=True)
        ]
    )


def boosted_stumps(pairs: Constraints, seeds: Ints, progress: Progress) -> PairTrees:
    """Newton steps on the log odds, a stump each (Friedman, Hastie and Tibshirani 2000)."""
    shape = Shape(_BOOST_TRIES, 1, 2, entropy=False)
    log_odds = np.zeros(len(pairs))
    trees = []
    for done, seed in enumerate(seeds.tolist(), 1):
        chance = expit(log_odds)
        own = np.where(pairs.differ, chance, 1 - chance)
        response = (2 * pairs.differ - 1) / np.maximum(own, 1 / _Z_LIMIT)
        # p(1 - p), and more where the response was capped, or a rare kind of pair would be lost.
        weights = np.maximum((pairs.differ - chance) / response, 1e-10)
        tree = grow(pairs.binned, (response / _Z_LIMIT + 1) / 2, weights, shape, seed)
        log_odds += (2 * tree.fitted - 1) * _Z_LIMIT
        steps = (2 * tree.value[tree.column < 0] - 1) * _Z_LIMIT
        trees.append(_voting(tree, tree.value == tree.value[-1], steps[0], steps[-1]))
        progress(done / len(seeds))
    return join_pair_trees(trees)


def _voting(tree: Grown, votes: Bools, no: float, yes: float) -> PairTrees:
    value = np.where(tree.column < 0, votes, tree.value)
    gain, worth = tree.gain.astype(np.float32), np.array([[no, yes]], dtype=float)
    return PairTrees(tree.column, tree.left, value, gain, np.array([len(value)]), worth)


def _learn(
    learner: Learner,
    training: Training,
    product: bool,
    trees: int,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress,
) -> PairTrees:
    pairs = sample_pairs(training.patients, recipe, rng)
    if pairs.size == 0:  # one patient: every tree is a bare leaf
        nothing = np.zeros(trees, np.float32)
        leaves = np.full(trees, -1, np.int32)
        return PairTrees(
            leaves, leaves, nothing, nothing, np.ones(trees, int), np.zeros((trees, 2))
        )
    seeds = rng.integers(2**63, size=trees)
    return learner(constraints_of(training, pairs, product), seeds, progress)


def _fit(
    model: type[PairVotes],
    learner: Learner,
    product: bool,
    training: Training,
    recipe: Recipe,
    progress: Progress,
) -> Model:
    width = len(training.categorical)
    features: Ints = np.arange(width)
    if recipe.select is None and width > _MOST_FEATURES:
        features = select_features(training, _MOST_FEATURES)
    rng = np.random.default_rng(recipe.seed)
    count = recipe.trees or TREES
    trees = _learn(learner, training.only(features), product, count, recipe, rng, progress)
    return model(width, features, product, trees)


_ECHO = (
    "This distance has learned the stored cases' outcomes, so the cases that it finds tend to "
    "share the outcome it expects. Their agreement is not independent evidence."
)


def _distance(
    name: str, title: str, how: str, model: type[PairVotes], learner: Learner
) -> Distance:
    product = name.endswith("product")
    sees = "both cases' values side by side" if product else "only how much each feature differs"
    return Distance(
        name=name,
        title=f"{title} on {'pairs' if product else 'differences'}",
        summary=f"Learns from pairs of past cases how likely two are to end differently. {how}, "
        f"looking at {sees}.",
        fit=partial(_fit, model, learner, product),
        symmetric=not product,
        has_trees=True,
        costly=True,
        caution=_ECHO if product else "",
    )


_FOREST = ("Random forest", "Many decision trees vote", PairForest, bagged_trees)
_BOOST = ("Boosted trees", "Each tree corrects the ones before it", PairVotes, boosted_trees)
_LOGIT = ("Simple rules", "Rules of one question each add up", PairLogOdds, boosted_stumps)

FOREST_PRODUCT = _distance("forest-product", *_FOREST)
FOREST_DIFFERENCE = _distance("forest-difference", *_FOREST)
BOOST_PRODUCT = _distance("boost-product", *_BOOST)
BOOST_DIFFERENCE = _distance("boost-difference", *_BOOST)
LOGIT_DIFFERENCE = _distance("logit-difference", *_LOGIT)
LOGIT_PRODUCT = replace(
    _distance("logit-product", *_LOGIT),
    caution="A rule of one question cannot compare two cases, so this distance puts the stored "
    "cases in the same order for every patient. It is here to rerun the paper, not for care.",
)
