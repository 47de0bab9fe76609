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
from PIL import Image, ImageDraw
from safetensors.torch import load_file

import mgn
from mgn.io.hub import revision_of
from mgn.io.images import read_image
from mgn.perception.detectors import open_detector
from mgn.perception.photographs.appearance import overlaps
from mgn.perception.photographs.detector import OpenDetector
from mgn.perception.photographs.examiner import Examiner, Probe
from mgn.perception.photographs.network import PRESUPPOSED, TESTED, CandidateFeatures, LabelCalibrator
from mgn.perception.photographs.roles import (
    MentionWords,
    counted_steps,
    granted_names,
    mentions_of,
    step_roles,
)
from mgn.training.photographs.cooccurrence import facts_of_program
from tests.released import FORMAT_2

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
            for model in (OpenDetector, Examiner)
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
    return mgn.load()


def test_the_manuals_example_holds(hub):
    page = (ROOT / "docs/guides/pictures.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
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
    (hat, *_) = model.ask(scenes[0], "What color is the hat?").references[-1].objects
    assert overlaps(torch.tensor(scenes[0].objects[hat].box), torch.tensor([150, 15, 380, 175])) > 0.6
    assert model.ask(scenes[0], "Is there a narwhal?").answer == "no"  # a word outside the vocabulary


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many elephants are there?", "0"),  # faint boxes do not add up
        ("How many people are there?", "1"),
        ("Are there more hats than dogs?", "yes"),
        ("Is there no dog?", "yes"),
        ("Does every person have a hat?", "yes"),
        ("Is there anything red?", "yes"),
        ("What color is the person's shirt?", "white"),
        ("Is there a shirt that is not white?", "no"),
        ("Is there a person who is not wearing a hat?", "no"),
        ("Is the person's shirt white?", "yes"),
        ("Is the tie below the hat?", "yes"),
        ("Is the tie above the hat?", "no"),
        ("Is the flag larger than the tie?", "yes"),
    ],
)
def test_the_whole_language_works_on_a_photograph(parser, model, question, answer):
    assert model.ask(parser.see(PHOTO), question).answer == answer


@pytest.mark.parametrize("question", ["What color is the dog?", "Is the bus red?", "Where is the pizza?"])
def test_an_absent_thing_gives_no_answer(parser, model, question):
    prediction = model.ask(parser.see(PHOTO), question)
    assert prediction.answer is None and "nothing fits" in prediction.error


def test_a_guess_has_a_warning_and_a_plain_fact_has_none(parser, model):
    plain, guess = (model.ask(parser.see(PHOTO), one) for one in ("Is there a flag?", "Where is the hat?"))
    assert plain.warning is None and guess.warning and guess.confidence <= 0.5 < 0.75 < plain.confidence


def test_a_count_of_described_things_has_a_warning(parser, model):
    plain, described = (
        model.ask(parser.see(PHOTO), f"How many {one} are there?") for one in ("people", "smiling people")
    )
    assert plain.warning is None and described.warning


def test_packed_probes_get_the_replies_that_the_library_gives_each_alone(hub, parser):
    from transformers import BlipForQuestionAnswering, BlipProcessor

    examiner, photo = parser.examiner, read_image(PHOTO)
    processor = BlipProcessor.from_pretrained(hub[1], backend="pil")
    network = BlipForQuestionAnswering.from_pretrained(hub[1], dtype=examiner._loaded[1].dtype)
    first_token = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
    questions = ["what is the person wearing on the head?", "what color is the flag?"]
    for picture in map(Examiner.fitted, (photo, photo.convert("L").convert("RGB"))):
        replies = examiner.answer(picture, list(map(Probe, questions)))
        for question, reply in zip(questions, replies, strict=True):
            given = processor(picture, question, do_resize=False, return_tensors="pt").to(network.dtype)
            alone = network.generate(**given, interpolate_pos_encoding=True, **first_token)
            chances = alone.logits[0][0].float().softmax(0)
            assert reply.scores.exp() == pytest.approx(chances[reply.tokens], abs=0.05)


