"""Telling renders from photographs, and the formats in which photographs come. Nothing here needs the hub."""

import sys

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageDraw

import mgn
from mgn.io import images
from mgn.perception.any_picture import AnyPictureParser

PHOTO = images.read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
RENDER = Image.fromarray(mgn.render(mgn.make_scenes(1, min_objects=4, max_objects=4)[0]).image)


def test_a_render_is_known_in_a_poor_copy_too():
    copies = [RENDER, RENDER.convert("L").convert("RGB"), RENDER.resize((96, 64)), RENDER.resize((224, 224))]
    assert [len(scene.objects) for scene in AnyPictureParser().renders(copies)] == [4] * 4


def test_grey_alone_makes_no_render():
    sky = Image.new("RGB", (480, 320), "#8a8a8c")
    landscape = sky.copy()
    landscape.paste(PHOTO.resize((480, 130)), (0, 190))
    ImageDraw.Draw(sky).line([(100, 100), (140, 120), (180, 100)], "black", 3)
    assert AnyPictureParser().renders([PHOTO, landscape, sky]) == [None] * 3


@pytest.mark.parametrize("ending", ["avif", "heic"])
def test_a_phones_formats_are_read_upright(tmp_path, ending):
    pytest.importorskip("pillow_heif").register_heif_opener()
    exif, path, small = Image.Exif(), tmp_path / f"IMG_0001.{ending.upper()}", PHOTO.resize((128, 150))
    exif[0x0112] = 6
    small.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif.tobytes(), quality=95)
    assert np.abs(np.array(images.read_image(path), float) - np.array(small)).mean() < 4
    assert images.holds_image(path.rename(tmp_path / "no ending"))


def test_without_its_plug_in_heic_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(images, "_formats", images._formats.__wrapped__)
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(64))
    with pytest.raises(mgn.InputError, match="HEIC needs a plug-in"):
        mgn.load_scene(tmp_path / "a.heic")
