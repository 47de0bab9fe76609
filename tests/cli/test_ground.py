import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import mgn
from mgn.cli import parse_text
from mgn.io.graphs import read_graph
from tests.executor.samples import ROW

TEXT = "Is the green cylinder left of the gray ball?"


@pytest.fixture
def scene_file(tmp_path):
    mgn.write_scenes(tmp_path / "scene.json", [replace(ROW, image_index=0)])
    return tmp_path / "scene.json"


def words_in(drawing):
    return {word for word in map(str.strip, ElementTree.parse(drawing).getroot().itertext()) if word}


@pytest.mark.parametrize(("how", "width"), [((), 128), (("--untrained",), 100)])
def test_match_prints_writes_json_and_draws(cli, scene_file, tmp_path, how, width):
    result = json.loads(
        cli("ground", scene_file, TEXT, "--json", "--draw", tmp_path / "plan.svg", *how).stdout
    )
    assert [result["target_nodes"][target]["owner"] for _, target in result["assignment"]] == [
        2,
        2,
        2,
        3,
        3,
        3,
    ]
    assert (len(result["plan"]), len(result["plan"][0]), len(result["joint"])) == (6, 25, width)
    assert {"green cylinder", "#4", "unmatched"} <= words_in(tmp_path / "plan.svg")
    line = next(
        line for line in cli("ground", scene_file, TEXT, *how).stdout.splitlines() if "gray ball" in line
    )
    assert line.endswith("#3 small gray metal sphere")


def test_match_refuses_in_one_line(cli, scene_file, tmp_path):
    for arguments, cause in ((["Why?"], "names no object"), ([TEXT, "--draw", tmp_path / "a.png"], ".svg")):
        result = cli("ground", scene_file, "--untrained", *arguments)
        assert result.exit_code == 1
        assert cause in result.stderr
    assert cli("ground", scene_file, TEXT, "--untrained", "--model", "clevr").exit_code == 2


def test_parse_text_prints_writes_json_and_draws(tmp_path):
    files = ["--out", str(tmp_path / "graph.json"), "--draw", str(tmp_path / "graph.svg")]
    text = "a red <& cube left of a shiny\x01thing"
    result = CliRunner().invoke(parse_text.command, [text, "--schema", "clevr-parser", *files])
    assert "left" in result.stdout.splitlines()[-1]
    assert "\x01" not in result.stdout
    assert read_graph(tmp_path / "graph.json")["obj"]["obj2"][0] == {"spatial_re": "left"}
    assert {"red <& cube", "metal", "left"} <= words_in(tmp_path / "graph.svg")


def test_explain_writes_a_page_but_never_over_its_source(cli, scene_file, tmp_path):
    result = cli("explain", scene_file, "How many cubes are there?", "--out", tmp_path / "page.html")
    assert result.stdout.startswith("answer   2 ")
    assert "<strong>2</strong>" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert cli("explain", scene_file, "How many cubes are there?", "--out", scene_file).exit_code == 1
    assert len(mgn.read_scenes(scene_file)) == 1


@pytest.mark.parametrize(
    ("text", "owners"),
    [
        ("a green cylinder, a gray ball", [2, 3]),
        ("a gray ball near a green cylinder", [3, 2]),
        ("a green thing left of the gray ball", [2, 3]),
        ("a green cylinder right of the gray ball", [3]),
    ],
)
def test_a_text_that_is_no_question_is_matched_by_its_own_graph(text, owners):
    said, seen, result = mgn.ground(ROW, text, mgn.load())
    assert [seen.nodes[b].owner for a, b in result.assignment.items() if a in said.objects] == owners