def test_a_probe_sees_its_own_region(parser):
    picture = Image.new("RGB", (384, 384), "white")
    ImageDraw.Draw(picture).ellipse((20, 130, 140, 250), "red")
    ImageDraw.Draw(picture).ellipse((240, 130, 360, 250), "blue")
    probes = [Probe("what color is the circle?", (left, 0.34, left + 0.32, 0.65)) for left in (0.05, 0.62)]
    said = [int(reply.tokens[0]) for reply in parser.examiner.answer(Examiner.fitted(picture), probes)]
    assert said == [tokens[1] for tokens in parser.examiner.tokens(["red", "blue"])]


def test_each_picture_of_a_folder_gets_its_own_parser(hub, model, tmp_path):
    (scene,) = mgn.make_scenes(1, min_objects=3, max_objects=3).values()
    Image.fromarray(mgn.render(scene).image).save(tmp_path / "shapes.png")
    read_image(PHOTO).save(tmp_path / "admiral.avif")
    Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).save(tmp_path / "fractal.png")
    assert model.ask(tmp_path / "shapes.png", "How many objects are there?").answer == "3"
    best, *others = mgn.search("a person wearing a hat", tmp_path, model=model)
    assert best.key == "admiral.avif" and best.probability > 0.5 > max(hit.probability for hit in others)


def test_a_parser_of_format_2_weighs_its_features_as_before():
    stored = load_file(FORMAT_2 / "photo-parser/weights.safetensors")
    old, new = (
        LabelCalibrator(35, 2),
        mgn.PhotoParser(FORMAT_2 / "photo-parser", "cpu").network.trust_label[0],
    )
    old.load_state_dict({name[12:]: one for name, one in stored.items() if name.startswith("trust_label.")})
    features, kinds = torch.randn(6, 35, generator=torch.manual_seed(0)), torch.arange(6) % 3
    features[:, [17, 31, 33, 34]] = 0  # these stood for particular words
    now = torch.cat([features[:, features.any(0)], torch.ones(6, 21)], dim=1)
    rest = torch.arange(6), kinds, kinds, torch.full((6,), torch.nan)
    assert torch.allclose(
        new(CandidateFeatures(now, *rest)), old(CandidateFeatures(features, *rest)), atol=1e-4
    )


def test_a_parser_of_format_2_answers(hub, model):
    older = mgn.PhotoParser(FORMAT_2 / "photo-parser", "cpu")
    assert model.ask(PHOTO, "Is there a flag?", parser=older).answer in ("yes", "no")
    assert older.see(PHOTO).sighting.recognised is not None


def test_a_pickled_model_leaves_the_large_networks_behind(hub, model):
    answer = model.ask(PHOTO, "Is there an aardvark?").answer
    stored = pickle.dumps(model)
    assert len(stored) < 50e6 and pickle.loads(stored).ask(PHOTO, "Is there an aardvark?").answer == answer


def test_a_program_runs_on_a_photograph_with_no_flag(hub, cli):
    assert json.loads(cli("exec", "exist(filter[flag](scene))", PHOTO, "--json").stdout)["answer"] == "yes"


def test_parsers_share_the_large_networks(parser):
    assert mgn.PhotoParser(device="cpu").examiner._loaded[1] is parser.examiner._loaded[1]


def test_captions_are_judged(hub):
    checker = mgn.CaptionChecker.load()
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
    assert [
        parser.see(one).objects for one in (tmp_path / "turned.png", holed, patched.convert("L"))
    ] == expected


