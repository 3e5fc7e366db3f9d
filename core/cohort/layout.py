"""Positions on a page that keep neighbours together: t-SNE (van der Maaten and Hinton 2008).

It starts from the cases' coordinates and draws no random number, so a cohort always gets the same
picture. scikit-learn's takes several times as long at these sizes, and wants a symmetric metric.
"""

import numpy as np

from casekin.arrays import Floats
from casekin.cohort.graphs import nearest_edges
from casekin.progress import Progress, silent

_NEIGHBOURS = 15
_STEPS, _EARLY_STEPS, _EARLY_PULL = 200, 50, 6.0
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def lay_out(similarities: Floats, coordinates: Floats, progress: Progress = silent) -> Floats:
    """Two numbers for each case."""
    size = len(similarities)
    # A small spiral parts the cases that would start at one spot.
    turns = np.arange(size) * _GOLDEN_ANGLE
    spiral = (
        np.column_stack([np.cos(turns), np.sin(turns)]) * np.sqrt(np.arange(size) / size)[:, None]
    )
    start = np.pad(coordinates[:, :2], ((0, 0), (0, max(0, 2 - coordinates.shape[1]))))
    start = start - start.mean(axis=0)
    places = (start / (start.std() or 1.0) + 0.05 * spiral).astype(np.float32)
    tails, heads = nearest_edges(1 - similarities, min(_NEIGHBOURS, 1 + size // 4), 1.0).T
    if size < 4 or not len(tails):
        return spiral

    weights = 1 / (2 + np.arange(len(tails)) - np.searchsorted(tails, tails))  # by rank
    weights /= 2 * weights.sum()
    speed = np.zeros_like(places)
    for step in range(_STEPS):
        gaps = places[tails] - places[heads]
        pulls = gaps * (weights / (1 + (gaps**2).sum(axis=1)))[:, None]
        pull = np.column_stack(
            [np.bincount(heads, along, size) - np.bincount(tails, along, size) for along in pulls.T]
        )
        early = step < _EARLY_STEPS
        force = pull + _push(places) / (_EARLY_PULL if early else 1.0)
        speed = (0.5 if early else 0.9) * speed + (size * force).astype(np.float32)
        places += speed
        progress(step / _STEPS)
    return places.astype(float)


def place_among(places: Floats, similarities: Floats) -> Floats:
    """A newcomer's position: beside its first neighbour, drawn towards the others nearby."""
    gaps = ((places - places[0]) ** 2).sum(axis=1)
    return np.average(places, axis=0, weights=similarities / (1 + gaps / (np.median(gaps) or 1.0)))


def _push(places: Floats) -> Floats:
    squares = (places**2).sum(axis=1, keepdims=True)
    ones = np.ones_like(squares)
    # 1 + the squared distance between each two cases, as one product.
    nearness = np.hstack([-2 * places, squares + 1, ones]) @ np.hstack([places, ones, squares]).T
    np.reciprocal(nearness, out=nearness)
    total = nearness.sum() - len(places)
    sums = np.square(nearness, out=nearness) @ np.hstack([places, ones])
    return (sums[:, 2:] * places - sums[:, :2]) / total
