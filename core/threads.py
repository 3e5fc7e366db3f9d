"""Spreads work over the cores. The compiled kernels release the GIL, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from casekin.progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")

CORES = max(1, int(os.environ.get("CASEKIN_THREADS", 0)) or joblib.cpu_count())
_BLAS_LOCK = threading.RLock()  # the limit is one setting for the whole process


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Matrix products add up in one order, so a fit is the same on any number of cores."""
    with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def blocks(count: int, size: int) -> list[slice]:
    """``range(count)`` in slices of at most ``size``."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
