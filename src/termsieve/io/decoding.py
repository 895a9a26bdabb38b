"""Bytes to text: chardet names the encoding, and the bytes that do not fit it are counted."""

import codecs
import logging
import re

from termsieve.core.errors import TermsieveError
from termsieve.io.arrow import is_utf8

_LEAST_CONFIDENCE = 0.025  # chardet gives a damaged file under 0.01, and two Chinese words 0.04
_SAMPLE_BYTES, _LEAD_IN = 200_000, 2000
_HIGH_BYTES = bytes(range(128, 256))
# The last byte of a character can be ASCII in GBK, Big5 and Shift-JIS.
_STRETCH = re.compile(rb"[\x80-\xff](?:[^\r\n]?[\x80-\xff])*[0-~]?")
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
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
    """Whether it is UTF-8, give or take a stray byte, which chardet would take for a Western one.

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
    found = chardet.detect(_sample(data), prefer_superset=True, compat_names=False)
    if found["encoding"] is None and b"\0" in data:  # not UTF-16, so the NULs are padding too
        return detect(data.replace(b"\0", b""))
    return found["confidence"], found["encoding"]


def _sample(data: bytes) -> bytes:
    """The part of the bytes that tells their encoding, with nothing in it twice.

    chardet judges by language. English would drown a little Chinese, so a script that comes in
    stretches is given alone. Accents tell little alone, so they are given among the words, without
    the numbers and line ends.
    """
    if b"\0" in data or not (first := _STRETCH.search(data)):  # UTF-16 or ISO-2022
        return data
    data = data[max(first.start() - _LEAD_IN, 0) :][:_SAMPLE_BYTES]
    stretches, n_accents = [], 0
    for found in _STRETCH.finditer(data):
        stretches.append(found[0])
        size, touching = _n_high(found[0]), data[max(found.start() - 1, 0) : found.end()]
        if size == 1 or (size <= 3 and re.search(rb"\w", touching)):  # as in déjà
            n_accents += size
    if n_accents <= _n_high(data) / 3:
        return b"\n".join(dict.fromkeys(stretches))
    return b" ".join(dict.fromkeys(_WORD.findall(data)))


def _n_high(data: bytes) -> int:
    return len(data) - len(data.translate(None, _HIGH_BYTES))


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
