"""Real separate processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import torch
from distributed import Client, LocalCluster
from safetensors.torch import load_file


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_two_ddp_processes_give_the_update_of_one_with_the_doubled_batch(rtpose, scenes, narrow, monkeypatch):
    """Adam's moments are sums of the gradients, so they would show a wrong scale, which its step hides."""
    Path("doubled.yaml").write_text(narrow.read_text().replace("batch: 2", "batch: 4, gradient_clip: 1000000"))
    Path("each.yaml").write_text(Path("doubled.yaml").read_text().replace("batch: 4", "batch: 2"))
    # bfloat16 would round each process's gradient on its own.
    monkeypatch.setattr("rtpose_inference.training.loop.has_bfloat16", lambda _: False)
    Path("float32.py").write_text(
        "import rtpose_inference.training.loop as loop; loop.has_bfloat16 = lambda _: False; import rtpose.__main__"
    )
    command = "train", str(scenes), "--steps", "3", "--device", "cpu", "--config"
    torchrun = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()} float32.py"
    )
    with subprocess.Popen(
        [sys.executable, *torchrun.split(), *command, "each.yaml", "--out", "two"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        stderr=subprocess.PIPE,
        text=True,
    ) as two:
        rtpose(*command, "doubled.yaml", "--out", "one")
        printed = two.communicate(timeout=300)[1]
    assert (two.returncode, printed.count("Wrote")) == (0, 1), printed
    found, wanted = (load_file(f"{run}/checkpoint.safetensors") for run in ("two", "one"))
    assert any("exp_avg" in name for name in wanted)
    torch.testing.assert_close(found, wanted, rtol=2e-3, atol=1e-4)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its workers start in another folder than the commands."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with LocalCluster(
        n_workers=2,
        env={"OMP_NUM_THREADS": "1"},
        threads_per_worker=1,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **options,
    ) as workers:
        yield workers


def files(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_dask_writes_the_same_dataset_although_a_worker_is_killed_halfway(rtpose, cluster, small_rig, small_bag):
    Path("bag").symlink_to(small_bag)
    command = "convert", "sim", "bag", "--scenes", 7, "--seconds", 0.5, "--rig", small_rig
    with Client(cluster, set_as_default=False) as client:
        workers = list(client.run(os.getpid).values())
    killed = []

    def kill_one():
        deadline = time.monotonic() + 300
        while len(list(Path("there").glob("0*"))) < 3 and time.monotonic() < deadline:
            time.sleep(0.002)
        os.kill(workers[0], signal.SIGKILL)
        killed.append(len(list(Path("there").glob("0*"))))

    killer = threading.Thread(target=kill_one, daemon=True)
    killer.start()
    rtpose(*command, "there", "--cluster", cluster.scheduler_address)
    killer.join()
    rtpose(*command, "here")
    assert killed[0] < 8
    assert files("there") == files("here")


def test_dask_gives_the_same_scores_and_tables(rtpose, cluster, scenes, narrow, small_bag, monkeypatch):
    monkeypatch.setattr("rtpose_inference.training.train.TORCH_THREADS", 1)  # as on the workers, for the same rounding
    there = "--cluster", cluster.scheduler_address
    command = "benchmark", scenes, "--config", narrow, "--preset", "mmmesh", "--steps", 2
    rtpose(*command, "--out", "there", *there)
    rtpose(*command, "--out", "here")
    models = [load_file(f"{place}/runs/mmmesh-seed0/model.safetensors") for place in ("there", "here")]
    torch.testing.assert_close(*models, rtol=1e-3, atol=1e-4)
    assert "mmmesh" in Path("there/table2.csv").read_text()

    command = "evaluate", scenes, small_bag, "--model", "here/runs/mmmesh-seed0", "--json", "--paper-protocol"
    assert json.loads(rtpose(*command, *there).out) == json.loads(rtpose(*command).out)


def test_a_cluster_that_does_not_answer_is_named(rtpose, monkeypatch):
    monkeypatch.setattr("rtpose_core.compute.cluster.CONNECT_S", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    command = "evaluate", "sim", "--seconds", 0.1, "--model", "demo", "--cluster", address
    assert f"--cluster {address} is not" in rtpose.refuses(*command)
