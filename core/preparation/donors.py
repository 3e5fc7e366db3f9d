"""Imputers that fill a blank from the similar training cases that have the value."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Codes, Floats, Ints
from casekin.preparation.filling import Imputer, TypicalValues, fit_typical_values
from casekin.preparation.growing import grow_forest, growth_for
from casekin.preparation.training import Training
from casekin.preparation.trees import Trees
from casekin.progress import silent
from casekin.storable import storable
from casekin.threads import blocks, map_threads

_DONORS = 1000
_NEIGHBOURS = 7
_MODELS = 10
_SUBSPACE_SHARE = 0.7
_TREES = 50
_LEAF = 5
_BLOCK = 256

Ranking = tuple[Ints, Floats, Array, int]
"""For each row the donors in order, and their weights by donor; how often each donor counts in
each model; and how many donors a model asks."""


@dataclass(frozen=True, eq=False)
class _FromDonors(Imputer):
    """A number is the models' mean, and a category has the most of their votes."""

    donors: Codes
    categorical: Bools
    typical: TypicalValues
    """For a blank that no donor can fill."""

    @abstractmethod
    def rankings(self, codes: Codes) -> Iterator[Ranking]: ...

    @cached_property
    def _starts(self) -> Ints:
        """Each feature's place in a row's tally: a number takes one, a category one a level."""
        sizes = np.where(self.categorical, np.nan_to_num(self.donors).max(axis=0) + 1, 1)
        return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)

    def fill(self, codes: Codes) -> Codes:
        filled = self.typical.fill(codes)
        rows = np.flatnonzero(np.isnan(codes).any(axis=1))
        starts = self._starts

        def fill_block(block: slice) -> None:
            some = codes[rows[block]]
            tally, models = np.zeros((len(some), starts[-1])), np.zeros(some.shape)
            for ranking in self.rankings(some):
                _tally(some, self.donors, self.categorical, starts, *ranking, tally, models)
            values = tally[:, starts[:-1]] / np.maximum(models, 1)
            for feature in np.flatnonzero(self.categorical & models.any(axis=0)):
                values[:, feature] = tally[:, starts[feature] : starts[feature + 1]].argmax(axis=1)
            filled[rows[block]] = np.where(models > 0, values, filled[rows[block]])

        map_threads(fill_block, blocks(len(rows), _BLOCK))
        return filled


@storable("nearest-donors")
@dataclass(frozen=True, eq=False)
class NearestDonors(_FromDonors):
    """One model for each sample in each subspace, weighing its nearest donors by 1 / distance."""

    subspaces: Bools
    samples: Array
    """Samples by donors, uint8: how often the donor was drawn."""

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self.donors.T, dtype=np.float32)

    @cached_property
    def _lots(self) -> Ints:
        """Each donor's number, under a lot. Donors are in id order, which must not settle ties."""
        count = len(self.donors)
        return np.random.default_rng(0).permutation(count) << 16 | np.arange(count)

    def rankings(self, codes: Codes) -> Iterator[Ranking]:
        values = codes.astype(np.float32)
        for subspace in self.subspaces:
            apart = _apart(values, self._columns, self.categorical, subspace)
            # Distance, lot and donor in one key: NumPy's fastest sort then breaks ties by lot.
            keys = apart.view(np.int32).astype(np.int64) << 32 | self._lots
            keys.sort(axis=1)
            order = keys.astype(np.uint16).astype(np.int32)
            yield order, 1 / (apart + np.float32(1e-6)), self.samples, _NEIGHBOURS


@storable("forest-donors")
@dataclass(frozen=True, eq=False)
class ForestDonors(_FromDonors):
    """Every donor weighs by the leaves that it shares with the roughly filled row."""

    trees: Trees

    @cached_property
    def _leaves(self) -> Array:
        return np.ascontiguousarray(self.trees.leaves(self.typical.fill(self.donors)).T)

    def rankings(self, codes: Codes) -> Iterator[Ranking]:
        shared = _shared(self.trees.leaves(self.typical.fill(codes)), self._leaves)
        order = np.argsort(shared == 0, axis=1, kind="stable").astype(np.int32)
        yield order, shared, np.ones((1, len(self.donors)), np.uint8), len(self.donors)


