import io
import random
import runpy
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mgn.datasets.clevr.scenes import read_scenes, write_scenes
from mgn.evaluation.parsing import matched_objects, score_scenes
from mgn.perception.example import Example
from mgn.perception.image_parser import NotClevrWarning, SceneParser, load_parser
from mgn.perception.sources import load_scene
from mgn.synthesis.dataset import make_scenes
from mgn.synthesis.render.picture import render
from mgn.synthesis.scenes import make_scene
from programs.errors import InputError


@pytest.fixture(scope="module")
def parser():
    return SceneParser()


@pytest.fixture(scope="module")
def pictures():
    return [render(scene) for scene in make_scenes(8, palette="B", visible=True).values()]


def test_objects_boxes_positions_and_relations(parser, pictures):
    parsed = list(parser.see_all(picture.image for picture in pictures))
    assert score_scenes(parsed, [picture.scene for picture in pictures]).f1 > 0.97
    box_errors, position_errors, relations = [], [], []
    for seen, picture in zip(parsed, pictures, strict=True):
        gold, pairs = picture.scene, matched_objects(seen, picture.scene)
        assert seen.parsed
        for i, j in pairs:
            box_errors.append(np.subtract(seen.objects[i].box, gold.objects[j].box))
            position_errors.append(np.subtract(seen.objects[i].position, gold.objects[j].position))
            relations += [
                (k in seen.relationships[name][i]) == (m in gold.relationships[name][j])
                for name in gold.relationships
                for k, m in pairs
            ]
    assert np.abs(box_errors).mean() < 2.5
    assert np.abs(position_errors).mean() < 0.2
    assert np.mean(relations) > 0.99


def test_the_palette_a_parser_knows_palette_b(pictures):
    parsed = SceneParser("parser-a").see_all(picture.image for picture in pictures)
    assert score_scenes(parsed, [picture.scene for picture in pictures]).f1 > 0.96


def test_a_scene_does_not_depend_on_its_batch(parser, pictures):
    alone, together = parser.see(pictures[1].image), list(parser.see_all(p.image for p in pictures[:3]))[1]
    assert list(map(str, alone.objects)) == list(map(str, together.objects))
    assert alone.relationships == together.relationships


@pytest.mark.parametrize("size", [(320, 240), (960, 640)])
def test_a_resized_jpeg_gives_its_own_pixels_and_the_same_score(parser, pictures, size):
    file = io.BytesIO()
    Image.fromarray(pictures[0].image).resize(size).save(file, "JPEG", quality=75)
    seen, gold = parser.see(Image.open(file)), pictures[0].scene
    assert score_scenes([seen], [gold]).f1 == 1
    for i, j in matched_objects(seen, gold):
        expected = np.multiply(gold.objects[j].pixel_coords[:2], size) / (480, 320)
        assert seen.objects[i].pixel_coords[:2] == pytest.approx(expected, abs=size[0] / 60)


@pytest.mark.parametrize("zoom", [1, 2])
def test_a_cropped_picture_gives_the_whole_ones_objects(parser, pictures, zoom):
    right = 0
    for picture in pictures:
        whole = parser.see(picture.image)
        boxes = np.array([item.box for item in whole.objects])
        corner = (boxes[:, :2].min(0) - 15).clip(0).round()
        crop = Image.fromarray(picture.image).crop((*corner, *(boxes[:, 2:].max(0) + 15).clip(0, (480, 320))))
        (seen,) = parser.parse([crop.resize((zoom * crop.width, zoom * crop.height))])
        if (seen.columns, seen.relationships, seen.doubt) == (whole.columns, whole.relationships, None):
            right += 1
            own = zoom * (boxes - np.tile(corner, 2))
            assert np.array([item.box for item in seen.objects]) == pytest.approx(own, abs=8 * zoom)
    assert right >= len(pictures) - 1


def test_official_images(parser, data):
    scenes = read_scenes(data / "clevr/CLEVR_val_scenes.json")
    parsed = list(parser.see_all(sorted((data / "clevr/images/val").iterdir())))
    assert score_scenes(parsed, [scenes[scene.image_index] for scene in parsed]).f1 >= 0.98


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (np.random.default_rng(0).integers(256, size=(160, 240, 3), dtype=np.uint8), "plain grey ground"),
        (np.full((320, 480, 3), 255, np.uint8), "plain grey ground"),
        (np.full((320, 480, 3), 120, np.uint8), "no object"),
        (np.full((480, 320, 3), 120, np.uint8), "far from CLEVR's 3:2"),
    ],
)
def test_other_pictures_get_a_warning(parser, pixels, reason):
    with pytest.warns(NotClevrWarning, match=reason):
        parser.see(pixels)


def test_a_greyscale_or_tiny_copy_gets_a_warning(parser, pictures):
    image = Image.fromarray(pictures[0].image)
    for copy, reason in ((image.convert("L"), "greyscale"), (image.resize((48, 32)), "too small")):
        with pytest.warns(NotClevrWarning, match=reason):
            parser.see(copy)


