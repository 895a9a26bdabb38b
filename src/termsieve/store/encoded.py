"""An encoded corpus, open for use in place of its texts."""

import hashlib
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np

from termsieve.backends.devices import Device
from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.core.matrices import Csr
from termsieve.core.options import TextOptions, flag_of
from termsieve.core.progress import stage
from termsieve.store import shards
from termsieve.store.layout import (
    MANIFEST,
    Manifest,
    as_matrix,
    columns_of,
    read_journal,
    sound_part,
    stamp_of,
)
from termsieve.text.counting import keep_features
from termsieve.text.rewriting import LEAD
from termsieve.text.settings import CHOSEN, TextSettings
from termsieve.text.vocabulary import Vocabulary

Options = TypeVar("Options", bound=TextOptions)

_UNSET = TextSettings()


class EncodedCorpus:
    """The folder that `encode` wrote. It stands for its texts wherever their counts will do."""

    def __init__(self, path: str | os.PathLike[str], *, _known_as: str | None = None) -> None:
        self.path, self.name = Path(path).absolute(), str(path)
        if not (self.path / MANIFEST).is_file():
            remedy = "Workers must see it at this path" if _known_as else "Make one with `encode`"
            raise TermsieveError(f"There is no encoded corpus at {path}. {remedy}.")
        self.manifest = manifest = Manifest.read(Path(path))
        if manifest.n_shards is None:
            raise TermsieveError(
                f"{path} is unfinished. Run the same `termsieve encode` again, and it will go on."
            )
        with stage(f"Checking {self.path.name}"):
            journal = read_journal(self.path)[: manifest.n_shards]
            journal = sound_part(self.path, manifest, journal, check=not _known_as)
        if len(journal) != manifest.n_shards:
            raise TermsieveError(
                f"{path} is damaged from shard {len(journal) + 1} of {manifest.n_shards} on. Copy "
                "it again, or mend it with the same `termsieve encode`."
            )
        self._arrays = columns_of(self.path, journal)
        if len(self) != sum(one["rows"] for one in manifest.inputs):
            raise TermsieveError(
                f"{path} is damaged: {MANIFEST} gives another number of texts than it holds. Copy "
                "it again, or mend it with the same `termsieve encode`."
            )
        self.settings, self.vocabulary = manifest.settings, Vocabulary(self._arrays["keys"])
        self._mentioned = bool(_known_as)  # a worker leaves warnings to the command
        self._version = hashlib.sha256(journal.tobytes()).hexdigest()
        if _known_as not in (None, self._version):
            raise TermsieveError(f"{path} changed during the run. Run the command again.")
        memory.budget().near = self.path
        for one in [] if _known_as else manifest.inputs:
            if stamp_of(Path(one["path"])) not in (None, one["stamp"]):
                logging.getLogger("termsieve").warning(
                    "%s has changed since it was encoded into %s.", one["path"], path
                )

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker maps the files for itself, and relies on the checks made here."""
        return _reopen, (self.path, self._version)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._arrays["labels"])

    def __repr__(self) -> str:
        return f"<encoded corpus {self.name}: {len(self):,} texts, {self.settings.features}>"

    @cached_property
    def stored(self) -> Csr:
        return as_matrix(self._arrays)

    @property
    def digest(self) -> str:
        """Of the texts and the settings, however they fell into shards."""
        content = hashlib.sha256(self._arrays["hashes"].data)
        content.update(ascii(self.settings).encode())
        return content.hexdigest()

    @property
    def labels(self) -> np.ndarray:
        """Each text's label, or None."""
        return np.fromiter([*self.manifest.classes, None], object)[self._arrays["labels"]]

    def numbered_labels(self) -> tuple[list[Any], np.ndarray]:
        """The classes that occur, in no order, and each text's position among them or -1."""
        stored = self._arrays["labels"]
        occurs = np.zeros(len(self.manifest.classes) + 1, np.bool_)
        occurs[stored] = True
        numbers = np.cumsum(occurs, dtype=np.int32) - 1
        numbers[-1] = -1
        return [self.manifest.classes[c] for c in np.flatnonzero(occurs[:-1])], numbers[stored]

    def origin(self, row: int) -> tuple[str, int]:
        """The input file of a row, and its position there. Both rows count from 0."""
        for one in self.manifest.inputs:
            if 0 <= row < one["rows"]:
                return one["path"], row
            row -= one["rows"]
        raise IndexError("The corpus has no such row.")

    def features_for(self, default: str) -> str:
        """What a command uses if no features are asked for: its own, if they are all here."""
        own = default.removesuffix(f"+{LEAD}") + f"+{LEAD}" * self.settings.lead
        return next(filter(self.has, (default, own)), self.settings.features)

    def has(self, features: str) -> bool:
        here, asked = self.settings, replace(self.settings, features=features)
        lead_fits = asked.lead == here.lead or self.manifest.openings_apart
        return lead_fits and not asked.feature_mask & ~here.feature_mask

    def adapt(self, options: Options) -> Options:
        """The options with features that are here, unless the user chose them."""
        if "emoji" in options.typed:
            self.require(replace(self.settings, emoji=options.emoji))
        if "features" in options.typed or options.features != type(options).features:
            return options
        if (features := self.features_for(options.features)) != options.features:
            logging.getLogger("termsieve").info(
                "Using --features %s, as %s has.", features, self.name
            )
        return replace(options, features=features)

    def settle(self, asked: TextSettings) -> TextSettings:
        """The corpus's settings with the features asked for. Others may be left at the default."""
        given = [name for name in differences(asked, _UNSET) if name != "features"]
        self._refuse([name for name in differences(asked, self.settings) if name in given], asked)
        self._mention_masking(asked)
        return replace(self.settings, features=asked.features)

    def require(self, settings: TextSettings) -> None:
        """Refuse settings under which the texts would have given other counts."""
        self._refuse([n for n in differences(settings, self.settings) if n != "features"], settings)
        self._mention_masking(settings)

    def _mention_masking(self, asked: TextSettings) -> None:
        """Few texts have anything to mask, so a difference is said once, and never refused."""
        if asked.mask == self.settings.mask or self.settings.segmented or self._mentioned:
            return
        self._mentioned = True
        logging.getLogger("termsieve").warning(
            "%s",
            unmasked_warning(self.name)
            if asked.mask
            else f"{self.name} has e-mail addresses and grouped numbers masked, and the model was "
            "trained without that. Texts that hold any may score otherwise than as raw text.",
        )

    def _refuse(self, names: list[str], asked: TextSettings) -> None:
        if names := names + ["features"] * (not self.has(asked.features)):
            raise TermsieveError(
                f"{self.name} was encoded {conflict(names[0], self.settings, asked)}. Use the raw "
                "texts, or encode them that way into another folder."
            )

    def refuse_texts(self, *_: object) -> NoReturn:
        raise TermsieveError(
            f"{self.name} is an encoded corpus, with counts and no text. Give the raw texts: "
            "`segment`, `encode` and training word2vec need them."
        )

    def whole(self) -> "Rows":
        return Rows(self, 0, len(self))


