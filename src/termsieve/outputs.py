"""What an output may replace: an empty file, or an earlier output of its own kind."""

import os
import re
from pathlib import Path

from termsieve.errors import TermsieveError

_HEAD_BYTES = 1024
# How each kind starts. Only the start is asked for, so that a damaged model can be replaced too.
_KINDS = {
    "model": rb'PK\x03\x04.{26}header\.json.{0,60}"format": "termsieve-model"',
    "summary": rb'\{\s*"rows": \d+,\s*"rows_without_terms": ',
    "report": rb"<!doctype html>.*<title>termsieve</title>",
    "list of rows": rb"row(,label,class)?\n",
    "vocabulary": rb"column,term,feature\n",
}


def require_replaceable(path: str | os.PathLike[str] | None, kind: str) -> None:
    if path is None or not Path(path).is_file():
        return
    with Path(path).open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head and not re.match(_KINDS[kind], head, re.DOTALL):
        raise TermsieveError(
            f"{path} exists, and is no {kind} that termsieve wrote. It would be replaced: name "
            "another output, or move it."
        )
