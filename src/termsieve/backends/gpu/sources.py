"""The CUDA source exactly as it is compiled. This module needs no CUDA."""

import re
from functools import cache
from pathlib import Path

from termsieve.backends.formula import Formula
from termsieve.core import matrices, texts

BLOCK = 256  # threads
# A fused multiply-add rounds once where the CPU rounds twice, and scores must tie alike on both.
OPTIONS = ("--std=c++17", "--fmad=false")

_PACKAGE = Path(__file__).parents[2]
# A wheel has the kernels inside the package; a checkout has them at its top.
FOLDER = (
    _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parents[1] / "kernels"
)
_PER_FORMULA = "score.cu"


def _read(name: str) -> str:
    return f'#line 1 "{name}"\n{(FOLDER / name).read_text("utf-8")}'


@cache
def _preamble() -> str:
    """Headers are joined in, since CuPy's cache would not notice a change to an included file."""
    names = vars(texts) | vars(matrices) | {"BLOCK": BLOCK}
    macros = [f"#define {k} ({v})\n" for k, v in names.items() if k.isupper() and type(v) is int]
    return "".join(macros) + _read("common.cuh")


def main_source() -> str:
    """Every kernel but the scorers'."""
    names = sorted(path.name for path in FOLDER.glob("*.cu") if path.name != _PER_FORMULA)
    return _preamble() + "".join(map(_read, names))


def formula_source(formula: Formula) -> str:
    return _preamble() + formula.c_source + _read(_PER_FORMULA)


def signatures(source: str) -> dict[str, list[tuple[str, bool]]]:
    """For each kernel, each parameter's C type and whether it is a pointer."""
    kernels = re.findall(r'extern "C" __global__ void (\w+)\(([^)]*)\)', source)
    parameter = re.compile(r"\s*(?:const\s+)?([\w ]+?)(\*?)\s+\w+(?:,|$)")
    return {
        name: [(kind, bool(star)) for kind, star in parameter.findall(parameters)]
        for name, parameters in kernels
    }
