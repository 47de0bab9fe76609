"""Search: the scenes that fit a text best."""

import json
import random
import shutil
from importlib.resources import files

import networkx as nx
import pytest

import mgn
from tests.captions.test_real_graphs import made_graph
from tests.reasoners.test_trust import graph

SCENES = {
    "swapped": graph(["dog", "sofa"], (1, "on", 0)),
    "apart": graph(["dog", "sofa", "rug"], (0, "on", 2)),
    "other words": graph(["couch", "couch", "puppy", "lamp"], (2, "sleeping on", 1)),
    "empty": mgn.Scene(()),
    "kitchen": graph(["oven", "pan"], (1, "on", 0)),
}


@pytest.fixture(scope="module")
def model():
    return mgn.load()


@pytest.fixture(scope="module")
def checker():
    return mgn.CaptionChecker.load()


def test_the_scene_that_the_text_is_true_of_comes_first_with_its_objects(model):
    best, *others = mgn.search("a dog on a sofa", SCENES, top=3, model=model)
    assert (best.key, best.objects) == ("other words", (1, 2)) and best.truth and best.probability > 0.5
    assert {hit.key for hit in others} == {"swapped", "apart"}
    assert all(hit.probability < 0.5 and not hit.objects for hit in others)


@pytest.mark.parametrize(
    "text", ["a red cup", "a man near a table", "two cats", "there is no tree", "a dog and a blue book"]
)
def test_screening_loses_no_scene_that_a_full_check_finds(model, checker, text):
    rng = random.Random(1)
    scenes = [made_graph(rng) for _ in range(120)]
    predictions = model.predict([mgn.Example(text, scene) for scene in scenes])
    true = {number for number, prediction in enumerate(predictions) if prediction.answer == "yes"}
    hits = mgn.search(text, scenes, top=5, model=model)
    assert true and [hit.key in true for hit in hits] == [place < len(true) for place in range(5)]
    assert all(checker.check(hit.scene, text).truth == hit.truth == (hit.key in true) for hit in hits)
    assert [hit.probability for hit in hits] == sorted((hit.probability for hit in hits), reverse=True)


def test_scenes_may_have_any_form_and_any_world(model):
    cubes = mgn.make_scenes(1)[0]
    scenes = [cubes, [("cat", "on", "sofa")], nx.DiGraph([("dog", "sofa", {"label": "on"})])]
    assert mgn.search("a dog on a sofa", scenes, 1, model=model)[0].key == 2
    assert mgn.search(f"a {cubes.objects[0]}", scenes, 1, model=model)[0].key == 0


def test_a_text_that_is_no_statement_is_searched_for_by_its_words_with_a_warning(model):
    (hit,) = mgn.search("What color is the oven?", SCENES, 1, model=model)
    assert hit.key == "kitchen" and hit.warning


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("hello", {}, "cannot search"),
        ("Wo ist die Katze", {}, "English"),
        (" ", {}, "no words"),
        ("a dog", {"top": 0}, "at least 1"),
        ("a dog", {"top": 2.5}, "whole number"),
        ("a dog", {"model": "clevr"}, "needs a model"),
    ],
)
def test_bad_input_is_refused(model, text, options, message):
    with pytest.raises(mgn.InputError, match=message):
        mgn.search(text, SCENES, **{"model": model} | options)


def test_the_command_searches_a_scene_file(cli):
    room = files("mgn.experiments") / "living_room.json"
    assert "#3 cat" in cli("search", "a cat on a sofa", room).stdout
    assert "true of no scene" in cli("search", "a sofa on a cat", room).stdout
    (hit,) = json.loads(cli("search", "a cat on a sofa", room, "--json", "--top", 1).stdout)
    assert hit["objects"] == [0, 3] and hit["probability"] > 0.5


def test_a_folder_of_pictures_is_searched_and_a_broken_one_is_named(model, tmp_path):
    shutil.copy(files("mgn.experiments") / "demo.png", tmp_path / "shapes.png")
    (tmp_path / "broken.png").write_bytes(b"no picture")
    with pytest.warns(UserWarning, match="broken.png"):
        (hit,) = mgn.search("a blue ball", tmp_path, model=model)
    assert hit.key == "shapes.png" and [str(hit.scene.objects[i]) for i in hit.objects] == [
        "large blue metal sphere"
    ]
