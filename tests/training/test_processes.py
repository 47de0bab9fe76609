import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import torch

from mgn import InputError
from mgn.training.engine.processes import launch, reporting_lost_contact
from tests.training import every_model

MODELS = ["mgn", "reinforce", "tagger", "parser", "checker", "matcher", "deal", "published", "grounded"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return every_model.steps(tmp_path_factory.mktemp("alone") / "0")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("nodes")


@pytest.fixture(scope="module")
def nodes(root):
    """The results of two torchrun nodes that meet on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = "--master-addr=127.0.0.1", f"--master-port={server.getsockname()[1]}"
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1", *address
    with ExitStack() as stack:
        started = []
        for rank in range(2):
            call = *torchrun, f"--node-rank={rank}", "-m", every_model.__name__, root
            started.append(stack.enter_context(subprocess.Popen(call, cwd=Path(__file__).parents[2])))
            stack.callback(started[-1].terminate)
        assert [node.wait(timeout=600) for node in started] == [0, 0]
    return [torch.load(root / f"{rank}.pt") for rank in range(2)]


def distances(results, reference, model):
    """For each stage, how far the gradient is from the reference's, as a share of its length."""
    for found, wanted in zip(results[model][0], reference[model][0], strict=True):
        assert [each is None for each in found] == [each is None for each in wanted]
        found, wanted = (torch.cat([g.flatten() for g in side if g is not None]) for side in (found, wanted))
        yield ((found - wanted).norm() / wanted.norm()).item()


@pytest.mark.parametrize("model", MODELS)
def test_two_nodes_give_the_gradients_and_the_validation_of_one_process(alone, nodes, model):
    first, second = (node["steps"] for node in nodes)
    assert np.max([*distances(first, alone, model)]) < 1e-4
    assert set(distances(first, second, model)) == {0}
    for stage, figures in alone[model][1].items():
        assert first[model][1][stage] == pytest.approx(figures, rel=1e-4)


def test_nodes_resume_and_take_tiny_batches_without_a_shared_disk(nodes, root, tmp_path):
    assert nodes[0]["slopes"] == nodes[1]["slopes"] == pytest.approx(every_model.slopes(tmp_path), rel=1e-5)
    assert (root / "0" / "resumed").exists() and not (root / "1").exists()


def test_every_node_refuses_what_they_cannot_do_together(nodes):
    for different, unshared in (node["refusals"] for node in nodes):
        assert "different settings, data or seeds" in different and "shared file system" in unshared


def test_every_model_trains_in_mixed_precision(alone, tmp_path):
    mixed = every_model.steps(tmp_path / "0", precision="bf16")
    for model in alone:
        assert all(0 < distance < 0.5 for distance in distances(mixed, alone, model)), model


def test_devices_starts_the_other_process_and_only_one_prints(tmp_path):
    call = "-m", "mgn", "caption-truth", "train", "--out", tmp_path, "--json", "--devices=2"
    small = "--set=scenes=10", "--set=captions.steps=2"
    done = subprocess.run([sys.executable, *call, *small], capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((tmp_path / "config.json").read_text())["training"]


def test_a_count_that_is_not_the_launchers_is_refused(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(InputError, match="4 processes were started"):
        launch(devices=2)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    with pytest.raises(InputError, match="the same number of processes"):
        launch()


def test_a_failing_model_is_not_reported_as_a_lost_process():
    with pytest.raises(RuntimeError, match="size of tensor"), reporting_lost_contact():
        torch.ones(2) + torch.ones(3)
