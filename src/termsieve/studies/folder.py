"""The folder of a sweep."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from termsieve import __version__
from termsieve.atomic import atomic_write
from termsieve.corpus import write_table
from termsieve.errors import TermsieveError
from termsieve.studies.grid import plain
from termsieve.studies.inputs import is_path
from termsieve.studies.replacing import recover, replacing
from termsieve.studies.results import Sweep
from termsieve.studies.store import FORMAT, Store

_STORE, _CHECKSUMS = "sweep.sqlite", "sweep.sha256"
_TABLES = {"results.csv": "results", "folds.csv": "per_fold", "classes.csv": "per_class"}
_OUTPUTS = (*_TABLES, "report.html", "best.model", _CHECKSUMS, "best.json")


def open_store(folder: Path | None, inputs: Iterable[Any]) -> Store:
    """Refuse a folder where the sweep would replace a file that it did not write."""
    if folder is None:
        return Store(None)
    if folder.exists() and not folder.is_dir():
        raise TermsieveError(f"The output {folder} is a file. Name a folder.")
    outputs = [folder / name for name in _OUTPUTS]
    touched = {*folder.resolve().parents, folder.resolve(), *(path.resolve() for path in outputs)}
    for path in (Path(given) for given in inputs if is_path(given)):
        if path.exists() and path.resolve() in touched:
            raise TermsieveError(f"The output {folder} overlaps the input {path}. Name another.")
    if not (folder / _STORE).exists() and (found := [p for p in outputs if p.exists()]):
        raise TermsieveError(
            f"{found[0]} exists, and no sweep wrote it. Move it, or name another folder with -o."
        )
    folder.mkdir(parents=True, exist_ok=True)
    store = Store(folder / _STORE)
    try:
        recover(folder, _OUTPUTS)  # only now, as the store's lock keeps other sweeps out
    except BaseException:
        store.close()
        raise
    return store


def write_outputs(sweep: Sweep, folder: Path, write_report: Callable[[Path], None]) -> None:
    """All the files but the store, together or not at all. The store must be open."""
    with replacing(folder, _OUTPUTS) as drafts:
        for name, table in _TABLES.items():
            write_table([getattr(sweep, table)], drafts / name)
        write_report(drafts / "report.html")
        sweep.model.save(drafts / "best.model")
        summary = _summary(sweep) | {"model_sha256": _sha256(drafts / "best.model")}
        text = json.dumps(summary, ensure_ascii=False, indent=2, default=plain)
        _write_lines([text], drafts / "best.json")
        sums = [f"{_sha256(drafts / name)}  {name}" for name in _OUTPUTS if name != _CHECKSUMS]
        _write_lines(sums, drafts / _CHECKSUMS)


def _summary(sweep: Sweep) -> dict[str, Any]:
    whole = ("scorer_params", "strip")
    return {
        "format": FORMAT,
        "termsieve": __version__,
        "options": {n: v if n in whole else plain(v) for n, v in sweep.best.items()},
        "flags": sweep.flags,
        "command": sweep.command,
        **({} if sweep.command else {"note": sweep.retraining.advice}),
        "chosen_by": sweep.design.metric,
        "protocol": sweep.plan.protocol,
        "level": sweep.level,
        "figures": sweep.standings[0].summary,
        "corpus": sweep.plan.facts,
    }


def _write_lines(lines: list[str], path: Path) -> None:
    with atomic_write(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
