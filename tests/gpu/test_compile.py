"""NVRTC builds every kernel as it is shipped."""

import pytest

from termsieve.backends.formula import record
from termsieve.backends.gpu import sources
from termsieve.features.scorers import FORMULAS
from termsieve.features.weights import FACTORS, IDFS

pytestmark = pytest.mark.kernels

FUNCTIONS = FORMULAS | {f"weight {name}": function for name, function in (FACTORS | IDFS).items()}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
@pytest.mark.parametrize("name", ["main", *FUNCTIONS])
def test_compiles_without_spills(name, arch):
    from emulator import nvrtc

    formula = name != "main" and record(FUNCTIONS[name], name)
    source = sources.formula_source(formula) if formula else sources.main_source()
    usage = nvrtc.compile(source, sources.OPTIONS, arch)
    assert usage.keys() == sources.signatures(source).keys()
    assert {kernel: use.spill_bytes for kernel, use in usage.items() if use.spill_bytes} == {}
