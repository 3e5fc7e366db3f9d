"""The chance that two cases differ in class, from each one's own risk (Tsymbal et al., eq. 1)."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Array, Codes, Floats
from casekin.distances.base import Distance, Model, Origin, Points
from casekin.distances.forests import forest_for
from casekin.distances.plain import GRID
from casekin.distances.recipe import Recipe
from casekin.preparation.growing import Forest
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable


@storable("posterior")
@dataclass(frozen=True, eq=False)
class Posterior(Model):
    forest: Forest
    leaf_shares: Floats
    """Leaves by classes, float32: the classes' shares among the cases that grew the leaf."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        """A stored case's risk comes from the trees that never saw its patient."""
        unseen = self.forest.drawn(origin.patients) == 0
        return {"risks": _risks(self.forest.trees.leaves(codes), unseen, self.leaf_shares)}

    def distances(self, queries: Points, cases: Points) -> Floats:
        agree = np.einsum("qk,ck->qc", queries["risks"], cases["risks"])
        return np.clip(np.rint((1 - agree) * GRID) / GRID, 0, 1)

    def relevance(self) -> Floats:
        return self.forest.gains


@njit(nogil=True, cache=True)
def _risks(leaves: Array, unseen: Array, leaf_shares: Floats) -> Floats:
    """Even odds for a case that every tree saw."""
    risks = np.zeros((len(leaves), leaf_shares.shape[1]))
    for case in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            if unseen[case, tree]:
                for label in range(risks.shape[1]):
                    risks[case, label] += leaf_shares[leaves[case, tree], label]
        total = risks[case].sum()
        risks[case] = risks[case] / total if total else np.full(risks.shape[1], 1 / risks.shape[1])
    return risks


def _fit(training: Training, recipe: Recipe, progress: Progress) -> Model:
    forest = forest_for(training, recipe, progress)
    classes, labels = np.unique(training.target.values, return_inverse=True)
    cells = forest.trees.leaves(training.codes) * np.int64(len(classes)) + labels[:, None]
    size = len(forest.trees.leaf_nodes) * len(classes)
    counts = np.bincount(cells.ravel(), forest.drawn(training.patients).ravel(), size)
    counts = counts.reshape(-1, len(classes))
    return Posterior(forest, (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32))


POSTERIOR = Distance(
    name="posterior",
    title="Same expected outcome",
    summary="Estimates each case's chance of each outcome. Two cases are close when they are "
    "likely to end the same way.",
    fit=_fit,
    takes_blanks=True,
    symmetric=True,
    has_trees=True,
    caution="This distance matches on risk, not on resemblance. It finds the clearest examples of "
    "the patient's likeliest outcome, who may be nothing like the patient.",
)
