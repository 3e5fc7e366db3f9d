"""The cases that something is fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Array, Bools, Codes, Floats, Ints, Sets, wholly_blank
from casekin.cases.outcomes import Target
from casekin.preparation.vocabulary import Vocabulary

FLOOR = 0.35
"""What all the features together weigh whatever they tell, for a whole unit of difference.

A feature that moves the outcome by a tenth of its standard deviation earns about as much.
"""


@dataclass(frozen=True, eq=False)
class SetFeature:
    """A column of codes: the features that stand for it, and each case's set."""

    name: str
    features: Ints
    vocabulary: Vocabulary
    texts: Array


@dataclass(frozen=True, eq=False)
class Training:
    """Encoded cases in id order, with features in name order. A learner sees nothing else."""

    codes: Codes
    categorical: Bools
    target: Target
    patients: Ints
    """A non-negative number for each row's patient; not every number need occur."""
    grades: Floats | None = None
    """As in ``Encoding``; None when no category has an order."""
    least: Floats | None = None
    """The weight that each feature has whatever it tells; None if they are all alike."""
    sets: tuple[SetFeature, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def least_weights(self) -> Floats:
        if self.least is not None and self.least.any():
            return self.least
        return np.full(len(self.categorical), FLOOR / len(self.categorical))

    @property
    def set_texts(self) -> Sets:
        return {one.name: one.texts for one in self.sets}

    def take(self, rows: Ints | Bools) -> "Training":
        target, patients = self.target.take(rows), self.patients[rows]
        sets = tuple(replace(one, texts=one.texts[rows]) for one in self.sets)
        return replace(self, codes=self.codes[rows], target=target, patients=patients, sets=sets)

    def graded(self) -> "Training":
        """With each ordered category as a number from 0 to 1."""
        if self.grades is None:
            return self
        codes, unordered = self.codes / np.maximum(self.grades, 1), self.grades == 0
        return replace(self, codes=codes, categorical=self.categorical & unordered, grades=None)

    def having(self, features: Ints) -> tuple["Training", Ints]:
        """The cases with a value in any of ``features``, and each row's place among them or -1."""
        present = ~wholly_blank(columns_of(self.codes, features))
        rows = np.where(present, np.cumsum(present) - 1, -1)
        return self if present.all() else self.take(present), rows

    def only(self, features: Ints) -> "Training":
        codes, categorical = columns_of(self.codes, features), self.categorical[features]
        grades = None if self.grades is None else self.grades[features]
        least = None if self.least is None else self.least[features]
        places = ((one, np.flatnonzero(np.isin(features, one.features))) for one in self.sets)
        sets = tuple(replace(one, features=own) for one, own in places if len(own))
        return Training(codes, categorical, self.target, self.patients, grades, least, sets)


def columns_of(codes: Codes, features: Ints) -> Codes:
    """The ``features`` (ascending) of ``codes``, row by row in memory as the kernels want them."""
    return codes if len(features) == codes.shape[1] else codes.take(features, axis=1)


def patient_folds(
    patients: Ints, folds: int, seed: int | list[int], strata: Ints | None = None
) -> Ints:
    """A fold for each row, a patient's rows together.

    Outcomes play no part in it, unless ``strata`` gives one for each patient in ascending order.
    The patients are then dealt out stratum by stratum, so that each fold mirrors the cohort.
    """
    distinct, of_row = np.unique(patients, return_inverse=True)
    places = np.random.default_rng(seed).permutation(len(distinct))
    if strata is not None:
        places = np.argsort(np.lexsort((places, strata)))
    return (places % folds)[of_row]
