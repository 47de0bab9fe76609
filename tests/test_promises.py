"""What each release offered still works, and what it stored still opens. `format-*/` is never rewritten."""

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
from tests.released import FOLDERS, FORMAT_2, SCENES, format_2_outputs, shipped_outputs, tiny_outputs
from tests.test_interface import interface

RUNS = json.loads((FOLDERS / "runs/runs.json").read_text("utf-8"))


def stored(name, folder=FOLDERS):
    outputs = json.loads((folder / name).read_text("utf-8"))
    return {kind: pytest.approx(values, abs=1e-3) for kind, values in outputs.items()}


def accepts(new, old):
    """Whether every call of the signature ``old`` means the same to ``new``."""

    def split(signature):
        by_place, _, by_name = signature.removesuffix(")").partition("*, ")
        return [word for word in by_place.split(", ") if word], [word for word in by_name.split(", ") if word]

    def kept(old_word, new_word):
        return new_word in (old_word, f"{old_word}=")

    (places, names), (new_places, new_names) = split(old), split(new)
    others = [*new_places[len(places) :], *new_names]
    return (
        len(new_places) >= len(places)
        and all(map(kept, places, new_places))
        and all(any(kept(name, other) for other in others) for name in names)
        and all(other.endswith("=") or other in names for other in others)
    )


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("a, b=, c=, *, d=, e=)", True),
        ("a=, b=, d=)", True),
        ("a, b, *, d=)", False),
        ("a, c=, b=, *, d=)", False),
        ("a, *, b=, d=)", False),
        ("a, b=)", False),
        ("a, b=, *, d=, e)", False),
    ],
)
def test_only_optional_arguments_may_be_added(new, compatible):
    assert accepts(new, "a, b=, *, d=)") == compatible


@pytest.mark.parametrize("folder", [FOLDERS, FORMAT_2], ids=["0.1", "0.2"])
def test_the_released_interface_is_kept(folder):
    today = dict(line.partition("(")[::2] for line in interface())
    broken = []
    for line in (folder / "interface.txt").read_text("utf-8").splitlines():
        name, _, signature = line.partition("(")
        *path, flags = name.split(" ")
        for spelling in (" ".join([*path, flag]) for flag in flags.split("/")):
            if spelling not in today or not accepts(today[spelling], signature):
                broken.append(line)
    assert broken == []


def test_older_names_do_what_their_successors_do_and_stay_out_of_the_help(cli):
    arguments = SCENES, "a red cube", "--image-index", 29, "--untrained"
    assert cli("match", *arguments).stdout == cli("ground", *arguments).stdout != ""
    assert "\n  match" not in cli("--help").stdout
    for command in ("closure", "cogent"):
        assert "chart.txt" in cli(command, "run", "--chart", "chart.txt").stderr
        assert "--chart" not in cli(command, "run", "--help").stdout

    asked = [mgn.Question("How many things are there?", image_filename="picture.png")]
    usual, by_parser, by_eyes = (
        next(mgn.predict(mgn.load(), asked, images=FOLDERS, **given)).example.scene
        for given in ({}, {"parser": FOLDERS / "parser"}, {"eyes": mgn.Eyes(FOLDERS / "parser")})
    )
    assert by_eyes == by_parser != usual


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


def test_a_new_built_in_runs_and_disturbs_no_id_and_no_model(new_built_in):
    world, scene = replace(mgn.CLEVR), mgn.make_scenes(1)[0]  # a copy lists its functions anew
    program, twice = "add(count(scene), count(scene))", str(2 * len(scene.objects))
    assert mgn.execute(program, scene, world).answer == twice
    assert mgn.pack([program], [scene], world).run().answers == [twice]

    released = json.loads((FOLDERS / "shipped/outputs.json").read_text("utf-8"))["tokens"]
    assert list(world.catalogue.tokens[: len(released)]) == released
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
