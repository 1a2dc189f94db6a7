"""Local worker processes, which take pickled tasks through a pipe.

They are not multiprocessing's, whose workers run the caller's script again, and hear Ctrl-C while they start.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import IO, Any, cast

from statistician.parallel.interrupts import leave

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerLostError(Exception):
    """The process that ran a task was killed."""


class Processes(AbstractContextManager):
    """A process holds one task at a time, so its death loses no other."""

    def __init__(self, count: int) -> None:
        self.count, self.couriers = count, ThreadPoolExecutor(count, initializer=_ignore_ctrl_c)
        self.own = threading.local()  # each courier has a process
        self.started: list[subprocess.Popen] = []
        self.starting, self.is_closed = threading.Lock(), False

    def room(self) -> int:
        return self.count

    def submit(self, function: Callable[[Any], Any], task: Any) -> Future:
        return self.couriers.submit(self._deliver, function, task)

    def collect(self, future: Future) -> Any:
        return future.result()

    def try_alone(self, function: Callable[[Any], Any], task: Any) -> Any:
        return WorkerLostError()  # it was alone the first time

    def _deliver(self, function: Callable[[Any], Any], task: Any) -> Any:
        message = pickle.dumps((function, task))
        with self.starting:
            if self.is_closed:
                return WorkerLostError()
            if (process := getattr(self.own, "process", None)) is None or process.poll() is not None:
                process = self.own.process = subprocess.Popen(
                    [sys.executable, "-c", _START, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
                self.started.append(process)
        try:
            _send(cast(IO[bytes], process.stdin), message)
            answer = pickle.load(cast(IO[bytes], process.stdout))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            _end(process)
            return WorkerLostError()
        value, error = pickle.loads(answer)
        if error:
            raise error
        return value

    def __exit__(self, *_: object) -> None:
        with self.starting:
            self.is_closed = True
        for process in self.started:
            process.terminate()
        for process in self.started:
            _end(process)
        self.couriers.shutdown(cancel_futures=True)
        for pipe in (pipe for process in self.started for pipe in (process.stdin, process.stdout) if pipe):
            with suppress(OSError):
                pipe.close()


def _ignore_ctrl_c() -> None:
    """A process inherits the signals that its parent thread blocks. On Windows, a new process group does the same."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _end(process: subprocess.Popen) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    process.kill()
    process.wait()


def _send(pipe: IO[bytes], message: bytes) -> None:
    """Pickled once more, so that a broken pipe is never mistaken for a fault of the message."""
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """A worker's life, which ends when the main process says so or is killed."""
    tasks, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def work() -> None:
        try:
            while True:
                _send(answers, _answer(inbox.get()))
        finally:
            leave(1)

    signal.signal(signal.SIGTERM, lambda *_: leave(0))
    threading.Thread(target=work).start()
    try:
        while True:
            inbox.put(pickle.load(tasks))
    finally:
        leave(0)


def _answer(message: bytes) -> bytes:
    try:
        function, task = pickle.loads(message)
        return pickle.dumps((function(task), None))
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))
