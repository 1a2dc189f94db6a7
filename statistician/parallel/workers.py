"""Threads for work that releases the interpreter's lock."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController, threadpool_limits

from statistician.errors import InputError
from statistician.parallel.interrupts import checked

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")


@cache
def keep_blas_to_one_thread() -> None:
    """For the life of a worker process: with several threads to a worker, one would lift another's limit."""
    threadpool_limits(1, "blas")


class _OneBlasThread:
    """A limit that the last to leave lifts, since stopped work may end after the next has begun."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0
        self.before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self.lock:
            for library in ThreadpoolController().select(user_api="blas").lib_controllers:
                self.before.setdefault(library.filepath, (library, library.num_threads))
                library.set_num_threads(1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            while self.before and not self.users:
                library, threads = self.before.popitem()[1]
                library.set_num_threads(threads)


_ONE_BLAS_THREAD = _OneBlasThread()


@contextmanager
def workers(jobs: int | None = None) -> Iterator[Mapper]:
    """An ordered `map` over so many threads. BLAS keeps to one thread, so results do not depend on `jobs`.

    Use it within an `interruptible` function. After Ctrl-C it starts no further item.
    """
    check_jobs(jobs)
    jobs = jobs or available_cores()
    with _ONE_BLAS_THREAD:
        pool = ThreadPoolExecutor(jobs)  # which starts no thread until it is used
        mapper: Mapper = map if jobs == 1 else pool.map
        try:
            yield lambda function, items: mapper(checked(function), items)
        finally:
            pool.shutdown(cancel_futures=True)
