"""The command that segments and counts once."""

import logging
from pathlib import Path

from termsieve.cli.arguments import (
    DATA,
    DATA_HELP,
    Reading,
    Using,
    check_output,
    output_option,
    with_options,
)
from termsieve.cli.repeats import command
from termsieve.options import EncodeOptions


@command(epilog=DATA_HELP)
@DATA
@output_option("CORPUS", "The folder to write in.")
@with_options(options=EncodeOptions, reading=Reading, using=Using)
def encode(
    data: tuple[Path, ...], output: Path, options: EncodeOptions, reading: Reading, using: Using
) -> None:
    """Segment and count once. CORPUS then serves as DATA.

    After a stop, or with rows added at the end of DATA, the same command goes on from there.
    """
    from termsieve.dataset.encoding import open_files, write_corpus

    check_output(output, folder=True)
    inputs = open_files(data, output, vars(reading))
    with using.resources(options.check()):
        n_rows = write_corpus(inputs, output, options)
    logging.getLogger("termsieve").info("%s holds %s texts.", output, f"{n_rows:,}")
