"""Which columns of a table hold the text and the label, and which are carried along."""

import shlex
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.io.arrow import Batch, table_of
from termsieve.io.preview import Preview

# The first group with a match decides. `predict` writes a column `review` of its own, and carries
# a text of that name along as `review_`.
USUAL_NAMES = {
    "text": ("text", "content body sentence 内容 內容 正文 文本", "review_", "review"),
    "label": ("label", "class category 类别 類別 标签 標籤 分类 分類", "labels"),
}

Getter = Callable[[int], pa.Array]  # the column at a position


@dataclass(frozen=True)
class ColumnNames:
    """The columns that a corpus was read from. A model remembers them."""

    text: tuple[str, ...]
    label: str | None
    width: int | None = None  # of a table with no header, whose columns are named by number

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> Self | None:
        if stored is None:
            return None
        label = None if stored["label"] is None else str(stored["label"])
        return cls(tuple(map(str, stored["text"])), label, stored["width"])

    def require_same_texts(self, other: "ColumnNames", source: str) -> None:
        """Refuse an encoded corpus that has some of these text columns, but not just them."""
        ours, theirs = (set(map(_fold, one.text)) for one in (self, other))
        if ours != theirs and ours & theirs:
            raise TermsieveError(
                f"The model was trained on the column(s) {listing(self.text)}, and {source} was "
                f"encoded from {listing(other.text)}. Give the raw texts, or encode them again "
                f"with --text-column {shlex.quote(','.join(self.text))}."
            )


@dataclass(frozen=True)
class Layout:
    """The positions of the wanted columns."""

    texts: list[int]
    label: int | None
    carried: dict[str, int]

    @property
    def read(self) -> list[int]:
        """The texts and the label."""
        return self.texts if self.label is None else [*self.texts, self.label]

    @property
    def positions(self) -> list[int]:
        return sorted({*self.read, *self.carried.values()})

    def names_in(self, table: Preview) -> ColumnNames:
        label = None if self.label is None else table.names[self.label]
        width = None if table.headed else len(table.names)
        return ColumnNames(tuple(table.names[i] for i in self.texts), label, width)

    def batch(self, strings: Getter, done: float, verbatim: Getter | None = None) -> Batch:
        """`verbatim` gives the carried columns, where they are not all strings."""
        carried = {name: (verbatim or strings)(i) for name, i in self.carried.items()}
        labels = None if self.label is None else strings(self.label)
        texts = [strings(i) for i in self.texts]
        return Batch.of(texts, labels, done, table_of(carried) if carried else None)


