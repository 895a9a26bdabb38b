"""The commands that start from a corpus alone."""

import logging
from dataclasses import fields
from pathlib import Path

import click

from termsieve.cli.arguments import (
    DATA,
    DATA_HELP,
    PATH,
    TABLE_OUTPUT,
    Reading,
    Using,
    check_output,
    files_named_by,
    output_option,
    with_options,
)
from termsieve.cli.repeats import command
from termsieve.options import Recipe, TermListOptions, TrainOptions
from termsieve.outputs import require_replaceable
from termsieve.studies.design import SplitOptions

log = logging.getLogger("termsieve")


@command(epilog=DATA_HELP)
@DATA
@output_option("MODEL", "The file to write.")
@with_options(options=TrainOptions, reading=Reading, split=SplitOptions, using=Using)
def train(
    data: tuple[Path, ...],
    output: Path,
    options: TrainOptions,
    reading: Reading,
    split: SplitOptions,
    using: Using,
) -> None:
    """Train a classifier on a labelled corpus, and save it."""
    from termsieve.studies.marks import marked_test, read_marks
    from termsieve.studies.train import train_on

    check_output(output, data, *files_named_by(options))
    require_replaceable(output, "model")
    if options.auto:  # an option that was typed stays, even at its default value
        typed = [spec.name for spec in fields(Recipe) if spec.name in options.typed]
        options.fixed = ",".join([*options.fixed_names, *typed])
    with using.resources(options):
        source, is_test = reading.source(data, labelled=True), None
        if split.split_column:
            marks = read_marks(data, "split_column", split.split_column, vars(reading))
            is_test = marked_test(marks)
        model = train_on(source, options, is_test=is_test)
    model.save(output)
    sizes = model.facts["texts"], len(model.classes), len(model.terms)
    log.info("Saved %s: %s texts, %s classes, %s terms.", output, *(f"{n:,}" for n in sizes))


@command(epilog=DATA_HELP)
@DATA
@TABLE_OUTPUT
@with_options(options=TermListOptions, reading=Reading, using=Using)
def select(
    data: tuple[Path, ...],
    output: Path | None,
    options: TermListOptions,
    reading: Reading,
    using: Using,
) -> None:
    """Rank the terms that tell a corpus's classes apart."""
    from termsieve.corpus import write_table
    from termsieve.learning import term_lists

    check_output(output, data, *files_named_by(options))
    with using.resources(options):
        source = reading.source(data, labelled=True)
        write_table(term_lists.select_in_blocks(source, options), output)


@command(epilog=DATA_HELP)
@DATA
@TABLE_OUTPUT
@click.option("--user-dict", type=PATH, multiple=True, help="A dictionary in jieba's format.")
@with_options(reading=Reading)
def segment(
    data: tuple[Path, ...], output: Path | None, user_dict: tuple[Path, ...], reading: Reading
) -> None:
    """Cut texts into jieba's tokens, with spaces between them. Labels are carried along."""
    from termsieve.corpus import write_table
    from termsieve.corpus.label_cells import WHOLE
    from termsieve.dataset.segmented import segmented_tables

    check_output(output, data, *user_dict)
    source = reading.source(data, labelled=None, label_separator=reading.label_separator or WHOLE)
    write_table(segmented_tables(source, user_dict or None), output)