@pytest.mark.filterwarnings("error::mgn.NotClevrWarning")
def test_a_scene_of_grey_objects_gets_no_warning(parser, pictures):
    scene = pictures[0].scene
    grey = tuple(replace(item, attributes={**item.attributes, "color": "gray"}) for item in scene.objects)
    assert set(parser.see(render(replace(scene, objects=grey)).image).columns["color"]) == {"gray"}


def test_folding_the_batch_norms_changes_no_object(parser, pictures):
    image = Image.fromarray(pictures[0].image)
    for folded, plain in zip(
        parser.see(image).objects, load_parser("parser").parse([image])[0].objects, strict=True
    ):
        assert folded.attributes == plain.attributes
        assert folded.position == pytest.approx(plain.position, abs=1e-3)


def test_only_the_latest_images_are_remembered(tmp_path, pictures, monkeypatch):
    monkeypatch.setattr(SceneParser, "remembered", 2)
    parser, examples = SceneParser(), [Example("?", image=tmp_path / f"{name}.png") for name in "abc"]
    for example in examples:
        Image.fromarray(pictures[0].image).save(example.image)
    assert all(example.scene for example in parser.with_scenes(examples))
    monkeypatch.setattr(parser, "see_all", lambda paths: [None for _ in paths])
    assert [example.scene is None for example in parser.with_scenes(examples)] == [True, False, False]


def test_files_without_an_ending_are_told_by_their_content(tmp_path, pictures):
    Image.fromarray(pictures[0].image).save(tmp_path / "download", "PNG")
    write_scenes(tmp_path / "scene", [pictures[0].scene])
    assert [load_scene(tmp_path / name).parsed for name in ("download", "scene")] == [True, False]


def test_each_image_is_parsed_once_and_a_bad_one_stops_nothing(tmp_path, pictures):
    good, bad, parser = tmp_path / "CLEVR_val_000007.png", tmp_path / "bad.png", SceneParser()
    Image.fromarray(pictures[0].image).save(good)
    bad.write_bytes(good.read_bytes()[:999])
    given = Example("?", pictures[1].scene, good)
    first, broken, kept = parser.with_scenes([Example("?", image=good), Example("?", image=bad), given])
    assert (first.scene.image_index, first.scene.split, broken.scene, kept) == (7, "val", None, given)
    assert "truncated" in parser.failures[bad]
    assert parser.with_scenes([replace(first, scene=None)])[0].scene is first.scene


def test_the_parser_loads_only_when_an_image_needs_it(pictures):
    parser, examples = SceneParser("no-such-parser"), [Example("?", pictures[0].scene)]
    assert parser.with_scenes(examples) == examples
    with pytest.raises(InputError, match="no-such-parser"):
        parser.see(pictures[0].image)


def test_a_source_may_be_a_scene_file_or_pixels(tmp_path, pictures):
    path = tmp_path / "scenes.json"
    write_scenes(path, [picture.scene for picture in pictures[2:4]])
    assert load_scene(path, 3).objects == pictures[3].scene.objects
    assert load_scene(pictures[0].image).parsed
    for index, message in ((None, "choose one with image_index, from 2 to 3"), (0, "no scene with")):
        with pytest.raises(InputError, match=message):
            load_scene(path, index)
    with pytest.raises(InputError, match=r"absent\.png: No such file"):
        load_scene(tmp_path / "absent.png")

    script = f"import mgn, sys; mgn.load_scene({str(path)!r}, 2); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "numpy", "PIL", "numba"} & set(loaded)


def test_the_example_answers_from_pixels(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["ask_image.py"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/ask_image.py"))
    metal = [item for item in make_scene(random.Random(1)).objects if item.attributes["material"] == "metal"]
    assert capsys.readouterr().out.endswith(f"How many metal things are there? {len(metal)}\n")


@pytest.mark.parametrize("shift", [-1e4, 1e4])
def test_weights_that_point_far_outside_the_image_do_no_harm(pictures, shift):
    parser = load_parser("parser")
    parser.describer.heads.bias.data[1:3] = shift  # the offset to the object's centre
    (scene,) = parser.parse([Image.fromarray(pictures[0].image)])
    assert all(np.isfinite(item.position).all() for item in scene.objects)


def test_an_object_whose_pixels_are_transparent_is_not_seen(parser):
    for scene in make_scenes(3, visible=True, min_objects=3, max_objects=3).values():
        picture = render(scene)
        boxes = [np.add(item.box, (-6, -6, 6, 6)).astype(int).tolist() for item in picture.scene.objects]
        erased = Image.fromarray(np.asarray(picture.image)).convert("RGBA")
        alpha = erased.getchannel("A")
        for box in boxes:
            alpha.paste(0, box)
        erased.putalpha(alpha)
        with warnings.catch_warnings(action="ignore", category=NotClevrWarning):  # an empty scene is none
            assert (len(parser.see(picture.image).objects), len(parser.see(erased).objects)) == (3, 0)
