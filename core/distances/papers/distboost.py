"""DistBoost (Hertz et al. 2004): boosted Gaussian mixtures, fitted under equivalence constraints.

A mixture calls two cases alike when the same component is the likeliest for both, and is as sure
of that as the product of the two probabilities.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from numba import njit

from casekin.arrays import Codes, Floats, Ints
from casekin.distances.base import Distance, Model, Origin, Points
from casekin.distances.papers.pair_sampling import sample_pairs
from casekin.distances.plain import GRID
from casekin.distances.projection import Projection, principal_axes
from casekin.distances.recipe import Recipe
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable
from casekin.threads import one_blas_thread

_AXES = 10
_CASES = 1000
_ROUNDS = 30
_EM_STEPS = 4
_MOST_COMPONENTS = 20


@storable("gaussian-mixture")
@dataclass(frozen=True, eq=False)
class Mixture:
    means: Floats
    whiteners: Floats
    """For each component, the inverse of its covariance's Cholesky factor."""
    log_heights: Floats

    def memberships(self, points: Floats) -> Floats:
        return _memberships(points, self.means, self.whiteners, self.log_heights)

    def opinions(self, points: Floats) -> tuple[Ints, Floats]:
        """Each point's likeliest component, and its probability."""
        memberships = self.memberships(points)
        return memberships.argmax(axis=1), memberships.max(axis=1)


