"""Threads for work that releases the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import threadpool_limits

from statistician.errors import InputError

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
Progress = Callable[[str], None]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")


@cache
def keep_blas_to_one_thread() -> None:
    """For the life of a worker process: with several threads to a worker, one would lift another's limit."""
    threadpool_limits(1, "blas")


@contextmanager
def workers(jobs: int | None = None) -> Iterator[Mapper]:
    """An ordered `map` over so many threads. BLAS keeps to one thread, so results do not depend on `jobs`."""
    check_jobs(jobs)
    jobs = jobs or available_cores()
    with threadpool_limits(1, "blas"):
        if jobs == 1:
            yield map
            return
        pool = ThreadPoolExecutor(jobs)
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)
