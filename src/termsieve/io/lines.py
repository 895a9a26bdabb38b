"""Bytes to text: chardet names the encoding, and we keep count of what it cannot decode.

Text files of any encoding and line end, as blocks of whole UTF-8 lines.
"""

import codecs
import io
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pyarrow as pa

from termsieve.core import memory
from termsieve.core.errors import TermsieveError
from termsieve.io import arrow
from termsieve.io.arrow import is_utf8
from termsieve.io.request import Request

_LEAST_CONFIDENCE = 0.05  # chardet gives a damaged file about 0.01, and English in cp1252 0.06
_SIGNATURES = {
    rb"PK\x03\x04.{26}header\.json": "a termsieve model. Name the model before the data",
    rb"PK\x03\x04.{26}(\[Content_Types|_rels|docProps|xl/|mimetype)|\xd0\xcf\x11\xe0": (
        "an Office file. For a workbook, give --input-format xlsx"
    ),
    rb"PK\x03\x04|.{257}ustar[\0 ]|Rar!\x1a|7z\xbc\xaf": (
        "an archive. Unpack it, and give the file or folder that it holds"
    ),
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh.1AY&SY": (
        "compressed. Unpack it, or for gzip and zstd end its name in .gz or .zst"
    ),
    rb"PAR1\x15": "a Parquet file. Give --input-format parquet",
    rb"ARROW1\0|\xff\xff\xff\xff...\0": "an Arrow file. Give --input-format arrow",
    rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s": "in Weka's ARFF format. Save it from Weka as CSV",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a PDF file or an image. Give its text instead",
}
_KNOWN_KINDS = [(re.compile(start, re.DOTALL), what) for start, what in _SIGNATURES.items()]

MARK_ERRORS = "termsieve.mark"
_MARK = "\udcff"  # no decoder yields a lone surrogate, so it differs from a file's own U+FFFD


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _MARK * (error.end - error.start), error.end


codecs.register_error(MARK_ERRORS, _mark)


def codec_name(encoding: str) -> str:
    """Python's name for an encoding that the user chose."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise TermsieveError(
            f"Unknown --encoding {encoding!r}. Usual ones: utf-8, gb18030, big5, utf-16, cp1252."
        ) from None
    return codecs.lookup(encoding).name


def refuse_other_kinds(head: bytes, name: str) -> None:
    """Refuse a file whose first bytes show that it is not text that we read."""
    for start, what in _KNOWN_KINDS:
        if start.match(head):
            raise TermsieveError(f"{name} is {what}.")


def is_utf8_text(data: bytes) -> bool:
    """Also with a stray byte, for which chardet would read it as a Western encoding.

    UTF-16 and ISO-2022 can be valid UTF-8, but have NULs or escapes.
    """
    odd = b"\0" in data[:4096].rstrip(b"\0") or (data.isascii() and b"\x1b$" in data)
    if odd and (detect(data)[1] or "").startswith(("utf-16", "utf-32", "iso2022")):
        return False
    if is_utf8(data):
        return True
    text = data.decode(errors="replace")
    return len(text) - len(text.encode("ascii", "ignore")) >= 3 * text.count("\ufffd")


def detect(data: bytes) -> tuple[float, str | None]:
    """chardet's confidence and its answer, for bytes without their NUL padding."""
    import chardet

    data = data.rstrip(b"\0")
    if b"\0" not in data and (high := re.search(rb"[\x80-\xff]", data)):  # it reads only the start
        data = data[data.rfind(b"\n", 0, high.start()) + 1 :]
    found = chardet.detect(data, prefer_superset=True, compat_names=False)
    if found["encoding"] is None and b"\0" in data:  # not UTF-16, so the NULs are padding too
        return detect(data.replace(b"\0", b""))
    return found["confidence"], found["encoding"]


def sure_encoding(detected: tuple[float, str | None], name: str) -> str:
    confidence, encoding = detected
    if encoding is None or confidence < _LEAST_CONFIDENCE:
        raise TermsieveError(
            f"Cannot tell the encoding of {name}: it is not UTF-8, and may be damaged. Name it "
            "with --encoding, such as gb18030, big5 or cp1252. Bytes that do not fit are then "
            "replaced."
        )
    return encoding


def encoding_note(encoding: str) -> str:
    return f"read as {encoding}. If the text looks wrong, choose an encoding with --encoding."