@storable("boosted-mixtures")
@dataclass(frozen=True, eq=False)
class BoostedMixtures(Model):
    projection: Projection
    mixtures: tuple[Mixture, ...]
    says: Floats
    """Each mixture's share of the vote."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        points = self.projection.apply(codes)
        components, sureness = zip(*(m.opinions(points) for m in self.mixtures), strict=True)
        return {
            "components": np.column_stack(components).astype(np.uint8),
            "sureness": np.column_stack(sureness).astype(np.float32),
        }

    def distances(self, queries: Points, cases: Points) -> Floats:
        weights = queries["sureness"] * self.says
        return _apart(queries["components"], weights, cases["components"], cases["sureness"])

    def relevance(self) -> Floats:
        """Each feature's part in what sets the components' means apart."""
        directions = [
            np.sqrt(say) * whitener.T @ whitener @ (mean - mixture.means.mean(axis=0))
            for say, mixture in zip(self.says, self.mixtures, strict=True)
            for mean, whitener in zip(mixture.means, mixture.whiteners, strict=True)
        ]
        _, lengths, axes = np.linalg.svd(np.array(directions), full_matrices=False)
        return self.projection.then(axes.T * lengths).relevance()


@njit(nogil=True, cache=True)
def _memberships(points: Floats, means: Floats, whiteners: Floats, log_heights: Floats) -> Floats:
    memberships = np.empty((len(points), len(means)))
    for case in range(len(points)):
        row = memberships[case]
        for component in range(len(means)):
            row[component] = log_heights[component]
            for axis in range(points.shape[1]):
                gap = 0.0
                for other in range(axis + 1):
                    offset = points[case, other] - means[component, other]
                    gap += whiteners[component, axis, other] * offset
                row[component] -= gap * gap / 2
        highest = row.max()
        for component in range(len(means)):
            row[component] = np.exp(row[component] - highest)
        row /= row.sum()
    return memberships


@njit(nogil=True, cache=True)
def _apart(components: Ints, weights: Floats, case_components: Ints, sureness: Floats) -> Floats:
    distances = np.empty((len(components), len(case_components)))
    for query in range(len(components)):
        for case in range(len(case_components)):
            alike = 0.0
            for mixture in range(components.shape[1]):
                sign = 2 * (components[query, mixture] == case_components[case, mixture]) - 1
                alike += sign * weights[query, mixture] * sureness[case, mixture]
            distances[query, case] = np.rint((1 - alike) / 2 * GRID) / GRID
    return distances


def _estimated(points: Floats, shares: Floats, prior: Floats) -> Mixture:
    """The M step. ``prior`` is a covariance that counts as much as two cases for each axis."""
    sizes = shares.sum(axis=0) + 1e-9
    means = shares.T @ points / sizes[:, None]
    offsets = points - means[:, None]
    scatters = (offsets * shares.T[:, :, None]).transpose(0, 2, 1) @ offsets
    strength = 2 * len(prior)
    factors = np.linalg.cholesky((scatters + strength * prior) / (sizes + strength)[:, None, None])
    log_heights = np.log(sizes) - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return Mixture(means, np.linalg.inv(factors), log_heights)


def constrained(memberships: Floats, chunklets: Ints, unlike: Ints) -> Floats:
    """The E step (Shental et al. 2003). The cases of a chunklet share one component.

    The chunklets of an ``unlike`` pair then push each other apart, by one mean-field step.
    """
    logs = np.zeros((chunklets.max() + 1, memberships.shape[1]))
    np.add.at(logs, chunklets, np.log(memberships + 1e-12))
    ends = chunklets[unlike]
    np.add.at(logs, ends[::-1], np.log1p(-0.999 * scipy.special.softmax(logs, axis=1))[ends])
    return scipy.special.softmax(logs, axis=1)[chunklets]


def _mixture(
    points: Floats,
    weights: Floats,
    labels: Floats,
    pairs: Ints,
    alike: Floats,
    rng: np.random.Generator,
) -> Mixture:
    """Starts with each class on components of its own, split around cases drawn at random."""
    drawn = []
    for label in np.unique(labels[~np.isnan(labels)]):
        drawn += rng.choice(np.flatnonzero(labels == label), 2).tolist()
    seeds = rng.permutation(drawn)[:_MOST_COMPONENTS]
    apart = ((points[:, None] - points[seeds]) ** 2).sum(axis=2)
    apart += (labels[:, None] != labels[seeds]) * apart.max()
    memberships = np.eye(len(seeds))[apart.argmin(axis=1)]
    prior = np.diag(points.var(axis=0) + 1e-6)
    linked = pairs[:, alike > 0]
    links = scipy.sparse.coo_array((np.ones(linked.shape[1]), linked), shape=(len(points),) * 2)
    _, chunklets = scipy.sparse.csgraph.connected_components(links, directed=False)
    for _ in range(_EM_STEPS):
        mixture = _estimated(points, memberships * weights[:, None], prior)
        memberships = constrained(mixture.memberships(points), chunklets, pairs[:, alike < 0])
    return _estimated(points, memberships * weights[:, None], prior)


def _sampled(training: Training, rng: np.random.Generator) -> Training:
    """Up to ``_CASES`` with an outcome, and as many without."""
    known = training.target.known
    rows = [rng.permutation(np.flatnonzero(some))[:_CASES] for some in (known, ~known)]
    return training.take(np.concatenate(rows))


@one_blas_thread()
def _fit(training: Training, recipe: Recipe, progress: Progress) -> Model:
    rng = np.random.default_rng(recipe.seed)
    projection = principal_axes(training, _AXES, rng)
    sample = _sampled(training, rng)
    points, labels = projection.apply(sample.codes), sample.target.values
    labelled = int(sample.target.known.sum())
    pairs = sample_pairs(sample.patients[:labelled], recipe, rng)
    alike = np.where(labels[pairs[0]] == labels[pairs[1]], 1.0, -1.0)

    # Scaled so that a case's weight, the sum of its pairs', starts at about 1.
    pair_weights = np.full(len(alike), labelled / max(2 * len(alike), 1))
    unlabelled_weight = 1.0
    mixtures, says = [], []
    for done in range(_ROUNDS if len(alike) else 0):
        weights = np.bincount(pairs.ravel(), np.tile(pair_weights, 2), len(points))
        weights[labelled:] = unlabelled_weight
        shares = pair_weights / pair_weights.sum()
        drawn = rng.choice(len(alike), labelled, p=shares)
        mixture = _mixture(
            points, weights / weights.mean(), labels, pairs[:, drawn], alike[drawn], rng
        )
        component, sure = (opinion[pairs] for opinion in mixture.opinions(points))
        margins = alike * np.where(component[0] == component[1], 1, -1) * sure[0] * sure[1]
        if (edge := min(shares @ margins, 0.99)) > 0:
            mixtures.append(mixture)
            says.append(np.arctanh(edge))
            pair_weights *= np.exp(-says[-1] * margins)
            unlabelled_weight *= np.exp(-says[-1])
        progress((done + 1) / _ROUNDS)
    if not mixtures:  # one component: nothing was learned, and every case is alike
        prior = np.eye(points.shape[1])
        mixtures, says = [_estimated(points, np.ones((len(points), 1)), prior)], [1.0]
    progress(1.0)
    return BoostedMixtures(projection, tuple(mixtures), np.array(says) / sum(says))


DISTBOOST = Distance(
    name="distboost",
    title="Boosted groups",
    summary="Sorts the cases into groups many times, guided by which pairs share an outcome. Two "
    "cases are similar when they often share a group. Cases with no outcome help to shape them.",
    fit=_fit,
    takes_unlabelled=True,
    symmetric=True,
)
