"""What each release stored still opens. `format-*/` is never rewritten."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import mgn
from mgn.datasets import worlds
from mgn.io.model_folder import FORMAT_VERSION
from mgn.training.captions import presets as caption_presets
from mgn.training.deal import presets as deal_presets
from mgn.training.deal import recipe as deal_recipe
from mgn.training.engine import checkpoints
from mgn.training.engine.provenance import Digests, describe_with
from mgn.training.mgn import presets as mgn_presets
from mgn.training.mgn import recipe as mgn_recipe
from programs import operations
from tests.released import FOLDERS, FORMAT_2, format_2_outputs, shipped_outputs, tiny_outputs

RUNS = json.loads((FOLDERS / "runs/runs.json").read_text("utf-8"))


def stored(name, folder=FOLDERS):
    outputs = json.loads((folder / name).read_text("utf-8"))
    return {kind: pytest.approx(values, abs=1e-3) for kind, values in outputs.items()}


def test_folders_of_format_1_give_what_they_gave():
    assert tiny_outputs() == stored("outputs.json")


def test_folders_of_format_2_give_what_they_gave():
    assert format_2_outputs() == stored("outputs.json", FORMAT_2)


def test_the_released_models_give_what_they_gave():
    assert shipped_outputs() == stored("shipped/outputs.json")


@pytest.mark.parametrize("kind", ["mgn", "mgn-deal-encoder", "deal"])
def test_a_folder_of_format_1_is_saved_whole_in_the_current_one(kind, tmp_path):
    old = mgn.load(FOLDERS / kind)
    old.save(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text("utf-8"))["format_version"] == FORMAT_VERSION
    new, scene = mgn.load(tmp_path), mgn.make_scenes(1)[0]
    assert new.config == old.config and new.ask(scene, "How many cubes?") == old.ask(scene, "How many cubes?")


@pytest.fixture
def new_built_in(monkeypatch):
    """One definition, as a file of the library would have it. It comes first in the table."""
    table = dict(operations.built_in())
    monkeypatch.setattr(operations, "_BUILT_IN", {})

    @operations.operation(("integer", "integer"), "integer", symmetric=True)
    def add(scene, step, first, second):
        return first + second

    operations._BUILT_IN.update(table)


def test_a_new_built_in_runs_and_disturbs_no_model(new_built_in):
    world, scene = replace(mgn.CLEVR), mgn.make_scenes(1)[0]  # a copy lists its functions anew
    program, twice = "add(count(scene), count(scene))", str(2 * len(scene.objects))
    assert mgn.execute(program, scene, world).answer == twice
    assert mgn.pack([program], [scene], world).run().answers == [twice]

    released = json.loads((FOLDERS / "shipped/outputs.json").read_text("utf-8"))["tokens"]
    model = mgn.load(FOLDERS / "shipped/clevr")
    assert "add" in model.world.catalogue.ids and list(model.config.tokens) == released
    assert shipped_outputs() == stored("shipped/outputs.json")
    assert tiny_outputs() == stored("outputs.json")


@pytest.fixture
def later_version(monkeypatch, request):
    """Makes the changes that later versions may: to presets, aliases, digests and built-in functions."""

    def change():
        request.getfixturevalue("new_built_in")
        for table, changes in (
            (mgn_presets.PRESETS, {"noise": 0.5, "recombination": 0.1}),
            (deal_presets.PRESETS, {"alpha": 0.7}),
            (caption_presets.CHECKER_PRESETS, {"captions": mgn.Schedule(9, learning_rate=0.1)}),
        ):
            monkeypatch.setitem(table, "default", replace(table["default"], **changes))
        clevr = replace(mgn.CLEVR, aliases=mgn.CLEVR.aliases | {"there": "red"})
        monkeypatch.setitem(worlds.WORLDS, "clevr", clevr)
        monkeypatch.setattr(worlds, "CLEVR", clevr)
        for module in (mgn_recipe, deal_recipe):
            monkeypatch.setattr(
                module, "describe_with", lambda *given: Digests(describe_with(*given), new="more")
            )

    return change


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDERS / "runs", tmp_path / "runs"))


def log_of(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text("utf-8").splitlines()]


def losses_of(folder):
    return [
        [entry["stage"], entry["step"], entry["train"]["loss"]] for entry in log_of(folder) if entry["step"]
    ]


@pytest.mark.parametrize("kind", RUNS)
def test_a_run_that_the_release_stopped_ends_as_it_would_have(kind, runs, later_version, cli):
    later_version()
    begun = log_of(kind)
    result = cli(*RUNS[kind]["command"].split(), "--out", kind)
    assert result.exit_code == 0, result.stderr
    assert log_of(kind)[: len(begun)] == begun and len(log_of(kind)) > len(begun)
    expected = RUNS[kind]["losses"]
    assert losses_of(kind) == [
        [stage, step, pytest.approx(loss, 1e-3, 1e-5)] for stage, step, loss in expected
    ]
    world = json.loads(Path(kind, "config.json").read_text("utf-8"))["world"]
    assert "there" not in world["aliases"]


@pytest.mark.parametrize("change", [["--set", "noise=0.2"], ["--preset", "few-programs"], ["--seed", "1"]])
def test_another_command_does_not_resume_it(change, runs, cli):
    result = cli(*RUNS["mgn"]["command"].split(), *change, "--out", "mgn")
    assert result.exit_code == 1 and "other settings" in result.stderr


def test_a_run_that_stops_today_goes_on_with_todays_defaults(runs, later_version, cli, monkeypatch):
    monkeypatch.setitem(mgn_presets.PRESETS, "default", replace(mgn_presets.PRESETS["default"], noise=0.3))
    command, write = RUNS["mgn"]["command"].split(), checkpoints.write_checkpoint
    assert cli(*command, "--out", "whole").exit_code == 0

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "write_checkpoint", write_and_stop)
        assert cli(*command, "--out", "stopped").exit_code == 130
    later_version()
    assert cli(*command, "--out", "stopped").exit_code == 0
    assert losses_of("stopped") == losses_of("whole")
