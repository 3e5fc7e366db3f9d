"""Every way to fill blanks, by name (Tsymbal et al., 2.2 and 3.3)."""

from collections.abc import Callable
from dataclasses import dataclass

from casekin.preparation import donors
from casekin.preparation.filling import Imputer, fit_typical_values
from casekin.preparation.training import Training

__all__ = ["IMPUTATIONS", "Imputation", "Imputer", "fit_typical_values"]


@dataclass(frozen=True)
class Imputation:
    title: str
    fit: Callable[[Training, int], Imputer]
    """Takes the training cases and a seed."""
    supervised: bool = False
    """Whether it reads the training cases' outcomes."""


IMPUTATIONS: dict[str, Imputation] = {
    "mean": Imputation("The mean, or the commonest category", fit_typical_values),
    "knn": Imputation("From the 7 most similar cases", donors.fit_nearest),
    "bootstrap": Imputation("From similar cases, in 10 samples of the cases", donors.fit_bootstrap),
    "subspace": Imputation("From similar cases, on 10 sets of features", donors.fit_subspace),
    "forest": Imputation("From cases that a forest finds similar", donors.fit_forest, True),
}
