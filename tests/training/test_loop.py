import errno
import json
import re
import resource
import sys
from contextlib import contextmanager

import pytest
import torch

from executor.scene import Scene, SceneObject
from mgn import InputError
from mgn.training.engine.loop import Objective, fit, open_run
from mgn.training.engine.provenance import content_digest
from mgn.training.engine.schedule import Schedule

SCHEDULE = Schedule(40, batch_size=4, learning_rate=0.2, validate_every=10)


class Line(Objective):
    """Learns y = 3x from noisy samples."""

    size = 10

    def __init__(self, die_after=None, target=3.0, noise=0.1):
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(()))
        self.calls, self.die_after, self.target, self.noise = 0, die_after, target, noise

    def forward(self, indices):
        if self.calls == self.die_after:
            raise KeyboardInterrupt
        self.calls += 1
        x = torch.as_tensor(indices) / 10
        return {"loss": (self.slope * x - 3 * x + self.noise * torch.randn(len(x))).square().mean()}

    def validate(self):
        return {"score": -abs(self.slope.item() - self.target)}


def trained(objective, folder, schedule=SCHEDULE):
    with open_run(folder, schedule, progress=False) as run:
        fit(objective, schedule, run, "line")
    return objective


def logged_steps(folder):
    return [json.loads(line)["step"] for line in (folder / "metrics.jsonl").read_text().splitlines()]


def test_it_learns_and_logs(tmp_path):
    assert trained(Line(), tmp_path).slope.item() == pytest.approx(3, abs=0.2)
    log = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in log] == [0, 10, 20, 30, 40]
    assert log[-1]["train"]["loss"] < log[1]["train"]["loss"]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_a_bar_on_a_terminal_and_lines_in_a_log(tmp_path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with open_run(tmp_path, SCHEDULE) as run:
        fit(Line(), SCHEDULE, run, "line")
    shown = capsys.readouterr().err
    assert ("\r" in shown) == is_terminal
    if not is_terminal:
        steps = re.findall(r"^line: (\d+)/40 \[.*, loss=.+, score=.+\]$", shown, re.MULTILINE)
        assert steps == ["10", "20", "30", "40"] and shown.count("\n") == 5


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        trained(Line(die_after=25), tmp_path / "broken")
    resumed = trained(Line(), tmp_path / "broken")
    assert resumed.calls == 20
    assert resumed.slope.item() == trained(Line(), tmp_path / "whole").slope.item()


def test_it_stops_early_and_keeps_the_best_weights(tmp_path):
    line = trained(Line(target=0.0), tmp_path, Schedule(1000, 4, 0.3, validate_every=5, patience=2))
    assert (line.calls, line.slope.item()) == (10, 0)


def test_it_stops_at_its_goal_and_stays_there(tmp_path):
    schedule = Schedule(1000, 4, 0.1, validate_every=1, anneal=False, goal=-2.0)
    line = trained(Line(), tmp_path, schedule)
    assert 1 <= line.slope.item() < 1.15
    assert trained(Line(), tmp_path, schedule).calls == 0


def test_a_diverging_loss_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match="lower the learning rate"):
        trained(Line(noise=float("inf")), tmp_path)


def test_a_gradient_that_is_not_finite_never_reaches_the_weights(tmp_path):
    line = Line()
    line.slope.register_hook(lambda gradient: gradient / 0)
    with pytest.raises(InputError, match=r"diverged at step 0.*lower the learning rate"):
        trained(line, tmp_path)
    assert line.slope.item() == 0


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_last_checkpoint_and_no_line_twice(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        trained(Line(die_after=25), tmp_path)
    checkpoint = tmp_path / "checkpoints" / "line.pt"
    good = checkpoint.read_bytes()
    # There is room for the log's line of step 30, but not for its checkpoint.
    with pytest.raises(OSError) as caught, files_of_at_most(len(good) // 2):
        trained(Line(), tmp_path)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(checkpoint))
    assert checkpoint.read_bytes() == good
    assert logged_steps(tmp_path) == [0, 10, 20, 30] and not list(tmp_path.rglob(".*"))
    trained(Line(), tmp_path)
    assert logged_steps(tmp_path) == [0, 10, 20, 30, 40]


def test_what_another_recipe_stored_is_not_reused(tmp_path):
    pictures = tmp_path / "checkpoints" / "images.npy"
    with open_run(tmp_path, "palette B"):
        pictures.touch()
    with open_run(tmp_path, "palette B"):
        assert pictures.exists()
    with open_run(tmp_path, "palette A"):
        assert not pictures.exists()


def test_a_model_is_not_replaced_by_another_recipes(tmp_path):
    with open_run(tmp_path, "no steps"):
        (tmp_path / "config.json").touch()
    with pytest.raises(InputError, match="other settings"):
        trained(Line(), tmp_path)


def test_a_folder_serves_one_run(tmp_path):
    with open_run(tmp_path, SCHEDULE), pytest.raises(InputError, match="another run"):
        trained(Line(), tmp_path)
    trained(Line(), tmp_path)
    with pytest.raises(InputError, match="other settings"):
        trained(Line(), tmp_path, Schedule(41))


def test_scenes_keep_the_digest_that_stopped_runs_of_format_2_recorded():
    scene = Scene((SceneObject({"name": "cat"}, box=(1.0, 2.0, 3.0, 4.0), id="4711"),))
    assert content_digest([scene]) == "4c36b9d3f019558f21ab8104903f62dcef60fdeddcdeee49d08ecdcfe4b580ff"


def test_a_damaged_checkpoint_is_named(tmp_path):
    trained(Line(), tmp_path)
    checkpoint = tmp_path / "checkpoints" / "line.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:200])
    with pytest.raises(InputError, match=r"line\.pt: the checkpoint is damaged"):
        trained(Line(), tmp_path)
