import random

import numpy as np
import pytest
from PIL import Image

from mgn.io.images import read_image
from programs.errors import InputError

COLOURS = np.array(
    [[(200, 30, 30), (30, 200, 30), (30, 30, 200)], [(0, 0, 0), (120, 120, 120), (255, 255, 255)]]
)
PIXELS = COLOURS.astype(np.uint8).repeat(16, 0).repeat(16, 1)
CLEAN = Image.fromarray(PIXELS)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.png", mode) for mode in ("RGB", "RGBA", "P")),
        *(("a.JPG", mode) for mode in ("RGB", "CMYK")),
        *((f"a.{suffix}", "RGB") for suffix in ("webp", "bmp", "gif", "tiff")),
    ],
)
def test_formats_and_modes_give_the_same_pixels(tmp_path, name, mode):
    settings = {} if name == "a.tiff" else {"quality": 100, "subsampling": 0, "lossless": True}
    CLEAN.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, **settings)
    assert np.abs(np.asarray(read_image(tmp_path / name), int) - PIXELS).max() <= 3


def test_exif_rotation_is_undone(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    CLEAN.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_image(tmp_path / "a.png"), PIXELS)


def test_sixteen_bit_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").getpixel((0, 0)) == (128, 128, 128)


def test_arrays():
    assert np.array_equal(read_image(PIXELS), PIXELS)
    assert np.array_equal(read_image(PIXELS / 255), PIXELS)
    for wrong in (PIXELS.transpose(2, 0, 1), PIXELS * 1.0, PIXELS[:0]):
        with pytest.raises(InputError, match="an image array is"):
            read_image(wrong)


def test_bad_files_are_named(tmp_path):
    CLEAN.save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:-60])
    (tmp_path / "text.png").write_text("no picture")
    Image.new("1", (8000, 8000)).save(tmp_path / "huge.png")
    causes = {
        "cut": "truncated",
        "text": "none of PNG",
        "huge": "50,000,000 pixels",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.png: .*{cause}"):
            read_image(tmp_path / f"{name}.png")


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "gif", "bmp", "tiff"])
def test_a_corrupt_file_gives_an_image_or_our_error(tmp_path, suffix):
    path, rng, refused = tmp_path / f"a.{suffix}", random.Random(0), 0
    CLEAN.save(path)
    whole = path.read_bytes()
    for _ in range(40):
        damaged = bytearray(whole[: rng.choice((len(whole), rng.randrange(1, len(whole))))])
        damaged[rng.randrange(min(len(damaged), 150))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            assert read_image(path).mode == "RGB"
        except InputError:
            refused += 1
    assert refused
