"""In a cohort of visits, a patient counts once: at their most similar moment."""

import numpy as np

from casekin.arrays import Array, Floats
from casekin.distances.nearest import Wanted


def closest_visits(distances: Floats, wanted: Wanted, lots: Array) -> Floats:
    """``distances`` with NaN for all but each patient's closest allowed row. Lots break ties."""
    order = np.lexsort((lots, wanted.patients))
    starts = np.flatnonzero(np.diff(wanted.patients[order], prepend=-1))
    arranged = np.where(wanted.allowed[order], distances[:, order], np.nan)
    least = np.fmin.reduceat(arranged, starts, axis=1)
    is_least = arranged == np.repeat(least, np.diff(starts, append=len(order)), axis=1)
    places = np.where(is_least, np.arange(len(order)), len(order) - 1)
    first = np.minimum.reduceat(places, starts, axis=1)
    queries, patients = np.nonzero(~np.isnan(least))
    kept = np.full_like(distances, np.nan)
    kept[queries, order[first[queries, patients]]] = least[queries, patients]
    return kept
