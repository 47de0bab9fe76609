"""Which picture a question means, and whether it is still the same one."""

import json
import os
import shutil

import pytest
from PIL import Image

import mgn
from mgn.datasets.image_folder import ImageFolder

COUNT = "How many things are there?"


def save(path, objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    scene = mgn.make_scenes(1, min_objects=objects, max_objects=objects)[0]
    Image.fromarray(mgn.render(scene).image).save(path)


@pytest.mark.parametrize(
    ("root", "name", "found"),
    [
        (".", "val/1.png", "val/1.png"),
        (".", r"C:\data\train\1.png", "train/1.png"),
        (".", "train/2.png", None),
        (".", "2.png", "val/2.png"),
        ("val", "val/2.png", "val/2.png"),
        ("val", "images/2.png", "val/2.png"),
        ("val", "train/1.png", None),
        ("val", "test/1.png", None),
        ("val", "train/images/1.png", None),
        (".", "images/CLEVR_val_000003.png", "val/CLEVR_val_000003.png"),
    ],
)
def test_the_folders_in_a_name_count(tmp_path, root, name, found):
    for file in ("train/1.png", "val/1.png", "val/2.png", "val/._2.png", "val/CLEVR_val_000003.png"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    path = ImageFolder(tmp_path / root).find(mgn.Question("", image_filename=name))
    assert path == (found and tmp_path / found)


def test_a_macs_litter_and_a_loop_of_links_are_passed_over(tmp_path):
    for name in ("a.png", "._a.png", "._b.png"):
        (tmp_path / name).touch()
    for name in "xyz":
        (tmp_path / name).symlink_to(tmp_path)
    assert ImageFolder(tmp_path).paths() == [tmp_path / "a.png"]


def test_nested_folders_are_parsed_and_their_scenes_told_apart(cli, tmp_path):
    save(tmp_path / "in/a/1.png", 2)
    save(tmp_path / "in/b/1.png", 3)
    for _ in range(2):  # the drawings are not taken for pictures
        cli("parse", "images", tmp_path / "in", "--out", tmp_path / "s.json", "--draw", tmp_path / "in/drawn")
    scenes = mgn.read_scenes(tmp_path / "s.json")
    assert [len(scenes[name].objects) for name in ("a/1.png", "in/b/1.png")] == [2, 3] and len(scenes) == 2
    assert (tmp_path / "in/drawn/b/1.png").is_file()
    with pytest.raises(mgn.InputError, match="has no scene"):
        scenes.for_question(mgn.Question("", image_filename="c/1.png"))


def test_a_drawing_replaces_no_picture_in_a_folder_below(cli, tmp_path):
    save(tmp_path / "a.png", 2)
    save(tmp_path / "more/a.png", 3)
    before = (tmp_path / "more/a.png").read_bytes()
    result = cli("parse", "images", tmp_path, "--out", tmp_path / "s.json", "--draw", tmp_path / "more")
    assert "would replace an input" in result.stderr and (tmp_path / "more/a.png").read_bytes() == before


def test_image_path_names_the_image_and_a_message_names_the_field(cli, tmp_path):
    save(tmp_path / "a.png", 2)
    call = "predict", "--questions", tmp_path / "q.jsonl", "--images", tmp_path, "--out", tmp_path / "p.txt"
    (tmp_path / "q.jsonl").write_text(json.dumps({"question": COUNT, "picture": "a.png"}))
    assert "in a field image_filename" in cli(*call).stderr
    (tmp_path / "q.jsonl").write_text(json.dumps({"question": COUNT, "image_path": str(tmp_path / "a.png")}))
    assert cli(*call).exit_code == 0 and (tmp_path / "p.txt").read_text() == "2\n"


@pytest.mark.parametrize("name", ["clevr", "deal"])
def test_a_rewritten_picture_is_looked_at_again(tmp_path, name):
    model, frame, answers = mgn.load(name), tmp_path / "frame.bmp", []
    for objects in (3, 4):
        save(tmp_path / "next.bmp", objects)
        shutil.copyfile(tmp_path / "next.bmp", frame)
        os.utime(frame, (0, 0))  # of the same size and age
        answers.append(model.predict([mgn.Example(COUNT, image=frame)])[0].answer)
    assert answers == ["3", "4"]
