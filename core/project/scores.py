"""How a change of the distance fares on what it did not learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.outcomes import Target
from casekin.evaluation.metrics import MAIN_METRIC, METRICS, auc, concordance
from casekin.evidence.estimates import Predictions, predict
from casekin.progress import Progress, part
from casekin.project.state import State
from casekin.tables.text import counted

_DRAWS = 400
_MOST_CASES = 1_000
_FEWEST_CASES = 10


@dataclass(frozen=True)
class Score:
    title: str
    basis: str
    before: float
    after: float
    low: float
    high: float
    """The 95% interval of ``after - before``."""
    better: int = 1

    @classmethod
    def of(
        cls,
        title: str,
        basis: str,
        patients: Ints,
        score: Callable[[int, Floats], Floats],
        better: int = 1,
    ) -> "Score":
        """``score`` takes 0 for before or 1 for after, and weights of draws by cases."""
        distinct, places = np.unique(patients, return_inverse=True)
        # The Bayesian bootstrap over patients: no weight is 0, so every draw has every class.
        draws = np.random.default_rng(0).exponential(size=(1 + _DRAWS, len(distinct)))[:, places]
        draws[0] = 1
        before, after = score(0, draws), score(1, draws)
        low, high = np.quantile((after - before)[1:], [0.025, 0.975]).tolist()
        return cls(title, basis, float(before[0]), float(after[0]), low, high, better)

    @property
    def verdict(self) -> str:
        if self.low <= 0 <= self.high:
            return "no clear change"
        return "better" if self.low * self.better > 0 else "worse"

    @property
    def text(self) -> str:
        return (
            f"{self.title}: from {self.before:.3f} to {self.after:.3f} on {self.basis} "
            f"(95% interval of the change {self.low:+.3f} to {self.high:+.3f})."
        )


def outcome_score(
    before: State, after: State, named: Sequence[int], progress: Progress
) -> Score | None:
    """Each case is estimated by a model that never saw it. The patients ``named`` are left out."""
    cases = before.cases
    rows = np.random.default_rng(0).permutation(np.argsort(cases.id_ranks))
    fair = cases.target.known & ~np.isin(cases.patients, cases.patients[list(named)])
    rows = rows[fair[rows]][:_MOST_CASES]
    truth = cases.target.take(rows)
    if len(rows) < _FEWEST_CASES or np.ptp(truth.values) == 0:
        return None
    if truth.kind == "time" and not (truth.events & (truth.values < truth.values.max())).any():
        return None
    sides = []
    for side, state in enumerate((before, after)):
        assert state.matcher is not None and state.calibration is not None
        step = part(progress, side / 2, (side + 1) / 2)
        sides.append(
            predict(state.matcher, state.calibration, state.matcher.stored(rows), progress=step)
        )
    metric = METRICS[MAIN_METRIC[truth.kind]]
    return Score.of(
        f"Foreseeing the outcome ({metric.title})",
        counted(len(rows), "held-out case"),
        cases.patients[rows],
        lambda side, weights: _measured(truth, sides[side], weights),
        metric.better,
    )


def _measured(truth: Target, predictions: Predictions, weights: Floats) -> Floats:
    if predictions.risk is not None:
        return concordance(truth.values, truth.events, predictions.risk, weights)
    if predictions.numbers is not None:
        return weights @ np.abs(predictions.numbers - truth.values) / weights.sum(axis=1)
    assert predictions.probabilities is not None
    present = np.unique(truth.values).astype(int)
    each = [auc(truth.values == one, predictions.probabilities[:, one], weights) for one in present]
    return np.mean(each, axis=0)
