import json

import numpy as np
import pytest

import mgn
from mgn.experiments.cogent import sweep
from mgn.experiments.cogent.slots import find_objects, probed, separation

TINY = {
    "images": 14,
    "per_image": 6,
    "deal.model.encoders.width": 8,
    "deal.lesson.steps": 0,
    "deal.all.steps": 2,
}


@pytest.mark.parametrize(("mixed", "expected"), [(False, 1), (True, 0)])
def test_the_probe_tells_separate_slots_from_mixed_ones(mixed, expected):
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=(2, 2000))  # two attributes
    codes = np.eye(3)[values]
    holds = np.ones((2, 2)) if mixed else np.eye(2)  # [slots, attributes]
    slots = np.einsum("sa,aov,savw->osw", holds, codes, rng.normal(size=(2, 2, 3, 8)))
    right = [(probed(slots[:1000], own[:1000], slots[1000:]) == own[1000:]).mean(1) for own in values]
    assert separation(right, [1 / 3, 1 / 3]) == pytest.approx(expected, abs=0.06)


def test_regions_are_matched_to_objects_by_their_centres():
    scene = mgn.make_scenes(1)[0]
    centres = np.array([item.pixel_coords[:2] for item in scene.objects[::-1]] + [(-99, -99)]) / (480, 320)
    regions = mgn.Regions(np.zeros((len(centres), 1)), np.hstack([centres - 0.02, centres + 0.02]))
    assert tuple(find_objects([(scene, regions)], 12).attributes["color"]) == scene.columns["color"][::-1]


def test_no_trial_trains_on_a_held_out_pair_and_palette_b_is_never_made(cli, tmp_path, monkeypatch):
    trained_on = set()

    def train_deal(questions, *given, **options):
        trained_on.update(one.image_index for one in questions)
        return mgn.train_deal(questions, *given, **options)

    monkeypatch.setattr(sweep, "train_deal", train_deal)
    call = ["cogent", "sweep", "--preset", "one-hop", "--seeds", 1, "--weights", 0.5, 2, "--out", tmp_path]
    call += [f"--set={name}={value}" for name, value in TINY.items()]
    result = cli(*call, "--json")
    assert result.exit_code == 0, result.stderr
    assert [trial["features"] for trial in json.loads(result.stdout)["trials"]] == ["parser", "entangled"]
    recipe = mgn.load(tmp_path / "seed-0/entangled-0.5-2").config.provenance[0]["recipe"]
    assert (recipe["alpha"], recipe["beta"]) == (0.5, 2)

    (path,) = tmp_path.glob("data/scenes/*")
    scenes = mgn.read_scenes(path)
    pairs = {
        (item.attributes["color"], item.attributes["shape"])
        for index in trained_on
        for item in scenes[index].objects
    }
    assert "trainA" in path.name and pairs and pairs.isdisjoint(sweep.HELD_OUT)
    assert "yellow cubes and green spheres" in cli(*call).stdout
