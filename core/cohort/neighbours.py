"""Top-k lists for many stored cases."""

import numpy as np

from casekin.arrays import Bools, Ints
from casekin.evidence.estimate.votes import Nearest
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.threads import blocks

_BLOCK = 4096


def nearest_stored(
    matcher: Matcher, rows: Ints, k: int, allowed: Bools | None = None, progress: Progress = silent
) -> Nearest:
    """The held-out neighbours of ``rows`` among the ``allowed``, with or without an outcome."""
    found = np.full((len(rows), min(k, len(matcher.cases))), -1)
    distances = np.full(found.shape, np.nan)
    for block in blocks(len(rows), _BLOCK):
        step = part(progress, block.start / len(rows), block.stop / len(rows))
        lists = matcher.search(matcher.stored(rows[block]), k, allowed=allowed, progress=step)
        for place, near in enumerate(lists, block.start):
            found[place, : len(near)], distances[place, : len(near)] = near.rows, near.distances
    return Nearest(found, distances)
