"""Turns the votes of many queries into class shares, means or risks, all at once."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.evidence.survival import ending_masses, running_total
from casekin.evidence.votes import Votes, ratio

_SPREAD_PRIOR = 4  # cases' worth of the cohort's variance, so that no spread is ever 0


@dataclass(frozen=True, eq=False)
class Pooled:
    """Queries by classes; a numeric outcome has one column."""

    similar: Floats
    cohort: Floats
    """Without the query's own patient."""
    effective: Floats

    def pull(self, prior: float) -> Floats:
        """The cohort's share in each estimate, when it counts as ``prior`` patients."""
        return 1 - ratio(self.effective, self.effective + prior)

    def estimate(self, prior: float) -> Floats:
        pull = self.pull(prior)[:, None]
        return (1 - pull) * self.similar + pull * self.cohort


def pool(cases: CaseBase, votes: Votes, own_rows: Ints) -> Pooled:
    """For a class or a numeric outcome. ``own_rows`` is ``Queries.rows``."""
    target = cases.target
    recorded = np.nan_to_num(target.values)
    if target.kind == "class":
        width, columns, values = len(target.classes), recorded.astype(int), target.known * 1.0
    else:
        width, columns, values = 1, np.zeros(len(cases), dtype=int), recorded

    def totals(groups: Ints, count: int, rows: Ints, weights: Floats | float) -> Floats:
        cells = (groups * width + columns[rows]).ravel()
        sums = np.bincount(cells, (weights * values[rows]).ravel(), minlength=count * width)
        return sums.astype(float).reshape(count, width)

    queries = np.arange(len(own_rows))
    similar = totals(queries[:, None], len(queries), votes.rows, votes.weights)
    in_id_order = np.argsort(cases.id_ranks)
    patients = cases.patients[in_id_order]
    by_patient = totals(patients, patients.max() + 1, in_id_order, 1.0)
    sizes = np.bincount(cases.patients, target.known)
    own, stored = cases.patients[own_rows], own_rows >= 0
    cohort = ratio(
        by_patient.sum(axis=0) - by_patient[own] * stored[:, None],
        (sizes.sum() - sizes[own] * stored)[:, None],
    )
    return Pooled(similar, cohort, votes.effective)


def spreads(cases: CaseBase, votes: Votes) -> Floats:
    """The standard deviation of a numeric outcome among each query's cases."""
    target = cases.target
    values = np.nan_to_num(target.values)[votes.rows]
    means = (votes.weights * values).sum(axis=1, keepdims=True)
    within = (votes.weights * (values - means) ** 2).sum(axis=1)
    overall = np.sort(target.values[target.known]).var() or 1.0
    pull = _SPREAD_PRIOR / (votes.effective + _SPREAD_PRIOR)
    return np.sqrt((1 - pull) * within + pull * overall)


def risks(cases: CaseBase, votes: Votes, times: Floats) -> Floats:
    """Queries by times. A curve stays level past its follow-up; with no case, the cohort's."""
    target = cases.target
    followed = np.nan_to_num(target.values)[votes.rows]
    masses = ending_masses(followed, target.events[votes.rows], votes.weights)
    by_time = np.empty((len(masses), len(times)))
    for column, time in enumerate(times):
        by_time[:, column] = (masses * (followed <= time)).sum(axis=1)
    if (nobody := votes.effective == 0).any():
        by_time[nobody] = cohort_risks(cases, times)
    return np.minimum(by_time, 1.0)


def cohort_risks(cases: CaseBase, times: Floats) -> Floats:
    known = cases.target.take(cases.target.known)
    masses = ending_masses(known.values, known.events, np.ones(len(known.values)))
    return running_total(known.values, masses, times)


def telling_times(cases: CaseBase) -> Floats:
    """Times spread over the cohort's events, at which curves are compared."""
    known = cases.target.take(cases.target.known)
    times = known.values[known.events] if known.events.any() else known.values
    return np.quantile(times, np.linspace(0.05, 0.95, 10))
