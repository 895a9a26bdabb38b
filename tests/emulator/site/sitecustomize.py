"""Python runs this as it starts, under `run`. Each stand-in then loads on its first import."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec

_WITH_RAPIDS = os.environ.get("EMULATOR_RAPIDS") != "0"


class _StandIns:
    def __init__(self) -> None:
        self._names = {"cupy", "xgboost", *["cudf", "cuml"] * _WITH_RAPIDS}

    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self) if name in self._names else None

    def create_module(self, spec):
        return None

    def exec_module(self, module) -> None:
        name = module.__name__
        if name == "xgboost":  # the real one, with our Booster
            self._names.remove(name)
            del sys.modules[name]
            import_module(name).Booster = import_module("emulator.xgboost").Booster
            return
        emulator = import_module("emulator")
        sys.modules.update(emulator.CUPY)
        if name != "cupy":
            sys.modules.update(emulator.RMM | {name: import_module(f"emulator.{name}")})
            emulator.rmm.replace_cupys_pool()


sys.meta_path.insert(0, _StandIns())
sys.modules.update(dict.fromkeys(["dask_cuda", *["cudf", "cuml"] * (not _WITH_RAPIDS)]))
