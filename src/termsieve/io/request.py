"""What every reader is given: a path, the user's options, and a way to say how it reads."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from termsieve.core.errors import TermsieveError
from termsieve.io.columns import ColumnNames, Columns, Layout, fold, listing
from termsieve.io.preview import Preview

TOKENS_NOTE = "each text is a list of tokens. With --segmented, they are not cut again."


@dataclass(eq=False)
class Findings:
    """What the readers of one corpus have found, over all its files and every pass."""

    said: set[str] = field(default_factory=set)
    columns: ColumnNames | None = None  # this and `table` are the first file's
    table: Preview | None = None


@dataclass(frozen=True)
class Request:
    path: Path
    name: str  # for messages
    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    header: bool | None = None  # whether the first row is one; None leaves it to the reader
    quotes: bool | None = None  # whether they enclose cells; likewise
    input_format: str | None = None
    findings: Findings = field(default_factory=Findings)

    def say(self, message: str, level: int = logging.INFO) -> None:
        """Tell the user how the input is read: once, and of the first file that is read so."""
        if message not in self.findings.said:
            self.findings.said.add(message)
            logging.getLogger("termsieve").log(level, "%s: %s", self.name, message)

    def locate(self, table: Preview) -> Layout:
        """The wanted columns of a table."""
        layout = self.columns.locate(table, self.name)
        if self.findings.table is None:
            self.findings.table, self.findings.columns = (
                table,
                layout.names_in(table, self.delimiter),
            )
        labels = " ".join(map(table.title, layout.labels))
        if layout.indicators:
            labels = (
                f"the {len(layout.labels):,} columns of 0/1 {listing(layout.indicators.names, 40)}"
            )
        label = f", labels from {labels}" * bool(labels)
        texts = " + ".join(map(table.title, layout.texts))
        self.say(f"{'' if table.headed else 'no header; '}texts from {texts}{label}.")
        if layout.warning:
            self.say(layout.warning, logging.WARNING)
        own = self.columns.trained_on
        name = own.label if own and table.headed and not (own.width or self.columns.label) else None
        if name and layout.label is not None and fold(name) not in map(fold, table.names):
            self.say(
                f"the model's labels were in {name!r}, which is missing, so "
                f"{table.title(layout.label)} is read. Choose another with --label-column.",
                logging.WARNING,
            )
        return layout

    def with_model_delimiter(self, lines: list[str]) -> "Request":
        """With the delimiter that the model was trained with, if these lines have it too."""
        own, lines = self.columns.trained_on, [line for line in lines if line.strip()]
        if self.delimiter or not (own and own.delimiter and lines):
            return self
        if own.delimiter in ",;" or "\t" in lines[0]:  # these are found anyway
            return self
        fits = [
            n + 1 == own.width if own.width else n > 0
            for n in (line.count(own.delimiter) for line in lines)
        ]
        if own.delimiter not in lines[0] or sum(fits) <= len(fits) / 2:
            return self
        self.say(
            f"cut at {own.delimiter!r}, as the model's training file was. If that is wrong, give "
            "--delimiter or --input-format lines."
        )
        return replace(self, delimiter=own.delimiter)

    def locate_among(self, names: list[str]) -> Layout:
        """The wanted parts of input that is no table, such as a folder's file, text and label."""
        own = self.columns.trained_on
        own = own if own and set(own.text) <= set(names) else None
        columns = replace(self.columns, trained_on=own)
        table = Preview(names, lambda _: [])
        if "label" not in names and columns.labelled:
            raise TermsieveError(
                f"{self.name} has one text a line, and no labels. Give a table with a column of "
                "labels, or several such files, one for each class."
            )
        for name in [*columns.chosen, *columns.marks.values(), *",".join(columns.carry).split(",")]:
            if name and not name.isdecimal() and name.casefold() not in (*names, "all"):
                raise TermsieveError(
                    f"{self.name} is no table, and has no column {name!r}. Its parts are called "
                    f"{', '.join(names)}."
                )
        layout = columns.locate(table, self.name)
        self.findings.columns = self.findings.columns or layout.names_in(table)
        return layout

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the faults that libraries find in the input into a message about it."""
        try:
            yield
        except MemoryError:
            raise
        except FileNotFoundError as error:
            name = error.filename or self.name
            raise TermsieveError(f"{name} does not exist. Check the path.") from error
        except (OSError, UnicodeError, pa.ArrowException) as error:
            if isinstance(error, OSError) and error.strerror:
                name = error.filename or self.name
                raise TermsieveError(f"Cannot read {name}: {error.strerror}.") from error
            raise self.damaged(error) from error

    def damaged(self, error: Exception) -> TermsieveError:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return TermsieveError(
            f"{self.name} is damaged or in another format ({cause}). Export it again."
        )
