"""How often a distance breaks the rules of a metric."""

import numpy as np

from casekin.arrays import Floats, sets_at
from casekin.cases.casebase import CaseBase
from casekin.distances.base import Origin, take
from casekin.evaluation.folds import Fold
from casekin.progress import Progress, part
from casekin.retrieval.matcher import MAIN, learn
from casekin.retrieval.queries import strangers_in

_SAMPLE = 100
_SLACK = 1e-6


def breaches(distances: Floats) -> tuple[float, float]:
    """The share of pairs that are not symmetric, and of triples that hold a shortcut."""
    count = len(distances)
    a, b, c = np.ogrid[:count, :count, :count]
    shortcut = distances[a, c] > distances[a, b] + distances[b, c] + _SLACK
    shortcut |= shortcut.transpose(2, 1, 0)
    broken = shortcut | shortcut.transpose(1, 0, 2) | shortcut.transpose(0, 2, 1)
    unequal = np.abs(distances - distances.T) > _SLACK
    return (
        float(unequal[np.triu_indices(count, 1)].mean()),
        float(broken[(a < b) & (b < c)].mean()),
    )


def fold_breaches(
    cases: CaseBase, fold: Fold, progress: Progress
) -> dict[str, tuple[float, float]]:
    """The higher share of two samples, held-out cases and stored ones, under one fitted model.

    Some distances are lopsided only through the weights that they give to stored cases.
    """
    train, test = fold.sides(cases)
    rng = np.random.default_rng(fold.plan.recipe.seed)
    unseen, stored = (rng.permutation(len(side))[:_SAMPLE] for side in (test, train))
    found = {}
    for done, name in enumerate(names := fold.plan.names):
        step = part(progress, done / len(names), (done + 1) / len(names))
        matcher = learn(train, fold.plan.recipe_for(name), step)
        index = matcher.indexes[MAIN]
        new, sets = (
            strangers_in(matcher.encoding, test.frame).take(unseen),
            sets_at(matcher.sets, stored),
        )
        points = index.model.place(new.codes, Origin.strangers(len(new), new.sets))
        queries = index.model.place(matcher.codes[stored], Origin.strangers(len(stored), sets))
        shares = np.maximum(
            breaches(index.model.distances(points, points)),
            breaches(index.model.distances(queries, take(index.points, stored))),
        )
        found[name] = float(shares[0]), float(shares[1])
    return found