def test_a_parsed_graph_can_be_corrected(hub, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("parse", PHOTO, "--out", "graphs.json").exit_code == 0
    graphs = json.loads(Path("graphs.json").read_text())
    graph = graphs["grace_hopper"]
    assert (graph["width"], graph["height"]) == (512, 600)
    (flag, *_) = [item for item in graph["objects"].values() if "flag" in item["name"]]
    flag.update(name="curtain", attributes=["green"])
    Path("graphs.json").write_text(json.dumps(graphs))
    result = cli("ask", "graphs.json", "What color is the curtain?", "--json")
    assert json.loads(result.stdout)["answer"] == "green"


def test_a_folder_of_copies_stands_in_for_the_hub(hub, parser, model, tmp_path):
    for folder, part in zip(hub, (OpenDetector, Examiner), strict=True):
        with pytest.raises(mgn.InputError, match=f"put a copy of {part.name}"):
            model.ask(PHOTO, "Is there a flag?", parser=mgn.PhotoParser(copies=tmp_path))
        (tmp_path / part.name.partition("/")[2]).symlink_to(folder)
    assert mgn.load_scene(PHOTO, world=GQA, parser=tmp_path).objects == parser.see(PHOTO).objects


def test_processors_that_save_pretrained_wrote_will_do(hub, parser, tmp_path):
    from transformers import BlipProcessor, OwlViTProcessor

    kinds = zip(hub, (OpenDetector, Examiner), (OwlViTProcessor, BlipProcessor), strict=True)
    for folder, model, processor in kinds:
        copy = tmp_path / model.name.partition("/")[2]
        processor.from_pretrained(folder, backend="pil").save_pretrained(copy)
        for name in ("config.json", "model.safetensors"):
            (copy / name).symlink_to(folder / name)
    copies = mgn.PhotoParser(device="cpu", copies=tmp_path)
    assert copies.see(PHOTO).objects == parser.see(PHOTO).objects
    assert copies.detector.embed(["a flag"]).equal(parser.detector.embed(["a flag"]))
    one, other = (mgn.load().ask(own.see(PHOTO), "What color is the hat?") for own in (copies, parser))
    assert one.answer == other.answer and one.confidence == pytest.approx(other.confidence, abs=0.02)


def test_offline_one_line_says_what_to_do(tmp_path):
    with socket.socket() as own:  # a port of ours, on which nothing listens
        own.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{own.getsockname()[1]}"
    unset = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    result = subprocess.run(
        [sys.executable, "-m", "mgn", "ask", PHOTO, "Is there a flag?"],
        env=unset | {"HF_HOME": str(tmp_path), "HF_ENDPOINT": endpoint, "NO_PROXY": "127.0.0.1"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "go online once" in result.stderr


def test_a_clevr_model_names_the_one_for_photographs(cli, tmp_path):
    with pytest.warns(mgn.NotClevrWarning, match="--model gqa"):
        assert "--model gqa" in mgn.load("clevr").ask(PHOTO, "How many cubes are there?").warning
    mgn.write_questions(tmp_path / "q.json", [mgn.Question("Is there a cube?", 0, image_filename=PHOTO.name)])
    files = "--questions", tmp_path / "q.json", "--images", PHOTO.parent, "--out", tmp_path / "p.jsonl"
    cli("predict", "--model", "clevr", *files)
    assert "--model gqa" in json.loads((tmp_path / "p.jsonl").read_text())["warning"]
    cli("parse", "images", PHOTO, "--model", "clevr", "--out", tmp_path / "scene.json")
    asking = "ask", tmp_path / "scene.json", "Is there a cube?"
    for call in asking, ("exec", "count(scene)", PHOTO, "--world", "clevr"):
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
    assert found["red"] == [TESTED, MentionWords("hat", "wearing", False, "man", "red", article="the")]
    assert found["man"] == [PRESUPPOSED, MentionWords("man", article="the")]
    assert set(facts_of_program(program)) == {("old", "", "hat"), ("man", "wearing", "hat")}
    assert list(granted_names(program).values()) == ["man", "hat"]


def test_only_the_counted_words_need_each_member_right():
    program = mgn.parse_program("count(filter_name[cup](subjects[on](the(filter_name[table](scene)))))", GQA)
    counted = dict(zip((step.value for step in program.steps), counted_steps(program), strict=True))
    assert counted["cup"] and not counted["table"] and list(granted_names(program).values()) == ["table"]
