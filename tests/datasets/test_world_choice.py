"""A scene shows which world it is of."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import mgn
from executor.closing import belongs_to, closed_scene, world_of
from mgn.evaluation.answering import perception_for
from mgn.experiments.demo import GRAPH

GQA = mgn.read_world("gqa")
WORLDS = mgn.CLEVR, GQA
KITCHEN = mgn.read_world(Path(__file__).parents[2] / "examples/kitchen.json")
CUBE = {"size": "large", "color": "red", "material": "metal", "shape": "cube"}


class Counter:
    """Answers with the number of objects, in either world."""

    world, worlds = mgn.CLEVR, WORLDS

    def predict(self, examples):
        program = mgn.parse_program("count(scene)")
        return [mgn.Prediction(str(len(example.scene.objects)), program) for example in examples]


def written(path, *records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.mark.parametrize(
    "record",
    [
        {"objects": [{"labels": ["cat"]}]},
        {"objects": [CUBE, CUBE], "edges": [[0, "on", 1]]},
        {"objects": [{"name": "ball", "color": "red", "size": "large"}]},
        {"objects": [CUBE | {"color": {"red": 0.7, "pink": 0.3}}]},
        {"objects": [CUBE | {"shape": "star"}, CUBE | {"shape": "cone"}]},
    ],
)
def test_other_scenes_are_read_as_open(record, tmp_path):
    assert mgn.load_scene(record, world=WORLDS).is_open
    late = [{"objects": []}] * 30
    assert mgn.read_scenes(written(tmp_path / "scenes.jsonl", *late, record), WORLDS)[30].is_open


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([CUBE | {"shape": "cub"}], "object 0: 'cub' is not a known shape"),
        ([CUBE, {"name": "cat"}, CUBE], "object 1: has no 'size'"),
        ([{"color": "red", "shape": "cube"}], "object 0: has no 'size'"),
        ([{"colour" if name == "color" else name: word for name, word in CUBE.items()}], "has no 'color'"),
    ],
)
def test_a_slip_in_a_clevr_file_is_still_an_error(objects, message, tmp_path):
    with pytest.raises(mgn.InputError, match=message):
        mgn.ask(Counter(), written(tmp_path / "scene.json", {"objects": objects}), "How many?")


def test_further_fields_do_not_make_a_clevr_scene_open():
    assert not mgn.load_scene({"objects": [CUBE | {"id": "0-1", "name": "Cube"}]}).is_open


def test_scenes_of_another_schema_get_names_in_an_open_world(tmp_path):
    made = mgn.make_scenes(3, KITCHEN)
    mgn.write_scenes(tmp_path / "kitchen.json", made)
    kinds = [item.attributes["kind"].replace("_", " ") for item in made[0].objects]
    for scene in (made[0], mgn.read_scenes(tmp_path / "kitchen.json", WORLDS)[0]):
        assert world_of(scene, WORLDS) is GQA
        named = closed_scene(scene, GQA)
        assert named.is_open and [item.attributes["name"] for item in named.objects] == kinds
        assert named.related("west", 0) == made[0].related("west", 0)
        assert closed_scene(named, GQA) is named


def test_which_scenes_belong_to_clevr():
    made = mgn.make_scenes(1)[0]
    lacking = mgn.Scene((mgn.SceneObject({"shape": "cube"}),))
    labelled = mgn.Scene((mgn.SceneObject(labels=list(CUBE.values())),) * 2, edges=[(0, "left", 1)])
    others = [
        replace(labelled, edges=[(0, "on", 1)]),
        mgn.Scene((mgn.SceneObject(labels=["cube"]),)),
        mgn.load_scene(GRAPH),
    ]
    assert all(belongs_to(scene, mgn.CLEVR) for scene in (made, lacking, labelled))
    assert not any(belongs_to(scene, mgn.CLEVR) for scene in others)
    assert all(belongs_to(scene, GQA) for scene in (made, lacking, labelled, *others))


def test_questions_are_read_in_their_scenes_world(cli, tmp_path, monkeypatch):
    record = {
        "question": "How many?",
        "image_index": 0,
        "answer": "1",
        "program": "count(filter[cat](scene))",
    }
    questions = written(tmp_path / "questions.jsonl", record)
    scenes = written(tmp_path / "scenes.json", {"image_index": 0, "objects": [{"labels": ["cat"]}]})
    files = "--questions", questions, "--scenes", scenes
    monkeypatch.setattr(mgn, "load", lambda *_: Counter())
    assert list(json.loads(cli("eval", *files, "--json").stdout)["by_type"]) == ["count"]
    assert cli("data", "check", *files).exit_code == 0
    assert cli("exec", record["program"], scenes).stdout == "1\n"
    assert "0 without an answer" in cli("exec", *files, "--out", tmp_path / "run.jsonl").stdout
    assert mgn.predict_file(Counter(), questions, tmp_path / "out.jsonl", scenes=scenes).unanswered == 0


def test_gold_scenes_show_which_parser_their_images_need():
    assert isinstance(perception_for(Counter(), None, mgn.read_scenes(GRAPH)).parser, mgn.PhotoParser)
    for scenes in (None, mgn.make_scenes(1)):
        assert not isinstance(perception_for(Counter(), None, scenes).parser, mgn.PhotoParser)
