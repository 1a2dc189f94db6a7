"""A Dask cluster as a pool of workers."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from typing import Any

from statistician.errors import InputError, require
from statistician.parallel.interrupts import POLL, check, interruptible
from statistician.parallel.processes import WorkerLostError

_QUIET, _PATIENCE = 5, 60  # seconds without a worker before saying so, and before giving up


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address

    def room(self) -> int:
        return 2 * sum(self.workers().values())

    def workers(self) -> dict[str, int]:
        """The threads of each, by address. Waits a while for the first, or for a lost one to be restarted."""
        began, is_said = time.monotonic(), False
        while not (threads := self._threads()):
            check()
            if (waited := time.monotonic() - began) > _PATIENCE:
                raise InputError(
                    f"The scheduler has no workers. Start some with `dask worker {self.address}`, "
                    "and run the same command again."
                )
            if waited > _QUIET and not is_said:
                logging.getLogger(__name__).warning("The scheduler has no workers. Waiting %d s for one.", _PATIENCE)
                is_said = True
            time.sleep(2 * POLL)
        return threads

    def submit(self, function: Callable[[Any], Any], task: Any, **where: Any) -> Future:
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # the data travel with the task by design
            return self.client.get_executor(pure=False, **where).submit(function, task)

    def collect(self, future: Future) -> Any:
        from distributed import KilledWorker

        with self._connected():
            try:
                return future.result()
            except KilledWorker:
                return WorkerLostError()
            except ImportError as error:
                raise InputError(f"A worker lacks a package: {error}. Install statistician on every worker.") from None

    def try_alone(self, function: Callable[[Any], Any], task: Any) -> Any:
        """Dask blames every task that a dead worker held. Tied to one worker, a fatal task can kill only that one."""
        worker = self._answering_worker()
        future = self.submit(function, task, workers=[worker])
        while not wait([future], 2 * POLL).done:
            check()
            if worker not in self._threads() and future.cancel():
                return WorkerLostError()
        return self.collect(future)

    def _answering_worker(self) -> str:
        """The scheduler lists a dead worker until it notices."""
        while True:
            worker = next(iter(self.workers()))
            with self._connected():
                if self.client.run(int, workers=[worker], on_error="ignore"):
                    return worker

    def _threads(self) -> dict[str, int]:
        with self._connected():
            return self.client.nthreads()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise InputError("The connection to the scheduler was lost. Run the same command again.") from None


@contextmanager
def open_cluster(address: str) -> Iterator[Cluster]:
    require("distributed", extra="cluster", purpose="--scheduler")
    with _connect(address) as client:
        (cluster := Cluster(client, address)).workers()
        yield cluster


@interruptible
def _connect(address: str) -> Any:
    from distributed import Client, Security

    is_encrypted = address.startswith(("tls://", "wss://"))
    try:
        settings = Security().get_connection_args("client")
    except (OSError, ValueError) as error:
        raise InputError(f"Dask cannot load the TLS files named in distributed.comm.tls: {error}") from None
    if address.startswith("tls://") and not settings["ssl_context"]:
        raise InputError(
            f"'{address}' needs TLS settings. Set ca-file, client.cert and client.key under distributed.comm.tls "
            "in Dask's configuration."
        )
    if settings["require_encryption"] and not is_encrypted:
        raise InputError(f"Dask's configuration requires encryption, so '{address}' must begin with tls://.")
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        cure = "Check the address and the certificates." if is_encrypted else "Start one with `dask scheduler`."
        raise InputError(f"There is no Dask scheduler at '{address}'. {cure}") from None
