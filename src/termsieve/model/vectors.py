"""A model's weighted matrix, for other systems."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from termsieve.atomic import atomic_write
from termsieve.corpus.arrow import from_numpy, strings, table_of
from termsieve.corpus.writing import write_plain_csv
from termsieve.dataset.labels import LabelledTexts
from termsieve.dataset.source import Source
from termsieve.devices.sparse import to_scipy
from termsieve.devices.text_format import Texts
from termsieve.errors import require_choice
from termsieve.model.fitted import Model

MATRIX_FORMATS = ("npz", "svmlight")


def weighted_matrix(model: Model, batches: Iterable[Texts], n_bytes: int) -> sparse.csr_array:
    device, counter, head = model.place(n_bytes)
    return to_scipy(head.weigh(counter.count(batches)), device)


def output_files(folder: Path, form: str) -> list[Path]:
    return [folder / f"matrix.{form}", folder / "rows.csv", folder / "vocabulary.csv"]


def write_vectors(model: Model, source: Source, folder: Path, form: str) -> None:
    """Write the matrix, rows.csv (row, label, class) and vocabulary.csv (column, term, feature)."""
    require_choice("--format", form, MATRIX_FORMATS)
    texts = LabelledTexts(source)
    matrix = weighted_matrix(model, texts, source.n_bytes)
    rows: dict[str, Any] = {"row": from_numpy(np.arange(1, matrix.shape[0] + 1))}
    targets = np.full(matrix.shape[0], -1)
    if texts.has_labels:
        found, numbers = texts.numbered()
        names, position = [*found.tolist(), ""], {str(c): i for i, c in enumerate(model.classes)}
        targets = np.array([position.get(name, -1) for name in names])[numbers]
        rows["label"] = strings(names).take(from_numpy(numbers % len(names)))
        rows["class"] = from_numpy(targets)
    first = int(form == "svmlight")
    terms = {
        "column": from_numpy(np.arange(first, first + len(model.terms))),
        "term": model.terms.to_arrow(),
        "feature": strings(model.terms.feature_names()),
    }
    folder.mkdir(exist_ok=True)
    with ExitStack() as drafts:  # none replaces an earlier file until all three are written
        files = [drafts.enter_context(atomic_write(path)) for path in output_files(folder, form)]
        if form == "npz":
            sparse.save_npz(files[0], matrix, compressed=False)
        else:
            from sklearn.datasets import dump_svmlight_file

            dump_svmlight_file(matrix, targets, files[0], zero_based=False)
        write_plain_csv([table_of(rows)], files[1])
        write_plain_csv([table_of(terms)], files[2])
        for file in files:
            file.flush()
