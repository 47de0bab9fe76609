import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import mgn
from mgn.experiments import closure
from mgn.synthesis.dataset import make_data
from mgn.training.mgn.presets import PRESETS, make_recipe

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("ask_scene", "count(filter_size[large](scene))"),
        ("closure", "mean"),
        ("debug_program", "(filter_size[large]) of precise: only vague has"),
        ("deal", "heaviest object: #"),
        ("deal_losses", "step 60: task 0."),
    ],
)
def test_an_example_runs(name, printed, capsys, monkeypatch):
    monkeypatch.setattr(closure, "_MADE_SCENES", 10)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert printed in capsys.readouterr().out


def test_the_example_of_another_world_runs(tmp_path, capsys, monkeypatch):
    brief = make_recipe("quick", {"matcher.steps": 1, "programs.steps": 1, "answers.steps": 0})
    monkeypatch.setitem(PRESETS, "quick", brief)
    monkeypatch.setattr(mgn, "make_data", lambda out, train, val, world: make_data(out, 8, 2, world=world))
    monkeypatch.setattr(sys, "argv", ["own_world.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/own_world.py"))
    assert capsys.readouterr().out.count("; truth: ") == 3


def test_the_matching_example_runs_without_spacy():
    code = "import runpy, sys; runpy.run_path(sys.argv[1]); assert 'spacy' not in sys.modules"
    script = ROOT / "examples/match_graphs.py"
    printed = subprocess.run([sys.executable, "-c", code, script], check=True, capture_output=True, text=True)
    untrained, fitted = printed.stdout.splitlines()
    assert untrained == "{'C': 'C2', 'O': 'O2', 'OH': 'O1'} leaving ['N1', 'C1']"
    pairs = ("'cat': 'chat'", "'dog': 'chien'", "'horse': 'cheval'", "'cow': 'vache'", "'fox': 'renard'")
    assert sum(pair in fitted for pair in pairs) == 3


def test_the_caption_example_finds_just_one_direction_true(capsys):
    runpy.run_path(str(ROOT / "examples/caption_truth.py"))
    verdicts = [line.split()[0] for line in capsys.readouterr().out.splitlines()[3:]]
    assert verdicts[0] == "True"
    assert sorted(verdicts[1:3]) == ["False", "True"]
