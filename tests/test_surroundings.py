"""Ordinary ways to call the package, and ordinary machines to call it on."""

import copy
import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numba.core.caching
import pytest
import torch

import mgn
from mgn.nn.devices import find_device
from mgn.training.engine.processes import launch
from programs.compiling import compiled
from programs.generator.lstm import LSTM

FOLDER = Path(mgn.__file__).parent / "experiments"
SCENES = mgn.make_scenes(12, split="val")
COUNT = "How many things are there?"


def run(*arguments, cwd=None, **environment):
    call = [sys.executable, *map(str, arguments)]
    return subprocess.run(call, capture_output=True, cwd=cwd, env=os.environ | environment, check=False)


@pytest.mark.parametrize("name", ["clevr", "clevr-exact", "deal", "deal-gqa", "gqa"])
def test_a_model_that_has_been_used_can_be_pickled_and_copied(name):
    model = mgn.load(name)
    source = FOLDER / ("living_room.json" if name.endswith("gqa") else "demo.png")
    first = model.ask(source, "Is there a red thnig?")
    model.predict([mgn.Example(COUNT, image=FOLDER / "demo.png")])
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        again = other.ask(source, "Is there a red thnig?")
        assert (again.answer, again.confidence) == (first.answer, first.confidence)
    assert pickle.loads(pickle.dumps(first)).answer == first.answer


def test_so_can_a_caption_checker():
    checker = mgn.CaptionChecker.load()
    verdict = checker.check(SCENES[0], "a cube")
    assert pickle.loads(pickle.dumps(checker)).check(SCENES[0], "a cube") == verdict


def test_a_scene_may_be_a_dict(tmp_path):
    mgn.write_scenes(tmp_path / "s.json", SCENES)
    record, count = json.loads((tmp_path / "s.json").read_text())["scenes"][3], str(len(SCENES[3].objects))
    model = mgn.load()
    assert mgn.load_scene(record) == SCENES[3] and mgn.execute("count(scene)", record).answer == count
    assert model.ask(record, COUNT).answer == model.predict([mgn.Example(COUNT, record)])[0].answer == count
    (room,) = json.loads((FOLDER / "living_room.json").read_text()).values()
    assert mgn.execute("count(filter_name[cat](scene))", room, mgn.OPEN).answer == "1"


def test_scenes_are_sliced_and_found_by_name():
    assert list(SCENES[2:5]) == [2, 3, 4] and SCENES[2:5]["CLEVR_val_000003.png"] is SCENES[3]


@pytest.mark.parametrize("name", ["programs", "parsers", "executor"])
def test_a_module_that_hides_one_of_ours_is_named(tmp_path, name):
    (tmp_path / f"{name}.py").touch()
    line = f"{name}.py hides mgn's own package '{name}'; rename it"
    (only,) = run("-m", "mgn", "demo", cwd=tmp_path).stderr.decode().splitlines()
    last = run("-c", "import mgn; mgn.MGN", cwd=tmp_path).stderr.decode().splitlines()[-1]
    assert only.endswith(line) and last.endswith(line)


def test_output_that_windows_redirects(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"objects": [{"name": "猫😀"}]}))
    call = "-m", "mgn", "exec", "--world", "open", "query_name(unique(scene))", tmp_path / "s.json"
    assert json.loads(run(*call, "--json", PYTHONIOENCODING="cp1252").stdout)["answer"] == "猫😀"
    assert run(*call, PYTHONIOENCODING="cp1252").stdout.strip() == rb"\u732b\U0001f600"
    assert run("-m", "mgn", "cogent", "run", "--help", PYTHONIOENCODING="cp1252").returncode == 0


def test_one_process_in_a_slurm_job_of_two_tasks(monkeypatch):
    for name, value in {
        "NTASKS": "2",
        "JOB_NAME": "train",
        "PROCID": "1",
        "LOCALID": "1",
        "NODEID": "0",
    }.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    processes = launch()
    assert processes.size == 1 and processes.is_first


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    def twice(number):
        return 2 * number

    with pytest.raises(RuntimeError):
        numba.njit(cache=True)(twice)
    assert compiled()(twice)(4) == 8


def test_auto_passes_over_a_device_that_training_does_not_know(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("xpu"))
    assert find_device("auto").type == "cpu"


def test_an_lstm_stays_in_float32_under_autocast():
    lstm, words = LSTM(4, 4), torch.rand(3, 2, 4).bfloat16()
    wanted = lstm(words.float())[0]
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(lstm(words)[0], wanted)
    networks = [mgn.load(name).network for name in ("clevr", "gqa")]
    assert {
        type(part) for one in networks for part in one.modules() if isinstance(part, torch.nn.RNNBase)
    } == {LSTM}


@pytest.mark.parametrize("name", ["or_mat_val_questions.h5", "closure_embed_mat_spa_test (1).json"])
def test_closures_files_are_known_under_other_names(tmp_path, name):
    mgn.write_questions(tmp_path / name, [mgn.Question(COUNT, image_index=0, answer="3")])
    assert mgn.read_questions(tmp_path / name)[0].test_only


@pytest.mark.parametrize("train", [mgn.train, mgn.train_deal])
def test_a_run_does_not_go_on_with_other_scenes(tmp_path, train):
    stages = ("matcher", "programs", "answers") if train is mgn.train else ("easiest", "short", "all")
    given = {"settings": {f"{stage}.steps": 1 for stage in stages}, "progress": False}
    questions = mgn.make_questions(SCENES, 3)
    for _ in range(2):
        train(questions, SCENES, tmp_path, **given)
    turned = mgn.Scenes(
        replace(s, objects=tuple(replace(o, rotation=1.0) for o in s.objects)) for s in SCENES.values()
    )
    with pytest.raises(mgn.InputError, match="other settings, data or seed"):
        train(questions, turned, tmp_path, **given)


def test_a_scene_of_a_thousand_objects_is_answered_or_quickly_refused():
    item = SCENES[0].objects[0]
    scene = mgn.Scene((item,) * 1000, dict.fromkeys(mgn.CLEVR.relations, ((),) * 1000))
    assert mgn.load().ask(scene, COUNT).answer == "1000"
    assert "at most 300,000" in mgn.load("clevr-exact").ask(scene, COUNT).error
