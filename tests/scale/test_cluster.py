"""A real scheduler and two worker processes, on loopback."""

import json
import os
import signal
import socket
import sys
from types import SimpleNamespace

import pytest
from examples import tagged_texts

import termsieve
from termsieve.core import cluster
from termsieve.store import resources

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")


@pytest.fixture(scope="module")
def client():
    with (
        resources._start(2, "cpu") as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


def n_tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_every_command_gives_the_single_process_results(data, cli, outputs, cramped, client):
    expected, using = outputs(data), ("--scheduler", client.scheduler.address)
    cramped()
    cli("encode", data, "-o", "corpus", *using)
    assert n_tasks_run(client) > 5
    assert outputs(data, *using) == expected
    assert outputs("corpus", *using) == expected


@pytest.mark.parametrize("command", ["encode", "sweep"])
def test_a_worker_killed_midway(data, cli, cramped, client, monkeypatch, command):
    def run(name):
        if command == "encode":
            return termsieve.select_terms(termsieve.encode(data, output=name), None)
        found = termsieve.sweep(data, k="20:200:20", classifier="svm", folds=3)
        return found.results.select(["k", "macro_f1"])

    expected, take, n_taken = run("alone"), cluster.Cluster._next, iter(range(10**6))
    client.wait_for_workers(2)
    victim = next(iter(client.run(os.getpid).values()))

    def take_and_kill(*arguments):
        if next(n_taken) == 2:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        return take(*arguments)

    monkeypatch.setattr(cluster.Cluster, "_next", take_and_kill)
    cramped()
    with termsieve.resources(client=client):
        assert run("spread").equals(expected)
    assert victim not in client.run(os.getpid).values()


def test_local_workers_listen_on_loopback_alone_and_end(data, cli):
    me = psutil.Process()
    before = set(me.children(recursive=True))
    with termsieve.resources(workers=1, device="cpu"):
        cli("select", data)
        started = set(me.children(recursive=True)) - before
        workers = [p for p in started if "resource_tracker" not in " ".join(p.cmdline())]
        sockets = [one for process in (me, *workers) for one in process.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    assert workers and not psutil.wait_procs(workers, timeout=10)[1]


def test_no_scheduler_at_the_address(data, cli, monkeypatch):
    monkeypatch.setattr(resources, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "No scheduler answers" in cli("select", data, "--scheduler", address, fails=True)


def test_each_worker_takes_a_gpu_through_dask_cuda(monkeypatch):
    monkeypatch.setattr(resources, "gpu_obstacle", lambda: None)
    monkeypatch.setattr(resources, "find_spec", lambda name: True)
    monkeypatch.setitem(sys.modules, "dask_cuda", SimpleNamespace(LocalCUDACluster=dict))
    monkeypatch.setitem(sys.modules, "dask_cuda.utils", SimpleNamespace(get_n_gpus=lambda: 2))
    asked = resources._start(2, "auto")
    assert (asked["n_workers"], asked["host"]) == (2, "127.0.0.1")
    with pytest.raises(termsieve.TermsieveError, match="workers=2"):
        resources._start(3, "auto")


def test_several_labels_a_text(cli, outputs, cramped, client, tmp_path):
    rows = zip(*tagged_texts(300), strict=True)
    data = tmp_path / "tags.jsonl"
    data.write_text("".join(json.dumps({"text": t, "label": own}) + "\n" for t, own in rows))
    expected, using = outputs(data), ("--scheduler", client.scheduler.address)
    cramped()
    cli("encode", data, "-o", "corpus", *using)
    assert outputs("corpus", *using) == expected
