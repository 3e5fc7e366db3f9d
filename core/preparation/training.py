"""The cases that something is fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Bools, Codes, Ints, wholly_blank
from casekin.cases.outcomes import Target


@dataclass(frozen=True, eq=False)
class Training:
    """Encoded cases in id order, with features in name order. A learner sees nothing else."""

    codes: Codes
    categorical: Bools
    target: Target
    patients: Ints
    """A non-negative number for each row's patient; not every number need occur."""

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints | Bools) -> "Training":
        return Training(
            self.codes[rows], self.categorical, self.target.take(rows), self.patients[rows]
        )

    def having(self, features: Ints) -> tuple["Training", Ints]:
        """The cases with a value in any of ``features``, and each row's place among them or -1."""
        present = ~wholly_blank(columns_of(self.codes, features))
        rows = np.where(present, np.cumsum(present) - 1, -1)
        return self if present.all() else self.take(present), rows

    def only(self, features: Ints) -> "Training":
        return replace(
            self, codes=columns_of(self.codes, features), categorical=self.categorical[features]
        )


def columns_of(codes: Codes, features: Ints) -> Codes:
    """The ``features`` (ascending) of ``codes``, row by row in memory as the kernels want them."""
    return codes if len(features) == codes.shape[1] else codes.take(features, axis=1)


def patient_folds(patients: Ints, folds: int, seed: int) -> Ints:
    """A fold for each row, a patient's rows together. Outcomes play no part in it."""
    distinct, of_row = np.unique(patients, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % folds)[of_row]
