"""The default distance: resemblance in what matters, and predicted risk, in one sum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.distances.base import SUPERVISED, Distance, Model, Origin, Points, Searcher
from casekin.distances.nearest import Candidates, Wanted
from casekin.distances.overlap import SetIndex, compared_sets
from casekin.distances.pruning import Blocks, Sum, distance_of, pruned
from casekin.distances.recipe import Recipe
from casekin.distances.resemblance import SAMPLE_SEED, Columns, Resemblance, fit_resemblance
from casekin.distances.risk import FOLDS, NO_FOLD, Risk, fit_risk
from casekin.distances.weighing import learn_weights
from casekin.preparation.scaling import fit_scaling
from casekin.preparation.training import Training, patient_folds
from casekin.progress import Progress, part
from casekin.storable import storable
from casekin.threads import one_blas_thread

_MIDPOINT = 0.75  # the sum that becomes the distance 0.5: about a stranger's resemblance
_RISK_WEIGHT = 0.3


@storable("weighted-blend")
@dataclass(frozen=True, eq=False)
class Blend(Model):
    resemblance: Resemblance
    """With one row of weights for each fold of queries."""
    risk: Risk
    risk_weights: Floats
    """For the queries of each fold."""
    folds: Ints
    """Of each training patient, by number."""
    strengths: Floats
    errors: Array
    shares: Floats
    """These three are as in ``Weighing``."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        folds = np.where(origin.patients < 0, NO_FOLD, self.folds[origin.patients])
        return self.resemblance.place(codes, origin) | {
            "fold": folds.astype(np.uint8),
            "risks": self.risk.scores(codes, folds),
        }

    def distances(self, queries: Points, cases: Points) -> Floats:
        return _BlendSearcher(self, cases).distances(queries)

    def weights_of(self, queries: Points) -> tuple[Array, Floats]:
        """Each query's weights of the features, and of risk. Blanks make its risk less sure.

        Risk sees only the summary of a set of codes, so it gives way as sets take the weight.
        """
        weights, known = self._weights_and_known(queries)
        if self.resemblance.sets:
            of_sets = weights[:, self.resemblance.set_places].sum(axis=1)
            known = known * (1 - (of_sets / np.maximum(weights.sum(axis=1), 1)) ** 2)
        return weights, known**2 * (self.risk_weights / self.risk.variances)[queries["fold"]]

    def strength(self, queries: Points | None = None) -> Floats:
        if queries is None:
            return self.strengths[NO_FOLD:]
        return self.strengths[queries["fold"]] * self._weights_and_known(queries)[1]

    def _weights_and_known(self, queries: Points) -> tuple[Array, Floats]:
        """With the share of all weight that is on features which the query has."""
        whole = queries.get("weights", self.resemblance.weighing[queries["fold"]])
        weights = whole * (queries["doubts"] == 0)
        return weights, weights.sum(axis=1) / whole.sum(axis=1)

    def relevance(self) -> Floats:
        return self.shares

    def searcher(self, cases: Points) -> Searcher:
        if self.resemblance.can_prune(cases):
            return _PruningSearcher(self, cases)
        return _BlendSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        """Under weights that another cohort of this size might have given."""
        weights, errors = self.resemblance.weighing[queries["fold"]], self.errors[queries["fold"]]
        drawn = weights * np.exp(errors * rng.normal(size=errors.shape))
        drawn *= weights.sum(axis=1, keepdims=True) / drawn.sum(axis=1, keepdims=True)
        return queries | {"weights": np.rint(drawn).astype(np.uint16)}

    def refreshed(
        self, training: Training, recipe: Recipe, share: float, progress: Progress
    ) -> "Blend":
        """It has no trees, and is quick to learn whole."""
        return _fit(training, recipe, progress)


class _BlendSearcher(Searcher):
    model: Blend

    @cached_property
    def _laid_out(self) -> tuple[Columns, Array]:
        """With the case as the last axis, so that a query reads memory in order."""
        columns = Columns.of(self.cases, self.model.resemblance.set_index(self.cases))
        return columns, np.ascontiguousarray(self.cases["risks"].transpose(1, 2, 0))

    def distances(self, queries: Points) -> Floats:
        columns, risks = self._laid_out
        weights, of_risk = self.model.weights_of(queries)
        sums = self.model.resemblance.costs(queries, queries["fold"], weights, columns)
        theirs = self.cases["fold"], risks
        return _with_risks(sums, queries["fold"], queries["risks"], of_risk, *theirs)


class _PruningSearcher(_BlendSearcher):
    scans = False

    @cached_property
    def _index(self) -> tuple[Blocks, SetIndex, Sum]:
        plain = self.model.resemblance
        blocks = Blocks.of(self.cases, plain.weighing[NO_FOLD], plain.rivals)
        return (
            blocks,
            plain.set_index(self.cases, blocks.rows),
            Sum(plain.rivals, plain.curves, _MIDPOINT),
        )

    def nearest(self, queries: Points, wanted: Wanted) -> list[Candidates]:
        return pruned(*self._index, queries, *self.model.weights_of(queries), wanted)


@njit(nogil=True, cache=True, error_model="numpy")
def _with_risks(
    sums: Floats,
    query_folds: Array,
    query_risks: Array,
    weights: Floats,
    folds: Array,
    risks: Array,
) -> Floats:
    """Turns the costs of resemblance in ``sums`` into distances, in place."""
    for query in range(len(sums)):
        fold, row = query_folds[query], sums[query]
        for column in range(risks.shape[1]):
            own, theirs = query_risks[query, :, column].copy(), risks[fold, column]
            for case in range(len(row)):
                row[case] += weights[query] * (own[folds[case]] - theirs[case]) ** 2
        for case in range(len(row)):
            row[case] = distance_of(row[case], _MIDPOINT)
    return sums


def _fit(training: Training, recipe: Recipe, progress: Progress) -> Blend:
    folds = patient_folds(training.patients, FOLDS, SAMPLE_SEED)
    by_patient = np.full(training.patients.max() + 1, NO_FOLD)
    by_patient[training.patients] = folds
    scaling = fit_scaling(training, SAMPLE_SEED)
    scaled = replace(training, codes=scaling.apply(training.codes))
    sets = compared_sets(training)
    with one_blas_thread():
        weighing = learn_weights(scaled, sets, folds, part(progress, 0, 0.6))
        resemblance = fit_resemblance(
            scaled, scaling, sets, weighing.weights, weighing.selected, weighing.broad
        )
        del scaled
        risk = fit_risk(training, folds, SAMPLE_SEED)
    # A larger cohort has more cases that look alike, so it can ask more of their risks.
    of_risk = _RISK_WEIGHT * np.clip(np.sqrt(len(training) / 3000), 1, 3) * weighing.taught
    errors = weighing.errors[:, resemblance.features].astype(np.float32)
    shares = weighing.shares[NO_FOLD]
    return Blend(resemblance, risk, of_risk, by_patient, weighing.strengths, errors, shares)


BLEND = Distance(
    name="blend",
    title="Blend",
    summary="Learns which features matter for the outcome. Finds cases that are alike in those "
    "and in the essential ones, and had about the same outlook beforehand.",
    fit=_fit,
    held_out="out-of-bag",
    outcomes=SUPERVISED,
    takes_blanks=True,
    expects_blanks=True,
    weighs_views=True,
    resamples=True,
    research=False,
)
