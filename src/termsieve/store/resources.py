"""What a run may use: so much memory, and perhaps a Dask cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from termsieve.backends.devices import gpu_obstacle
from termsieve.core import cluster
from termsieve.core.errors import TermsieveError
from termsieve.core.memory import Budget, default_cap, limited
from termsieve.core.options import LEAST_MEMORY, DeviceName, Resources, parse_size
from termsieve.core.threads import thread_count

log = logging.getLogger("termsieve")

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10
_DASK_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "4GB"}  # tasks carry texts


@contextmanager
def resources(
    *,
    memory: int | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    device: DeviceName = "auto",
) -> Iterator[None]:
    """Limit the memory of all that termsieve does in a `with` block, or spread it over a cluster.

    Parameters
    ----------
    memory : int or str, default=None
        The most memory to use, in bytes or as in "2GB". By default, 80% of what is free.
    workers : int, default=None
        Start so many Dask workers, which share that memory: one a GPU, if there are any.
    scheduler : str, default=None
        Join the Dask cluster at this address.
    client : distributed.Client, default=None
        Use this client's cluster, which is left open.
    device : str, default="auto"
        With "cpu", new workers take no GPU.

    Returns
    -------
    context manager
        No result depends on it.

    Examples
    --------
    >>> with termsieve.resources(memory="2GB"):
    ...     model = termsieve.train(["a late goal", "the bank rate"], ["sport", "money"])
    """
    Resources(memory=memory, workers=workers, scheduler=scheduler).check()
    if sum(way is not None for way in (workers, scheduler, client)) > 1:
        raise TermsieveError("--workers starts a cluster and --scheduler joins one. Give only one.")
    cap, threads = parse_size(memory), None
    if workers:
        threads = os.environ.get("TERMSIEVE_THREADS") or str(max(1, thread_count() // workers))
        cap = (cap or default_cap()) // (workers + 1)
        if cap < LEAST_MEMORY:
            raise TermsieveError(
                f"{workers} workers and this process would have {cap / 1e6:,.0f} MB each, and need "
                f"{LEAST_MEMORY / 1e6:.0f}. Use fewer --workers, or raise --memory."
            )
    with ExitStack() as stack:
        if cap:
            stack.enter_context(limited(Budget.of(cap)))
        if workers or scheduler or client:
            client = _connect(stack, workers, scheduler, client, device)
            joined = cluster.Cluster(client, cap, threads)
            joined.require_workers()
            log.info("Dask: %d worker(s).", joined.n_workers)
            stack.enter_context(cluster.using(joined))
        yield


def _connect(
    stack: ExitStack, workers: int | None, scheduler: str | None, client: Any, device: str
) -> Any:
    try:
        import dask.config
        from distributed import Client
    except ImportError as error:
        raise TermsieveError(
            f"A cluster needs Dask ({error}). In termsieve's folder, run: pip install '.[dask]'"
        ) from error
    stack.enter_context(dask.config.set(_DASK_SETTINGS))
    if client is not None:
        return client
    address = stack.enter_context(_start(workers, device)) if workers else scheduler
    try:
        return stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise TermsieveError(
            f"No scheduler answers at {scheduler} ({error}). Check the address, or use --workers."
        ) from error


def _start(n_workers: int, device: str) -> Any:
    """Processes on loopback. Each takes one task at a time."""
    import dask.config

    settings = {
        "n_workers": n_workers,
        "threads_per_worker": 1,
        "host": _LOOPBACK,
        "dashboard_address": f"{_LOOPBACK}:0",  # Dask always binds this port, here with no routes
        "scheduler_kwargs": {"dashboard": False},
        "memory_limit": 0,  # Dask would count mapped files, and end the worker
        "silence_logs": logging.CRITICAL,
    }
    no_pages: dict[str, Any] = {
        f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")
    }
    with dask.config.set(no_pages):
        if device != "cpu" and not gpu_obstacle():
            if find_spec("dask_cuda"):
                return _start_on_gpus(settings)
            log.warning("Without Dask-CUDA, all workers share one GPU. Install dask-cuda.")
        from distributed import LocalCluster

        return LocalCluster(**settings)


def _start_on_gpus(settings: dict[str, Any]) -> Any:
    from dask_cuda import LocalCUDACluster
    from dask_cuda.utils import get_n_gpus

    if settings["n_workers"] > (n_gpus := get_n_gpus()):
        raise TermsieveError(
            f"Each worker takes a GPU, and there are {n_gpus}. Use --workers {n_gpus}, or "
            "--device cpu."
        )
    return LocalCUDACluster(**settings, device_memory_limit=None)  # no task's result is on a GPU