@dataclass(frozen=True)
class Columns:
    """The columns to read: those given, or a model's own, or those with the usual names.

    Failing these, a table of two columns is read if it is plain which holds the texts.
    """

    labelled: bool | None = False  # None takes the labels if there are any
    text: tuple[str, ...] = ()
    label: str | None = None
    carry: tuple[str, ...] = ()
    trained_on: ColumnNames | None = None

    @property
    def chosen(self) -> list[str]:
        return _split([*self.text, *filter(None, [self.label])], ())

    def texts_in(self, names: Sequence[str]) -> list[int]:
        """The positions in a line that would name a text, were it the header."""
        own = self.trained_on.text if self.trained_on and not self.trained_on.width else ()
        return _naming(names, "text", _split(self.text, names)[:1], own)

    def labels_in(self, names: Sequence[str]) -> list[int]:
        own = self.trained_on.label if self.trained_on and not self.trained_on.width else None
        return _naming(names, "label", [self.label] if self.label else [], [own] if own else [])

    def locate(self, table: Preview, source: str) -> Layout:
        def one(matches: list[int], role: str, chosen: str | None, flag: str) -> int:
            if len(matches) == 1:
                return matches[0]
            if matches:
                titles = listing([table.names[i] for i in matches])
                trouble = f"has several columns that could be the {role} ({titles})"
            elif chosen:
                trouble = f"has no column {chosen!r}"
            elif role == "text" and (unfit := _usual(table.names, role)):
                trouble = f"has only flags or numbers in {table.title(unfit[0])}"
            else:
                trouble = f"has no column of {role}s with a usual name, such as {role!r}"
                trouble = trouble if table.headed else "has no header"
            remedy = self.advice(table) if role != "column" else f"Choose with {flag}"
            raise TermsieveError(f"{source} {trouble}. {remedy}:\n{table.contents()}")

        def given(name: str, role: str, flag: str) -> int:
            return one(_named(table.names, name) or _numbered(table, name), role, name, flag)

        label = (
            given(self.label, "label", "--label-column")
            if self.label and self.labelled is not False
            else None
        )
        texts = [given(name, "text", "--text-column") for name in _split(self.text, table.names)]
        texts = texts or self._model_texts(table, source)
        usual = [] if texts else _usual_texts(table)
        guessed = not (texts or usual)
        texts = texts or [one(usual or _guessed_text(table, label), "text", None, "--text-column")]
        if label is None and self.labelled is not False:
            offered = [i for i in self._offered_labels(table) if i not in texts]
            if not offered and (self.labelled or guessed or not table.headed):
                offered = _guessed_label(table, texts)
            if offered or self.labelled:
                label = one(offered, "label", None, "--label-column")
        if label in texts:
            raise TermsieveError(
                f"{source} cannot have {table.title(label)} as both text and label. "
                f"{self.advice(table)}:\n{table.contents()}"
            )
        wanted = () if self.carry == ("all",) else _split(self.carry, table.names)
        carried: dict[str, int] = {}
        for i in [given(name, "column", "--carry") for name in wanted] or range(len(table.names)):
            carried[unused(table.names[i] or str(i + 1), carried)] = i
        return Layout(texts, label, carried if self.carry else {})

    def advice(self, table: Preview) -> str:
        """The options that the table's contents suggest, to go before a list of those."""
        text = next(iter(_usual_texts(table)), table.likely_text())
        if text is None:
            return "No column looks like texts. If one is, choose it with --text-column"
        flags = f"--text-column {_as_typed(table, text)}"
        if self.labelled:
            labels = [*_usual(table.names, "label"), *table.likely_labels()]
            if not (labels := [i for i in labels if i != text]):
                return (
                    "No column looks like labels, whose values recur. Add one, or choose with "
                    "--text-column and --label-column"
                )
            flags += f" --label-column {_as_typed(table, labels[0])}"
        return f"By what the columns hold, try {flags}"

    def _own(self, table: Preview) -> ColumnNames | None:
        """The model's columns, if they can be this table's. Numbers fit only a table as wide."""
        if not self.trained_on or self.trained_on.width != (
            None if table.headed else len(table.names)
        ):
            return None
        return self.trained_on if table.headed or table.text_of_pair() is None else None

    def _model_texts(self, table: Preview, source: str) -> list[int]:
        if not (own := self._own(table)):
            return []
        found = {}
        for name in own.text:  # `predict` carries a text called `review` along as `review_`
            places = _named(table.names, name)
            if len(places) == 1 and table.column(places[0]).are_flags:
                places = _named(table.names, f"{name}_")
            if len(places) == 1 and (table.headed or table.column(places[0]).may_be_texts):
                found[name] = places[0]
        if found and (missing := [name for name in own.text if name not in found]):
            raise TermsieveError(
                f"The model was trained on the columns {listing(own.text)} together, and {source} "
                f"lacks {listing(missing)}. Add that, or choose the texts with --text-column."
            )
        return list(found.values())

    def _offered_labels(self, table: Preview) -> list[int]:
        own = self._own(table)
        return (_named(table.names, own.label) if own and own.label else []) or _usual(
            table.names, "label"
        )


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def listing(names: Sequence[str]) -> str:
    shown = [name if len(name) <= 30 else f"{name[:30]}..." for name in names[:20]]
    return ", ".join(shown + ["..."] * (len(names) > 20)) or "none"


def _usual_texts(table: Preview) -> list[int]:
    lone = len(table.names) == 1
    return _usual(table.names, "text", lambda i: lone or table.column(i).may_be_texts)


def _guessed_text(table: Preview, label: int | None) -> list[int]:
    if len(table.names) == 1:
        return [0] * (table.headed and table.column(0).may_be_texts)
    text = 1 - label if label is not None and len(table.names) == 2 else table.text_of_pair()
    fit = text is not None and table.column(text).may_be_texts
    return [text] if text is not None and fit and text not in _usual(table.names, "label") else []


def _guessed_label(table: Preview, texts: list[int]) -> list[int]:
    if len(table.names) != 2 or len(texts) != 1:
        return []
    return [1 - texts[0]] * (not table.headed or 1 - texts[0] in table.likely_labels())


def _as_typed(table: Preview, position: int) -> str:
    name = table.names[position]
    plain = name.isprintable() and name[:1] not in "-" and _named(table.names, name) == [position]
    return shlex.quote(name) if plain else str(position + 1)


def _split(chosen: Sequence[str], names: Sequence[str]) -> list[str]:
    """`title,body` is two names, unless a column is called so."""
    return [part for name in chosen for part in ([name] if name in names else name.split(","))]


def _naming(
    names: Sequence[str], role: str, chosen: Sequence[str], own: Sequence[str]
) -> list[int]:
    if chosen and not chosen[0].isdecimal():
        return _named(names, chosen[0])
    return [i for name in own if not name.isdecimal() for i in _named(names, name)] or _usual(
        names, role
    )


def _named(names: Sequence[str], name: str) -> list[int]:
    exact = [i for i, other in enumerate(names) if other == name]
    return exact or [i for i, other in enumerate(names) if _fold(other) == _fold(name)]


def _numbered(table: Preview, name: str) -> list[int]:
    return [i for i in range(len(table.names)) if _fold(name) == str(i + 1)]


def _usual(names: Sequence[str], role: str, fit: Callable[[int], bool] | None = None) -> list[int]:
    folded = [_fold(name) for name in names]
    for group in map(str.split, USUAL_NAMES[role]):
        if found := [i for i, name in enumerate(folded) if name in group and (not fit or fit(i))]:
            return found
    return []


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
