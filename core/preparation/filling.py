"""What every imputer offers, and the simplest one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Codes, Floats
from casekin.preparation.training import Training
from casekin.storable import storable


class Imputer(ABC):
    @abstractmethod
    def fill(self, codes: Codes) -> Codes:
        """A copy with no blanks. Each row is filled from that row and the training cases alone."""


@storable("typical-values")
@dataclass(frozen=True, eq=False)
class TypicalValues(Imputer):
    values: Floats

    def fill(self, codes: Codes) -> Codes:
        return np.where(np.isnan(codes), self.values, codes)


def fit_typical_values(training: Training, seed: int) -> TypicalValues:
    recorded = ~np.isnan(training.codes)
    values = np.nansum(training.codes, axis=0) / np.maximum(recorded.sum(axis=0), 1)
    for feature in np.flatnonzero(training.categorical):
        levels = training.codes[recorded[:, feature], feature].astype(int)
        values[feature] = np.bincount(levels, minlength=1).argmax()
    return TypicalValues(values)
