"""Real commands that are stopped, or cannot write."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mgn
from mgn.io.output import claim_folder
from mgn.training.captions.objectives import TruthObjective

SETTINGS = {
    "model.feature_width": 16,
    "matcher.steps": 2,
    "programs.steps": 30,
    "programs.batch_size": 4,
    "programs.validate_every": 2,
    "programs.patience": 30,
    "answers.steps": 2,
    "answers.batch_size": 4,
}
CHECKER = "caption-truth", "train", "--set=scenes=10", "--set=captions.steps=2", "--out"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return mgn.make_data(tmp_path_factory.mktemp("made"), train=5, val=1).train


def log(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [line | {"seconds": None} for line in lines]


def test_a_killed_run_ends_as_an_unbroken_one(cli, made, tmp_path):
    settings = [f"--set={name}={value}" for name, value in SETTINGS.items()]
    call = "train", "--questions", made.questions, "--scenes", made.scenes, *settings, "--out"
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    with subprocess.Popen([sys.executable, "-m", "mgn", *call, killed]) as run:
        # While it writes a checkpoint over an earlier one.
        moment = [killed / "checkpoints" / name for name in ("programs.pt", ".programs.pt.draft/programs.pt")]
        while run.poll() is None and not all(path.exists() for path in moment):
            time.sleep(0.0005)
        run.kill()
    assert run.returncode == -signal.SIGKILL and not (killed / "weights.safetensors").exists()

    assert cli(*call, killed).exit_code == cli(*call, whole).exit_code == 0
    assert (killed / "weights.safetensors").read_bytes() == (whole / "weights.safetensors").read_bytes()
    assert log(killed) == log(whole)
    assert not list(killed.rglob(".*"))


def test_ctrl_c_says_how_to_go_on(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(TruthObjective, "forward", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    result = cli(*CHECKER, tmp_path)
    assert result.exit_code == 130
    assert result.stderr.endswith("interrupted; repeat the command to resume from the last checkpoint\n")


@pytest.mark.parametrize(("number", "advice"), [(errno.ENOSPC, "make room"), (errno.EROFS, "another place")])
def test_a_folder_that_takes_no_more_says_what_to_do(cli, tmp_path, monkeypatch, number, advice):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    result = cli(*CHECKER, tmp_path)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert str(tmp_path) in result.stderr and advice in result.stderr


def test_two_experiments_cannot_share_a_folder(cli, made, tmp_path):
    files = "--train-questions", made.questions, "--train-scenes", made.scenes
    measured = "--val-questions", made.questions, "--scenes", made.scenes
    with claim_folder(tmp_path), claim_folder(tmp_path / "held-out"):
        for call in (
            ("caption-truth", "run"),
            ("closure", "ablate", "full", "--held-out", *files, *measured),
        ):
            assert "another run is writing here" in cli(*call, "--out", tmp_path).stderr
    assert not list(tmp_path.iterdir())
