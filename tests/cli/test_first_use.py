"""What a newcomer meets first: the demo, swapped arguments, and their own words and scene names."""

import json

import pytest

import mgn
from mgn.app.jobs import Jobs, Subject
from mgn.experiments.demo import GRAPH, demo_graph

ROOMS = "image_id,subject,relation,object\nhall,cat,on,sofa\nlounge,dog,on,sofa\n"


def test_the_demo_answers_about_its_graph_without_a_warning():
    _, predictions = demo_graph()
    assert [(one.answer, one.warning) for one in predictions.values()] == [("cat", None), ("white", None)]


def test_the_error_for_an_absent_thing_lists_only_the_objects():
    error = mgn.execute("unique(filter[horse](scene))", mgn.load_scene(GRAPH)).error
    assert error.endswith("emptied a set of 8 objects: #0 #1 #2 #3 #4 #5 #6 #7")


@pytest.mark.parametrize(
    "arguments",
    [
        ("ask", "Is there a cat?", GRAPH),
        ("explain", "Is there a cat?", GRAPH, "--out", "page.html"),
        ("ground", "a cat", GRAPH),
        ("caption-truth", "check", "a cat " * 60, GRAPH),
        ("search", GRAPH, "a cat"),
        ("exec", GRAPH, "count(scene)"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_swapped_arguments_are_pointed_out(cli, arguments):
    result = cli(*arguments)
    assert result.exit_code == 2 and "swap the two arguments" in result.stderr


def test_parse_text_reads_everyday_words_unless_a_world_is_named(cli):
    assert "'cat' (0)  on        'sofa' (2)" in cli("parse", "text", "a cat on the sofa").stdout
    assert "many" not in cli("parse", "text", "a man").stdout
    assert "Not understood: cat" in cli("parse", "text", "a cat", "--world", "clevr").stdout
    assert "material  metal" in cli("parse", "text", "a shiny cylnder").stdout


def test_search_names_the_scenes_of_a_file(cli, tmp_path):
    (path := tmp_path / "rooms.csv").write_text(ROOMS)
    assert cli("search", "a dog", path).stdout.splitlines()[2].startswith("1 (lounge)")
    best, _ = json.loads(cli("search", "a dog", path, "--json").stdout)
    assert (best["key"], best["image_filename"]) == (1, "lounge")


def test_a_folder_of_json_scenes_is_searched(tmp_path):
    for name in ("cat", "dog"):
        (tmp_path / f"{name}.json").write_text(json.dumps({"objects": [{"name": name}]}))
    hits = mgn.search("a dog", tmp_path)
    assert [(hit.key, hit.probability > 0.5) for hit in hits] == [(1, True), (0, False)]


def test_the_app_names_the_scenes_of_a_file(tmp_path):
    (path := tmp_path / "rooms.csv").write_text(ROOMS.replace("lounge", "<b>lounge"))
    jobs = Jobs([], "cpu", tmp_path)
    assert "scene 0 (hall)" in jobs.show(Subject(path))
    assert "Open scene 1 (&lt;b&gt;lounge)" in jobs.search(Subject(path), "a dog", lambda *_: None)
