"""Compiled tables and loops, kept for each user: keyed on content, and rebuilt if damaged."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from termsieve.archive import DamagedArchive, read_archive, write_archive

Arrays = dict[str, np.ndarray]

_LAYOUT = 1  # raise this whenever the contents of a cached table change


def cache_folder() -> Path:
    return Path(os.environ.get("TERMSIEVE_CACHE") or user_cache_path("termsieve"))


def cached_arrays(name: str, inputs: object, build: Callable[[], Arrays]) -> Arrays:
    """The arrays that `build` makes from `inputs`, which must be fit for JSON."""
    folder = cache_folder()
    digest = hashlib.sha256(json.dumps([_LAYOUT, inputs]).encode()).hexdigest()[:24]
    path = folder / f"{name}-{digest}.zip"
    with suppress(OSError, DamagedArchive):
        return read_archive(path)[1]
    arrays = build()
    with suppress(OSError):  # with nowhere to write, the next run builds them again
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_archive(path, {}, arrays)
    return arrays
