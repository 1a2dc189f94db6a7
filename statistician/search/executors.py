"""Work spread over local processes or a Dask cluster, a bounded amount at a time."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Protocol, TypeVar

from statistician.errors import InputError, require
from statistician.search.workers import available_cores, keep_blas_to_one_thread

Key = TypeVar("Key")
_PATIENCE = 60  # seconds to wait for a cluster's first worker


class WorkerLostError(Exception):
    """The process that ran a task was killed."""


class Pool(Protocol):
    def room(self) -> int:
        """How many tasks may be in flight."""

    def submit(self, function: Callable[[Any], Any], task: Any) -> Future: ...

    def collect(self, future: Future) -> Any:
        """The value of a finished task, which then no longer counts as in flight."""


def open_pool(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Pool]:
    return _cluster(scheduler) if scheduler else _Processes(jobs or available_cores())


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
            wait([future := starting.pop()])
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
    flying: dict[Future, Key] = {}
    finished: list[tuple[Key, Any]] = []
    waiting = iter(tasks)
    while True:
        while len(flying) < pool.room() and (task := next(waiting, None)):
            flying[pool.submit(function, task[1])] = task[0]
        yield from finished  # only now, so that the workers are busy while the caller is
        if not flying:
            return
        done = wait(flying, timeout=5, return_when=FIRST_COMPLETED).done  # a cluster may grow meanwhile
        finished = [(flying.pop(future), pool.collect(future)) for future in done]


class _Processes(AbstractContextManager):
    """An executor for each process, because one that loses a process fails every task it holds."""

    def __init__(self, count: int) -> None:
        self.count, self.context = count, multiprocessing.get_context("spawn")
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Future, ProcessPoolExecutor] = {}
        self.lifeline, self.held_end = self.context.Pipe(duplex=False)

    def room(self) -> int:
        return self.count

    def submit(self, function: Callable[[Any], Any], task: Any) -> Future:
        while True:
            lane = self.idle.pop() if self.idle else ProcessPoolExecutor(1, self.context, _serve, (self.lifeline,))
            with suppress(BrokenExecutor):
                future = lane.submit(function, task)
                self.busy[future] = lane
                return future

    def collect(self, future: Future) -> Any:
        self.idle.append(self.busy.pop(future))
        return WorkerLostError() if isinstance(future.exception(), BrokenExecutor) else future.result()

    def __exit__(self, *_: object) -> None:
        self.held_end.close()
        for lane in [*self.idle, *self.busy.values()]:
            lane.shutdown()


def _serve(lifeline: Any) -> None:
    """A worker leaves Ctrl-C to the main process, and ends when that closes the pipe or is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    def __init__(self, client: Any) -> None:
        self.client, self.executor = client, client.get_executor(pure=False)

    def room(self) -> int:
        with self._connected():
            return 2 * max(sum(self.client.nthreads().values()), 1)

    def submit(self, function: Callable[[Any], Any], task: Any) -> Future:
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # the data travel with the task by design
            return self.executor.submit(function, task)

    def collect(self, future: Future) -> Any:
        from distributed import KilledWorker

        with self._connected():
            try:
                return future.result()
            except KilledWorker:
                return WorkerLostError()
            except ImportError as error:
                raise InputError(f"A worker lacks a package: {error}. Install statistician on every worker.") from None

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise InputError("The connection to the scheduler was lost. Run the same command again.") from None


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    require("distributed", extra="cluster", purpose="--scheduler")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"There is no Dask scheduler at '{address}'. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from None
        yield _Cluster(client)
