"""Bytes to text: choosing an encoding, and keeping count of what it cannot decode."""

import codecs
import logging
from collections import Counter
from collections.abc import Sequence

from termsieve.corpus.arrow import is_utf8
from termsieve.errors import TermsieveError

UTF16 = ("utf-16", "utf-16-le", "utf-16-be")
LEGACY = ("gb18030", "big5hkscs", "cp1252")
SAMPLE_LINES = 200
SIGNATURES = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): (
        "a model, a zip or an Office file. For a workbook, give --input-format xlsx"
    ),
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY&SY"): (
        "compressed. Unpack it, or for gzip and zstd end its name in .gz or .zst"
    ),
    (b"PAR1\x15",): "a Parquet file. Give --input-format parquet",
    (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff"): "a PDF file or an image. Give its text instead",
}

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


def refuse_binary(head: bytes, name: str) -> None:
    """Refuse a file whose first bytes show that it is not text."""
    for signature, what in SIGNATURES.items():
        if head.startswith(signature):
            raise TermsieveError(f"{name} is {what}.")


def unicode_form(data: bytes) -> str | None:
    """The form of Unicode that `data` is in, even if slightly damaged, or None."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:4096].rstrip(b"\0") and (form := _ask_chardet(data[:4096], UTF16)):
        return form
    if data.startswith(codecs.BOM_UTF8) or is_utf8(data):
        return "utf-8"
    # chardet rules UTF-8 out for one bad byte. Other encodings form few sequences by chance.
    text = data.decode(errors="replace")
    n_bad = text.count("\ufffd")
    n_good = len(text) - len(text.encode("ascii", "ignore")) - n_bad
    return "utf-8" if n_good >= 2 * n_bad else None


def legacy_encoding(data: bytes, name: str) -> str:
    """The encoding of text that is not Unicode."""
    lines = [line for line in data.replace(b"\0", b"").splitlines() if not line.isascii()]
    sample = lines[:: len(lines) // SAMPLE_LINES + 1]
    found = _ask_chardet(b"\n".join(sample), LEGACY)
    if found in (None, "cp1252"):
        # One bad byte leaves chardet no other answer for a Chinese file, so each line has a vote.
        votes = Counter(_ask_chardet(line, LEGACY) for line in sample)
        found = max(LEGACY, key=votes.__getitem__) if votes[None] <= len(sample) / 2 else None
    if found is None:
        raise TermsieveError(f"Cannot tell the encoding of {name}. Name it with --encoding.")
    return found


def _ask_chardet(data: bytes, among: Sequence[str]) -> str | None:
    import chardet

    return chardet.detect(
        data,
        include_encodings=among,
        no_match_encoding=None,
        empty_input_encoding=None,
        compat_names=False,
    )["encoding"]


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
