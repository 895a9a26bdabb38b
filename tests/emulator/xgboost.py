"""XGBoost as it behaves on a GPU. The real library grows the trees, on the CPU."""

import json

import xgboost

from .cards import machine
from .pool import OutOfMemoryError, pool

_BYTES_PER_CELL = 4


class Booster(xgboost.Booster):
    def __init__(self, params=None, cache=None, model_file=None):
        params = dict(params or {})
        kind, _, ordinal = params.get("device", "cpu").partition(":")
        self._card = int(ordinal or 0) if kind == "cuda" else None  # never the current card
        super().__init__(params | {"device": "cpu"}, cache, model_file)

    def save_config(self) -> str:
        config = json.loads(super().save_config())
        if self._card is not None:
            config["learner"]["generic_param"]["device"] = f"cuda:{self._card}"
        return json.dumps(config)

    def update(self, dtrain, *args, **kwargs) -> None:
        if self._card is not None:
            machine.used.add(self._card)
            longest = int(dtrain.get_data().getnnz(axis=1).max())
            try:  # each row is padded to the longest
                pool.require(n_bytes := dtrain.num_row() * longest * _BYTES_PER_CELL)
            except OutOfMemoryError:
                raise xgboost.core.XGBoostError(
                    "[00:00:00] device_vector.cu:23: Memory allocation error on worker 0: "
                    "std::bad_alloc: cudaErrorMemoryAllocation: out of memory\n"
                    f"- Requested memory: {n_bytes}\n\nStack trace:\n  [bt] (0) libxgboost.so"
                ) from None
        super().update(dtrain, *args, **kwargs)
