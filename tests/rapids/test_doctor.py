"""`doctor` over the stand-ins, sound and with a planted fault."""

import pytest

from termsieve.backends.devices import get_device
from termsieve.classifiers import base, regression
from termsieve.reports import checkup

pytestmark = [pytest.mark.rapids, pytest.mark.usefixtures("cudf")]


def test_doctor_sees_class_weights_that_a_library_ignores(emulated, monkeypatch):
    def results():
        return [finding.result for finding in checkup.compare(emulated, get_device("cpu"))]

    monkeypatch.setattr(checkup, "engines", lambda device: {"logreg": "cuML"})
    assert results() == ["agrees"]
    monkeypatch.setattr(regression, "_solver", base.solver_for)
    assert results() == ["differs"]


def test_every_stage_of_ours_agrees(emulated, monkeypatch):
    monkeypatch.setattr(checkup, "engines", lambda device: dict.fromkeys(checkup._STAGES, ""))
    assert {finding.result for finding in checkup.compare(emulated, get_device("cpu"))} == {
        "agrees"
    }
