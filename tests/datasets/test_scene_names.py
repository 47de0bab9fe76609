"""Finding a scene by its name, in files, in Python and on the command line."""

import json

import pytest

import mgn
from mgn.datasets.given_scenes import as_scenes

KITCHEN, HALL = {"objects": ["cat", "cup"]}, {"objects": ["dog"]}
NAMED = [{"id": "kitchen"} | KITCHEN, {"id": "hall"} | HALL]
NUMBERED = [{"id": 1} | KITCHEN, {"id": 2} | HALL]
SHIFTED = [{"image_index": 0, "scene_id": 1} | KITCHEN, {"image_index": 1, "scene_id": 2} | HALL]
# In these two, the id of each scene is the other's index or image name.
CROSSED = [{"image_index": 1, "scene_id": 0} | KITCHEN, {"image_index": 0, "scene_id": 1} | HALL]
IMAGES = [{"image_filename": "a.png", "id": "b"} | KITCHEN, {"image_filename": "b.png", "id": "a"} | HALL]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="scenes.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return save


def names(scene):
    return [item.attributes["name"] for item in scene.objects]


@pytest.mark.parametrize(
    "scenes",
    [
        NAMED,
        [{"scene_id": "kitchen"} | KITCHEN, {"Scene ID": " hall "} | HALL],
        {"scenes": [{"name": "kitchen"} | KITCHEN, {"name": "hall"} | HALL]},
        {"kitchen": KITCHEN, "hall": HALL},
        {"kitchen": [["cat"], ["cup"]], "hall": [["dog"]]},
    ],
)
def test_a_scene_is_chosen_by_its_name_or_its_position(saved, cli, scenes):
    in_python = scenes.get("scenes", scenes) if isinstance(scenes, dict) else scenes
    for source in (saved(scenes), in_python, mgn.read_scenes(saved(scenes))):
        assert [names(mgn.load_scene(source, key)) for key in ("hall", "Hall", 1)] == [["dog"]] * 3
    for key, count in (("kitchen", 2), ("hall", 1), ("0", 2), ("01", 1)):
        assert cli("exec", "count(scene)", saved(scenes), "--image-index", key).stdout == f"{count}\n"


def test_an_id_does_not_replace_an_images_name_or_index(saved):
    scenes = mgn.read_scenes(saved([NAMED[0] | {"image_index": 5}, NAMED[1] | {"image_filename": "a.png"}]))
    assert [(key, scene.image_filename) for key, scene in scenes.items()] == [(5, None), (1, "a.png")]
    assert scenes["hall"] is scenes["a"] is scenes[1]


def test_a_number_that_is_both_a_position_and_another_scenes_id_gets_a_warning(saved):
    with pytest.warns(UserWarning, match="position 1, counting from 0; for the scene named '1', give 0"):
        assert names(mgn.load_scene(saved(NUMBERED), 1)) == ["dog"]
    assert [names(mgn.load_scene(saved(NUMBERED), key)) for key in ("1", 2)] == [["cat", "cup"], ["dog"]]


@pytest.mark.parametrize(
    ("scenes", "key", "message"),
    [
        (NAMED, None, "choose one with image_index, from 0 to 1, or by a name such as 'kitchen'$"),
        (NAMED, "attic", "has no scene named 'attic'; choose one from 0 to 1, or by a name"),
        ([KITCHEN, HALL], 2, "has no scene with the image index 2; choose one from 0 to 1$"),
        ([*NAMED, NAMED[1]], "hall", "has 2 scenes named 'hall'; choose one by its index"),
    ],
)
def test_an_error_says_how_to_choose_in_the_callers_terms(saved, cli, scenes, key, message):
    with pytest.raises(mgn.InputError, match=message) as caught:
        mgn.load_scene(saved(scenes), key)
    result = cli("exec", "count(scene)", saved(scenes), *(() if key is None else ("--image-index", key)))
    assert result.stderr == f"Error: {caught.value}\n".replace("with image_index", "with --image-index")


