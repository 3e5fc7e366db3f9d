"""Seeded choices among the cases. They follow the ids, never the order of the rows."""

import numpy as np

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase


def sample(cases: CaseBase, rows: Ints, most: int) -> Ints:
    """At most ``most`` of ``rows``, in id order. A smaller sample lies within a larger one."""
    return in_id_order(cases, _shuffled(cases, rows)[:most])


def one_per_patient(cases: CaseBase, rows: Ints) -> Ints:
    """One of each patient's ``rows``, in id order."""
    rows = _shuffled(cases, rows)
    return in_id_order(cases, rows[np.unique(cases.patients[rows], return_index=True)[1]])


def in_id_order(cases: CaseBase, rows: Ints) -> Ints:
    return rows[np.argsort(cases.id_ranks[rows])]


def _shuffled(cases: CaseBase, rows: Ints) -> Ints:
    lots = np.random.default_rng(0).permutation(len(cases))
    return rows[np.argsort(lots[cases.id_ranks[rows]])]
