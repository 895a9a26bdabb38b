"""The arguments that commands share, and options made from the classes of options.py."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import Field, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termsieve.errors import TermsieveError
from termsieve.options import (
    DeviceOptions,
    Limit,
    Options,
    Resources,
    TextOptions,
    flag_of,
    number_or_text,
    option,
)

if TYPE_CHECKING:
    from termsieve.dataset.source import Source

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_METAVARS = {"memory": "SIZE", "scheduler": "ADDRESS"}

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")

PATH = click.Path(path_type=Path, readable=False)
DATA = click.argument("data", type=PATH)
DATA_HELP = (
    "DATA is Parquet, CSV, TSV, JSON, xlsx, text lines, a folder per class, an encoded corpus, "
    "or - for stdin."
)
MODEL = click.argument("model_file", metavar="MODEL", type=PATH)


def output_option(metavar: str, help: str, *, required: bool = True) -> Decorator:
    return click.option("--output", "-o", type=PATH, metavar=metavar, help=help, required=required)


TABLE_OUTPUT = output_option(
    "FILE", "A .csv, .tsv, .jsonl, .parquet or .xlsx file. Default: CSV on stdout.", required=False
)


@dataclass(kw_only=True, eq=False, repr=False)
class Reading(Options):
    text_column: Any = option(None, "The column of texts, or several to join, as in title,body.")
    label_column: str | None = option(None, "The column of labels, if it has an unusual name.")
    encoding: str | None = option(None, "The encoding of DATA, if it should not be detected.")
    sheet: str | None = option(None, "The sheet to read, if a workbook has several.")
    input_format: str | None = option(None, "Read DATA as if it had this suffix, such as csv.")

    def source(self, path: Path, *, labelled: bool | None, **how: Any) -> "Source":
        from termsieve.dataset.source import Source

        return Source.of_file(path, labelled=labelled, **vars(self), **how)


class Using(Resources):
    def resources(self, where: DeviceOptions) -> AbstractContextManager[None]:
        if all(value is None for value in vars(self).values()):
            return nullcontext()
        from termsieve.scale.resources import resources

        return resources(**vars(self), device=where.device)


def with_options(**groups: type[Options]) -> Decorator:
    """Give a command an option for each field of these classes, and pass it their instances."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            for name, kind in groups.items():
                typed = frozenset(s.name for s in fields(kind) if given[s.name] is not None)
                given[name] = kind(**{s.name: _parse(s, given.pop(s.name)) for s in fields(kind)})
                if issubclass(kind, TextOptions):
                    given[name].typed = typed
            command(**given)

        return with_fields(*groups.values())(run)

    return decorate


def with_fields(*kinds: type[Options]) -> Decorator:
    """The same options, passed one by one: as text, or as None if they were not given."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for spec in reversed([spec for kind in kinds for spec in fields(kind)]):
            command = _option_for(spec)(command)
        return command

    return decorate


def _option_for(spec: Field) -> Decorator:
    flag, text, allowed = flag_of(spec.name), spec.metadata["help"], spec.metadata["allowed"]
    if isinstance(spec.default, bool):
        flag += f"/--no-{flag[2:]}" * spec.default
        return click.option(flag, spec.name, is_flag=True, default=None, help=text)
    if allowed is not None and not isinstance(allowed, Limit):
        text += f" One of: {', '.join(allowed)}."
    if spec.default is not None:
        text += f"  [default: {spec.default}]"
    return click.option(
        "--param" if spec.name == "scorer_params" else flag,
        spec.name,
        help=text,
        metavar=_METAVARS.get(spec.name, "NUMBER" if isinstance(allowed, Limit) else None),
        multiple=spec.name in ("scorer_params", "text_column"),
        callback=lambda context, option, value: None if value == () else value,
    )


def parse_pairs(pairs: Iterable[str]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise TermsieveError(f"--param takes NAME=VALUE, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs)


def _parse(spec: Field, given: Any) -> Any:
    if given is None:
        return spec.default
    if spec.name == "scorer_params":
        return {name: number_or_text(value) for name, value in parse_pairs(given).items()}
    return number_or_text(given) if isinstance(spec.metadata["allowed"], Limit) else given


def check_output(output: Path | None, *inputs: Any, folder: bool = False) -> None:
    """Refuse, before the work, an output that cannot be written or would replace an input."""
    if output is None:
        return
    for path in (Path("/dev/stdin" if str(given) == "-" else given) for given in inputs if given):
        if (
            output.exists()
            and path.exists()
            and (output.samefile(path) or path.resolve() in output.resolve().parents)
        ):
            raise TermsieveError(
                f"The output {output} would replace the input {path}. Name another."
            )
    if not output.absolute().parent.is_dir():
        raise TermsieveError(f"The folder {output.parent} does not exist. Create it first.")
    if output.exists() and output.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise TermsieveError(f"The output {output} is a {found}. Name a {wanted}.")


def spare_tables(output: Path | None, content: str) -> None:
    """Refuse to put something else in the place of a user's table."""
    if output and output.suffix.lower() in _TABLE_SUFFIXES and output.exists():
        raise _would_replace(output, content)


def spare_tables_and_models(output: Path | None, content: str) -> None:
    """The same, and for a model too, which is a zip file."""
    from zipfile import is_zipfile

    spare_tables(output, content)
    if output and output.is_file() and is_zipfile(output):
        raise _would_replace(output, content)


def _would_replace(output: Path, content: str) -> TermsieveError:
    return TermsieveError(f"{output} exists, and {content} would replace it. Name another file.")


def files_named_by(options: Options) -> list[Any]:
    """The inputs that these options may name."""
    named = [getattr(options, name, None) for name in ("stop_words", "user_dict", "vectors")]
    return [*named, str(getattr(options, "scorer", "")).rpartition(":")[0]]