@pytest.mark.parametrize(
    ("scenes", "fields"),
    [
        (NAMED, {"scene_id": "kitchen"}),
        (NUMBERED, {"scene_id": 1}),
        ([{"image_id": 1} | KITCHEN, {"image_id": 2} | HALL], {"scene_id": 1}),
        ([{"image_index": 1} | KITCHEN, {"image_index": 0} | HALL], {"image_index": 1, "scene_id": 0}),
        (NAMED, {"image_filename": "kitchen.png", "scene_id": "hall"}),
        (NUMBERED, {"image_id": 1}),
        (SHIFTED, {"scene_id": 1}),
        (SHIFTED, {"scene_id": "1.0"}),
        (SHIFTED, {"image_index": 0}),
        ([{"image_id": 2, "scene_id": 1} | KITCHEN, {"image_id": 1, "scene_id": 2} | HALL], {"scene_id": 1}),
        ([{"image_id": 2, "scene_id": 1} | KITCHEN, {"image_id": 1, "scene_id": 2} | HALL], {"image_id": 2}),
        ([KITCHEN], {"scene_id": "home"}),
        ([KITCHEN], {"scene_id": 7}),
        (CROSSED, {"image_id": 1}),
        (CROSSED, {"image_index": 1, "image_id": 1}),
        (CROSSED, {"image_index": 1, "image_filename": "1.png"}),
        ([scene | {"scene_id": "room"} for scene in CROSSED], {"image_index": 1, "image": "room.png"}),
        (IMAGES, {"image_filename": "a", "scene_id": "a"}),
        (IMAGES, {"scene_id": "b"}),
        ([{"id": "a"} | HALL, {"id": "A"} | KITCHEN], {"scene_id": "A"}),
        ([{"image_id": 1, "object": "cat"} | KITCHEN], {"image_id": 1}),
    ],
)
def test_a_question_names_its_scene(saved, scenes, fields):
    path = saved([{"question": "Is there a cat?"} | fields], "questions.json")
    mgn.write_questions(copy := path.with_name("copy.json"), mgn.read_questions(path))
    for question in (*mgn.read_questions(path), *mgn.read_questions(copy)):
        for source in (saved(scenes), scenes):
            assert names(as_scenes(source).for_question(question)) == ["cat", "cup"]


@pytest.mark.parametrize(
    ("scenes", "fields"),
    [
        (SHIFTED, {"scene_id": 0}),
        (SHIFTED, {"image_index": 2}),
        (NAMED[:1], {"scene_id": "hall"}),
        ([{"image_filename": "kitchen.png"} | KITCHEN], {"scene_id": "hall"}),
        (
            [{"image_id": 1, "scene_id": 10} | KITCHEN, {"image_id": 2, "scene_id": 11} | HALL],
            {"scene_id": 2},
        ),
        ([scene | {"split": "train"} for scene in NUMBERED], {"scene_id": 1, "split": "val"}),
        ([scene | {"split": "train"} for scene in NUMBERED], {"image_id": 1, "split": "val"}),
    ],
)
def test_a_question_about_another_scene_is_refused(saved, scenes, fields):
    (question,) = mgn.read_questions(saved([{"question": "Why?"} | fields], "questions.json"))
    with pytest.raises(mgn.InputError, match=r"has no scene for question 0|is of the split 'val'"):
        mgn.read_scenes(saved(scenes)).for_question(question)


@pytest.mark.parametrize("scenes", [NUMBERED, NAMED])
@pytest.mark.parametrize("filename", [None, "a.png"])
def test_in_a_list_an_index_is_a_position_whatever_the_ids(scenes, filename):
    question = mgn.Question("Is there a dog?", image_index=1, image_filename=filename)
    assert names(as_scenes(scenes).for_question(question)) == ["dog"]


def test_ids_survive_writing(saved, tmp_path):
    mgn.write_scenes(tmp_path / "copy.json", mgn.read_scenes(saved(SHIFTED)))
    assert [scene.id for scene in mgn.read_scenes(tmp_path / "copy.json").values()] == ["1", "2"]


def test_a_dict_is_one_scene_however_its_fields_are_spelt():
    assert names(mgn.load_scene({"Objects": ["dog"]}, 0)) == ["dog"]


def test_numbers_and_words_may_name_the_scenes_of_one_file(saved):
    animals = {"7": "cat", "yard": "dog", "1": "cow"}
    as_triples = {name: [[animal]] for name, animal in animals.items()}
    as_records = [{"image_id": name, "objects": [animal]} for name, animal in animals.items()]
    for content in (as_triples, as_records):
        scenes = mgn.read_scenes(saved(content))
        assert [names(scenes.choose(key)) for key in (7, "yard", 1)] == [["cat"], ["dog"], ["cow"]]
