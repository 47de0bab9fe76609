import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.perception.image_parser import load_parser
from mgn.synthesis.dataset import make_scenes
from mgn.synthesis.render.folder import render_images
from mgn.synthesis.render.picture import render
from mgn.training.image.augmentation import recolored
from mgn.training.image.corpus import rendered_picture, traced
from mgn.training.image.recipe import clevr_settings, train_parser
from parsers.image.describer import CROP, Describer
from programs.errors import InputError


def losses(folder, stage):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [line["train"]["loss"] for line in lines if line["stage"] == stage and line["step"]]


def test_both_stages_learn_on_renders_and_a_finished_run_is_not_repeated(tmp_path):
    settings = {"pictures": 3, "finder.steps": 12, "describer.steps": 8}
    settings |= {"finder.validate_every": 3, "describer.validate_every": 2}
    figures = train_parser(tmp_path, settings=settings, progress=False)
    for stage in ("finder", "describer"):
        assert losses(tmp_path, stage)[-1] < 0.8 * losses(tmp_path, stage)[0]
    assert load_parser(tmp_path).settings == clevr_settings()
    assert train_parser(tmp_path, settings=settings, progress=False) == figures
    assert len(losses(tmp_path, "finder")) == 4


def test_a_download_with_centres_but_no_masks(cli, tmp_path):
    images, scenes, out = tmp_path / "images", tmp_path / "scenes.json", tmp_path / "model"
    rendered = render_images(make_scenes(3, visible=True).values(), images)
    (images / rendered[0].image_filename).unlink()
    write_scenes(
        scenes, [replace(s, objects=tuple(replace(o, box=None) for o in s.objects)) for s in rendered]
    )
    steps = ("--init", "parser", "--set", "finder.steps=1", "--set", "describer.steps=1")
    result = cli("train", "parser", "--images", images, "--scenes", scenes, "--out", out, *steps, "--json")
    assert json.loads(result.stdout)["describer"]["score"] > 0.8
    labelled = read_scenes(out / "checkpoints/scenes.json")
    boxes = [[item.box for item in scene.objects] for scene in (labelled[0], rendered[1])]
    assert np.abs(np.subtract(*boxes)).max() <= 2

    Image.new("RGB", (320, 240)).save(images / rendered[1].image_filename)
    with pytest.raises(InputError, match="is 320×240"):
        train_parser(tmp_path / "other", images=images, scenes=scenes, progress=False)


def test_masks_are_traced_from_centres_alone():
    picture = render(make_scenes(1)[0], seed=5)
    masks = traced(picture.scene)[1].masks
    assert (masks & picture.masks).sum() / (masks | picture.masks).sum() > 0.95


def test_palette_a_renders_hold_no_object_of_palette_b():
    objects = [item for index in range(4) for item in rendered_picture(index, "A", 0).scene.objects]
    cubes = {item.attributes["color"] for item in objects if item.attributes["shape"] == "cube"}
    assert cubes and cubes <= {"gray", "blue", "brown", "yellow"}


def test_recolouring_spares_grey_and_makes_any_hue_of_red():
    torch.manual_seed(0)
    pixels = torch.tensor([[0.5, 0.7], [0.5, 0.3], [0.5, 0.3]]).expand(300, 3, 2)[..., None]
    grey, red = recolored(pixels)[..., 0].unbind(2)
    assert torch.allclose(grey, torch.tensor(0.5), atol=1e-6)
    assert red.argmax(1).bincount().min() > 70


def test_only_the_colour_head_sees_true_colours():
    describer = Describer(clevr_settings().attributes, heights=4).eval()
    forms, first, second = torch.rand(3, 2, 3, CROP, CROP)
    one, other = (describer(forms, colors, torch.tensor([0, 1])) for colors in (first, second))
    assert [name for name in one if not torch.equal(one[name], other[name])] == ["color", "features"]


def test_the_papers_preset_trains(tmp_path):
    pytest.importorskip("torchvision")
    settings = {"pictures": 2, "finder.steps": 8, "finder.validate_every": 2, "describer.steps": 0}
    train_parser(tmp_path, preset="paper", settings=settings, progress=False)
    assert losses(tmp_path, "finder")[-1] < 0.8 * losses(tmp_path, "finder")[0]
    assert load_parser(tmp_path).parse([Image.new("RGB", (480, 320))])[0].parsed


def test_the_papers_preset_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision.models.detection", None)
    with pytest.raises(InputError, match=r"pip install 'mgn\[maskrcnn\]'"):
        train_parser(tmp_path, preset="paper")
