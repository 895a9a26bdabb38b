"""The command line: it parses, calls the library and prints.

Commands import the library when they run, so that `--help` is quick.
"""

import gc
import os
import sys
from contextlib import suppress

from termsieve.cli.signals import INTERRUPTED, TERMINATED, end_on_signals, leave


def main() -> None:
    end_on_signals()
    for stream in (sys.stdout, sys.stderr):  # the locale never matters
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Our loops use no BLAS, whose idle threads would spin on the cores while NumPy loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(200_000)  # imports make many objects and we make few, so collecting is waste
    from termsieve.cli.app import run  # only now, so that Ctrl-C during its imports is quiet too

    if (code := run()) in (INTERRUPTED, TERMINATED):
        leave(code)
    if code:
        with suppress(OSError):  # or Python complains, as it exits, of what it cannot write
            sys.stdout.close()
    gc.freeze()  # spares the last collection, which would walk through every library
    sys.exit(code)
