"""The commands that use a saved model."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termsieve.cli.arguments import (
    DATA,
    DATA_HELP,
    MODEL,
    PATH,
    TABLE_OUTPUT,
    Reading,
    Using,
    check_output,
    command,
    output_option,
    with_options,
)
from termsieve.cli.display import print_explanation, print_figures
from termsieve.core.atomic import require_replaceable
from termsieve.core.errors import TermsieveError
from termsieve.core.options import COUNT, DeviceOptions

if TYPE_CHECKING:
    from termsieve.model.model import Model
    from termsieve.store.sources import Source

log = logging.getLogger("termsieve")


def _open(
    model_file: Path, data: tuple[Path, ...], where: DeviceOptions, reading: Reading, **how: Any
) -> tuple["Model", "Source"]:
    from termsieve.model.model import load

    model = load(model_file, device=where.check().device)
    source = reading.source(data, model=model, **how)
    device = model.on_device(source.n_bytes).device
    log.info("Device: %s. Counts, weights and labels: %s.", device.describe(), device.engine)
    return model, source


@command(epilog=DATA_HELP)
@MODEL
@DATA
@TABLE_OUTPUT
@click.option("--top", type=int, metavar="N", help="Give the N best labels, with their scores.")
@click.option(
    "--min-confidence", type=float, metavar="P", help="Mark rows below this probability for review."
)
@click.option(
    "--carry",
    multiple=True,
    metavar="COLUMNS",
    help="Columns of DATA to copy, as in id,title; or all.",
)
@click.option("--summary", "summary_file", type=PATH, help="Write the run's totals here, as JSON.")
@with_options(where=DeviceOptions, reading=Reading, using=Using)
def predict(
    model_file: Path,
    data: tuple[Path, ...],
    output: Path | None,
    top: int | None,
    min_confidence: float | None,
    carry: tuple[str, ...],
    summary_file: Path | None,
    where: DeviceOptions,
    reading: Reading,
    using: Using,
) -> None:
    """Label texts: one row out for each row in, in order."""
    from termsieve.core.atomic import atomic_write
    from termsieve.io.writing import write_table
    from termsieve.model.predictions import Summary, check_request

    check_output(output, data, model_file)
    check_output(summary_file, data, model_file)
    if output and summary_file and output.resolve() == summary_file.resolve():
        raise TermsieveError(f"-o and --summary both name {output}. Change one.")
    require_replaceable(summary_file, "summary")
    model, source = _open(model_file, data, where, reading, labelled=False, carry=carry)
    summary = Summary(min_confidence)
    check_request(model.calibration, top, min_confidence)

    def tables() -> Iterator[Any]:
        for step in model.predict_in_steps(source, top):
            summary.add(step)
            yield source.beside(step.table(top=top, min_confidence=min_confidence))

    with using.resources(where):
        write_table(tables(), output)
    if summary.without_terms:
        log.warning("%s rows have no text, or no term in it.", f"{summary.without_terms:,}")
    log.info(
        "Labelled %s rows, and marked %s for review.", f"{summary.rows:,}", f"{summary.review:,}"
    )
    if summary_file:
        with atomic_write(summary_file) as file:
            file.write(f"{json.dumps(summary.figures(), ensure_ascii=False, indent=1)}\n".encode())


@command(epilog=DATA_HELP)
@MODEL
@DATA
@click.option("--json", "as_json", is_flag=True, help="Print all the figures as JSON.")
@click.option("--report", type=PATH, help="Also write an HTML report here.")
@with_options(where=DeviceOptions, reading=Reading, using=Using)
def evaluate(
    model_file: Path,
    data: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    where: DeviceOptions,
    reading: Reading,
    using: Using,
) -> None:
    """Measure a model on labelled texts."""
    from termsieve.model.evaluation import find_outcomes

    check_output(report, data, model_file)
    require_replaceable(report, "report")
    model, source = _open(model_file, data, where, reading, labelled=True)
    with using.resources(where):
        outcomes = find_outcomes(model, source)
        if report:
            from termsieve.reports.pages import write_model_report

            title = f"{model_file.name} on {data[0].name}" + " and more" * (len(data) > 1)
            write_model_report(model, source, outcomes, report, title=title)
    figures = outcomes.with_plain_labels().figures()
    if as_json:
        print(json.dumps(figures, ensure_ascii=False))
    else:
        print_figures(figures)


@command()
@MODEL
@click.argument("text")
@click.option("--label", help="Explain this label, not the predicted one.")
@click.option(
    "--top", default=10, metavar="N", show_default=True, help="How many terms to show on each side."
)
def explain(model_file: Path, text: str, label: str | None, top: int) -> None:
    """Show the terms of a text that speak for and against a label."""
    from termsieve.model import inspection
    from termsieve.model.model import load

    COUNT.require("--top", top)
    print_explanation(inspection.explain(load(model_file, device="cpu"), text, label), top)


@command(epilog=DATA_HELP)
@MODEL
@DATA
@output_option("DIR", "The folder to write in.")
@click.option("--format", "form", default="npz", show_default=True, help="npz or svmlight.")
@click.option("--memory", metavar="SIZE", help="The most memory to use, as in 2GB.")
@with_options(where=DeviceOptions, reading=Reading)
def vectorize(
    model_file: Path,
    data: tuple[Path, ...],
    output: Path,
    form: str,
    where: DeviceOptions,
    reading: Reading,
    memory: str | None,
) -> None:
    """Write the weighted matrix and the vocabulary, for other systems."""
    from termsieve.model.inspection import output_files, write_vectors

    check_output(output, data, folder=True)
    for path in output_files(output, form) if output.exists() else []:
        check_output(path, data, model_file)
    with Using(memory=memory).resources(where):
        write_vectors(*_open(model_file, data, where, reading, labelled=None), output, form)
    log.info("Wrote %s.", ", ".join(map(str, output_files(output, form))))
