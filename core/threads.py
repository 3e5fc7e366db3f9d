"""Spreads work over the cores. The compiled kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib

from casekin.progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")

CORES = max(1, int(os.environ.get("CASEKIN_THREADS", 0)) or joblib.cpu_count())


def map_threads(work: Callable[[T], R], items: Sequence[T], progress: Progress = silent) -> list[R]:
    """``work`` on each item, in order. A failure or a cancellation drops what has not started."""
    threads = min(CORES, len(items))
    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    try:
        results = []
        for result in pool.map(work, items) if pool else map(work, items):
            results.append(result)
            progress(len(results) / len(items))
        return results
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def blocks(count: int, size: int) -> list[slice]:
    """``range(count)`` in slices of at most ``size``."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
