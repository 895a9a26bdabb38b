"""The commands that start from a corpus alone."""

import logging
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termsieve.cli.arguments import (
    DATA,
    DATA_HELP,
    PATH,
    TABLE_OUTPUT,
    Reading,
    Using,
    check_output,
    command,
    files_named_by,
    output_option,
    parse_pairs,
    with_fields,
    with_options,
)
from termsieve.cli.display import print_table
from termsieve.core.atomic import require_replaceable
from termsieve.core.options import (
    FIXED,
    SPECS,
    Design,
    DeviceOptions,
    EncodeOptions,
    Limit,
    Recipe,
    RowWeightOptions,
    SplitOptions,
    TermListOptions,
    TrainOptions,
    number_or_text,
)

if TYPE_CHECKING:
    from termsieve.tuning.results import Sweep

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
    from termsieve.api import train_on

    check_output(output, data, *files_named_by(options))
    require_replaceable(output, "model")
    if options.auto:  # an option that was typed stays, even at its default value
        typed = [spec.name for spec in fields(Recipe) if spec.name in options.typed]
        options.fixed = ",".join([*options.fixed_names, *typed])
    with using.resources(options):
        model = train_on(reading.source(data, labelled=True, **vars(split)), options)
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
    from termsieve.features import term_lists
    from termsieve.io.writing import write_table

    check_output(output, data, *files_named_by(options))
    with using.resources(options):
        source = reading.source(data, labelled=True)
        write_table(term_lists.term_tables(source, options), output)


@command(epilog=DATA_HELP)
@DATA
@TABLE_OUTPUT
@click.option("--user-dict", type=PATH, multiple=True, help="A dictionary in jieba's format.")
@with_options(reading=Reading)
def segment(
    data: tuple[Path, ...], output: Path | None, user_dict: tuple[Path, ...], reading: Reading
) -> None:
    """Cut texts into jieba's tokens, with spaces between them. Labels are carried along."""
    from termsieve.io.label_cells import WHOLE
    from termsieve.io.writing import write_table
    from termsieve.store.segmented import segmented_tables

    check_output(output, data, *user_dict)
    source = reading.source(data, labelled=None, label_separator=reading.label_separator or WHOLE)
    write_table(segmented_tables(source, user_dict or None), output)


@command(epilog=DATA_HELP)
@DATA
@output_option("CORPUS", "The folder to write in.")
@with_options(options=EncodeOptions, reading=Reading, weights=RowWeightOptions, using=Using)
def encode(
    data: tuple[Path, ...],
    output: Path,
    options: EncodeOptions,
    reading: Reading,
    weights: RowWeightOptions,
    using: Using,
) -> None:
    """Segment and count once. CORPUS then serves as DATA.

    After a stop, or with rows added at the end of DATA, the same command goes on from there.
    """
    from termsieve.store.encoding import open_inputs, write_corpus

    check_output(output, folder=True)
    inputs = open_inputs(data, output, vars(reading) | vars(weights))
    with using.resources(options.check()):
        n_rows = write_corpus(inputs, output, options)
    log.info("%s holds %s texts.", output, f"{n_rows:,}")


_N_PRINTED = 10
_AXES = [name for name in SPECS if name not in FIXED]


@command(epilog=DATA_HELP)
@DATA
@output_option("RUN", "The folder to write in.")
@click.option("--grid", type=PATH, metavar="FILE", help="A TOML file with any of these options.")
@with_fields(Design, Recipe, Reading, axes=_AXES)  # without defaults, which would override --grid
@with_options(using=Using)
def sweep(
    data: tuple[Path, ...], output: Path, grid: Path | None, using: Using, **given: Any
) -> None:
    """Compare configurations on the same splits, and train the best.

    The options of `train` take lists and ranges: --scorer chi,tf-chi --k 100:1500:100. If the
    sweep is stopped, the same command goes on with it.
    """
    from termsieve import api

    options = {name: value for name, value in given.items() if value is not None}
    for spec in fields(Design):
        if spec.name in options and isinstance(spec.metadata["allowed"], Limit):
            options[spec.name] = number_or_text(options[spec.name])
    if pairs := options.get("scorer_params"):
        options["scorer_params"] = _parameter_axes(pairs)
    with using.resources(DeviceOptions(device=options.get("device", "auto"))):
        found = api.sweep(data, output=output, grid=grid, **options)
    _print_leaders(found)
    log.info("Wrote results.csv, report.html and more in %s.", output)
    log.info("%s%s", "To train best.model again:\n" * bool(found.command), found.retraining.advice)


def _parameter_axes(pairs: Iterable[str]) -> dict[str, list[str]]:
    """`--param p=1 --param p=2` adds up, as any other axis does."""
    axes: dict[str, list[str]] = {}
    for pair in pairs:
        for name, values in parse_pairs([pair]).items():
            axes.setdefault(name, []).append(values)
    return axes


def _print_leaders(found: "Sweep") -> None:
    metric, settings = found.design.metric, list(found.standings[0].settings)
    rows = [one.shown_row() for one in found.standings[:_N_PRINTED] if one.rank]
    figures = [metric, f"{metric}_sd", f"test_{metric}", "gain", "p_holm", "tied_with_best"]
    names = settings + [name for name in figures if any(r.get(name) is not None for r in rows)]
    cells = [["" if row.get(name) is None else row[name] for name in names] for row in rows]
    print_table(
        names, [[*map(str, c[: len(settings)]), *c[len(settings) :]] for c in cells], len(settings)
    )
    print(f"\nBest over {found.plan.protocol}: {found.flags}", flush=True)
