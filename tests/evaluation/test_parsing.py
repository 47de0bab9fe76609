from dataclasses import replace

import pytest

from executor.scene import Scene, SceneObject
from mgn.evaluation.parsing import score_scenes
from programs.errors import InputError


def scene(*objects):
    return Scene(tuple(SceneObject({"color": color}, pixel_coords=(x, 100, 9)) for color, x in objects), {})


def test_attributes_and_centre_must_both_be_right():
    gold = scene(("red", 100), ("blue", 200), ("gray", 300), ("cyan", 400))
    score = score_scenes([scene(("red", 120), ("blue", 221), ("green", 300)), gold], [gold, gold])
    assert (score.precision, score.recall, score.f1) == pytest.approx((5 / 7, 5 / 8, 2 / 3))
    assert (score.images, score.exact_images) == (2, 1)


def test_an_object_found_twice_counts_once():
    assert score_scenes([scene(("red", 100), ("red", 101))], [scene(("red", 100))]).precision == 0.5


def test_the_best_pairing_is_taken_not_the_first():
    assert score_scenes([scene(("red", 115), ("red", 90))], [scene(("red", 100), ("red", 130))]).f1 == 1


def test_gold_scenes_need_centres():
    found = scene(("red", 100))
    with pytest.raises(InputError, match="no pixel_coords"):
        score_scenes([found], [replace(found, objects=(SceneObject({"color": "red"}),))])
