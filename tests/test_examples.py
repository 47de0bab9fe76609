import re
import runpy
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
        ("deal", "heaviest object: #"),
        ("deal_losses", "step 60: task 0."),
    ],
)
def test_an_example_runs(name, printed, capsys, monkeypatch):
    monkeypatch.setattr(closure, "_MADE_SCENES", 10)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert printed in capsys.readouterr().out


def test_the_readmes_python_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    (snippet,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert "assert" in snippet
    exec(snippet, {})


def test_the_example_of_another_world_runs(tmp_path, capsys, monkeypatch):
    brief = make_recipe("quick", {"matcher.steps": 1, "programs.steps": 1, "answers.steps": 0})
    monkeypatch.setitem(PRESETS, "quick", brief)
    monkeypatch.setattr(mgn, "make_data", lambda out, train, val, world: make_data(out, 8, 2, world=world))
    monkeypatch.setattr(sys, "argv", ["own_world.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/own_world.py"))
    assert capsys.readouterr().out.count("; truth: ") == 3
