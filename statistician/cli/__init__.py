"""The command line. Progress goes to stderr and findings to stdout."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings

from statistician.errors import InputError
from statistician.parallel.interrupts import interruptible, leave


def main() -> None:
    # The libraries make a million lasting objects. Sweeping them, at import and at exit, is a fifth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own keeps all that reading a file frees
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # all that is used, and spare threads spin as it loads
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow console must not cost the user a finished report
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt_once)
    try:
        _run()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        if sys.stderr.isatty():
            print("\x1b[?25h", end="", file=sys.stderr)  # a spinner may not have had time to show the cursor again
        leave(130)
    finally:
        if signal.getsignal(signal.SIGINT) is _interrupt_once:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        atexit.register(signal.signal, signal.SIGINT, signal.SIG_IGN)  # by then there is nothing left to stop


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C would only cut short the tidying up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


@interruptible
def _run() -> None:
    from statistician.cli.commands import app

    app(prog_name="statistician")
