"""Ctrl-C and SIGTERM end a run at once, quietly, and with no draft left behind.

The main thread unwinds as from any error. If it is held up, in a library's C code or by a cluster
that is slow to close, another thread ends the process.

The list of commands, and how a run ends.
"""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

import click

from termsieve import __version__
from termsieve.cli import checks, learn, use
from termsieve.cli.display import Display
from termsieve.core.errors import TermsieveError, keeping_flags
from termsieve.core.progress import shown_by

INTERRUPTED, TERMINATED = 130, 143  # as a shell reports these signals

_CODES = {signal.SIGINT.value: INTERRUPTED, signal.SIGTERM.value: TERMINATED}
_UNWINDING, _TIDYING = 0.8, 0.4  # seconds

_leaving = threading.Lock()


def end_on_signals() -> None:
    for number in _CODES:
        if number != signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    # A process of Python's frees the locks of workers that we leave behind, and would say so.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))
    heard, told = os.pipe()
    with suppress(AttributeError):  # Windows, before Python 3.12
        os.set_blocking(told, False)
    signal.set_wakeup_fd(told, warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(heard,), daemon=True).start()


def _unwind(number: int, _: object) -> NoReturn:
    for each in _CODES:  # a second signal would break off the tidying
        signal.signal(each, lambda *_: None)
    sys.unraisablehook = lambda _: None  # the exit may be raised where it can only be reported
    sys.exit(_CODES[number])


def _watch(heard: int) -> None:
    while (number := os.read(heard, 1)[0]) not in _CODES:
        pass
    time.sleep(_UNWINDING)
    leave(_CODES[number])


def leave(code: int) -> NoReturn:
    """Exit while other threads may still be at work, which Python's own exit is not made for."""
    try:
        _leaving.acquire()
        tidying = threading.Thread(target=_tidy, daemon=True)
        tidying.start()
        tidying.join(_TIDYING)
    finally:
        os._exit(code)


def _tidy() -> None:
    from termsieve.core.atomic import remove_drafts

    remove_drafts()
    atexit._run_exitfuncs()  # they remove temporary folders, and give a terminal its cursor back


BAD_INPUT, SYSTEM_FAULT = 1, 3  # 2 is a wrong command line
CLOSED_PIPE = 141  # as a shell reports that signal


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> None:
        """Ctrl-C and a closed pipe end quietly, where Click would report them as bad input."""
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(CLOSED_PIPE)


@click.group(
    cls=_Commands,
    commands=[
        checks.demo,
        learn.train,
        use.predict,
        use.evaluate,
        learn.select,
        use.explain,
        learn.segment,
        learn.encode,
        use.vectorize,
        learn.sweep,
        checks.doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="termsieve %(version)s")
def app() -> None:
    """Term selection and text classification for Chinese and English, on CPU or GPU."""


@keeping_flags()
def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit code. Faults in the input end in a message."""
    log, display = logging.getLogger("termsieve"), Display()
    log.setLevel(logging.INFO)
    log.addHandler(display)
    try:
        with shown_by(display.stage):
            return app(arguments, prog_name="termsieve", windows_expand_args=False)
    except SystemExit as end:
        return int(end.code or 0)
    except TermsieveError as error:
        log.error("%s", error)
        return BAD_INPUT
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, FileExistsError) as error:
        log.error("%s: %s. Check the path.", error.filename, error.strerror)
        return BAD_INPUT
    except OSError as error:
        log.error("%s: %s.", error.filename or "Input or output failed", error.strerror or error)
        return SYSTEM_FAULT
    except MemoryError as error:
        on_gpu = "cupy" in type(error).__module__ or "on the GPU" in str(error)
        memory = "The GPU's memory" if on_gpu else "Memory"
        log.error(
            "%s ran out. Use a smaller --k or --memory, fewer --features, or another --device.",
            memory,
        )
        return SYSTEM_FAULT
    finally:
        display.close()
        log.removeHandler(display)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # the locale never matters
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Our loops use no BLAS, whose idle threads would spin on the cores while NumPy loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    end_on_signals()
    gc.set_threshold(200_000)  # imports make many objects and we make few, so collecting is waste
    if (code := run()) in (INTERRUPTED, TERMINATED):
        leave(code)
    if code:
        with suppress(OSError):  # or Python complains, as it exits, of what it cannot write
            sys.stdout.close()
    gc.freeze()  # spares the last collection, which would walk through every library
    sys.exit(code)
