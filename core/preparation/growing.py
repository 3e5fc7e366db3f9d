"""Grows forests with scikit-learn's trees, on bootstrap samples of patients rather than rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from casekin.arrays import Array, Floats, Ints
from casekin.cases.responses import responses
from casekin.preparation.training import Training
from casekin.preparation.trees import Trees, flatten, join_trees
from casekin.progress import Progress
from casekin.storable import storable
from casekin.threads import blocks, map_threads

_SAMPLE_SIZES = (10_000, 120_000)  # a tree draws a fifth of the cases, within these bounds
_CELLS_PER_TASK = 500_000
_LEAVES = {"class": 1, "number": 5, "time": 5, "none": 1}


@storable("growth")
@dataclass(frozen=True)
class Growth:
    """How a forest is grown."""

    trees: int
    leaf: int
    """The fewest training cases in a leaf."""
    sample: float
    """The size of a bootstrap sample, as a share of the patients."""
    features: float
    """The share of the features that each split chooses from."""
    mixed: bool = False
    """Every second tree is extremely randomised (Geurts et al. 2006)."""
    real_or_shuffled: bool = False
    """Tell real rows from rows of independently resampled columns (Shi and Horvath 2006)."""


@storable("forest")
@dataclass(frozen=True, eq=False)
class Forest:
    trees: Trees
    bags: Array
    """Patients by trees, uint8: how often the patient was drawn for the tree."""
    gains: Floats
    """For each feature, its share of the impurity that the trees remove."""
    growth: Growth
    seed: tuple[int, ...]

    def drawn(self, patients: Ints) -> Array:
        """Rows of ``bags``, with zeros for -1, a patient that the forest never saw."""
        drawn = self.bags[patients]
        drawn[patients < 0] = 0
        return drawn


def growth_for(training: Training, trees: int | None) -> Growth:
    """The settings for a cohort. They follow from its size and kind of outcome alone."""
    cases, width = training.codes.shape
    leaf = min(_LEAVES[training.target.kind], 1 + cases // 20)
    return Growth(
        trees=trees or int(np.clip(round(2_500_000 / cases, -2), 100, 500)),
        leaf=max(leaf, round(np.sqrt(cases) / 30)),
        sample=float(min(1.0, np.clip(cases / 5, *_SAMPLE_SIZES) / cases)),
        features=1 / np.sqrt(width),
    )


def grow_forest(
    training: Training, growth: Growth, seed: Sequence[int], progress: Progress
) -> Forest:
    grow = tree_grower(training, growth, seed)

    def grow_some(numbers: slice) -> tuple[Trees, Array, Floats]:
        trees, bags, gains = [], [], np.zeros(len(training.categorical))
        for number in range(numbers.start, numbers.stop):
            tree, bag = grow(number)
            trees.append(flatten(tree.tree_))
            bags.append(bag)
            gains += tree.tree_.compute_feature_importances()
        return join_trees(trees), np.array(bags), gains

    per_task = min(25, _CELLS_PER_TASK // training.codes.size)
    trees, bags, gains = zip(
        *map_threads(grow_some, blocks(growth.trees, per_task), progress), strict=True
    )
    total = np.nan_to_num(np.sum(gains, axis=0)).clip(0)
    by_patient = np.concatenate(bags).T.copy()
    return Forest(join_trees(trees), by_patient, total / (total.sum() or 1.0), growth, tuple(seed))


def regrow_forest(forest: Forest, training: Training, share: float, progress: Progress) -> Forest:
    """The oldest ``share`` of the trees give way to trees grown on ``training``.

    The patients that ``forest`` saw must have kept their numbers in ``training``.
    """
    size = len(forest.trees)
    count = int(np.clip(round(share * size), 1, size))
    growth = replace(forest.growth, trees=count)
    new = grow_forest(training, growth, (*forest.seed, size), progress)
    bags = np.zeros((max(len(forest.bags), len(new.bags)), size), dtype=np.uint8)
    bags[: len(forest.bags), : size - count] = forest.bags[:, count:]
    bags[: len(new.bags), size - count :] = new.bags
    gains = forest.gains + count / size * (new.gains - forest.gains)
    trees = join_trees([*forest.trees.split()[count:], new.trees])
    return Forest(trees, bags, gains, forest.growth, new.seed)


def tree_grower(
    training: Training, growth: Growth, seed: Sequence[int]
) -> Callable[[int], tuple[Any, Array]]:
    """A function from a tree's number to that scikit-learn tree and its count of each patient."""
    import sklearn  # here, as answering is not to wait for it
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    codes = training.codes.astype(np.float32, copy=False)
    has_blanks = bool(np.isnan(codes).any())
    present = np.unique(training.patients)
    draws = max(1, round(growth.sample * len(present)))
    # With two classes, variance ranks splits as Gini does, and a regression tree starts faster.
    classifies = len(training.target.classes) > 2 and not growth.real_or_shuffled
    kind = DecisionTreeClassifier if classifies else DecisionTreeRegressor

    def grow(number: int) -> tuple[Any, Array]:
        rng = np.random.default_rng([*seed, number])
        drawn = present[rng.integers(len(present), size=draws)]
        bag = np.bincount(drawn, minlength=present[-1] + 1).astype(np.uint8)
        rows = np.flatnonzero(bag[training.patients])
        weights = bag[training.patients[rows]].astype(float)
        sample = codes[rows]
        if growth.real_or_shuffled:
            shuffled = np.take_along_axis(sample, rng.integers(len(rows), size=sample.shape), 0)
            sample, weights = np.concatenate([sample, shuffled]), np.tile(weights, 2)
            response = np.repeat([0.0, 1.0], len(rows))
        else:
            # Scikit-learn stops splitting at an absolute impurity, so the unit must not count.
            columns = responses(training.target.take(rows), weights, unitless=True)
            response = columns.argmax(axis=1) if classifies else columns[:, -1]
        tree = kind(
            splitter="random" if growth.mixed and number % 2 else "best",
            min_samples_leaf=growth.leaf,
            max_features=max(1, int(growth.features * codes.shape[1] + 1e-9)),
            random_state=np.random.RandomState(rng.bit_generator),
        )
        with sklearn.config_context(skip_parameter_validation=True):
            # The input check is also what makes scikit-learn look for blanks.
            tree.fit(sample, response, sample_weight=weights, check_input=has_blanks)
        return tree, bag

    return grow
