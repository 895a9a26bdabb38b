"""Text files: one text a line, fastText's lines, or whatever their first lines show them to be."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from termsieve.io.arrow import Batch, strings
from termsieve.io.delimited import parse_delimited, refuse_unusual_delimiter
from termsieve.io.header import SAMPLE_LINES, find_header, steadiest
from termsieve.io.jsonl import parse_json
from termsieve.io.lines import Block, peek
from termsieve.io.preview import Cells
from termsieve.io.request import Request

Parser = Callable[[Iterator[Block], Request], Iterator[Batch]]

_PREFIX = "__label__"
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_DELIMITERS = "\t,;"

_parse_table = partial(parse_delimited, delimiters=_DELIMITERS)


def parse_any(blocks: Iterator[Block], request: Request) -> Iterator[Batch]:
    """A file whose name gives no format. Read as lines, a table would leak its labels."""
    first, blocks = peek(blocks)
    request = request.with_model_delimiter(first.starts(100))
    if parser := structure_of(first, request):
        return parser(blocks, request)
    if request.columns.labelled:
        return _parse_table(blocks, request)
    refuse_unusual_delimiter(first.starts(SAMPLE_LINES), request)
    request.say("one text a line.")
    return parse_lines(blocks, request)


def structure_of(first: Block, request: Request) -> Parser | None:
    """The parser for a file that starts so, or None if it has nothing but lines of text."""
    columns, head = request.columns, [line for line in first.starts(100) if line.strip()]
    if request.delimiter or request.header is not None:
        return _parse_table
    if _JSON.match(first.data):
        return parse_json
    header = find_header(head, columns, [*_DELIMITERS])
    headed = header and (header[0] == 0 or columns.labels_in(head[header[0]].split(header[1])))
    marked = [bool(re.search(rf"{_PREFIX}\S", line)) for line in head]
    if any(marked[:1]) or (sum(marked) > len(head) / 2 and not headed):
        return parse_fasttext
    tabbed = sum("\t" in line.strip() for line in head) > max(0.8 * len(head), 1)
    return _parse_table if columns.chosen or headed or tabbed or _has_label_column(head) else None


def _has_label_column(lines: list[str]) -> bool:
    """Whether the lines are rows of CSV that start or end with one of a few words."""
    delimiter, share = steadiest(lines, [",", ";"])
    if share < 1 or len(lines) < 10 or all(f"{delimiter} " in line for line in lines):
        return False
    starts = Cells.of([line.partition(delimiter)[0] for line in lines])
    ends = Cells.of([line.rpartition(delimiter)[2] for line in lines])
    return any(
        cells.recurring_share >= 0.9
        and 1 < cells.n_distinct <= len(set(lines)) / 2
        and " " not in "".join(cells.values)
        for cells in (starts, ends)
    )


def parse_csv(blocks: Iterator[Block], request: Request, delimiters: str) -> Iterator[Batch]:
    """A table, or fastText's lines, whose own examples are named .csv."""
    first, blocks = peek(blocks)
    request = request.with_model_delimiter(first.starts(100))
    if not request.delimiter and re.match(rf"{_PREFIX}[^\s,;]+ [^\t\n]*\n".encode(), first.data):
        return parse_fasttext(blocks, request)
    return parse_delimited(blocks, request, delimiters)


def parse_lines(blocks: Iterator[Block], request: Request) -> Iterator[Batch]:
    layout = request.locate_among(["text"])
    return (layout.batch([strings(block.lines())].__getitem__, block.done) for block in blocks)


def parse_class(blocks: Iterator[Block], request: Request, label: str) -> Iterator[Batch]:
    """A file that is one class, with a text a line."""
    layout = request.locate_among(["label", "text"])
    for block in blocks:
        texts = [line for line in block.lines() if line.strip() or not request.columns.labelled]
        yield layout.batch([strings([label] * len(texts)), strings(texts)].__getitem__, block.done)


def parse_fasttext(blocks: Iterator[Block], request: Request) -> Iterator[Batch]:
    first, blocks = peek(blocks)
    layout, label = request.locate_among(["label", "text"]), _label_pattern(first)
    layout = replace(layout, label_form="fasttext")
    request.say(f"fastText's lines, with each label after {_PREFIX}.")

    def parse(block: Block) -> Batch:
        labels, texts = [], []
        for line in block.lines():
            parts = label.split(line)
            labels.append("".join(parts[1:2]) if len(parts) <= 3 else repr(parts[1::2]))
            texts.append("".join(parts[::2]).strip())
        return layout.batch([strings(labels), strings(texts)].__getitem__, block.done)

    return map(parse, blocks)


def _label_pattern(first: Block) -> re.Pattern[str]:
    """A label ends at white space, unless the lines show that a tab or a comma ends it."""
    lines = [line for line in first.lines(SAMPLE_LINES) if line.strip()]
    words = Cells.of(re.findall(rf"{_PREFIX}(\S+)", "\n".join(lines)))
    to_tab = re.compile(rf"{_PREFIX}((?:(?!{_PREFIX})[^\t])+?) *(?:\t|(?={_PREFIX}))")
    if all(line.startswith(_PREFIX) and "\t" in line.rstrip() for line in lines):
        names = Cells.of([name for line in lines for name in to_tab.findall(line)])
        if names.recurring_share >= max(min(0.8, words.recurring_share), 0.5):
            return to_tab
    if all(re.search("[,，]", word) for word in words.values):
        heads = Cells.of([re.split("[,，]", word)[0] for word in words.values])
        # Where the first word of the text is glued on, some whole tokens never recur.
        if words.recurring_share < 0.95 or words.n_distinct == heads.n_distinct:
            return re.compile(rf"{_PREFIX}([^\s,，]+)[,，]?")
    return re.compile(rf"{_PREFIX}(\S+)")
