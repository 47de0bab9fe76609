import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import mgn
from mgn.evaluation.accuracy import Accuracy
from mgn.experiments.cogent.data import is_new, is_short, record_data
from mgn.experiments.cogent.features import entangler
from mgn.experiments.cogent.presets import PRESETS
from mgn.experiments.cogent.probes import probe
from mgn.experiments.cogent.run import VARIANTS, differences
from mgn.io.model_folder import SHIPPED
from mgn.reports.cogent import BOTH, CogentResult
from mgn.training.deal.examples import make_examples

TINY = {
    "images": 4,
    "test_images": 2,
    "deal.model.encoders.width": 8,
    "deal.easiest.steps": 0,
    "deal.all.steps": 2,
    "mgn.matcher.steps": 0,
    "mgn.programs.steps": 1,
    "mgn.answers.steps": 0,
}
RED_CUBES = "filter_shape[cube](filter_color[red](scene))"


def question(program, answer="1"):
    return mgn.Question("?", answer=answer, program=mgn.parse_program(program))


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cogent")
    settings = [f"--set={name}={value}" for name, value in TINY.items()]
    result = cli("cogent", "run", "--quick", *settings, "--alpha", 0.5, "--eta", 2, "--out", folder, "--json")
    assert result.exit_code == 0, result.stderr
    return folder, json.loads(result.stdout)


def test_each_ablation_drops_its_loss_and_all_are_scored_alike(run):
    folder, result = run
    weights = {"plain": (0, 0), "disentangled": (0.5, 0), "equivariant": (0, 0.1), "deal": (0.5, 0.1)}
    for name, expected in weights.items():
        recipe = mgn.load(folder / "seed-0" / name).config.provenance[0]["recipe"]
        assert (recipe["alpha"], recipe["beta"], recipe["eta"], recipe["all"]["steps"]) == (*expected, 2, 2)
    assert not mgn.load(folder / "seed-0/reconstruction").config.provenance[0]["recipe"]["intervention"]
    totals = {result["rows"][name]["right_of_total"]["B"][0].split("/")[1] for name in (*weights, "mgn")}
    assert totals == {str(result["differences"]["phi"]["samples"])}
    assert Image.open(folder / "chart.png").width > 500


def test_the_default_table_has_the_grounded_losses_and_the_papers_on_one_entangling(tmp_path):
    settings = TINY | {"images": 40, "test_images": 3, "max_objects": 3}
    result = mgn.run_cogent(out=tmp_path, seeds=1, settings=settings, progress=False)
    assert "losses as published" in str(result) and "entangled features" in str(result)
    for name, expected in {
        "equivariant": ("grounded", 0, 1),
        "deal": ("grounded", 1, 1),
        "published": ("published", 0.03, 0.1),
        "published-equivariant": ("published", 0, 0.1),
    }.items():
        recipe = mgn.load(tmp_path / "seed-0" / name).config.provenance[0]["recipe"]
        assert (recipe["losses"], recipe["alpha"], recipe["beta"]) == expected

    def regions(store, split, index):
        picture = mgn.Question("?", image_filename=f"CLEVR_{split}_{index:06}.png")
        return mgn.RegionStore(tmp_path / "regions" / store).for_question(picture)

    # B's features get the scale of A's, and not their own.
    entangled = entangler(np.concatenate([regions("trainA", "trainA", i).features for i in range(40)]))
    expected = entangled(regions("valB", "valB", 0)).features
    np.testing.assert_allclose(regions("entangled-valB", "valB", 0).features, expected, atol=2e-3)
    with pytest.raises(mgn.InputError, match="other data"):
        mgn.run_cogent(out=tmp_path, settings=settings | {"data_seed": 2})


def test_a_folder_serves_as_the_release_and_its_palette_is_checked(run, tmp_path):
    release = run[0] / "data"
    result = mgn.run_cogent("quick", data=release, settings=TINY, progress=False)
    assert not result.generated and "published B" in str(result)
    total = run[1]["rows"]["plain"]["right_of_total"]["A"][0].split("/")[1]
    assert result.rows["plain"][0]["A"].total == int(total)

    wrong = tmp_path / "wrong"
    mgn.write_scenes(wrong / "scenes/CLEVR_trainA_scenes.json", mgn.make_scenes(4, palette="B").values())
    mgn.write_questions(wrong / "questions/CLEVR_trainA_questions.json", [question("count(scene)")])
    with pytest.raises(mgn.InputError, match="is of palette B"):
        mgn.run_cogent("quick", data=wrong, settings=TINY)


