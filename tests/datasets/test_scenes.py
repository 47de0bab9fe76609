import json
from dataclasses import replace

import pytest

from mgn.datasets.clevr.release import find_split
from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.datasets.image_folder import ImageFolder
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import read_world
from mgn.synthesis.dataset import make_scenes
from programs.clevr import CLEVR
from programs.errors import InputError

CUBE = {"size": "large", "color": "red", "material": "metal", "shape": "cube"}
VAL = make_scenes(6, split="val")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file.json").write_text(json.dumps(content))
        return tmp_path / "file.json"

    return save


@pytest.mark.parametrize("name", ["s.json", "s.jsonl", "s.json.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    seen = tuple(replace(item, box=(1, 2, 3, 4), confidence=0.5) for item in VAL[0].objects)
    scenes = [replace(VAL[0], objects=seen, parsed=True), VAL[5], VAL[3]]
    write_scenes(tmp_path / name, scenes)
    assert dict(read_scenes(tmp_path / name)) == {0: scenes[0], 5: VAL[5], 3: VAL[3]}


def test_a_folder_of_unwrapped_scenes_without_relationships(tmp_path):
    write_scenes(tmp_path / "all", VAL)
    for record in json.loads((tmp_path / "all").read_text())["scenes"]:
        del record["relationships"], record["directions"]
        (tmp_path / f"{record['image_index']}.json").write_text(json.dumps(record, indent=2))
    assert read_scenes(tmp_path) == VAL


def test_stored_relationships_win_and_synonyms_are_understood(saved):
    typed = {"Shape": "Block", "Size": "big", "Color": "RED ", "Material": "shiny"}
    objects = [CUBE | {"3d_coords": [0, 0, 0]}, typed | {"3d_coords": [2, 2, 0]}]
    scene = read_scenes(saved({"objects": objects, "relationships": {"left": [[1], []]}}))[0]
    assert (scene.relationships["left"], scene.relationships["right"]) == (((1,), ()), ((1,), ()))
    assert str(scene.objects[1]) == "large red metal cube"


def test_nsvqa_scenes_have_their_own_axes_no_margin_and_no_name(saved):
    objects = [CUBE | {"position": [0, 0, 0.7]}, CUBE | {"position": [0.1, -0.1, 0.7]}]
    records = [
        {"image_index": index, "image_filename": f"CLEVR_val_{index:06d}.png", "objects": some}
        for index, some in ((7, objects), (8, []))
    ]
    scenes = read_scenes(saved({"info": "parsed", "scenes": records}))
    assert {name for name, related in scenes[7].relationships.items() if related[0]} == {"right", "behind"}
    assert scenes[7].parsed
    for index in (7, 8):
        assert (
            scenes.for_question(Question("?", 0, index, f"CLEVR_train_{index:06d}.png", "train"))
            is scenes[index]
        )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "holds no scenes"),
        ({"questions": []}, "no 'objects'"),
        ([{"objects": [CUBE, CUBE | {"color": "pink"}]}], "record 0: object 1: 'pink' is not a known color"),
        ({"objects": [{"shape": "cube"}]}, "object 0: has no 'size'"),
        ({"objects": [CUBE | {"3d_coords": [1, 2]}]}, "object 0: .*3d_coords"),
        ({"objects": [CUBE | {"3d_coords": [1, 2, "nan"]}]}, "not finite"),
        ({"objects": [CUBE], "relationships": {"left": [[3]]}}, "'left' of object 0"),
        ({"objects": [CUBE] * 1001}, "at most 1000 objects"),
        ([{"image_index": 0, "objects": []}, {"image_index": 0, "objects": [CUBE]}], "two scenes"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=f"file.json: .*{cause}"):
        read_scenes(saved(content))


def test_questions_join_on_name_then_index_and_never_on_position():
    scenes = Scenes([VAL[5], VAL[2]])
    assert (
        scenes.for_question(Question("?", image_index=5, image_filename="val\\clevr_val_000002.PNG"))
        is VAL[2]
    )
    assert scenes.for_question(Question("?", image_index=5, split="val")) is VAL[5]
    for question in (Question("?", image_index=0), Question("?", 0, 5, "other.png"), Question("?")):
        with pytest.raises(InputError, match="has no scene for question 0"):
            scenes.for_question(question)
    with pytest.raises(InputError, match="has no scene"):
        Scenes([replace(VAL[0], image_index=None)]).for_question(Question("?", image_index=0))


@pytest.mark.parametrize("filename", [None, "CLEVR_train_000002.png"])
def test_the_other_split_is_refused(filename):
    with pytest.raises(InputError, match=r"split 'val', but question 0 .* split 'train'"):
        VAL.for_question(Question("?", 0, 2, filename, "train"))


def test_a_release_is_found_from_its_parent_and_images_by_name_or_index(tmp_path):
    names = [
        "questions/CLEVR_valA_questions.json.gz",
        *(f"images/{s}/CLEVR_{s}_000003.png" for s in ("valA", "valB")),
    ]
    paths = [tmp_path / "CoGenT" / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    split = find_split(tmp_path, "vala")
    assert split.questions == paths[0]
    assert ImageFolder(split.images).for_question(Question("?", image_index=3)) == paths[1]
    both = ImageFolder(split.images.parent)
    assert both.for_question(Question("?", image_filename="CLEVR_valB_000003")) == paths[2]
    with pytest.raises(InputError, match="could be meant"):
        both.for_question(Question("?", image_index=3))
    with pytest.raises(InputError, match="no split 'val'; it has valA"):
        find_split(tmp_path, "val")


def test_a_world_file(saved):
    world = read_world(
        saved({"attributes": {"Color": ["pink"], "animal": {"cat": [" Kitten. "], "dog": []}}})
    )
    assert world.attributes == {"color": {"pink": ()}, "animal": {"cat": ("kitten",), "dog": ()}}
    assert world.relations == CLEVR.relations
    with pytest.raises(InputError, match=r"file.json: .*unknown field `relation`"):
        read_world(saved({"attributes": {"animal": ["cat"]}, "relation": {}}))
    with pytest.raises(InputError, match="margin"):
        read_world(saved({"attributes": {"animal": ["cat"]}, "margin": "nan"}))
    with pytest.raises(InputError, match=r"file.json: 'orange' means both"):
        read_world(saved({"attributes": {"color": ["orange"], "fruit": ["orange"]}}))


def test_positions_in_a_world_with_its_own_axes_are_not_turned(saved):
    east = {"phrases": ["east of"], "direction": [1, 0, 0]}
    world = read_world(saved({"attributes": {"animal": ["cat"]}, "relations": {"east": east}}))
    objects = [{"animal": "cat", "position": at} for at in ([0, 0, 0], [1, -3, 0])]
    scene = read_scenes(saved({"objects": objects}), world)[0]
    assert (scene.relationships["east"], scene.parsed) == (((1,), ()), False)


def test_an_attribute_may_be_named_like_a_field_of_geometry(saved, tmp_path):
    world = read_world(saved({"attributes": {"position": ["upright", "fallen"], "box": ["crate", "tin"]}}))
    scenes = make_scenes(2, world)
    write_scenes(tmp_path / "s.json", scenes)
    assert read_scenes(tmp_path / "s.json", world) == scenes


def test_computed_relationships_are_the_official_ones(data, saved):
    path = data / "clevr/CLEVR_val_scenes.json"
    records = [record | {"relationships": None} for record in json.loads(path.read_text())["scenes"]]
    assert read_scenes(saved(records)) == read_scenes(path)
