"""How alike those given each option are, before and after adjustment, and what may still be hid."""

import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.evidence.treatments.peers import Peers, Practice

_UNLIKE = 0.25  # standard deviations
_BEYOND_CHANCE = 3.0  # standard errors, and more among many features
_OF_COHORT: WeakKeyDictionary[Practice, tuple[Floats, Floats]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Balance:
    """By feature: the widest gap between two options' means, in standard deviations."""

    cohort: Floats
    before: Floats
    after: Floats
    unlike: Ints
    """The features that adjustment leaves clearly apart."""


def balance_of(peers: Peers, options: tuple[int, ...]) -> Balance:
    practice, similar = peers.practice, peers.similar
    own = peers.weights(options) > 0
    rows, weights = similar.rows[own], np.stack([similar.weights, peers.weights(options)])[:, own]
    (before, after), (_, errors) = _gaps(practice, rows, weights, options)
    return Balance(_of_cohort(practice)[0], before, after, _unlike(practice, after, errors))


def left_unlike(practice: Practice, rows: Ints, weights: Floats, options: tuple[int, ...]) -> Ints:
    """The features in which the options still clearly differ, among cases under ``weights``."""
    (after,), (errors,) = _gaps(practice, rows, weights[None], options)
    return _unlike(practice, after, errors)


def not_by_lot(practice: Practice) -> Ints:
    """The features in which the options differ by more than a draw would make them."""
    gaps, errors = _of_cohort(practice)
    clear = np.flatnonzero(gaps > (_limit(practice) + 0.5) * errors)
    return clear[np.argsort(-gaps[clear])]


def e_value(ratio: float) -> float:
    """The risk ratio, with both treatment and outcome, that would explain ``ratio`` away.

    VanderWeele and Ding (2017).
    """
    ratio = max(ratio, 1 / ratio)
    return ratio + math.sqrt(ratio * (ratio - 1))


def _unlike(practice: Practice, gaps: Floats, errors: Floats) -> Ints:
    unlike = np.flatnonzero((gaps > _UNLIKE) & (gaps > _limit(practice) * errors))
    return unlike[np.argsort(-gaps[unlike])]


def _limit(practice: Practice) -> float:
    return math.sqrt(_BEYOND_CHANCE**2 + 2 * math.log(practice.codes.shape[1]))


def _of_cohort(practice: Practice) -> tuple[Floats, Floats]:
    if practice not in _OF_COHORT:
        rows = practice.sample
        options = tuple(np.unique(practice.given[rows]).tolist())
        gaps, errors = _gaps(practice, rows, np.ones((1, len(rows))), options)
        _OF_COHORT[practice] = gaps[0], errors[0]
    return _OF_COHORT[practice]


def _gaps(
    practice: Practice, rows: Ints, weights: Floats, options: tuple[int, ...]
) -> tuple[Floats, Floats]:
    """For each set of ``weights``: the gaps by feature, and the largest standard error of one."""
    shares = weights[:, None] * (practice.given[rows] == np.array(options)[:, None])
    shares /= shares.sum(axis=2, keepdims=True)
    means = np.einsum("woc,cv->wov", shares, practice.lines[rows])
    gaps = np.zeros((practice.codes.shape[1], len(weights)))
    fields = practice.matcher.encoding.field_of
    fields = np.append(fields, np.arange(len(fields), len(gaps)))
    fields = fields[practice.candidates.variables.features]
    np.maximum.at(gaps, fields, (np.ptp(means, axis=1) / practice.spreads).T)
    return gaps.T, np.sqrt(np.sort((shares**2).sum(axis=2))[:, -2:].sum(axis=1))
