"""Files of one folder that change together or not at all.

The new files are written in full beside the old. Then all the old ones move out, and only then do
the new ones move in, so the folder never holds some of each. The last name is the first to go and
the last to come: while it is there, so are the others.
"""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_DRAFTS = ".sweep-drafts"


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Gives a folder to write all these files in. One process at a time may do so."""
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
