import emulator
import pytest
from emulator.calls import uses

from termsieve.backends import rapids


@pytest.fixture
def cudf(emulated, monkeypatch):
    """The stand-in for cuDF, installed with cuML's on the emulated GPU, and a clean record."""
    monkeypatch.setattr(rapids, "_broken", set())
    uses.clear()
    with emulator.with_rapids() as stand_in:
        yield stand_in


@pytest.fixture
def used():
    """Whether a stand-in has been asked for anything under this path."""
    return lambda path: any(use.path.startswith(path) for use in uses)
