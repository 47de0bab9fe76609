"""The photograph parser, with the hub's real models wherever a picture is looked at."""

import json
import os
import pickle
import re
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image

import mgn
from mgn.io.hub import revision_of
from mgn.perception.detectors import open_detector
from mgn.perception.photographs.appearance import overlaps
from mgn.perception.photographs.detector import OpenDetector
from mgn.perception.photographs.network import PRESUPPOSED, TESTED
from mgn.perception.photographs.recogniser import Recogniser
from mgn.perception.photographs.roles import Mention, mentions_of, number_of, step_roles
from mgn.training.photographs.company import facts_of_program

PHOTO = Path(get_sample_data("grace_hopper.jpg", asfileobj=False))
GQA = mgn.read_world("gqa")
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """The folders of both models, with an empty cache of pictures."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        folders = [
            Path(
                snapshot_download(
                    model.name,
                    revision=revision_of(model.name),
                    allow_patterns=["*.json", "*.txt", "model.safetensors"],
                )
            )
            for model in (OpenDetector, Recogniser)
        ]
    except LocalEntryNotFoundError:
        pytest.skip("the hub cannot be reached")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path_factory.mktemp("seen")))
        yield folders


@pytest.fixture(scope="module")
def parser(hub):
    return mgn.PhotoParser(device="cpu")


@pytest.fixture(scope="module")
def model():
    return mgn.load("gqa")


def test_the_manuals_example_holds(hub):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/photographs.md").read_text("utf-8"), re.DOTALL)
    exec(code, {})


def test_deal_can_take_the_parsers_objects_as_its_regions(parser):
    regions = open_detector("photo-parser").regions(PHOTO)
    boxes = [item.box for item in parser.see(PHOTO).objects]
    assert regions.positions * (512, 600, 512, 600) == pytest.approx(np.array(boxes), abs=1)
    assert regions.features.min() >= 0 and 0.5 < regions.features.max() <= 1


def test_answers_come_from_the_picture(parser, model):
    with Image.open(PHOTO) as picture:
        scenes = parser.see(picture), parser.see(picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
    assert [model.ask(one, "On which side is the flag?").answer for one in scenes] == ["left", "right"]
    (hat,) = model.ask(scenes[0], "What color is the hat?").references[-1].objects
    assert overlaps(torch.tensor(scenes[0].objects[hat].box), torch.tensor([150, 15, 380, 175])) > 0.6
    assert model.ask(scenes[0], "Is there a narwhal?").answer == "no"  # a word outside the vocabulary


def test_faint_boxes_do_not_add_up(parser, model):
    scene = parser.see(PHOTO)
    asked = "How many elephants are there?", "How many people are there?", "Is it indoors?", "Is it outdoors?"
    assert [model.ask(scene, one).answer for one in asked] == ["0", "1", "yes", "no"]
    assert (
        model.ask(Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50), "Is there a person?").answer
        == "no"
    )


def test_a_pickled_model_leaves_the_large_networks_behind(hub, model):
    answer = model.ask(PHOTO, "Is there an aardvark?").answer
    stored = pickle.dumps(model)
    assert len(stored) < 50e6 and pickle.loads(stored).ask(PHOTO, "Is there an aardvark?").answer == answer


def test_captions_are_judged(hub):
    checker = mgn.CaptionChecker.load("gqa")
    true, false = (checker.check(PHOTO, text) for text in ("a person wearing a hat", "a dog on a couch"))
    assert true.truth and not false.truth


def test_copies_of_a_picture_give_its_scene_from_the_cache(parser, tmp_path, monkeypatch):
    with Image.open(PHOTO) as picture:
        plain, grey = picture.convert("RGB"), picture.convert("L")
    exif = Image.Exif()
    exif[0x0112] = 6
    plain.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    holed, patched = grey.convert("RGBA"), grey.convert("RGB")
    holed.paste((255, 0, 0, 0), (0, 0, 50, 50))
    patched.paste("white", (0, 0, 50, 50))
    expected = [parser.see(one).objects for one in (plain, patched, patched)]
    monkeypatch.setattr(OpenDetector, "_detect", None)
    monkeypatch.setattr(Recogniser, "_look", None)
    assert [
        parser.see(one).objects for one in (tmp_path / "turned.png", holed, patched.convert("L"))
    ] == expected


def test_a_parsed_graph_can_be_corrected(hub, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("parse", PHOTO, "--model", "gqa", "--out", "graphs.json").exit_code == 0
    graphs = json.loads(Path("graphs.json").read_text())
    graph = graphs["grace_hopper"]
    assert (graph["width"], graph["height"]) == (512, 600)
    (flag, *_) = [item for item in graph["objects"].values() if "flag" in item["name"]]
    flag.update(name="curtain", attributes=["green"])
    Path("graphs.json").write_text(json.dumps(graphs))
    result = cli("ask", "graphs.json", "What color is the curtain?", "--model", "gqa", "--json")
    assert json.loads(result.stdout)["answer"] == "green"


def test_a_folder_of_copies_stands_in_for_the_hub(hub, parser, tmp_path):
    for folder, model in zip(hub, (OpenDetector, Recogniser), strict=True):
        with pytest.raises(mgn.InputError, match=f"put a copy of {model.name}"):
            mgn.PhotoParser(copies=tmp_path).see(PHOTO)
        (tmp_path / model.name.partition("/")[2]).symlink_to(folder)
    assert mgn.load_scene(PHOTO, world=GQA, parser=tmp_path).objects == parser.see(PHOTO).objects


def test_processors_that_save_pretrained_wrote_will_do(hub, parser, tmp_path):
    from transformers import AutoImageProcessor, OwlViTProcessor

    kinds = zip(hub, (OpenDetector, Recogniser), (OwlViTProcessor, AutoImageProcessor), strict=True)
    for folder, model, processor in kinds:
        copy = tmp_path / model.name.partition("/")[2]
        processor.from_pretrained(folder, backend="pil").save_pretrained(copy)
        for name in ("config.json", "model.safetensors"):
            (copy / name).symlink_to(folder / name)
    copies = mgn.PhotoParser(device="cpu", copies=tmp_path)
    assert copies.see(PHOTO).objects == parser.see(PHOTO).objects
    assert copies.detector.embed(["a flag"]).equal(parser.detector.embed(["a flag"]))


def test_offline_one_line_says_what_to_do(tmp_path):
    with socket.socket() as own:  # a port of ours, on which nothing listens
        own.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{own.getsockname()[1]}"
    unset = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    result = subprocess.run(
        [sys.executable, "-m", "mgn", "ask", PHOTO, "Is there a flag?", "--model", "gqa"],
        env=unset | {"HF_HOME": str(tmp_path), "HF_ENDPOINT": endpoint, "NO_PROXY": "127.0.0.1"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "go online once" in result.stderr


def test_a_clevr_model_names_the_one_for_photographs(cli, tmp_path):
    with pytest.warns(mgn.NotClevrWarning, match="--model gqa"):
        assert "--model gqa" in mgn.load().ask(PHOTO, "How many cubes are there?").warning
    mgn.write_questions(tmp_path / "q.json", [mgn.Question("Is there a cube?", 0, image_filename=PHOTO.name)])
    cli(
        "predict", "--questions", tmp_path / "q.json", "--images", PHOTO.parent, "--out", tmp_path / "p.jsonl"
    )
    assert "--model gqa" in json.loads((tmp_path / "p.jsonl").read_text())["warning"]
    cli("parse", "images", PHOTO, "--out", tmp_path / "scene.json")
    for call in ("ask", tmp_path / "scene.json", "Is there a cube?"), ("exec", "count(scene)", PHOTO):
        assert "--model gqa" in json.loads(cli(*call, "--json").stdout)["warning"]


def test_training_learns_from_answers_and_leaves_out_a_test(hub, model, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.jpg").write_bytes(PHOTO.read_bytes())
    (room,) = mgn.read_scenes(ROOT / "mgn/experiments/living_room.json").values()
    graphs = mgn.Scenes(replace(room, image_index=index, image_filename=None) for index in range(6))
    program = mgn.parse_program("exist(filter_name[cat](scene))", GQA)
    # No cat shows, so only learning can make the answer yes.
    asked = [
        mgn.Question("Is there a cat?", image_filename=f"{name}.jpg", answer="yes", program=program)
        for name in "abc"
    ]
    settings = {"priors.steps": 3, "trust.steps": 30, "trust.batch_size": 2, "model.objects": 4}
    config = mgn.train_photo_parser(
        asked, tmp_path, graphs, tmp_path / "parser", leave_out=asked[2:], settings=settings, progress=False
    )
    assert config.training["data"]["photographs"] == 2
    answers = [
        model.ask(one.see(PHOTO), "Is there a cat?").answer
        for one in (mgn.PhotoParser(), mgn.PhotoParser(tmp_path / "parser"))
    ]
    assert answers == ["no", "yes"]


def test_a_word_knows_its_role_and_its_company():
    hat = "filter[old](filter_name[hat](objects[wearing](the(filter_name[man](scene)))))"
    program = mgn.parse_program(f"exist(filter[red](the({hat})))", GQA)
    found = {
        step.value: pair
        for step, *pair in zip(program.steps, step_roles(program), mentions_of(program), strict=True)
    }
    assert found["red"] == [TESTED, Mention("hat", "wearing", False, "man")]
    assert found["man"] == [PRESUPPOSED, Mention("man")]
    assert set(facts_of_program(program)) == {("old", "", "hat"), ("man", "wearing", "hat")}
    questions = "What are the men holding?", "What do you think is there?", "Who wears it?"
    assert list(map(number_of, questions)) == [1, -1, 0]
