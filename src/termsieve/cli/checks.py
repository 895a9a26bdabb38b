"""The commands that need no data: the main job on a sample, a check of the machine, compiling."""

import platform
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from termsieve import __version__
from termsieve.cli.arguments import command, with_options
from termsieve.cli.display import print_table
from termsieve.core.errors import TermsieveError
from termsieve.core.options import DeviceOptions, Recipe, TermListOptions

NEW_TEXTS = ["央行宣布下调利率，股市应声上涨", "The striker scored twice in the second half"]


@command()
@with_options(where=DeviceOptions)
def demo(where: DeviceOptions) -> None:
    """Run the main job on a small Chinese and English sample."""
    from termsieve.data import sample
    from termsieve.features import term_lists
    from termsieve.model import evaluation, training
    from termsieve.model.model import load
    from termsieve.store.opening import open_files

    train, test = (open_files(path, labelled=True) for path in (sample.TRAIN, sample.TEST))
    options = TermListOptions(per_class=6, stop_words="zh+en", device=where.device)
    best: dict[str, list[str]] = {}
    [table] = term_lists.term_tables(train, options)
    for row in table.to_pylist():
        best.setdefault(row["class"], []).append(row["term"])
    with TemporaryDirectory() as folder:
        path = Path(folder, "sample.model")
        training.train(train, Recipe(device=where.device)).save(path)
        model = load(path, device=where.device)
    figures = evaluation.find_outcomes(model, test).figures()

    print_table(
        ("class", "best terms by chi"), [(c, " ".join(terms)) for c, terms in best.items()], 2
    )
    print(
        f"\nTrained on {model.facts['texts']} model-written texts, and tested on "
        f"{figures['texts']} more: macro-F1 {figures['macro_f1']:.2f}\n"
    )
    print_table(("predicted", "new text"), zip(model.predict(NEW_TEXTS), NEW_TEXTS, strict=True), 2)
    print("\nNext: termsieve train your-data.csv -o your.model")


@click.command("compile")
def compile_() -> None:
    """Compile all the CPU's loops now, as when a container is built."""
    from termsieve.backends.cpu.jit.abi import host_processor
    from termsieve.cli.warm_up import fill_cache

    print(f"Compiled for {host_processor()}, into {fill_cache()}.")


_LIBRARIES = ["numpy", "numba", "pyarrow", "jieba", "sklearn", "xgboost", "gensim", "distributed"]
_LIBRARIES += ["cupy", "cudf", "cuml", "dask_cuda"]


@click.command()
def doctor() -> None:
    """Report the card, libraries and engines, and check the GPU against the CPU."""
    from importlib.metadata import packages_distributions, version

    from termsieve.backends.devices import get_device, gpu_obstacle
    from termsieve.reports import checkup

    cpu, obstacle, packages = get_device("cpu"), gpu_obstacle(), packages_distributions()
    print(f"termsieve {__version__}, Python {platform.python_version()}, {platform.platform()}")
    card = f"none, as {obstacle}" if obstacle else get_device("gpu").describe()
    print(f"{cpu.describe()}. GPU: {card}.\n")
    versions = [
        (n, version(packages[n][0]) if n in packages else "not installed") for n in _LIBRARIES
    ]
    print_table(("library", "version"), versions, 2)
    print()
    if obstacle:
        print_table(("stage", "engine"), checkup.engines(cpu).items(), 2)
        return
    findings = list(checkup.compare(get_device("gpu"), cpu))
    rows = [finding[:3] for finding in findings]
    print_table(("stage", "engine", "on the sample, against the CPU"), rows, 3)
    if failed := [finding.stage for finding in findings if finding.failed]:
        raise TermsieveError(
            f"These failed on the GPU: {', '.join(failed)}. Use --device cpu for them."
        )
    print("\nEvery stage that ran agrees with the CPU.")
