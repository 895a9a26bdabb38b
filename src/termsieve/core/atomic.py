"""Writing files, alone or several together, so that they appear whole or not at all.

An output may replace only an empty file, or an earlier output of its own kind.
"""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from termsieve.core.errors import TermsieveError

_drafts: set[Path] = set()


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside `path` and rename on success, so that a failure leaves the old file whole."""
    if Path(path).is_char_device() or Path(path).is_fifo():  # renaming would replace the device
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        _drafts.add(draft)
        with draft.open("xb") as file:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def remove_drafts() -> None:
    """For a process that must end while some thread is still writing."""
    for draft in _drafts.copy():
        with suppress(OSError):
            draft.unlink()


_DRAFTS = ".sweep-drafts"


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Gives a folder to write all these files in. One process at a time may do so.

    Then all the old files move out, and only then do the new ones move in, so `folder` never holds
    some of each. The last name goes first and comes last: while it is there, so are the others.
    """
    new, old = _places(folder)
    try:
        new.mkdir(parents=True)
        yield new
        old.mkdir()
        for name in reversed(names):
            if (folder / name).is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(folder / name))
            if (folder / name).exists():
                shutil.copymode(folder / name, new / name)
                (folder / name).replace(old / name)
        for name in names:
            (new / name).replace(folder / name)
    except OSError as error:
        if error.filename and Path(error.filename).parent == new:
            error.filename = str(folder / Path(error.filename).name)
        raise
    finally:
        recover(folder, names)


def recover(folder: Path, names: Sequence[str]) -> None:
    """Put the old files back if the change was cut short, and clear up. This may be cut too."""
    new, old = _places(folder)
    if old.exists() and (new / names[-1]).exists():
        for name in names:
            if not (new / name).exists() and (folder / name).exists():
                (folder / name).replace(new / name)
        for name in names:
            if (old / name).exists():
                (old / name).replace(folder / name)
        old.rmdir()
    if new.parent.exists():
        shutil.rmtree(new.parent)


def _places(folder: Path) -> tuple[Path, Path]:
    return folder / _DRAFTS / "new", folder / _DRAFTS / "old"


_HEAD_BYTES = 1024
# How each kind starts. Only the start is asked for, so that a damaged model can be replaced too.
_KINDS = {
    "model": rb'PK\x03\x04.{26}header\.json.{0,60}"format": "termsieve-model"',
    "summary": rb'\{\s*"rows": \d+,\s*"rows_without_terms": ',
    "report": rb"<!doctype html>.*<title>termsieve</title>",
    "list of rows": rb"row(,label,class)?\n",
    "vocabulary": rb"column,term,feature\n",
}


def require_replaceable(path: str | os.PathLike[str] | None, kind: str) -> None:
    if path is None or not Path(path).is_file():
        return
    with Path(path).open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head and not re.match(_KINDS[kind], head, re.DOTALL):
        raise TermsieveError(
            f"{path} exists, and is no {kind} that termsieve wrote. It would be replaced: name "
            "another output, or move it."
        )
