import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from executor.scene import Scene, SceneObject
from mgn.synthesis.camera import FOCAL_LENGTH, Camera
from mgn.synthesis.dataset import make_scenes
from mgn.synthesis.render.folder import render_images
from mgn.synthesis.render.picture import render
from mgn.synthesis.render.solids import FAR, hit
from mgn.synthesis.render.stage import make_solids, scene_rng
from mgn.synthesis.render.visibility import all_visible
from programs.errors import InputError


def thing(words, x, y, rotation=0.0):
    attributes = dict(zip(("size", "color", "material", "shape"), words.split(), strict=True))
    return SceneObject(attributes, (x, y, 0.7 if "large" in words else 0.35), rotation=rotation)


def scene_of(*objects):
    return Scene(objects, {})


def test_a_sphere_covers_the_disc_that_geometry_gives():
    picture = render(scene_of(thing("large red rubber sphere", 0, 0)))
    x, y, depth = picture.scene.objects[0].pixel_coords
    radius = FOCAL_LENGTH * 0.7 / depth
    assert picture.masks[0].sum() == pytest.approx(math.pi * radius**2, rel=0.02)
    assert picture.boxes[0] == pytest.approx((x - radius, y - radius, x + radius, y + radius), abs=1.5)
    red, green, blue = picture.image[y, x].tolist()
    assert red > 1.8 * max(green, blue)


@pytest.mark.parametrize(
    ("shape", "rotation", "sideways", "expected"),
    [
        ("cube", 0.0, 0.5, 4.3),
        ("cube", math.pi / 4, 0.3, 5 - (0.7 * math.sqrt(2) - 0.3)),  # applied as radians
        ("cylinder", 1.0, 0.5, 5 - math.sqrt(0.7**2 - 0.5**2)),
        ("cylinder", 0.0, 0.71, FAR),
    ],
)
def test_rays_meet_solids_where_geometry_says(shape, rotation, sideways, expected):
    solid = make_solids(scene_of(thing(f"large red metal {shape}", 0, 0, rotation)))[0]
    assert hit(solid, (-5.0, sideways, 0.7), (1.0, 0.0, 0.0)) == pytest.approx(expected, abs=1e-3)


def test_objects_cast_shadows():
    empty, full = render(scene_of()), render(scene_of(thing("large gray rubber cube", 0, 0)))
    darkening = (empty.image.astype(int) - full.image).mean(2)[~full.masks[0]]
    assert (darkening > 10).sum() > 1000
    assert np.median(np.abs(darkening)) < 1


def test_metal_mirrors_its_neighbour_and_rubber_does_not():
    def redness(material):
        picture = render(
            scene_of(thing(f"large gray {material} sphere", 0, 0), thing("large red rubber cube", 2, 0))
        )
        red, green, _ = picture.image[picture.masks[0]].T.astype(int)
        return (red - green > 15).sum()

    assert redness("metal") > 60 + 2 * redness("rubber")


def test_a_hidden_object_has_no_box_and_is_not_visible():
    x, y, _ = Camera().jittered(scene_rng(scene_of(), 0)).position
    behind = thing("small blue metal sphere", -0.13 * x, -0.13 * y)
    scene = scene_of(thing("large red rubber cube", 0, 0), behind)
    assert render(scene).boxes[1] is None
    assert not all_visible(scene)
    assert all_visible(scene_of(behind))


def test_a_smaller_render_is_a_resized_copy():
    scene = make_scenes(1)[0]
    full, small = render(scene, 3), render(scene, 3, size=(160, 120))
    resized = np.asarray(Image.fromarray(full.image).resize((160, 120)), int)
    assert np.abs(resized - small.image).mean() < 2
    x, y, _ = full.scene.objects[0].pixel_coords
    assert small.scene.objects[0].pixel_coords[:2] == pytest.approx((x / 3, y * 3 / 8), abs=1)


def test_what_cannot_be_rendered_is_named():
    with pytest.raises(InputError, match="its shape must be one of"):
        render(scene_of(thing("large red metal cone", 0, 0)))
    with pytest.raises(InputError, match="needs 3d_coords"):
        render(scene_of(replace(thing("large red metal cube", 0, 0), position=None)))


def test_a_folder_resumes_and_does_not_depend_on_the_workers(tmp_path):
    scenes = list(make_scenes(3).values())
    first = render_images(scenes, tmp_path, seed=1, workers=2)
    paths = sorted(tmp_path.iterdir())
    contents, kept = [path.read_bytes() for path in paths], paths[0].stat().st_ino
    paths[1].unlink()
    paths[2].write_bytes(contents[2][:5000])

    assert render_images(scenes, tmp_path, seed=1, workers=1) == first
    assert [path.read_bytes() for path in paths] == contents
    assert paths[0].stat().st_ino == kept
    render_images(scenes[:1], tmp_path, seed=2)
    assert paths[0].read_bytes() != contents[0]


def test_a_users_image_is_not_rendered_over(tmp_path):
    scene = make_scenes(1)[0]
    Image.new("RGB", (4, 4)).save(tmp_path / scene.image_filename)
    with pytest.raises(InputError, match="would be replaced"):
        render_images([scene], tmp_path)
