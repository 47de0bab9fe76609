import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from mgn import InputError
from mgn.training.engine.processes import launch
from tests.training import every_model

EXACT = ["mgn", "reinforce", "parser", "checker", "matcher", "deal"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return every_model.steps(tmp_path_factory.mktemp("alone"))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    subprocess.run([sys.executable, every_model.__file__, folder, "2"], check=True, timeout=900)
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


def distances(results, reference, model):
    """For each stage, how far the gradient is from the reference's, as a share of its length."""
    for found, wanted in zip(results[model][0], reference[model][0], strict=True):
        assert [each is None for each in found] == [each is None for each in wanted]
        found, wanted = (torch.cat([g.flatten() for g in side if g is not None]) for side in (found, wanted))
        yield ((found - wanted).norm() / wanted.norm()).item()


@pytest.mark.parametrize("model", EXACT)
def test_two_processes_give_the_gradients_and_the_validation_of_one(alone, pair, model):
    assert np.max([*distances(pair[0], alone, model)]) < 1e-4
    for stage, figures in alone[model][1].items():
        assert pair[0][model][1][stage] == pytest.approx(figures, rel=1e-4)


def test_both_processes_take_the_same_step(pair):
    assert {distance for model in pair[0] for distance in distances(*pair, model)} == {0}


def test_every_model_trains_in_mixed_precision(alone, tmp_path):
    mixed = every_model.steps(tmp_path, precision="bf16")
    for model in alone:
        assert all(0 < distance < 0.5 for distance in distances(mixed, alone, model)), model


def test_under_torchrun_one_process_prints(tmp_path):
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"
    call = "-m", "mgn", "caption-truth", "train", "--out", tmp_path, "--json"
    small = "--set=scenes=10", "--set=captions.steps=2"
    done = subprocess.run([sys.executable, *torchrun, *call, *small], capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((tmp_path / "config.json").read_text())["training"]


def test_a_count_that_is_not_the_launchers_is_refused(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.raises(InputError, match="4 processes were started"):
        launch(devices=2)
