"""Every use that the adapters make of the stand-ins, held against the real packages.

They import without a GPU. Set TERMSIEVE_REQUIRE_RAPIDS=1 to fail where they are missing.
"""

import inspect
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import WrapperDescriptorType

import emulator
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import emulated_gpu
from emulator.calls import Use, uses

from termsieve import TermWeighter, TextClassifier
from termsieve.classifiers.registry import CLASSIFIERS
from termsieve.core.options import KERNELS, Recipe
from termsieve.model.training import train
from termsieve.store.opening import open_files

pytestmark = pytest.mark.rapids

TEXTS, LABELS = ["a b", "b c", None, "c d"], ["x", "x", "y", "y"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    if missing := [name for name in ("cupy", "cudf", "cuml") if not find_spec(name)]:
        give_up = pytest.fail if os.environ.get("TERMSIEVE_REQUIRE_RAPIDS") == "1" else pytest.skip
        give_up(f"not installed: {', '.join(missing)}")
    path = tmp_path_factory.mktemp("rapids") / "corpus.parquet"
    pq.write_table(pa.table({"text": TEXTS, "label": LABELS}), path)
    options = {"segmented": True, "device": "gpu"}
    uses.clear()
    with emulated_gpu(), emulator.with_rapids() as cudf:
        texts, labels = cudf.Series(pa.array(TEXTS, pa.large_string())), cudf.Series(LABELS)
        for name in (name for name, method in CLASSIFIERS.items() if method.with_cuml):
            TextClassifier(classifier=name, **options).fit(texts, labels).predict(texts)
        for kernel in KERNELS:
            recipe = Recipe(classifier="svc", kernel=kernel, **options)
            model = train(open_files(path, labelled=True), recipe)
        counts = model.vectorize(TEXTS).ceil()
        counts.data[0] = 0
        counts = import_module("cupyx.scipy.sparse").csr_matrix(counts)
        for device in ("gpu", "cpu"):
            TermWeighter(device=device).fit_transform(counts)
    return sorted(uses, key=str)


def source_of(kind):
    """The source of a class and its bases. Cython's is shipped beside each compiled module."""
    files = {Path(inspect.getfile(base)) for base in kind.__mro__ if "cuml" in base.__module__}
    files = {f if f.suffix == ".py" else f.with_name(f.name.split(".")[0] + ".pyx") for f in files}
    return "\n".join(file.read_text("utf-8") for file in files)


def fault_of(use):
    """Why the real package would not allow this use, or None."""
    home, name = use.path.rsplit(".", 1)
    owner = pkgutil.resolve_name(home)
    if use.n_positional is None:
        found = hasattr(owner, name) or (
            home.startswith("cuml") and re.search(rf"self\.{name} = ", source_of(owner))
        )
        return None if found else "no such attribute"
    try:
        signature_of(owner, name).bind(*[None] * use.n_positional, **dict(use.keywords))
    except (AttributeError, TypeError) as error:
        return str(error)
    return None


def signature_of(owner, name):
    """Without the *args and **kwargs that would let anything through."""
    if name == "__init__":  # the first in the hierarchy that does more than pass its arguments on
        signatures = (
            declared(base if isinstance(init, WrapperDescriptorType) else init)
            for base in owner.__mro__
            if (init := vars(base).get(name))
        )
        return next(s for s in signatures if s == without_catch_alls(s))
    return without_catch_alls(declared(getattr(owner, name)))


def declared(function):
    try:
        return inspect.signature(function)
    except ValueError:  # Cython gives it as the docstring's first line, with C types
        names = re.sub(r"\w+ (?=\w)", "", re.match(r"[\w.]+\((.*?)\)", function.__doc__)[1])
        return inspect.signature(eval(f"lambda {'self, ' * inspect.isclass(function)}{names}: 0"))


def without_catch_alls(signature):
    parameters = signature.parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return signature.replace(parameters=named)


def test_every_adapter_was_exercised(recorded):
    paths = {use.path for use in recorded}
    assert paths >= {
        *(f"cuml.naive_bayes.{kind}NB.fit" for kind in ("Multinomial", "Bernoulli", "Complement")),
        "cuml.svm.SVC.dual_coef_",
        "cuml.linear_model.LogisticRegression.coef_",
        "cuml.neighbors.NearestNeighbors.kneighbors",
        "cudf.read_parquet",
        "rmm.mr.get_current_device_resource",
        "cudf.Series.fillna",
        "pylibcudf.TypeId.INT64",
        "cupy.cuda.UnownedMemory.__init__",
        "cupyx.scipy.sparse.csr_matrix.sum_duplicates",
    }


def test_our_calls_fit_and_what_we_read_exists(recorded):
    assert {use: fault for use in recorded if (fault := fault_of(use))} == {}


def test_the_values_we_choose_are_known(recorded):
    """A wrong value passes construction, and would fail only on a GPU."""
    cuml = import_module("cuml")
    chosen = {pair for use in recorded if use.path.startswith("cuml") for pair in use.keywords}
    for name, value in chosen:
        if name == "kernel":
            cuml.svm.SVC(kernel=value)._get_kernel_type()
        elif name == "metric":
            assert value in cuml.neighbors.VALID_METRICS_SPARSE["brute"]
        elif name == "output_type":
            with cuml.using_output_type(value):
                pass
        else:
            assert value is None, f"{name}={value!r} needs a check here"


def test_the_batch_size_is_read_under_the_name_that_we_give(recorded):
    source = source_of(import_module("cuml.neighbors").NearestNeighbors)
    assert 'algo_params.get("batch_size_index", 10000)' in source


@pytest.mark.parametrize("library", ["cudf", "cuml"])
def test_cupys_pool_comes_back_after_an_import(recorded, library):
    """In a new process, as on a worker. Without a card RMM has no resource to ask for."""
    script = f"""
import types, cupy, rmm, {library}
from termsieve.backends.devices import restore_pool
pool = cupy.get_default_memory_pool().malloc
assert cupy.cuda.get_allocator() != pool
rmm.mr.get_current_device_resource = rmm.mr.CudaMemoryResource
restore_pool(types.SimpleNamespace(xp=cupy))
assert cupy.cuda.get_allocator() == pool
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "use",
    [
        Use("cuml.svm.SVC.__init__", 1, (("shrinking", None),)),
        Use("cuml.svm.SVC.feature_log_prob_"),
        Use("cuml.naive_bayes.MultinomialNB.fit", 3, (("sample_weight", None),)),
        Use("cudf.read_parquet", 1, (("row_group", None),)),
        Use("cupy.cuda.UnownedMemory.__init__", 3),
        Use("pylibcudf.Column.child", 1),
    ],
    ids=lambda use: use.path,
)
def test_a_wrong_use_would_be_caught(recorded, use):
    assert fault_of(use)
