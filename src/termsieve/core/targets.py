"""What is to be learnt: each row's class or classes, and its weight."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from termsieve.core.errors import TermsieveError
from termsieve.core.label_sets import ClassSets, as_table, is_table, sets_in_table, with_label_sets
from termsieve.core.labels import LabelSet, as_classes, join_spellings, label_text, match_labels
from termsieve.core.options import number_or_text

MAX_CLASSES = 100_000
NO_LABELS = "There is no text with a label. Check the data and, for a file, --label-column."

_WEIGHT_RANGE = 1e-30, 1e12  # within what the solvers' float32 can hold and square
_FEW_TEXTS, _MOST_ALONE = 10, 0.8  # a toy corpus may have one text a class


@dataclass(frozen=True, eq=False)
class Targets:
    """In multi-label data, a row's number stands for one of the distinct sets of labels."""

    classes: np.ndarray  # sorted
    labels: np.ndarray  # int32 positions in `classes` or `sets`, or -1 for a row not labelled
    weights: np.ndarray | None = None  # float64; None is 1 for every row
    sets: ClassSets | None = None  # sorted, as are the members of each
    none_applies: bool = False  # as in `LabelSet`
    # For the folds of a model: whether its classes count as many, so that they train as it does.
    many: bool | None = None

    @classmethod
    def of(cls, labels: Any) -> Self:
        """From a list, or a NumPy, pandas, Arrow or cuDF column, of labels or of lists of them;
        or from an indicator matrix."""
        if labels is None or isinstance(labels, str):
            raise TermsieveError(
                "This requires y to be passed, but the target y is None or one label."
            )
        if isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in "biu":
            classes, numbers = np.unique(labels, return_inverse=True)
            return cls(classes, numbers.astype(np.int32))
        values = sets_in_table(labels) if is_table(labels) else _as_list(labels, "labels")
        try:
            if (table := as_table(values)) is not None:
                values = sets_in_table(table)
            values = with_label_sets(values)
            distinct = [value for value in set(values) if not _is_missing(value)]
            if any(isinstance(value, LabelSet) for value in distinct):
                return cls._of_sets(values, distinct)
            names = sorted(distinct)
        except (TypeError, ValueError) as error:
            raise TermsieveError(
                "Labels must be of one type that can be sorted, such as strings or numbers: "
                f"{error}."
            ) from error
        number_of = {name: number for number, name in enumerate(names)}
        return cls(as_classes(names), np.array([number_of.get(v, -1) for v in values], np.int32))

    @classmethod
    def _of_sets(cls, values: list[Any], distinct: list[Any]) -> Self:
        """A label that stands alone among the sets is a set of one."""
        own = [value.labels if isinstance(value, LabelSet) else [value] for value in distinct]
        names = sorted(name for name in set().union(*own) if not _is_missing(name))
        number_of = {name: number for number, name in enumerate(names)}
        sets, places = _distinct([[number_of[n] for n in one if n in number_of] for one in own])
        place_of = dict(zip(distinct, places.tolist(), strict=True))
        labels = np.array([place_of.get(value, -1) for value in values], np.int32)
        none_applies = LabelSet(none_applies=True) in place_of
        return cls(as_classes(names), labels, None, sets, none_applies)

    @classmethod
    def of_numbers(cls, values: Any, numbers: np.ndarray) -> Self:
        """From labels or `LabelSet`s in any order, and each row's position among them or -1."""
        named = cls.of(values)
        return replace(named, labels=np.append(named.labels, np.int32(-1))[numbers])

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        """One run of rows after another. Labels of another type match the first's by value."""
        values, numbers, known = list[Any](), [], parts[0].classes.tolist()
        for part in parts:
            found = part.classes.tolist()
            if known and found and type(known[0]) is not type(found[0]):
                places, as_text = match_labels(known, found), isinstance(known[0], str)
                found = [
                    known[i]
                    if i >= 0
                    else label_text(name)
                    if as_text
                    else number_or_text(str(name))
                    for i, name in zip(places, found, strict=True)
                ]
            numbers.append(np.where(part.labels < 0, -1, part.labels + len(values)))
            values += replace(part, classes=np.fromiter(found, object, len(found))).values()
        whole = cls.of_numbers(values, np.concatenate(numbers))
        if all(part.weights is None for part in parts):
            return whole
        return replace(whole, weights=np.concatenate([part.row_weights for part in parts]))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def multi_label(self) -> bool:
        return self.sets is not None

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def values(self) -> list[Any]:
        """What the numbers in `labels` stand for: labels, or `LabelSet`s."""
        if self.sets is None:
            return self.classes.tolist()
        return [
            LabelSet(frozenset(own), self.none_applies and not own)
            for own in self.sets.lists(self.classes)
        ]

    def of_rows(self, rows: np.ndarray) -> ClassSets:
        """The classes of these labelled rows."""
        numbers = self.labels[rows]
        return ClassSets.of_one_each(numbers) if self.sets is None else self.sets.take(numbers)

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """A row and a class for each label of each row, in the order of the rows."""
        own = self.of_rows(rows := np.flatnonzero(self.labels >= 0))
        return rows[own.rows], own.members

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """The total weight of each class's rows."""
        if self.sets is None:
            return np.bincount(self.labels + 1, self.weights, self.n_classes + 1)[1:]
        rows, classes = self.pairs
        return np.bincount(classes, self.row_weights[rows], self.n_classes)

    def inside(self, classes: np.ndarray) -> np.ndarray:
        """Whether each number in `labels` has each of these classes, as [number, class]."""
        if self.sets is None:
            return np.arange(self.n_classes)[:, None] == classes
        table = np.zeros((len(self.sets), len(classes)), np.bool_)
        entries, columns = np.nonzero(self.sets.members[:, None] == classes)
        table[self.sets.rows[entries], columns] = True
        return table

    def classes_in(self, rows: np.ndarray) -> np.ndarray:
        """The numbers of the classes that these labelled rows have, rising."""
        return np.flatnonzero(np.bincount(self.of_rows(rows).members))

    @property
    def strata(self) -> np.ndarray:
        """For each labelled row, a number that folds keep even. Sets go by their rarest label."""
        if self.sets is None:
            return self.labels
        ranks = np.bincount(self.pairs[1], minlength=self.n_classes).argsort(stable=True).argsort()
        rarest = np.full(len(self.sets), self.n_classes)
        np.minimum.at(rarest, self.sets.rows, ranks[self.sets.members])
        return rarest.argsort(stable=True).argsort()[self.labels]

    def take(self, rows: np.ndarray) -> "Targets":
        """These labelled rows alone. Classes with no row are dropped, and the rest renumbered."""
        present, labels = np.unique(self.labels[rows], return_inverse=True)
        weights, sets = None if self.weights is None else self.weights[rows], None
        if self.sets is not None:
            sets = self.sets.take(present)
            present, members = np.unique(sets.members, return_inverse=True)
            sets = ClassSets(sets.offsets, members.astype(np.int32))
        classes, labels = self.classes[present], labels.astype(np.int32)
        return Targets(classes, labels, weights, sets, self.none_applies, self.many)

    def simplified(self) -> Self:
        """Lists of at most one label are single-label data, where an empty one is no label."""
        if self.sets is None:
            return self
        sizes = np.append(self.sets.sizes, -1)[self.labels]
        if (sizes > 1).any() or (self.none_applies and (sizes == 0).any()):
            return self
        labels = np.full(len(self), -1, np.int32)
        labels[sizes == 1] = self.of_rows(np.flatnonzero(sizes == 1)).members
        return replace(self, labels=labels, sets=None, none_applies=False)

    def with_spellings_joined(self, *, trim: bool = False, deciding: Any = slice(None)) -> Self:
        """Only the `deciding` rows have a say in which spelling is kept."""
        voters = replace(self, labels=self.labels[deciding])
        counts = np.bincount(voters.pairs[1], minlength=self.n_classes)
        classes, number_of = join_spellings(self.classes, counts, trim=trim)
        if classes is self.classes:
            return self
        return self.renamed(classes, number_of)

    def renamed(self, classes: np.ndarray, number_of: np.ndarray) -> Self:
        """With these classes, where `number_of` places each present one. Some may merge."""
        sets = None
        if self.sets is not None:
            sets, number_of = _distinct(self.sets.lists(number_of))
        labels = np.append(number_of, -1).astype(np.int32)[self.labels]
        return replace(self, classes=classes, labels=labels, sets=sets)

    def require_learnable(self, advice: Callable[[], str | None] = lambda: None) -> None:
        """Refuse labels that nothing can be learnt from. `advice` may tell of a file's columns."""
        members = self.pairs[1]
        n_alone = int((np.bincount(members) == 1).sum())
        found = f"There are {self.n_classes:,} classes for {len(self):,} texts"
        if not self.n_classes:
            raise TermsieveError(NO_LABELS)
        if self.n_classes == 1:
            raise TermsieveError(
                f"There is only one class, {self.classes.tolist()[0]!r}, in {len(self):,} texts. "
                "Add texts of another class, or check --label-column."
            )
        if len(self) >= _FEW_TEXTS and n_alone >= _MOST_ALONE * len(members):
            raise TermsieveError(
                f"{found}, so nearly every text has a class of its own. Texts must share labels. "
                + (advice() or "Check that the labels are no ids or texts.")
            )
        if self.n_classes > MAX_CLASSES:
            raise TermsieveError(f"{found}. The limit is {MAX_CLASSES:,}. Check --label-column.")