def test_it_refuses_a_parser_that_saw_b_and_a_folder_of_other_data(run):
    with pytest.raises(mgn.InputError, match="may have seen palette B"):
        mgn.run_cogent("quick", parser="parser")
    with pytest.raises(mgn.InputError, match="other data"):
        mgn.run_cogent("quick", run[0], settings=TINY | {"images": 5})


def test_short_questions_follow_only_spatial_relations():
    one_hop = question(f"count(relate[left](unique({RED_CUBES})))")
    assert is_short(question(f"count({RED_CUBES})"), 0)
    assert is_short(one_hop, 1) and not is_short(one_hop, 0)
    for other in (f"count(same_size(unique({RED_CUBES})))", f"count(union({RED_CUBES}, scene))"):
        assert not is_short(question(other), 3) and is_short(question(other), None)


def test_a_new_pair_may_be_split_between_question_and_answer():
    asked = question("query_shape(unique(filter_color[red](scene)))", "cube")
    assert is_new(question(f"count({RED_CUBES})")) and is_new(asked)
    assert not is_new(replace(asked, answer="cylinder")) and not is_new(replace(asked, answer="sphere"))
    assert not is_new(question("count(filter_shape[cube](relate[left](unique(filter_color[red](scene)))))"))


def test_a_loss_that_works_raises_delta_omega_and_lowers_delta_phi(tmp_path):
    scenes = mgn.make_scenes(30, max_objects=4)
    questions = [one for one in mgn.make_questions(scenes) if len(one.question.split()) < 15]
    sizes = {"width": 16, "inner_width": 16, "language_layers": 1, "vision_layers": 1, "cross_layers": 1}
    settings = {f"model.encoders.{name}": size for name, size in sizes.items()}
    settings |= {"easiest.steps": 0, "short.steps": 0, "all.steps": 40, "all.learning_rate": 0.01}
    settings |= {"alpha": 5, "beta": 20}
    examples = make_examples(questions, scenes, mgn.CLEVR, None, progress=False)
    probed = {}
    for name, changes in VARIANTS.items():
        if name != BOTH:
            model = mgn.train_deal(
                questions, scenes, tmp_path / name, settings=settings | changes, progress=False
            )
            probed[name] = probe(model, examples, rounds=4)
    found = differences(probed)
    assert (found["vision"] > 0).mean() > 0.7 and (found["language"] > 0).mean() > 0.7
    assert (found["phi"] < 0).mean() > 0.7


def test_intervals_are_over_seeds_and_gains_are_paired():
    def runs(*rights):
        return [dict.fromkeys(("A", "B", "new"), Accuracy(right, 100)) for right in rights]

    differences = {name: np.ones(1) for name in ("vision", "language", "phi", "relative_phi")}
    rows = {"plain": runs(60, 70, 80), "deal": runs(62, 73, 84)}
    result = CogentResult(rows, differences, [0, 1, 2], True, "parser-a", {"hops": 1})
    low, high = stats.ttest_rel([62, 73, 84], [60, 70, 80]).confidence_interval()
    assert f"+3.0 ± {(high - low) / 2:.1f}" in str(result)
    assert result.to_json()["rows"]["plain"]["margin"]["B"] == pytest.approx(4.3027 * 0.1 / 3**0.5, rel=1e-4)


def test_a_runs_data_is_known_by_its_content_and_not_by_its_path(run, tmp_path):
    release, parser = (
        shutil.copytree(*pair)
        for pair in ((run[0] / "data", tmp_path / "a"), (SHIPPED / "parser-a", tmp_path / "p"))
    )
    sizes, folder = PRESETS["quick"], tmp_path / "run"
    record_data(folder, release, sizes, str(parser))
    record_data(folder, release := release.rename(tmp_path / "b"), sizes, "parser-a")
    shutil.copy(SHIPPED / "parser/weights.safetensors", parser)
    with pytest.raises(mgn.InputError, match="another parser"):
        record_data(folder, release, sizes, str(parser))
    first, second, *_ = sorted((release / "images/trainA").iterdir())
    shutil.copy(first, second)
    with pytest.raises(mgn.InputError, match="other data"):
        record_data(folder, release, sizes, "parser-a")


def test_a_run_that_recorded_paths_goes_on(tmp_path):
    sizes = PRESETS["quick"]
    by_path = [None, sizes.images, sizes.test_images, sizes.hops, "parser-a", sizes.per_image]
    (tmp_path / "data.json").write_text(json.dumps(by_path, separators=(",", ":")))
    record_data(tmp_path, None, sizes, "parser-a")
    assert json.loads((tmp_path / "data.json").read_text())[4] == mgn.SceneParser("parser-a").stamp