class Damage:
    """The undecodable bytes of one input, to be reported once. Threads may share it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._found: list[tuple[int, str]] = []

    def mend(self, text: str, place: str, line: int | None = None) -> str:
        """Replace the marks that MARK_ERRORS left in `text`, and note where they were."""
        if (first := text.find(_MARK)) < 0:
            return text
        if line is not None:
            place = "{} {}".format(place, line + text.count("\n", 0, first))
        self._found.append((text.count(_MARK), place))
        return text.replace(_MARK, "\ufffd")

    def report(self) -> None:
        if self._found:
            logging.getLogger("termsieve").warning(
                "%s: replaced %d undecodable byte(s), starting in %s. "
                "If the text looks wrong, choose an encoding with --encoding.",
                self._name,
                sum(count for count, _ in self._found),
                self._found[0][1],
            )


_START = 1 << 20  # bytes of a line
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}


@dataclass(frozen=True)
class Block:
    """Valid UTF-8 lines, each ended by a line feed."""

    data: bytes
    line: int
    """The number of the first line, counting from 1."""
    done: float

    def lines(self, limit: int = -1) -> list[str]:
        """The first `limit` lines, or all. Only a line feed ends one: U+2028 does not."""
        return [line.decode() for line in self.data.split(b"\n", limit)[:-1]]

    def starts(self, limit: int) -> list[str]:
        """The same, each cut short: enough to tell a format by."""
        return [
            line[:_START].decode(errors="ignore") for line in self.data.split(b"\n", limit)[:-1]
        ]

    def line_at(self, offset: int) -> int:
        return self.line + self.data.count(b"\n", 0, offset)

    def after(self, offset: int) -> "Block":
        return Block(self.data[offset:], self.line_at(offset), self.done)


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """The lines of a dictionary or stop list, in any usual encoding, without their line ends."""
    request = Request(Path(path), str(path))
    with request.explained():
        return [line for block in read_blocks(request) for line in block.lines()]


def peek(blocks: Iterator[Block]) -> tuple[Block, Iterator[Block]]:
    """The first block, which is empty for an empty file, and all the blocks."""
    first = next(blocks, Block(b"", 1, 1.0))
    return first, chain([first], blocks)


def read_blocks(request: Request) -> Iterator[Block]:
    """Stream a text file, dropping its byte-order mark and any NUL padding at its end."""
    damage, encoding = Damage(request.name), request.encoding
    line, rest, decoder, ends_with_cr = 1, b"", None, False
    for raw, done in _chunks(request.path):
        if line == 1:
            refuse_other_kinds(raw, request.name)
        if not encoding and (not raw.isascii() or b"\0" in raw or b"\x1b$" in raw):
            encoding = _encoding_of(raw, request)  # plain ASCII tells nothing
        if encoding and not (encoding == "utf-8" and is_utf8(raw)):
            decoder = decoder or codecs.getincrementaldecoder(encoding)(MARK_ERRORS)
            raw = damage.mend(decoder.decode(raw, final=done == 1), "line", line).encode()
        data = rest + raw
        if line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
            ends_with_cr = _ends_lines_with_cr(data)
        if ends_with_cr:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if done == 1 and (data := data.rstrip(b"\0")) and not data.endswith(b"\n"):
            data += b"\n"
        cut = data.rfind(b"\n") + 1
        data, rest = data[:cut], data[cut:]
        if len(rest) >= arrow.MAX_ROW_BYTES:
            raise TermsieveError(
                f"{request.name} has a line of over {arrow.MAX_ROW_BYTES >> 20} MB, which is the "
                "limit. Split it."
            )
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")
        if b"\r" in data:  # a stray one must not start a row
            data = re.sub(rb"\r++(\n?)", lambda found: found[1] or b" ", data)
        if data:
            yield Block(data, line, done)
            line += data.count(b"\n")
    damage.report()


def _encoding_of(raw: bytes, request: Request) -> str:
    if is_utf8_text(raw):
        return "utf-8"
    encoding = sure_encoding(detect(raw), request.name)
    request.say(encoding_note(encoding))
    return encoding


def _ends_lines_with_cr(start: bytes) -> bool:
    """As Excel for Mac can save a file. Any line feeds are then inside cells."""
    first_cr, first_lf = start.find(b"\r"), start.find(b"\n")
    if first_cr < 0 or first_lf < 0:
        return first_cr >= 0
    mostly = start.count(b"\r") - 2 * start.count(b"\r\n") > start.count(b"\n")
    return first_cr + 1 < first_lf and mostly and not start.endswith(b"\n")


def _chunks(path: Path) -> Iterator[tuple[bytes, float]]:
    """Raw bytes up to a line feed, and the share read, which is 1 only for the last chunk."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    with path.open("rb") as stored:
        size = path.stat().st_size
        file = io.BufferedReader(pa.input_stream(stored, compression)) if compression else stored
        most = min(arrow.MAX_ROW_BYTES, _longest_row(memory.budget()) + 1)
        while raw := file.read(arrow.BATCH_BYTES) + file.readline(most):
            require_room_for_row(len(raw) - raw.rfind(b"\n", 0, -1) - 1, path.name)
            yield raw, stored.tell() / (size + 1) if file.peek(1) else 1.0


def _longest_row(budget: memory.Budget) -> int:
    return budget.longest_text * 5 // 4  # with its quotes, escapes and other cells


def require_room_for_row(n_bytes: int, name: str) -> None:
    """Refuse a row before the rest of it is read."""
    if n_bytes > (room := _longest_row(memory.budget())):
        enough = memory.cap_for(lambda budget: _longest_row(budget) >= arrow.MAX_ROW_BYTES)
        raise TermsieveError(
            f"{name} has a row of over {room:,} bytes, which is all that memory has room for. "
            f"Close any open quote, split the row, or use --memory {enough}."
        )
