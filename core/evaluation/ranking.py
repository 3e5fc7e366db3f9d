"""Comparing methods over several cohorts (Demšar 2006)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from casekin.errors import CasekinError

_LEVEL = 0.05
_FEW_COHORTS = 5


@dataclass(frozen=True)
class SignTest:
    method: str
    against: str
    wins: int
    ties: int
    losses: int
    p: float


@dataclass(frozen=True, eq=False)
class Ranking:
    cohorts: int
    mean_ranks: dict[str, float]
    """Best first; 1 is the best rank."""
    friedman: float
    p: float
    critical_difference: float
    """Nemenyi: two mean ranks further apart than this differ at the 5% level."""
    sign_tests: tuple[SignTest, ...]
    warnings: tuple[str, ...]

    @property
    def cliques(self) -> list[tuple[str, ...]]:
        """The longest runs of methods that the Nemenyi test cannot tell apart."""
        runs: list[tuple[str, ...]] = []
        for rank in self.mean_ranks.values():
            near = (
                m for m, r in self.mean_ranks.items() if 0 <= r - rank <= self.critical_difference
            )
            run = tuple(near)
            if len(run) > 1 and not (runs and run[-1] == runs[-1][-1]):
                runs.append(run)
        return runs

    @property
    def sentence(self) -> str:
        (best, rank), *others = self.mean_ranks.items()
        if self.p >= _LEVEL:
            return (
                f"Over {self.cohorts} cohorts the methods do not clearly differ "
                f"(Friedman p = {self.p:.2g})."
            )
        behind = [method for method, r in others if r - rank > self.critical_difference]
        return (
            f"Over {self.cohorts} cohorts {best} ranks first (Friedman p = {self.p:.2g}), "
            f"clearly ahead of {', '.join(behind) or 'no single other method'}."
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "cohorts": self.cohorts,
            "mean_ranks": self.mean_ranks,
            "friedman": {"statistic": self.friedman, "p": self.p},
            "critical_difference": self.critical_difference,
            "sign_tests": [vars(test) for test in self.sign_tests],
            "verdict": self.sentence,
            "warnings": list(self.warnings),
        }


def rank_methods(scores: pd.DataFrame, better: int = 1) -> Ranking:
    """``scores`` has a row per cohort and a column per method."""
    from scipy import stats

    complete = scores.dropna(axis="columns")
    warnings = [
        f'"{name}" is left out: not every cohort has a score for it.'
        for name in scores
        if name not in complete
    ]
    cohorts, methods = complete.shape
    if cohorts < 2 or methods < 2:
        raise CasekinError(
            "A comparison needs at least two cohorts, and two methods that were scored on all of "
            f"them; there are {cohorts} and {methods}."
        )
    if cohorts < _FEW_COHORTS:
        warnings.append(f"With only {cohorts} cohorts the tests are rough and can show little.")

    values = (better * complete.astype(float)).round(10)
    ranks = values.rank(axis="columns", ascending=False)
    # Friedman's statistic, corrected for ties. SciPy's refuses two methods.
    middle = (methods + 1) / 2
    spread = ((ranks - middle) ** 2).to_numpy().sum()
    apart = ((ranks.sum() - cohorts * middle) ** 2).sum()
    friedman = float((methods - 1) * apart / spread) if spread else 0.0
    q = stats.studentized_range.ppf(1 - _LEVEL, methods, np.inf) / np.sqrt(2)
    mean_ranks = ranks.mean().sort_values(kind="stable").to_dict()
    return Ranking(
        cohorts=cohorts,
        mean_ranks=mean_ranks,
        friedman=friedman,
        p=float(stats.chi2.sf(friedman, methods - 1)),
        critical_difference=float(q * np.sqrt(methods * (methods + 1) / (6 * cohorts))),
        sign_tests=tuple(_sign_test(values[a], values[b]) for a, b in combinations(mean_ranks, 2)),
        warnings=tuple(warnings),
    )


def _sign_test(first: pd.Series, second: pd.Series) -> SignTest:
    """Ties are split evenly between the two, and an odd one is dropped."""
    from scipy import stats

    wins, losses = int((first > second).sum()), int((first < second).sum())
    ties = len(first) - wins - losses
    p = stats.binomtest(wins + ties // 2, wins + losses + ties // 2 * 2).pvalue
    return SignTest(first.name, second.name, wins, ties, losses, float(p))
