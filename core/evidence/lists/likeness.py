"""How alike a list of cases is to its patient, by a yardstick that no distance has a say in."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.responses import responses
from casekin.preparation.encoding import Encoding
from casekin.preparation.selection import information_gains
from casekin.preparation.training import Training

STRONGEST = 5
_REDUNDANT = 0.7  # the rank correlation at which a feature repeats a stronger one
_MISMATCH = 0.5  # two categories are as far apart as the mid-ranks of a yes and a no
_CHANCE = 0.05
_MOST_CASES = 10_000
_MOST_PAIRED = 300
_MOST_CLASSES = 5
_SEARCHED = 100  # patients whose best possible list sets the scale


def yardstick(encoding: Encoding, stored: Codes, asked: Codes, features: Ints) -> "Yardstick":
    """The yardstick for lists of ``stored`` cases that are shown to the ``asked`` patients."""
    unordered = (encoding.categorical & ~encoding.ordered)[features]
    theirs, own = stored[:, features], asked[:, features]
    expected = np.full(own.shape, np.nan)
    for place in range(len(features)):
        known = np.sort(theirs[:, place][~np.isnan(theirs[:, place])])
        if not len(known):
            continue
        below, up_to = (np.searchsorted(known, own[:, place], side) for side in ("left", "right"))
        if unordered[place]:
            expected[:, place] = _MISMATCH * (1 - (up_to - below) / len(known))
            continue
        ranks = _mid_ranks(known, known)
        theirs[:, place], own[:, place] = (_mid_ranks(known, c[:, place]) for c in (theirs, own))
        lower = np.append(0.0, np.cumsum(ranks))[below]
        gaps = own[:, place] * (2 * below - len(known)) + ranks.sum() - 2 * lower
        expected[:, place] = gaps / len(known)
    names = [encoding.names[feature] for feature in features]
    shares = [1 / names.count(name) if name in encoding.vocabularies else 1.0 for name in names]
    return Yardstick(theirs, own, expected, unordered, np.array(shares))


@dataclass(frozen=True, eq=False)
class Yardstick:
    """Numbers go by rank among the stored cases. A blank is as far off as a stranger."""

    stored: Floats
    asked: Floats
    expected: Floats
    """Patients by features: the mean gap to all stored cases."""
    unordered: Bools
    shares: Floats
    """The features that sum up a set of codes count as one."""

    def of(self, rows: Ints) -> Floats | None:
        """For each list: on average 0 for strangers, and 1 for the best that the cohort has.

        ``rows`` are patients by places, with -1 in an empty place. None if no list could be closer
        than strangers are.
        """
        count = min(rows.shape[1], len(self.stored))
        sample = np.unique(np.linspace(0, len(rows) - 1, _SEARCHED).astype(int))
        everyone = np.arange(len(self.stored))[None]
        best = [
            np.partition(self._gains(one[None], everyone)[0], -count)[-count:].mean()
            for one in sample
        ]
        if np.mean(best) <= 1e-9:
            return None
        gains = self._gains(np.arange(len(rows)), rows) * (rows >= 0)
        return gains.sum(axis=1) / np.maximum((rows >= 0).sum(axis=1), 1) / np.mean(best)

    def _gains(self, patients: Ints, rows: Ints) -> Floats:
        """How much closer than a stranger each case is, summed over the features."""
        total = np.zeros(rows.shape)
        for place, unordered in enumerate(self.unordered):
            gaps = np.abs(self.stored[rows, place] - self.asked[patients, place, None])
            gaps = _MISMATCH * np.sign(gaps) if unordered else gaps
            total += self.shares[place] * np.nan_to_num(self.expected[patients, place, None] - gaps)
        return total


def strongest_features(cases: CaseBase, encoding: Encoding, codes: Codes) -> Ints:
    """Up to five features that say most about the outcome, alone or in a pair, strongest first.

    One that repeats a stronger one is passed over, and so is how often or when something was
    charted. There are none if none stands out from chance.
    """
    columns = [cases.schema.by_name[name] for name in encoding.names]
    usable = np.flatnonzero([not column.is_charting for column in columns])
    rows = np.argsort(cases.id_ranks)
    rows = np.random.default_rng(0).permutation(rows[cases.target.known[rows]])[:_MOST_CASES]
    if not (len(usable) and len(rows)):
        return usable[:0]
    unordered = encoding.categorical & ~encoding.ordered
    training = Training(codes[rows], unordered, cases.target.take(rows), cases.patients[rows])
    training = training.only(usable)

    # Both strengths are chi-squared values, less Bonferroni's limit for that many tries.
    alone = 2 * len(rows) * information_gains(training) - 2 * np.log(len(usable) / _CHANCE)
    leading = np.argsort(-alone, kind="stable")[:_MOST_PAIRED]
    scores = _standard_ranks(training.codes[:, leading])
    strength = np.maximum(alone[leading], _in_pairs(scores, training))
    chosen: list[int] = []
    measures = [
        getattr(columns[feature].derivation, "measure", feature) for feature in usable[leading]
    ]
    for place in np.argsort(-strength, kind="stable"):
        if strength[place] <= 0 or len(chosen) == STRONGEST:
            break
        repeats = np.abs(scores[:, place] @ scores[:, chosen]) > _REDUNDANT * len(rows)
        if not repeats.any() and measures[place] not in (measures[one] for one in chosen):
            chosen.append(int(place))
    return usable[leading[chosen]]


def _in_pairs(scores: Floats, training: Training) -> Floats:
    """Each feature's best score test for a product with another, or with itself."""
    columns = responses(training.target)
    columns = columns[:, np.argsort(-columns.sum(axis=0), kind="stable")[:_MOST_CLASSES]]
    best = np.zeros(scores.shape[1])
    for response in _standard_ranks(columns).T:
        spread = (scores**2 * response[:, None] ** 2).T @ scores**2
        tests = ((scores * response[:, None]).T @ scores) ** 2 / np.maximum(spread, 1e-12)
        best = np.maximum(best, tests.max(axis=1))
    return best - 2 * np.log(scores.shape[1] ** 2 / 2 / _CHANCE)


def _standard_ranks(columns: Floats) -> Floats:
    """With mean 0 and spread 1, and 0 for a blank."""
    ranks = np.zeros(columns.shape)
    for place, values in enumerate(columns.T):
        known = np.sort(values[~np.isnan(values)])
        if len(known):
            ranks[:, place] = np.nan_to_num(_mid_ranks(known, values) - 0.5)
    return ranks / np.maximum(ranks.std(axis=0), 1e-12)


def _mid_ranks(known: Floats, values: Floats) -> Floats:
    """From 0 to 1 among the sorted ``known``. A blank stays blank."""
    places = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), np.nan, places / (2 * len(known)))
