"""Adds shards to the folder of an encoded corpus, from wherever an earlier run stopped."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from termsieve.errors import TermsieveError
from termsieve.scale import MANIFEST
from termsieve.scale.columns import TYPES, Columns, checksum
from termsieve.scale.encoded import conflict, differences
from termsieve.scale.layout import JOURNAL, Manifest, file_of, sound_part
from termsieve.scale.openings import can_stay_apart
from termsieve.scale.shards import Joiner, Shard
from termsieve.text.settings import TextSettings


class Writer:
    """`stored` has the rows that are there already. Nothing changes before the first `append`."""

    def __init__(self, folder: Path, settings: TextSettings, stack: ExitStack) -> None:
        self._folder = folder
        _claim(folder, settings)
        self._journal = stack.enter_context((folder / JOURNAL).open("ab"))
        _lock(self._journal.fileno(), folder)
        self.manifest = Manifest.read(folder)
        if self.manifest.n_shards is None and not self._journal.tell():  # nothing was stored
            self.manifest = Manifest(settings, can_stay_apart(settings))
        if names := differences(self.manifest.settings, settings):
            raise TermsieveError(
                f"{folder} was encoded {conflict(names[0], self.manifest.settings, settings)}. "
                "Give the same options, or name another folder."
            )
        self.stored, journal = sound_part(folder, self.manifest)
        self._n_shards, self._journal_bytes = len(journal), journal.nbytes
        self._n_classes_written = len(self.manifest.classes)
        files = {name: stack.enter_context(file_of(folder, name).open("a+b")) for name in TYPES}
        self._columns = Columns(files)
        self._joiner: Joiner | None = None

    def append(self, shard: Shard, labels: np.ndarray) -> None:
        columns, n_classes = self._columns, len(self.manifest.classes)
        if self._joiner is None or n_classes > self._n_classes_written:
            self.manifest.n_shards, self._n_classes_written = None, n_classes
            self.manifest.write(self._folder)
        if self._joiner is None:
            self._drop_the_rest()
            self._joiner = Joiner(columns, self.stored["keys"])
        added = self._joiner.append(shard.counts, shard.keys)
        added |= {"labels": labels, "hashes": shard.hashes}
        columns.append(labels=labels, hashes=shard.hashes)
        record = [columns.sizes[name] for name in TYPES], [checksum(added[name]) for name in TYPES]
        self._journal.write(np.array(record, "<i8").data)
        self._journal.flush()
        self._n_shards += 1

    def finish(self) -> None:
        if self._joiner is None:
            self._drop_the_rest()
        for file in (*self._columns.files.values(), self._journal):
            os.fsync(file.fileno())
        self.manifest.n_shards = self._n_shards
        self.manifest.write(self._folder)

    def _drop_the_rest(self) -> None:
        """Whatever follows the last sound shard."""
        self._journal.truncate(self._journal_bytes)
        self._columns.cut({name: len(values) for name, values in self.stored.items()})


def _claim(folder: Path, settings: TextSettings) -> None:
    """Make sure that the folder is an encoded corpus, and was nothing else."""
    if folder.exists() and not folder.is_dir():
        raise TermsieveError(f"The output {folder} is a file. Name a folder.")
    folder.mkdir(exist_ok=True)
    if (folder / MANIFEST).exists():
        return
    if any(not path.name.startswith(f".{MANIFEST}.") for path in folder.iterdir()):  # a draft
        raise TermsieveError(f"{folder} holds other files. Name a new or an empty folder.")
    Manifest(settings).write(folder)


def _lock(descriptor: int, folder: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TermsieveError(f"Another run is writing {folder}. Wait for it to end.") from None
