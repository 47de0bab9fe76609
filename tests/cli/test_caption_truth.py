import json
import sys
from dataclasses import replace

import pytest

import mgn
from mgn.experiments.caption_truth import run_caption_truth
from tests.executor.samples import ROW


@pytest.fixture
def scene_file(tmp_path):
    mgn.write_scenes(tmp_path / "scene.json", [replace(ROW, image_index=0)])
    return tmp_path / "scene.json"


def test_check(cli, scene_file):
    result = json.loads(cli("caption-truth", "check", scene_file, "a cube behind a ball", "--json").stdout)
    assert result["truth"] is True
    assert result["probability"] > 0.9
    lines = cli("caption-truth", "check", scene_file, "a cube and a cyan ball").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["false", "true", "false"]
    refused = cli("caption-truth", "check", scene_file, "the cube glimmers")
    assert (refused.exit_code, refused.stderr.count("\n")) == (1, 1)


def test_a_trained_model_is_saved_and_measured(cli, scene_file, tmp_path):
    small = "--set", "scenes=10", "--set", "captions.steps=2"
    assert cli("caption-truth", "train", "--out", tmp_path / "model", *small).exit_code == 0
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert config["training"]["recipe"]["captions"]["steps"] == 2
    result = cli("caption-truth", "eval", "--scenes", scene_file, "--model", tmp_path / "model", "--json")
    assert json.loads(result.stdout)["all"]["total"] == 16


def test_a_tiny_run_fills_the_table():
    settings = {"images": 20, "test_images": 10, "gcn.steps": 2, "gin.steps": 2, "baseline.steps": 2}
    table = run_caption_truth("quick", settings=settings, progress=False)
    rows = {(row["model"], row["from"]): row for row in table.to_json()["rows"]}
    assert list(rows) == [
        *((name, "pixels") for name in ("CNN+LSTM", "CNN+LSTM+SA")),
        *((name, source) for name in ("MGN-GCN", "MGN-GIN") for source in ("gold scenes", "pixels")),
    ]
    assert rows["MGN-GCN", "pixels"]["published_percent"] == {"A": 99.6, "B": 98.2}
    assert rows["MGN-GCN", "gold scenes"]["published_percent"] is None
    for (figures,) in (row.seeds for row in table.rows):
        assert figures["A"].total == figures["B"].total == 160 > figures["new"].total > 0
    assert str(table).splitlines()[2].split()[-2:] == ["99.3", "77.5"]


def test_the_paper_preset_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = cli("caption-truth", "run", "--preset", "paper")
    assert result.exit_code == 1
    assert "mgn[transformers]" in result.stderr
