"""The cases that each distance showed to the tested patients, beside cases drawn at random."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from casekin.arrays import Codes, Ints
from casekin.cases.casebase import CaseBase
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.splits import Split
from casekin.evidence.lists.likeness import STRONGEST, Yardstick, strongest_features, yardstick
from casekin.evidence.lists.quality import Lists, Quality, keys_of, padded, plain_votes, quality_of
from casekin.preparation.encoding import Encoding, fit_encoding
from casekin.preparation.essential import essential_columns
from casekin.storable import storable

RANDOM = "random-cases"
_MOST_UNRANKED = 50


@storable("shown-cases")
@dataclass(frozen=True, eq=False)
class Shown:
    """What a validation found of the lists."""

    quality: dict[str, Quality]
    """By the distance's name, and under ``RANDOM``."""
    strongest: tuple[str, ...]
    """The columns that most folds took for the strongest; empty if none stood out."""
    essential: tuple[str, ...]
    at_home: dict[str, Quality] = field(default_factory=dict)
    """Where the tested patients are of another site or time: the same among the stored cases.

    Such patients may differ from any list that the cohort can give, which is no distance's fault.
    """

    def for_care(self, name: str) -> Quality:
        """The lists by which a distance is held to mislead or not."""
        return self.at_home.get(name) or self.quality[name]


@dataclass(eq=False)
class FoldLists:
    """One fold's lists, under yardsticks that are fitted on its training cases alone."""

    lists: dict[str, Lists]
    strongest: tuple[str, ...]
    essential: tuple[str, ...]
    at_home: dict[str, Quality | None] = field(default_factory=dict)
    regression: dict[str, Forecast] = field(default_factory=dict)
    """By distance, its estimate before the similar cases correct it."""


@dataclass(frozen=True, eq=False)
class Judge:
    """Measures lists of one fold's training cases."""

    train: CaseBase
    test: CaseBase
    split: Split
    length: int

    def start(self, seed: int) -> FoldLists:
        """With the lists of cases drawn at random."""
        rng = np.random.default_rng([seed, self.split.repeat, int(self._keys[0] % 2**32)])
        known = np.flatnonzero(self.train.target.known)
        size = min(self.length, len(known))
        drawn = np.array([rng.choice(known, size, replace=False) for _ in range(len(self.test))])
        names = self._encoded[0].field_name
        return FoldLists(
            {RANDOM: self.measure(drawn)},
            tuple(dict.fromkeys(map(names, self._strongest))),
            tuple(dict.fromkeys(map(names, self._essential))),
        )

    def measure(self, rows: Ints) -> Lists:
        """``rows`` are the tested patients by places, each a training case or -1."""
        rows = padded(rows, self.length)
        strongest, essential = (one.of(rows) for one in self._yardsticks)
        in_cohort = np.where(rows < 0, -1, self.split.train[rows])
        votes = plain_votes(self.train.target, rows)
        return Lists(in_cohort, votes, self._keys, strongest, essential)

    @cached_property
    def _encoded(self) -> tuple[Encoding, Codes, Codes]:
        encoding, codes = fit_encoding(self.train)
        return encoding, codes, encoding.encode(self.test.frame)

    @cached_property
    def _keys(self) -> Ints:
        return keys_of(self._encoded[2])

    @cached_property
    def _strongest(self) -> Ints:
        return strongest_features(self.train, *self._encoded[:2])

    @cached_property
    def _essential(self) -> Ints:
        return np.flatnonzero(np.isin(self._encoded[0].names, essential_columns(self.train)))

    @cached_property
    def _yardsticks(self) -> list[Yardstick]:
        """Where no feature stands out, likeness is in all of them, or in a sample of many."""
        width = self._encoded[1].shape[1]
        every = np.unique(np.linspace(0, width - 1, _MOST_UNRANKED).astype(int))
        strongest = self._strongest if len(self._strongest) else every
        return [yardstick(*self._encoded, one) for one in (strongest, self._essential)]


def summed_up(
    folds: Sequence[FoldLists], cases: CaseBase, splits: Sequence[Split], truth: HeldOut
) -> Shown:
    tested = np.concatenate([split.test for split in splits])
    learned = np.zeros(len(cases), dtype=bool)
    for split in splits:
        learned[split.train] = True
    stored = np.flatnonzero(learned & cases.target.known)
    quality = {
        name: quality_of(
            Lists.joined([fold.lists[name] for fold in folds]),
            cases.target,
            tested,
            truth.patients,
            truth.horizon,
            stored=stored,
            on_offer=round(np.mean([cases.target.known[split.train].sum() for split in splits])),
            repeats=truth.repeats,
            folds=truth.folds,
        )
        for name in folds[0].lists
    }
    at_home = {}
    for name in folds[0].at_home:
        if found := [one for fold in folds if (one := fold.at_home[name])]:
            at_home[name] = sorted(found, key=lambda one: one.misleads)[len(found) // 2]
    counts = Counter(name for fold in folds for name in fold.strongest)
    strongest = [name for name, count in counts.most_common(STRONGEST) if 2 * count >= len(folds)]
    return Shown(quality, tuple(strongest), folds[0].essential, at_home)
