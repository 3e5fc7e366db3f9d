"""The model of an outcome: one regression for new patients, and one without each fold."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools, Codes, Floats, Ints, wholly_blank
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.model.regression import Regression, fit_regression
from casekin.evidence.estimate.model.variables import SAMPLE, Values, Variables, fit_variables
from casekin.evidence.estimate.votes import case_weights, design_effect, patient_shares
from casekin.preparation.training import patient_folds
from casekin.progress import Progress, silent
from casekin.storable import storable
from casekin.threads import map_threads, one_blas_thread

FOLDS = 5
NO_FOLD = FOLDS
"""The fold of a patient that nothing was fitted on."""

_MOST_ROWS = 40_000
_CELLS = 20_000_000


@storable("outcome-model")
@dataclass(frozen=True, eq=False)
class OutcomeModel:
    regressions: tuple[Regression, ...]
    """The one at each place never saw the patients of that fold."""
    folds: Ints
    """Of each case that there was when the model was fitted."""
    used: Bools
    """The features that it may read."""
    instability: Floats
    """For each column, the variance of a usual case's score, by the jackknife over the folds."""

    @property
    def variables(self) -> Variables:
        return self.regressions[NO_FOLD].variables

    def folds_of(self, rows: Ints, patients: Ints) -> Ints:
        """``rows`` are stored cases, which may have been added since, or -1 for a new patient."""
        if (rows < 0).all():
            return np.full(len(rows), NO_FOLD)
        by_patient = np.full(patients.max() + 1, NO_FOLD)
        by_patient[patients[: len(self.folds)]] = self.folds
        return np.where(rows < 0, NO_FOLD, by_patient[patients[rows]])


def fit_model(
    codes: Codes,
    target: Target,
    patients: Ints,
    *,
    numeric: Bools,
    used: Bools,
    order: Ints,
    progress: Progress = silent,
) -> OutcomeModel | None:
    """None if fewer than two patients have both values and an outcome.

    ``numeric`` marks the features whose codes have an order. ``order`` lists the rows in a way that
    does not depend on the file, and the samples are drawn from it.
    """
    rows = np.random.default_rng(0).permutation(order)
    rows = rows[~wholly_blank(codes if used.all() else codes[:, used])[rows]]
    known = rows[target.known[rows]]
    # Other folds than the distance's, so that any one of those holds cases of all of these.
    folds = patient_folds(patients, FOLDS, seed=1).astype(np.uint8)
    if len(np.unique(folds[known])) < 2:
        return None
    with one_blas_thread():
        variables = fit_variables(codes[rows[:SAMPLE]], numeric, used)
        most = np.clip(_CELLS // max(used.size, len(target.classes)), SAMPLE, _MOST_ROWS)

        def draw(fold: int) -> tuple[Ints, Floats]:
            kept = known[folds[known] != fold]
            size = most if fold == NO_FOLD else min(most, _MOST_ROWS // (FOLDS - 1))
            places, weights = sample_rows(target.take(kept), patients[kept], int(size))
            return kept[places], weights

        samples = [draw(fold) for fold in range(FOLDS + 1)]
        drawn = np.unique(np.concatenate([sample for sample, _ in samples]))
        drawn = known[np.isin(known, drawn)]
        values, place = variables.read(codes[drawn]), np.zeros(len(codes), dtype=np.int64)
        place[drawn] = np.arange(len(drawn))

        def fit(sample: tuple[Ints, Floats]) -> Regression:
            own, weights = sample
            return fit_regression(variables, values.take(place[own]), target.take(own), weights)

        regressions = map_threads(fit, samples[::-1], progress)[::-1]
        sizes = [len(sample) for sample, _ in samples]
        instability = _jackknife(
            regressions, values.take(slice(SAMPLE)), target.take(drawn[:SAMPLE]), sizes, len(known)
        )
    return OutcomeModel(tuple(regressions), folds, used, instability)


def _jackknife(
    regressions: list[Regression], values: Values, target: Target, sizes: list[int], cases: int
) -> Floats:
    """Unlike a regression's own variance, this sees the luck in which terms were found.

    The regressions were fitted on ``sizes`` of the ``cases`` (Shao and Wu 1989).
    """
    scores = np.array([one.scores(values) / one.link.unit for one in regressions[:FOLDS]])
    main = regressions[NO_FOLD]
    telling = main.link.working(main.scores(values), target)[1]
    scores -= np.average(scores, axis=1, weights=telling * np.ones_like(scores), keepdims=True)
    apart = np.average(scores.var(axis=0), axis=0, weights=telling)
    each = np.mean(sizes[:FOLDS])
    return apart * main.link.unit**2 / (sizes[NO_FOLD] * (1 / each - 1 / cases))


def sample_rows(target: Target, patients: Ints, size: int) -> tuple[Ints, Floats]:
    """About ``size`` of the cases, which are in random order, and their weights.

    Sampling weights are scaled so that the likelihood claims as much as the sample can tell.
    """
    places, weights = _thinned(target, patients, size)
    if target.weights is None:
        return places, weights
    sampling = case_weights(target, patients) / patient_shares(target, patients)
    return places, weights * sampling[places] / design_effect(target)


def _thinned(target: Target, patients: Ints, size: int) -> tuple[Ints, Floats]:
    """A rare outcome is spared."""
    weights = patient_shares(target, patients)
    if len(patients) <= size:
        return np.arange(len(patients)), weights
    endings = np.where(target.competing, 2, target.events) if target.events.any() else target.values
    kinds, counts = np.unique(endings, return_counts=True)
    common = endings == kinds[counts.argmax()]
    thinning = max(common.sum() / max(2 * (~common).sum(), size / 2), 1.0)
    chances = np.where(common, 1 / thinning, 1.0)
    queue = (np.arange(len(patients)) + 1) / chances
    places = np.sort(np.argsort(queue, kind="stable")[:size])
    last = queue[places].max() / len(patients)
    kept = np.minimum(last * chances[places], 1.0)
    # Fewer of a patient's rows are drawn, so each of them tells more.
    scale = min(len(np.unique(patients[places])) / weights[places].sum(), 1 / weights.max())
    return places, max(scale, 1.0) * weights[places] * kept.max() / kept
