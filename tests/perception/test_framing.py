"""Pictures that are not 480×320, and things that are not CLEVR's."""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import mgn
from mgn.io.images import read_image
from mgn.synthesis.render import stage
from parsers.image.framing import content

SCENES = list(mgn.make_scenes(6, seed=3).values())
PARSER = mgn.SceneParser()


@pytest.fixture(scope="module")
def pictures():
    return [mgn.render(scene) for scene in SCENES]


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


def f1(images, pictures):
    return mgn.score_scenes(PARSER.see_all(images), [picture.scene for picture in pictures]).f1


@pytest.mark.parametrize(
    "change",
    [
        lambda image: as_jpeg(ImageOps.pad(image, (569, 320))),
        lambda image: ImageOps.pad(image, (640, 640), color=(114, 114, 114)),
        lambda image: as_jpeg(ImageOps.pad(image, (640, 640), color=(114, 114, 114))),
        lambda image: ImageOps.pad(image, (480, 480), centering=(0, 0)),
        lambda image: ImageOps.expand(image, 30, "white"),
        lambda image: image.resize((224, 224)),
    ],
)
def test_bars_and_squeezing_change_nothing(pictures, change):
    assert f1([change(Image.fromarray(picture.image)) for picture in pictures], pictures) > 0.97


def test_a_plain_picture_has_no_bars(pictures):
    assert {content(Image.fromarray(picture.image)) for picture in pictures} == {(0, 0, 480, 320)}


def test_a_square_render_keeps_the_width_of_the_view(pictures, monkeypatch):
    monkeypatch.setattr(stage, "HEIGHT", 480)
    squares = [mgn.render(scene, size=(480, 480)).image for scene in SCENES]
    assert f1(squares, pictures) > 0.97
    seen, truth = PARSER.see(squares[0]), pictures[0].scene
    rows = [np.mean([item.pixel_coords[1] for item in scene.objects]) for scene in (seen, truth)]
    assert rows[0] == pytest.approx(rows[1] + 80, abs=3)


def test_gold_scenes_may_count_their_own_pictures_pixels(pictures):
    large = [mgn.render(scene, size=(960, 640)) for scene in SCENES]
    images = [picture.image for picture in large]
    assert f1(images, large) > 0.97 and f1(images, pictures) > 0.97 and f1(images[::-1], large) < 0.2


@pytest.mark.parametrize(
    ("kind", "white"), [(np.float32, 1), (np.float32, 255), (np.int32, 2**16 - 1), (np.int32, 2**31 - 1)]
)
def test_32_bit_tiffs_keep_their_greys(tmp_path, pictures, kind, white):
    grey = pictures[0].image[..., 1]
    Image.fromarray((grey / 255 * white).astype(kind)).save(tmp_path / "deep.tiff")
    assert np.abs(np.asarray(read_image(tmp_path / "deep.tiff"))[..., 0] - grey.astype(int)).max() <= 1


def test_a_cone_and_a_small_copy_get_a_warning():
    image = Image.fromarray(mgn.render(mgn.make_scenes(1, min_objects=1, max_objects=1)[0]).image)
    with warnings.catch_warnings(action="error"):
        PARSER.see(image)
    with pytest.warns(mgn.NotClevrWarning, match="too small"):
        PARSER.see(image.resize((96, 64)))
    ImageDraw.Draw(image).polygon([(70, 150), (30, 230), (110, 230)], (173, 35, 35))
    with pytest.warns(mgn.NotClevrWarning, match="not a cube, sphere or cylinder|may be something else"):
        PARSER.see(image)


def test_a_long_strip_is_refused():
    with pytest.raises(mgn.InputError, match="a side of over 20,000"):
        read_image(np.zeros((1, 3_000_000), np.uint8))


def test_threads_leave_the_warning_filters_alone(tmp_path, pictures):
    Image.fromarray(pictures[0].image).save(tmp_path / "a.png")
    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read_image, [tmp_path / "a.png"] * 100))
    assert warnings.filters == before