def _distinct(sets: list[list[int]]) -> tuple[ClassSets, np.ndarray]:
    """The distinct sets in order, and where each given one is among them."""
    tidy = [tuple(sorted(set(one))) for one in sets]
    place_of = {one: place for place, one in enumerate(sorted(set(tidy)))}
    return ClassSets.of(list(place_of)), np.array([place_of[one] for one in tidy], np.int32)


def as_weights(column: Any) -> np.ndarray:
    """Row weights as float64, from numbers or from a file's cells. A blank is NaN."""
    values, (least, most) = _as_list(column, "the row weights"), _WEIGHT_RANGE
    weights = np.fromiter(map(_as_number, values), np.float64, len(values))
    for row in np.flatnonzero(~((weights == 0) | ((weights >= least) & (weights <= most)))):
        if not _is_missing(values[row]):
            raise TermsieveError(
                f"The weight of row {row + 1:,} is {values[row]!r:.40}. Give each row 0, or a "
                f"plain number from {least:g} to {most:g}, such as 1.5."
            )
    return weights


def number_values(column: Any, name: str) -> tuple[list[Any], np.ndarray]:
    """The distinct values as typed, so that 01 is not 1, and each row's number. A blank is -1."""
    values, numbers = _as_list(column, name), dict[Any, int]()
    try:
        rows = [-1 if _is_missing(v) else numbers.setdefault(v, len(numbers)) for v in values]
    except (TypeError, ValueError) as error:
        raise TermsieveError(
            f"The values of {name} must be strings or numbers: {error}."
        ) from error
    return list(numbers), np.array(rows, np.int32)


def _as_list(column: Any, name: str) -> list[Any]:
    if (
        isinstance(column, str | Mapping | set | frozenset)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) > 1
    ):
        raise TermsieveError(f"Give {name} as a list or a column, with one value for each text.")
    if hasattr(column, "to_arrow"):  # cuDF's, on the GPU
        column = column.to_arrow()
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        return list(column)  # `tolist` would make integers of nanoseconds
    return getattr(column, "to_pylist", getattr(column, "tolist", lambda: list(column)))()


def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or value != value
