"""What this machine has, and whether its GPU gives the CPU's answers."""

import platform

import click

from termsieve import __version__
from termsieve.cli.printing import print_table
from termsieve.errors import TermsieveError

_LIBRARIES = ["numpy", "numba", "pyarrow", "jieba", "sklearn", "xgboost", "gensim", "distributed"]
_LIBRARIES += ["cupy", "cudf", "cuml", "dask_cuda"]


@click.command()
def doctor() -> None:
    """Report the card, libraries and engines, and check the GPU against the CPU."""
    from importlib.metadata import packages_distributions, version

    from termsieve.devices import get_device, gpu_obstacle
    from termsieve.studies import checkup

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
