"""The list of commands, and how a run ends."""

import gc
import logging
import os
import sys
from contextlib import suppress

import click

from termsieve import __version__
from termsieve.cli import demo, doctor, encode, learn, sweep, use
from termsieve.cli.display import Display
from termsieve.cli.signals import INTERRUPTED, TERMINATED, end_on_signals, leave
from termsieve.errors import TermsieveError
from termsieve.progress import shown_by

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
        demo.demo,
        learn.train,
        use.predict,
        use.evaluate,
        learn.select,
        use.explain,
        learn.segment,
        encode.encode,
        use.vectorize,
        sweep.sweep,
        doctor.doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="termsieve %(version)s")
def app() -> None:
    """Term selection and text classification for Chinese and English, on CPU or GPU."""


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
