"""Spreads kernels over a thread pool.

Numba's own `parallel=True` can abort the process when two threads use it, and Prefect runs tasks on threads.
No result may depend on which thread takes which job.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from recommender.errors import RecommenderError
from recommender.kernels.arrays import Array
from recommender.kernels.cgroups import cpu_limits

Job = TypeVar("Job")
Result = TypeVar("Result")

_SMALLEST_SHARE = 20_000  # below this much work, waking a thread costs more than it saves
_SHARES_PER_THREAD = 4
_worker = threading.local()


def thread_count() -> int:
    """RECOMMENDER_THREADS, or else the number of cores that this process may use."""
    if asked := os.environ.get("RECOMMENDER_THREADS"):
        if not asked.isdecimal() or int(asked) < 1:
            raise RecommenderError(f"RECOMMENDER_THREADS must be a whole number from 1 up, not {asked!r}.")
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _cpu_quota()))


@cache
def _cpu_quota() -> float:
    return min(cpu_limits(), default=math.inf)


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "recommender")


os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


def in_parallel(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`function` of each job, in the jobs' order. Inside another parallel job it runs on that job's thread."""
    waiting, n_threads = deque(enumerate(jobs)), thread_count()
    if len(waiting) < 2 or n_threads == 1 or getattr(_worker, "busy", False):
        return [function(job) for _, job in waiting]
    results: dict[int, Result] = {}

    def work() -> None:
        _worker.busy = True
        try:
            while job := _next_of(waiting):
                results[job[0]] = function(job[1])
        finally:
            waiting.clear()  # after a failure or Ctrl-C, the other threads stop too
            _worker.busy = False

    # The caller works too, and each thread helps itself: a hand-over per job would cost more than a small job.
    helpers = [_pool(n_threads - 1).submit(work) for _ in range(min(n_threads, len(waiting)) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[number] for number in range(len(results))]


def _next_of(waiting: deque[Job]) -> Job | None:
    try:
        return waiting.popleft()
    except IndexError:  # testing first would race with the other threads
        return None


def over_rows(function: Callable[[int, int], Result], work: Array) -> list[Result]:
    """`function(start, stop)` over row ranges of about equal work.

    `work` is cumulative and starts at 0, like a sparse matrix's `indptr`. The ranges vary with the number of threads,
    so rows must be independent: never add floats across the results.
    """
    shares = _shares(work[-1])
    cuts = np.searchsorted(work, np.arange(1, shares) * (work[-1] / shares)).tolist()
    return in_parallel(lambda span: function(*span), pairwise(sorted({0, *cuts, len(work) - 1})))


def over_range(function: Callable[[int, int], Result], length: int, cost: int = 1) -> list[Result]:
    """`over_rows` for `length` rows that each take `cost` work."""
    shares = _shares(length * cost)
    cuts = sorted({length * share // shares for share in range(shares + 1)})
    return in_parallel(lambda span: function(*span), pairwise(cuts))


def _shares(work: float) -> int:
    return int(max(1, min(work // _SMALLEST_SHARE, thread_count() * _SHARES_PER_THREAD)))


class _SerialBlas:
    """Holds BLAS to one thread while anyone is inside: its threads would fight ours and change the rounding."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


_libraries = cache(ThreadpoolController)
serial_blas = _SerialBlas()