@lru_cache(maxsize=1)
def _reopen(path: Path, version: str) -> EncodedCorpus:
    return EncodedCorpus(path, _known_as=version)


@dataclass(frozen=True)
class Rows:
    """A run of a corpus's rows: what a counter is given in place of texts."""

    corpus: EncodedCorpus
    start: int
    stop: int

    @property
    def stored(self) -> Csr:
        return self.corpus.stored.rows(self.start, self.stop)

    def counts_for(self, settings: TextSettings, device: Device) -> Csr:
        """What counting the texts with these settings would give."""
        corpus, counts = self.corpus, self.stored
        corpus.require(settings)
        if corpus.manifest.openings_apart and counts.data.min(initial=0) < 0:
            counts = shards.unpack(counts, corpus.vocabulary.features, settings)
            return counts.moved(device.upload)
        counts = counts.moved(device.upload)
        if settings.feature_mask == corpus.settings.feature_mask:
            return counts
        return keep_features(counts, corpus.vocabulary, settings, device)

    def split(self, n_entries: int, n_rows: int) -> Iterator["Rows"]:
        """At least one run, each of at most so many rows and about so many entries."""
        for first, stop in self.stored.blocks(n_entries):
            for start in range(first, max(stop, 1), n_rows):
                yield Rows(self.corpus, self.start + start, self.start + min(start + n_rows, stop))


def differences(one: TextSettings, other: TextSettings) -> list[str]:
    """Among the settings that a user chooses."""
    return [name for name in CHOSEN if getattr(one, name) != getattr(other, name)]


def unmasked_warning(folder: object) -> str:
    return (
        f"{folder} was encoded by termsieve 0.1, so e-mail addresses and grouped phone, card and "
        "ID numbers are among its terms. To have them masked, encode the texts again into a new "
        "folder."
    )


def conflict(name: str, stored: TextSettings, asked: TextSettings) -> str:
    """As in "with --stem, and is wanted without --stem"."""

    def words(value: Any) -> str:
        if isinstance(value, bool):
            on = value != getattr(_UNSET, name)
            flag = flag_of(f"no_{name}" if getattr(_UNSET, name) else name)
            return f"{'with' if on else 'without'} {flag}"
        if name == "strip" and value:
            return "with " + " ".join(f"--strip {pattern}" for pattern in value)
        shown = f"({len(value):,} entries)" if isinstance(value, tuple) else value
        return f"with {flag_of(name)} {shown}" if value else f"without {flag_of(name)}"

    was, wanted = words(getattr(stored, name)), words(getattr(asked, name))
    return f"{was}, and is wanted {'with other entries' if was == wanted else wanted}"
