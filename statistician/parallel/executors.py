"""Work spread over local processes or a Dask cluster, a bounded amount at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol, TypeVar

from statistician.errors import InputError
from statistician.parallel.cluster import open_cluster
from statistician.parallel.interrupts import POLL, check
from statistician.parallel.processes import Processes, WorkerLostError
from statistician.parallel.workers import available_cores, keep_blas_to_one_thread

Key = TypeVar("Key")


class Pool(Protocol):
    def room(self) -> int:
        """How many tasks may be in flight."""

    def submit(self, function: Callable[[Any], Any], task: Any) -> Future: ...

    def collect(self, future: Future) -> Any:
        """The value of a finished task, or WorkerLostError."""

    def try_alone(self, function: Callable[[Any], Any], task: Any) -> Any:
        """The value of a task that was lost, perhaps through another's fault. Nothing else is in flight."""


def open_pool(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Pool]:
    return open_cluster(scheduler) if scheduler else Processes(jobs or available_cores())


@contextmanager
def in_rounds(
    width: int, jobs: int | None, scheduler: str | None, prepare: Callable[[], None]
) -> Iterator[Callable[[Sequence[Any]], list[Any]] | None]:
    """A function that calls tasks elsewhere, `width` at a time, and waits for all. None when one process will do.

    The workers `prepare` at once, while the caller does.
    """
    if (count := min(width, jobs or available_cores())) == 1 and not scheduler:
        yield None
        return

    def run(tasks: Sequence[Any]) -> list[Any]:
        while starting:
            for future in _some_finished(pool, starting):
                starting.remove(future)
                pool.collect(future)
        found = dict(as_finished(pool, _call, enumerate(tasks)))
        if any(isinstance(value, WorkerLostError) for value in found.values()):
            raise InputError("A worker process was stopped, perhaps for lack of memory. Try fewer --shards or --jobs.")
        return [found[k] for k in range(len(tasks))]

    with open_pool(count, scheduler) as pool:
        starting = [pool.submit(_call, prepare) for _ in range(count)]
        yield run


def _call(task: Callable[[], Any]) -> Any:
    keep_blas_to_one_thread()
    return task()


def as_finished(
    pool: Pool, function: Callable[[Any], Any], tasks: Iterable[tuple[Key, Any]]
) -> Iterator[tuple[Key, Any]]:
    """Each task's key with its value, or with WorkerLostError. Tasks are drawn only as there is room for them."""
    flying: dict[Future, tuple[Key, Any]] = {}
    finished: list[tuple[Key, Any]] = []
    lost: list[tuple[Key, Any]] = []
    waiting = iter(tasks)
    while True:
        while (not flying or len(flying) < pool.room()) and (drawn := next(waiting, None)):
            flying[pool.submit(function, drawn[1])] = drawn
        yield from finished  # only now, so that the workers are busy while the caller is
        if not flying:
            break
        finished = []
        for future in _some_finished(pool, flying):
            (key, task), value = flying.pop(future), pool.collect(future)
            lost.append((key, task)) if isinstance(value, WorkerLostError) else finished.append((key, value))
    for key, task in lost:
        yield key, pool.try_alone(function, task)


def _some_finished(pool: Pool, futures: Iterable[Future]) -> set[Future]:
    """None, if a second passes first: a cluster may grow meanwhile, or lose every worker."""
    for _ in range(round(1 / POLL)):
        check()
        if done := wait(futures, POLL, FIRST_COMPLETED).done:
            return done
    pool.room()  # which refuses to go on without workers
    return set()
