"""The one call to XGBoost, for the `xgboost` classifier and the `tf-xgb` scorer."""

import json
from typing import Any

import numpy as np
import xgboost

from termsieve.devices import current_card, rapids
from termsieve.devices.base import Device
from termsieve.devices.matrices import Csr
from termsieve.devices.sparse import to_scipy
from termsieve.errors import TermsieveError
from termsieve.threads import thread_count

SETTINGS = {
    "tree_method": "hist",
    "max_depth": 6,
    "eta": 0.3,
    "max_bin": 32,  # time and memory go with terms times bins
    "min_child_weight": 0.25,  # XGBoost's 1 shuts out a term that only a few texts have
    "base_score": 0.5,  # every class starts level, so the trees are the whole model
}


def boost(
    matrix: Csr,
    labels: np.ndarray,
    device: Device,
    *,
    rounds: int,
    seed: int,
    weights: np.ndarray | None = None,
) -> Any:
    """A Booster with a tree for each round and class; with two classes, for the second alone.

    XGBoost takes no sparse matrix of CuPy's, so both devices hand it SciPy's. That has no stored
    zeros: to the trees, a zero is always a missing value.
    """
    n_classes, on_gpu = int(labels.max()) + 1, device.name == "gpu"
    goal: dict[str, Any] = {"objective": "multi:softprob", "num_class": n_classes}
    if n_classes == 2:
        goal = {"objective": "binary:logistic"}
    where = f"cuda:{current_card()}" if on_gpu else "cpu"  # a bare "cuda" is always card 0
    run = {"device": where, "seed": int(seed), "nthread": thread_count()}
    with rapids.room_for("XGBoost", device):
        data = xgboost.DMatrix(
            to_scipy(matrix, device), labels, weight=weights, nthread=thread_count()
        )
        booster = xgboost.Booster(SETTINGS | goal | run, [data])
        if on_gpu and not device_of(booster).startswith("cuda"):
            raise TermsieveError(
                "XGBoost cannot use the GPU, and would train on the CPU instead. Install a build "
                "of XGBoost for this CUDA version, or use --device cpu."
            )
        for number in range(rounds):
            booster.update(data, number)
    return booster


def device_of(booster: Any) -> str:
    """Where a booster really runs. When it finds no GPU, XGBoost only warns."""
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"]
