"""The examples give right results."""

import gzip
import re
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
EXAMPLES = ROOT / "examples"


@pytest.fixture
def run(monkeypatch):
    """Runs a script, and returns its variables."""

    def run_script(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        return runpy.run_path(str(path), run_name="__main__")

    return run_script


@pytest.fixture
def brief_training(monkeypatch):
    steps = {"matcher.steps": 5, "programs.steps": 40, "programs.batch_size": 16, "answers.steps": 0}
    monkeypatch.setitem(PRESETS, "quick", make_recipe("quick", steps))


def having(scene, *values):
    return [index for index, item in enumerate(scene.objects) if set(values) <= {*item.attributes.values()}]


def test_ask_scene(run):
    made = run(EXAMPLES / "ask_scene.py")
    large = having(made["scene"], "large")
    assert made["prediction"].answer == str(len(large))
    assert list(made["prediction"].references[0].objects) == large


def test_ask_image(run, capsys):
    made = run(EXAMPLES / "ask_image.py")
    rendered = mgn.make_scene(made["random"].Random(1))
    assert sorted(map(str, made["scene"].objects)) == sorted(map(str, rendered.objects))
    assert capsys.readouterr().out.split()[-1] == str(len(having(rendered, "metal")))


def test_caption_truth(run, capsys):
    scene = run(EXAMPLES / "caption_truth.py")["scene"]
    left, right = (0 in scene.relationships[side][1] for side in ("left", "right"))
    truths = [True, left, right, bool(having(scene, "cube") and having(scene, "yellow", "sphere"))]
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[3:]] == list(map(str, truths))


def test_closure(run, monkeypatch):
    monkeypatch.setattr(closure, "_MADE_SCENES", 10)
    result = run(EXAMPLES / "closure.py")["result"]
    assert len(result.tests) == 7 and result.mean.value > 0.95


def test_nlvr(run, data, tmp_path, monkeypatch, capsys):
    brief = {
        "tagger.steps": 60,
        "programs.steps": 100,
        "programs.batch_size": 8,
        "programs.learning_rate": 0.001,
        "grounding.steps": 15,
        "answers.steps": 0,
        "rounds": 1,
        "rehearsal": 300,
        "graph_paraphrases": 0,
    }
    train = mgn.train

    def train_briefly(*arguments, settings, **options):
        """The example has its own settings, which would override a shortened preset."""
        return train(*arguments, settings=settings | brief, **options)

    monkeypatch.setattr(mgn, "train", train_briefly)
    for name in ("hidden", "dev"):  # both are the training file's first lines
        lines = gzip.decompress((data / "nlvr/hidden.jsonl.gz").read_bytes()).splitlines(keepends=True)
        (tmp_path / f"{name}.json").write_bytes(b"".join(lines[:120]))
    made = run(EXAMPLES / "nlvr.py", tmp_path, tmp_path / "model")
    before = mgn.evaluate(mgn.load(), *made["dev"]).accuracy.value
    after = float(re.search(r"dev: ([\d.]+)%", capsys.readouterr().out)[1]) / 100
    assert after > before + 0.15


def test_deal(run, capsys):
    made = run(EXAMPLES / "deal.py")
    mgn_accuracy, deal_accuracy = map(
        float, re.findall(r"(?m)^(?:clevr|deal) +([\d.]+)", capsys.readouterr().out)
    )
    assert mgn_accuracy > 95 and deal_accuracy > 45
    assert len(made["weights"].region_weights) == len(made["scene"].objects)
    assert made["weights"].region_weights.sum() == pytest.approx(1)


def test_deal_losses(run, capsys):
    run(EXAMPLES / "deal_losses.py")
    first, *_, last = (
        list(map(float, re.findall(r"\d\.\d+", line))) for line in capsys.readouterr().out.splitlines()
    )
    assert last[0] < first[0] / 2 and last[1] < first[1]  # the task's loss, and the disentangling one


def test_debug_program(run, capsys):
    made = run(EXAMPLES / "debug_program.py")
    assert made["before"].failed.tolist() == [len(having(scene, "cube")) != 1 for scene in made["scenes"]]
    (small,) = having(made["scene"], "cube", "small")
    assert f"only vague has {made['scene'].describe(small)}." in capsys.readouterr().out


def test_match_graphs_needs_no_spacy():
    code = "import runpy, sys; runpy.run_path(sys.argv[1]); assert 'spacy' not in sys.modules"
    call = [sys.executable, "-c", code, EXAMPLES / "match_graphs.py"]
    matched, fitted = subprocess.run(call, check=True, capture_output=True, text=True).stdout.splitlines()
    assert matched == "{'C': 'C2', 'O': 'O2', 'OH': 'O1'} leaving ['N1', 'C1']"
    pairs = ("'cat': 'chat'", "'dog': 'chien'", "'horse': 'cheval'", "'cow': 'vache'", "'fox': 'renard'")
    assert sum(pair in fitted for pair in pairs) == 3


def test_own_world(run, brief_training, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(mgn, "make_data", lambda out, train, val, world: make_data(out, 40, 2, world=world))
    scene = run(EXAMPLES / "own_world.py", tmp_path)["scene"]
    knives, mugs, kettles, bowls = (
        len(having(scene, *values)) for values in (["knife"], ["cup", "wood", "clean"], ["tea_pot"], ["bowl"])
    )
    answers = re.findall(r"model: (\w+); truth: (\w+)", capsys.readouterr().out)
    assert [truth for _, truth in answers] == [
        str(knives),
        "yes" if mugs else "no",
        "yes" if kettles > bowls else "no",
    ]
    assert answers[0] == (str(knives), str(knives))


def test_own_function(run):
    made = run(EXAMPLES / "own_function.py")
    for scene, answer in zip(made["scenes"], made["answers"], strict=True):
        by_mass = (("large", "metal"), ("large", "rubber"), ("small", "metal"), ("small", "rubber"))
        assert answer == next((kind[1] for kind in by_mass if having(scene, "cube", *kind)), None)


def test_own_encoder(run, brief_training, tmp_path):
    made = run(EXAMPLES / "own_encoder.py", tmp_path)
    trained, loaded = made["predictions"]
    assert trained == loaded and loaded.answer == str(len(having(made["scene"], "metal")))


def test_own_objective(run, tmp_path):
    assert run(EXAMPLES / "own_objective.py", tmp_path)["figures"]["score"] == 1
    assert (tmp_path / "checkpoints/counting.pt").exists()


def test_open_scene(run):
    made = run(EXAMPLES / "open_scene.py")
    assert made["on_the_road"].answer == "2"
    assert "no object that is 'in front of' #0 red bus double decker" in made["ahead"].error


def test_match_gallery(run, tmp_path, capsys):
    run(EXAMPLES / "match_gallery.py", tmp_path)
    printed = capsys.readouterr().out
    assert all(int(right) > 0.8 * int(nodes) for right, nodes in re.findall(r"(\d+) of (\d+) nodes", printed))
    assert "ring-of-five: 5 edges kept, exact: True" in printed and printed.count("Edit(") == 1
    assert len(list(tmp_path.glob("*.svg"))) == 4
