"""The folder of an encoded corpus, and the checks that come before any use of it.

    termsieve.json  the format version, text settings, classes and input files
    NAME.bin        a column of columns.TYPES, shard after shard
    shards.bin      for each shard, where it ends in each column and its checksum there

A shard counts once it is in shards.bin, which is written after it. The corpus is whole once
termsieve.json gives the number of shards.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from termsieve.atomic import atomic_write
from termsieve.checks import expect
from termsieve.devices.text_format import ID_MASK, LINK, PAIR
from termsieve.errors import TermsieveError
from termsieve.scale import MANIFEST
from termsieve.scale.columns import TYPES, Arrays, checksum, map_file
from termsieve.text.lexicon import jieba_digest
from termsieve.text.settings import TextSettings
from termsieve.threads import thread_map

FORMAT, VERSION = "termsieve-corpus", 2
JOURNAL = "shards.bin"
RECORD = (2, len(TYPES))  # the shape of a shard's int64 values in the journal


@dataclass
class Manifest:
    settings: TextSettings
    openings_apart: bool = False  # see openings.py; never in version 1
    classes: list[Any] = field(default_factory=list)  # in the order that they were met
    inputs: list[dict[str, Any]] = field(default_factory=list)  # path, stamp and number of rows
    n_bytes: int = 0  # of text
    n_shards: int | None = None

    def write(self, folder: Path) -> None:
        jieba = None if self.settings.segmented else jieba_digest()
        content = {"format": FORMAT, "version": VERSION, "jieba": jieba, **asdict(self)}
        with atomic_write(folder / MANIFEST) as file:
            file.write(json.dumps(content, indent=1).encode())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            expect(stored.pop("format") == FORMAT, "the format")
            if (version := stored.pop("version")) > VERSION:
                raise TermsieveError(
                    f"{folder} has format version {version}, and this termsieve reads up to "
                    f"{VERSION}. Upgrade termsieve."
                )
            if stored.pop("jieba") not in (None, jieba_digest()):
                raise TermsieveError(
                    f"{folder} was cut with another jieba dictionary than the installed one. "
                    "Install that jieba, or encode the texts into a new folder."
                )
            found = cls(**stored | {"settings": TextSettings.from_json(stored["settings"])})
            expect(len(set(found.classes)) == len(sorted(found.classes)), "the classes")
            expect(all(one.keys() == {"path", "stamp", "rows"} for one in found.inputs), "an input")
            expect(type(found.n_bytes) is type(found.n_shards or 0) is int, "a size")
        except TermsieveError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise TermsieveError(
                f"{folder / MANIFEST} is damaged, or is not termsieve's ({error}). Copy it again, "
                "or encode the texts into a new folder."
            ) from error
        return found


def stamp_of(path: Path) -> list[int] | None:
    """What changes when a file does."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else None


def file_of(folder: Path, column: str) -> Path:
    return folder / f"{column}.bin"


def sound_part(
    folder: Path, manifest: Manifest, *, check: bool = True
) -> tuple[Arrays, np.ndarray]:
    """The columns and the journal, up to the first shard that is unfinished or damaged."""
    arrays = {name: _map(file_of(folder, name), dtype) for name, dtype in TYPES.items()}
    journal, width = _map(folder / JOURNAL, "<i8"), np.prod(RECORD)
    journal = journal[: len(journal) // width * width].reshape(-1, *RECORD).copy()
    bounds = np.vstack([np.zeros(len(TYPES), np.int64), journal[:, 0]])

    def is_sound(i: int) -> bool:
        spans = dict(zip(TYPES, map(slice, bounds[i], bounds[i + 1]), strict=True))
        if not all(0 <= at.start <= at.stop <= len(arrays[name]) for name, at in spans.items()):
            return False
        shard = {name: arrays[name][at] for name, at in spans.items()}
        return not check or (
            list(map(checksum, shard.values())) == journal[i, 1].tolist()
            and _is_in_range(shard, spans, manifest)
        )

    n_sound = [*thread_map(is_sound, range(len(journal))), False].index(False)
    sizes = zip(TYPES, bounds[n_sound], strict=True)
    return {name: arrays[name][:size] for name, size in sizes}, journal[:n_sound]


def _map(path: Path, dtype: str) -> np.ndarray:
    if not path.exists():
        return np.empty(0, dtype)
    with path.open("rb") as file:
        return map_file(file, dtype)


def _is_in_range(shard: Arrays, spans: dict[str, slice], manifest: Manifest) -> bool:
    """Whether compiled loops, which check no index, can be trusted with this shard."""
    entries, keys = spans["indices"], shard["keys"]
    ends = np.concatenate([[entries.start], shard["ends"]])
    pair_parts = np.maximum(keys >> 30 & ID_MASK, keys & ID_MASK)
    made_of = np.select([keys >= LINK, keys >= PAIR], [keys >> 32 & ID_MASK, pair_parts], -1)
    return bool(
        spans["ends"] == spans["lengths"] == spans["labels"] == spans["hashes"]
        and entries == spans["counts"]
        and ends[-1] == entries.stop
        and (ends[1:] >= ends[:-1]).all()
        and (not len(shard["indices"]) or shard["indices"].view("<u4").max() < spans["keys"].stop)
        and (
            shard["counts"].all() if manifest.openings_apart else shard["counts"].min(initial=1) > 0
        )
        and ((shard["labels"] >= -1) & (shard["labels"] < len(manifest.classes))).all()
        and ((keys > 0) & (made_of < spans["keys"].start + np.arange(len(keys)))).all()
    )
