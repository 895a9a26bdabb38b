"""From the cells of a label column, as files write them, to one spelling of each row's labels."""

import json
import logging
import re
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.core.labels import LabelSet
from termsieve.io.arrow import LabelForm, compute, from_numpy, strings
from termsieve.io.label_lists import JOINER, NONE_APPLIES, items_of, spell_list
from termsieve.io.separators import listed_with_others, made_of_others, pattern_of

FORMULA = r"^[=+\-@\t\r]"  # what Excel would run, unless `'` stands before it
WHOLE = "none"  # as --label-separator: a cell is one label, whatever it holds

# A cell that starts with this noncharacter holds a JSON list, or nothing more if no label applies.
# A label that starts with it is put in such a list, so that none is ever mistaken.
_SET = "\ufdd0"
_FLAGS = {"0", "1", "0.", "1.", "0.0", "1.0", "true", "false", "True", "False"}


def labels_of(cell: str) -> str | LabelSet:
    """What a `Corpus` means by a cell: one label, or a set of none or several."""
    if not cell.startswith(_SET):
        return cell
    if cell == _SET:
        return LabelSet(none_applies=True)
    labels = json.loads(cell[1:])
    return labels[0] if len(labels) == 1 else LabelSet(frozenset(labels))


def cell_of(labels: Collection[str], *, none_applies: bool = False) -> str:
    """The other way. `none_applies` tells what having no label means."""
    labels = set(labels)
    if len(labels) == 1 and not (label := min(labels)).startswith(_SET):
        return label
    return _SET if none_applies and not labels else _SET + spell_list(labels)


def as_written(cells: pa.Array, *, as_lists: bool) -> pa.Array:
    """A corpus's cells as text that reads back the same. `as_lists` lists even a lone label."""

    def spell(cell: str | None) -> str | None:
        if cell is None:
            return None
        if isinstance(labels := labels_of(cell), str):
            return spell_list([labels]) if as_lists else labels
        return NONE_APPLIES if labels.none_applies else spell_list(labels.labels)

    return _respelt(cells, lambda distinct: list(map(spell, distinct)))


def cells_at(choices: Sequence[str | None], places: pa.Array) -> pa.Array:
    values = [strings([cell or "" for cell in choices]), pa.nulls(1, pa.large_string())]
    own = np.where([cell is None for cell in choices], len(choices), np.arange(len(choices)))
    return pa.concat_arrays(values).take(from_numpy(own)).take(places)


def _respelt(cells: pa.Array, respell: Callable[[list[str | None]], list[str | None]]) -> pa.Array:
    coded = compute("dictionary_encode", cells, null_encoding="encode")
    spelt = respell(distinct := coded.dictionary.to_pylist())
    return cells if spelt == distinct else cells_at(spelt, coded.indices)


class LabelCells:
    """Reads the label column of one corpus, batch after batch.

    `separator` is the user's. `remembered`, `classes` and `multi_label` are a model's, and count
    where the user gave none.
    """

    def __init__(
        self,
        separator: str | None,
        say: Callable[[str, int], None],
        remembered: str | None = None,
        classes: Collection[str] = (),
        multi_label: bool = False,
    ) -> None:
        self._say, self._given, self._classes = say, separator, set(classes)
        if separator is None and not multi_label:
            separator = WHOLE if any(items_of(c) is not None for c in classes) else remembered
        self._whole = separator == WHOLE
        own = [one for one in (remembered, JOINER) if one and one != WHOLE] * multi_label
        fitting = [one for one in own if not any(map(re.compile(pattern_of(one)).search, classes))]
        self._separators = [] if self._whole else [separator] if separator else fitting
        self._cut = re.compile("|".join(map(pattern_of, self._separators)) or "(?!)")
        self._blank_is_empty = not self._whole and (multi_label or bool(separator))
        self._multi_label = multi_label
        self._with_lists: set[str] = set()  # the sources that write their labels so
        self._bare: set[str] = set()  # the labels met outside lists
        self._listed: set[str] = set()  # and inside
        self._lists: set[tuple[str, ...]] = set()  # while they hold nothing but 0 and 1

    def read(self, cells: pa.Array, source: str, form: LabelForm = "cells") -> pa.Array:
        """Cells for `labels_of`, and null for a row that is not labelled."""
        if form == "read":
            return cells

        def respell(distinct: list[str | None]) -> list[str | None]:
            spelt = [
                self._cell(cell, source) if cell and cell.strip() else None for cell in distinct
            ]
            in_lists = form == "lists" or source in self._with_lists
            if form == "fasttext" or (self._blank_is_empty and not in_lists):
                return [cell or cell_of([]) for cell in spelt]
            return spelt

        return _respelt(cells, respell)

    def _cell(self, cell: str, source: str) -> str:
        if cell.startswith("'") and re.match(FORMULA, cell[1:]):  # as we write it for Excel
            cell = cell[1:]
        if self._whole:
            return cell_of([cell])
        if (items := [] if cell == NONE_APPLIES else items_of(cell)) is not None:
            self._with_lists.add(source)
            self._listed.update(items)
            if self._listed <= _FLAGS:
                self._lists.add(tuple(items))
            return cell_of(items, none_applies=cell == NONE_APPLIES)
        labels = self._parts(cell) if self._separators else [cell]
        self._bare.update(labels)
        return cell_of(labels)

    def _parts(self, cell: str) -> list[str]:
        for found in map(str.strip, self._cut.findall(cell)):
            if found and found not in map(str.strip, self._separators):
                self._say(f"{found!r} parts labels too, as the separator does.", logging.WARNING)
        return [label for part in self._cut.split(cell) if (label := part.strip())]

    def finish(self, source: str) -> None:
        """Refuse cells that are plainly not what they were read as. That shows only among all."""
        self._refuse_vectors(source)
        known = self._listed | self._classes
        if self._given:
            if joined := listed_with_others(self._bare, known):
                self._say(
                    f"{joined.cells[0]!r:.80} is read as one label, though it is made of others. "
                    f"If it is several, write {self._given!r} for {joined.separator!r}.",
                    logging.WARNING,
                )
        elif self._multi_label or not made_of_others(self._classes):  # or it has combinations
            self._refuse_joined(source, known)

    def _refuse_joined(self, source: str, known: set[str]) -> None:
        keep = f"--label-separator {WHOLE} to make each combination a class of its own."
        if all(re.fullmatch(r"\[[^][]*\]", cell) for cell in self._bare) and (
            joined := made_of_others(cell[1:-1] for cell in self._bare - known)
        ):
            raise TermsieveError(
                f"{source} has lists whose labels are not in quotes, such as "
                f"[{joined.cells[0]:.80}]. Quote them as JSON does, or give {keep}"
            )
        # Where lists hold the labels, a space or a slash is part of a name.
        if joined := (listed_with_others if self._listed else made_of_others)(self._bare, known):
            raise TermsieveError(
                f"{source} has {len(joined.cells):,} label(s) that are made of other labels, such "
                f"as {joined.cells[0]!r:.80}. Give --label-separator {joined.separator!r} if a "
                f"text may have several labels, or {keep}"
            )

    def _refuse_vectors(self, source: str) -> None:
        """`[0, 1, 0]` has a place for each label, and would be read as the labels 0 and 1."""
        lengths = {len(items) for items in self._lists if items}
        repeats = any(len(set(items)) < len(items) for items in self._lists)
        if self._listed <= _FLAGS and len(lengths) == 1 and repeats:
            raise TermsieveError(
                f"{source} has lists of {lengths.pop()} zeros and ones, which do not name their "
                "labels. List the labels that each text has, or give each label a column of 0/1."
            )
