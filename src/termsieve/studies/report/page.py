"""Puts a page together, and makes the parts that the pages of a sweep and of a model share."""

import json
import platform
from collections.abc import Iterable
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pyarrow as pa

from termsieve import __version__
from termsieve.atomic import atomic_write
from termsieve.devices.base import Device
from termsieve.devices.text_format import Texts
from termsieve.errors import TermsieveError
from termsieve.studies.tally import Mistake
from termsieve.text.batches import counted_rows

N_TERMS = 12  # shown for each class
_EXCERPT = 300  # characters


def chart_library() -> Path:
    """plotly.js, from the data of the plotly package, whose Python side is slow to import."""
    spec = find_spec("plotly")
    if spec and spec.origin:
        path = Path(spec.origin).parent / "package_data" / "plotly.min.js"
        if path.is_file():
            return path
    raise TermsieveError("The report's charts need plotly. Install it: pip install plotly")


def write_page(content: dict[str, Any], path: Path) -> None:
    """Users' text travels as JSON with no `<` in it, so it cannot end its element."""
    here = files(__package__)
    data = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    page = Template((here / "page.html").read_text("utf-8")).substitute(
        style=(here / "report.css").read_text("utf-8"),
        script="\n".join((here / name).read_text("utf-8") for name in ("parts.js", "report.js")),
        library=chart_library().read_text("utf-8"),
        content=data.replace("<", "\\u003c"),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def matrix(title: str, confusion: np.ndarray, n_repeats: int = 1) -> dict[str, Any]:
    """Its filled cells as (truth, predicted, texts), with the texts of the mean repeat."""
    truth, predicted = np.nonzero(confusion)
    columns = truth, predicted, confusion[truth, predicted] / n_repeats
    return {"title": title, "cells": list(zip(*(c.tolist() for c in columns), strict=True))}


def with_excerpts(mistakes: list[Mistake], batches: Iterable[Texts]) -> list[dict[str, Any]]:
    excerpts, first = {}, 0
    for texts in [] if counted_rows(batches) else batches:  # an encoded corpus has no text
        for row in (m.row for m in mistakes if first <= m.row < first + texts.n_texts):
            start, stop = texts.offsets[row - first : row - first + 2]
            head = texts.data[start : min(stop, start + 4 * _EXCERPT + 4)]
            text = head.tobytes().decode(errors="replace")
            excerpts[row] = text[:_EXCERPT] + "…" * (len(text) > _EXCERPT)
        first += texts.n_texts
    return [mistake._asdict() | {"text": excerpts.get(mistake.row, "")} for mistake in mistakes]


def versions(device: Device, seed: int | None) -> dict[str, Any]:
    return {
        "termsieve": __version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "Numba": version("numba"),
        "PyArrow": pa.__version__,
        "Device": device.describe(),
        "Seed": str(seed),
    }
