"""Straight-line distance after a learned linear map: RCA and LMNN."""

from dataclasses import dataclass

import numpy as np
import scipy
from numba import njit

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.distances.base import Distance, Model, Origin, Points
from casekin.distances.plain import GRID
from casekin.distances.projection import Projection, principal_axes, sample_of
from casekin.distances.recipe import Recipe
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable
from casekin.threads import one_blas_thread

_AXES = 50
_TARGETS = 3
_LMNN_CASES = 1000
_LMNN_STEPS = 40


@storable("linear-map")
@dataclass(frozen=True, eq=False)
class LinearMap(Model):
    projection: Projection

    def place(self, codes: Codes, origin: Origin) -> Points:
        return {"position": self.projection.apply(codes)}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return (
            np.rint(scipy.spatial.distance.cdist(queries["position"], cases["position"]) * GRID)
            / GRID
        )

    def relevance(self) -> Floats:
        return self.projection.relevance()


def _reduced(training: Training, rng: np.random.Generator) -> Projection:
    """Half as many axes as patients at most: with more, any two classes can be told apart."""
    patients = len(np.unique(training.patients))
    return principal_axes(training, int(np.clip(patients // 2, 1, _AXES)), rng)


@one_blas_thread()
def _fit_rca(training: Training, recipe: Recipe, progress: Progress) -> Model:
    """Bar-Hillel et al.: whiten the variation within chunklets, which here are the classes."""
    projection = _reduced(training, np.random.default_rng(recipe.seed))
    progress(0.5)
    within = within_classes(
        projection.apply(training.codes), training.target.values, training.patients
    )
    variances, axes = np.linalg.eigh(within)
    # Shrunk towards a sphere, which counts as much as one patient for each axis.
    shrinkage = len(within) / (len(within) + len(np.unique(training.patients)))
    sphere = variances.mean() if variances.mean() > 1e-12 else 1.0
    variances = (1 - shrinkage) * variances + shrinkage * sphere
    progress(1.0)
    return LinearMap(projection.then(axes / np.sqrt(variances * len(within))))


def within_classes(points: Floats, labels: Floats, patients: Ints) -> Floats:
    """The pooled covariance, from the pairs of one class and two patients."""
    covariance = np.zeros((points.shape[1],) * 2)
    for label in np.unique(labels):
        members = points[labels == label]
        members -= members.mean(axis=0)
        _, patient, visits = np.unique(
            patients[labels == label], return_inverse=True, return_counts=True
        )
        partners = len(members) - visits[patient]
        if partners.any():
            sums = np.column_stack([np.bincount(patient, axis) for axis in members.T])
            scatter = (members.T * partners) @ members + sums.T @ sums
            covariance += scatter / partners.sum() * len(members) / len(points)
    return covariance


@one_blas_thread()
def _fit_lmnn(training: Training, recipe: Recipe, progress: Progress) -> Model:
    """Weinberger and Saul, with pull and push weighted equally, by L-BFGS on the map itself."""
    rng = np.random.default_rng(recipe.seed)
    projection = _reduced(training, rng)
    sample = sample_of(training, _LMNN_CASES, rng)
    points = projection.apply(sample.codes)
    same = sample.target.values[:, None] == sample.target.values
    others = sample.patients[:, None] != sample.patients
    impostors = ~same & others
    apart = np.where(
        same & others, scipy.spatial.distance.cdist(points, points, "sqeuclidean"), np.inf
    )
    lots = rng.permutation(len(sample))  # or ties would go to the first ids
    targets = lots[np.argsort(apart[:, lots], axis=1, kind="stable")[:, :_TARGETS]]
    reach = np.take_along_axis(apart, targets, axis=1)
    targets = np.where(np.isfinite(reach), targets, -1)
    if not impostors.any() or not reach[targets >= 0].any():
        progress(1.0)
        return LinearMap(projection)

    # The search starts where the mean target lies one margin away.
    scale = 1 / np.sqrt(reach[targets >= 0].mean())
    points = (points - points.mean(axis=0)) * scale
    axes = points.shape[1]
    steps = iter(range(1, _LMNN_STEPS + 1))
    best = scipy.optimize.minimize(
        lmnn_loss,
        np.eye(axes).ravel(),
        args=(points, targets, impostors),
        jac=True,
        method="L-BFGS-B",
        callback=lambda _: progress(next(steps) / _LMNN_STEPS),
        options={"maxiter": _LMNN_STEPS, "maxfun": 2 * _LMNN_STEPS, "ftol": 1e-5},
    )
    progress(1.0)
    return LinearMap(projection.then(best.x.reshape(axes, axes) * scale))


def lmnn_loss(
    flat: Floats, points: Floats, targets: Ints, impostors: Bools
) -> tuple[float, Floats]:
    """The loss of the map ``flat`` and its gradient. A target of -1 is none."""
    mapped = points @ flat.reshape(points.shape[1], -1)
    loss, pulls = _pulls(mapped @ mapped.T, targets, impostors)
    forces = (pulls.sum(axis=0) + pulls.sum(axis=1))[:, None] * mapped
    forces -= pulls @ mapped + pulls.T @ mapped
    return loss / len(points), 2 * (points.T @ forces).ravel() / len(points)


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def _pulls(products: Floats, targets: Ints, impostors: Bools) -> tuple[float, Floats]:
    """The loss, and its derivative by each squared distance."""
    lengths = np.diag(products).copy()
    pulls = np.zeros_like(products)
    loss = 0.0
    for case in range(len(products)):
        for target in targets[case]:
            if target < 0:
                continue
            reach = lengths[case] + lengths[target] - 2 * products[case, target]
            intruders = 0.0
            for other in range(len(products)):
                depth = 1 + reach - lengths[case] - lengths[other] + 2 * products[case, other]
                intrudes = 1.0 if impostors[case, other] & (depth > 0) else 0.0
                loss += intrudes * depth
                intruders += intrudes
                pulls[case, other] -= intrudes
            loss += reach
            pulls[case, target] += 1 + intruders
    return loss, pulls


RCA = Distance(
    name="rca",
    title="Relevant components",
    summary="Straight-line distance that discounts the ways in which cases with the same outcome "
    "differ anyway.",
    fit=_fit_rca,
    symmetric=True,
    bounded=False,
)

LMNN = Distance(
    name="lmnn",
    title="Large-margin neighbours",
    summary="Straight-line distance, stretched so that a case's nearest cases share its outcome "
    "and the others keep their distance.",
    fit=_fit_lmnn,
    symmetric=True,
    bounded=False,
)