@njit(nogil=True, cache=True, error_model="numpy")
def _apart(values: Floats, columns: Floats, categorical: Bools, subspace: Bools) -> Floats:
    """The root mean square difference over the features that both have; infinite if none."""
    apart = np.zeros((len(values), columns.shape[1]), np.float32)
    shared = np.empty(columns.shape[1], np.float32)
    for row in range(len(values)):
        total = apart[row]
        shared[:] = 0
        for feature in range(len(columns)):
            own = values[row, feature]
            if subspace[feature] and own == own:
                cap = np.float32(1.0 if categorical[feature] else np.inf)
                for donor in range(len(total)):
                    gap = columns[feature, donor] - own
                    square = gap * gap if gap * gap < cap else cap
                    total[donor] += square if gap == gap else np.float32(0)
                    shared[donor] += np.float32(1) if gap == gap else np.float32(0)
        for donor in range(len(total)):
            total[donor] = np.sqrt(total[donor] / shared[donor]) if shared[donor] else np.inf
    return apart


@njit(nogil=True, cache=True)
def _shared(leaves: Array, donor_leaves: Array) -> Floats:
    shared = np.zeros((len(leaves), donor_leaves.shape[1]), np.float32)
    for row in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            leaf = leaves[row, tree]
            for donor in range(donor_leaves.shape[1]):
                shared[row, donor] += np.float32(donor_leaves[tree, donor] == leaf)
    return shared


@njit(nogil=True, cache=True)
def _tally(
    codes: Codes,
    donors: Codes,
    categorical: Bools,
    starts: Ints,
    order: Ints,
    weights: Floats,
    samples: Array,
    wanted: int,
    tally: Floats,
    models: Floats,
) -> None:
    """Add each model's weighted mean, or its shares of the vote, to ``tally``, and count it."""
    values, shares = np.empty(len(donors)), np.empty(len(donors))
    for row in range(len(codes)):
        for feature in range(codes.shape[1]):
            if not np.isnan(codes[row, feature]):
                continue
            for sample in samples:
                asked = found = 0
                total = 0.0
                for donor in order[row]:
                    if asked == wanted or weights[row, donor] == 0:
                        break
                    if sample[donor] and not np.isnan(donors[donor, feature]):
                        count = min(sample[donor], wanted - asked)
                        values[found] = donors[donor, feature]
                        shares[found] = count * weights[row, donor]
                        total += shares[found]
                        asked += count
                        found += 1
                for place in range(found):
                    if categorical[feature]:
                        tally[row, starts[feature] + int(values[place])] += shares[place] / total
                    else:
                        tally[row, starts[feature]] += values[place] * shares[place] / total
                models[row, feature] += found > 0


def _donor_rows(count: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.permutation(count)[:_DONORS])


def fit_nearest(training: Training, seed: int) -> NearestDonors:
    donors = training.codes[_donor_rows(len(training), np.random.default_rng(seed))]
    return NearestDonors(
        donors,
        training.categorical,
        fit_typical_values(training, seed),
        subspaces=np.ones((1, donors.shape[1]), bool),
        samples=np.ones((1, len(donors)), np.uint8),
    )


def fit_bootstrap(training: Training, seed: int) -> NearestDonors:
    nearest = fit_nearest(training, seed)
    count = len(nearest.donors)
    rng = np.random.default_rng([seed, 1])
    samples = rng.multinomial(count, np.full(count, 1 / count), _MODELS)
    return replace(nearest, samples=samples.astype(np.uint8))


def fit_subspace(training: Training, seed: int) -> NearestDonors:
    draws = np.random.default_rng([seed, 1]).random((_MODELS, len(training.categorical)))
    return replace(fit_nearest(training, seed), subspaces=draws < _SUBSPACE_SHARE)


def fit_forest(training: Training, seed: int) -> Imputer:
    """The outcome shapes the trees. Filling a row reads none, the row's own included."""
    typical = fit_typical_values(training, seed)
    known = np.flatnonzero(training.target.known)
    if len(known) == 0:
        return typical
    donors = training.take(known[_donor_rows(len(known), np.random.default_rng(seed))])
    rough = replace(donors, codes=typical.fill(donors.codes))
    growth = replace(growth_for(rough, _TREES), leaf=_LEAF)
    forest = grow_forest(rough, growth, [seed, 1], silent)
    return ForestDonors(donors.codes, training.categorical, typical, forest.trees)
