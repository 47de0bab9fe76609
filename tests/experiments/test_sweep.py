import json

import numpy as np
import pytest

import mgn
from mgn.experiments.cogent import sweep
from mgn.experiments.cogent.slots import find_objects, probed, separation

FIRST = "CLEVR_trainA_000000.png"
TINY = {
    "images": 14,
    "per_image": 6,
    "deal.model.encoders.width": 8,
    "deal.lesson.steps": 0,
    "deal.all.steps": 2,
}


@pytest.mark.parametrize(
    ("holds", "readable", "expected"),
    [
        ([[1, 0], [0, 1]], False, 1),
        ([[1, 0.05], [0.05, 1]], True, 1),
        ([[1, 1], [1, 1]], True, 0),
        ([[9, 1], [9, 1]], True, 0),
        ([[3, 1], [1, 3]], True, 0.8),  # each attribute has 9 tenths of its variance in its own slot
    ],
)
def test_the_probes_tell_separate_slots_from_mixed_ones(holds, readable, expected):
    rng = np.random.default_rng(0)
    first = rng.integers(3, size=2000)
    second = (first + rng.integers(2, size=2000)) % 3  # they go together, as in a palette
    codes = np.hstack([np.eye(3)[first], np.eye(3)[second]])
    slots = codes[:, None] * np.repeat(holds, 3, axis=1) + rng.normal(0, 1e-3, (2000, 2, 6))
    assert separation(slots, {"color": first, "shape": second}) == pytest.approx(expected, abs=0.01)
    assert (probed(slots[:1000], first[:1000], slots[1000:]) == first[1000:]).all() == readable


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

    plain, mixed = (
        mgn.RegionStore(tmp_path / "regions" / name).for_question(mgn.Question("?", image_filename=FIRST))
        for name in ("trainA", "entangled")
    )
    assert np.array_equal(plain.positions, mixed.positions) and abs(mixed.features).max() <= 1
    assert abs(np.corrcoef(plain.features.ravel(), mixed.features.ravel())[0, 1]) < 0.2

    (path,) = tmp_path.glob("data/scenes/*")
    scenes = mgn.read_scenes(path)
    pairs = {
        (item.attributes["color"], item.attributes["shape"])
        for index in trained_on
        for item in scenes[index].objects
    }
    assert "trainA" in path.name and pairs and pairs.isdisjoint(sweep.HELD_OUT)
    assert "yellow cubes and green spheres" in cli(*call).stdout


def test_the_controls_compare_both_versions_of_the_losses_with_one_baseline(tmp_path):
    result = mgn.sweep_cogent(
        out=tmp_path,
        weights=[(0, 0), (0, 1)],
        features=["labels", "concepts"],
        losses=["published", "grounded"],
        seeds=1,
        settings=TINY | {"images": 40, "per_image": 28, "max_objects": 3},
        progress=False,
    )
    tried = [(trial.losses, trial.beta) for trial in result.trials]
    assert tried == 2 * [("published", 0), ("published", 1), ("grounded", 1)]
    assert result.given["labels, untrained"].separation < 0.4
    assert result.given["concepts, untrained"].separation > 0.8
