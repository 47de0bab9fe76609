import json
from statistics import fmean

import pytest
from PIL import Image

import mgn
from mgn.datasets.closure import TESTS
from mgn.evaluation.accuracy import Accuracy
from mgn.experiments import ablations
from mgn.experiments.attachments import attachment_questions
from mgn.experiments.closure import ClosureTests as ClosureTests
from mgn.experiments.closure import read_closure_tests
from mgn.experiments.held_out import split_by_structure
from mgn.reports.closure import ClosureResult
from mgn.training.mgn.presets import make_recipe

ONE_STEP = [f"--set={stage}.steps=1" for stage in ("matcher", "programs", "answers")]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return mgn.make_data(tmp_path_factory.mktemp("made"), train=8, val=8)


@pytest.fixture(scope="module")
def data_options(made):
    return "--data", made.closure, "--scenes", made.val.scenes


def test_the_mean_weighs_tests_equally_and_seeds_do_not_narrow_it():
    run = {"a": Accuracy(10, 10), "b": Accuracy(500, 1000)}
    one, three = (ClosureResult([run] * seeds, "gold scenes", False, True).mean for seeds in (1, 3))
    assert (one.value, one.spread, three.spread) == (0.75, None, 0)
    assert one.interval == pytest.approx(three.interval)
    # Wilson's lower bounds are 0.7225 and 0.4691.
    assert one.interval[0] == pytest.approx(0.75 - (0.2775**2 + 0.0309**2) ** 0.5 / 2, abs=1e-4)


def test_a_users_own_reasoner_is_scored(made):
    class AlwaysYes:
        world = mgn.CLEVR

        def predict(self, examples):
            return [mgn.Prediction("yes") for _ in examples]

    tests = read_closure_tests(made.closure)
    result = mgn.run_closure([AlwaysYes()], ClosureTests(tests, mgn.read_scenes(made.val.scenes)))
    assert result.mean.value == pytest.approx(
        fmean(fmean(q.answer == "yes" for q in qs) for qs in tests.values())
    )


def test_run_prints_the_table_and_draws_the_chart(cli, data_options, tmp_path):
    printed = cli("closure", "run", *data_options, "--draw", tmp_path / "chart.png").stdout
    assert all(word in printed for word in (*TESTS, "generated", "80.87", "; zero-shot"))
    assert Image.open(tmp_path / "chart.png").width > 500


def test_a_missing_test_is_named(cli, data_options):
    result = cli("closure", "run", *data_options, "--split", "test")
    assert result.exit_code == 1 and "or_mat_test.json" in result.stderr


def test_training_first_makes_a_model_for_each_seed_and_resumes(cli, made, data_options, tmp_path):
    training = (
        "--train-questions",
        made.train.questions,
        "--train-scenes",
        made.train.scenes,
        "--out",
        tmp_path,
    )
    call = "closure", "run", *data_options, "--train", *training, "--seeds", 2, *ONE_STEP, "--json"
    result = json.loads(cli(*call).stdout)
    assert len(result["mean"]["seeds"]) == 2
    assert not result["zero_shot"]  # it learned the wording of the generated tests
    log = (tmp_path / "seed-1/metrics.jsonl").read_text()
    assert json.loads(cli(*call).stdout) == result
    assert (tmp_path / "seed-1/metrics.jsonl").read_text() == log


def test_ablations_share_the_stages_that_they_have_in_common(cli, made, tmp_path, monkeypatch):
    monkeypatch.setattr(ablations, "attachment_questions", lambda scenes: attachment_questions(scenes, 4))
    files = "--train-questions", made.train.questions, "--train-scenes", made.train.scenes
    files += "--val-questions", made.val.questions, "--scenes", made.val.scenes
    printed = cli(
        "closure", "ablate", "full", "no-nodes", "--held-out", *files, "--out", tmp_path, *ONE_STEP
    ).stdout
    assert [line.split()[0] for line in printed.splitlines()[2:4]] == ["full", "no-nodes"]
    assert '"matcher"' not in (tmp_path / "held-out/no-nodes/seed-0/metrics.jsonl").read_text()
    full, variant = (mgn.load(tmp_path / f"held-out/{name}/seed-0").config for name in ("full", "no-nodes"))
    assert not variant.settings.nodes
    assert variant.tokens == full.tokens  # or shared weights would write other functions


def test_each_variant_differs_from_all_others():
    recipes = {make_recipe(variant.preset, variant.changes()) for variant in ablations.VARIANTS.values()}
    assert len(recipes) == len(ablations.VARIANTS)


def test_held_out_structures_leave_every_function_in_training():
    questions = mgn.make_questions(mgn.make_scenes(60))
    rest, held = split_by_structure(questions)
    assert len(held) == 6 and len(rest) + sum(map(len, held.values())) == len(questions)
    assert {step for q in rest for step in q.program.steps} == {
        step for q in questions for step in q.program.steps
    }
    assert max(q.program.to_tokens().count("unique") for q in held["three_hops"]) == 4


def test_both_attachments_occur_equally_often():
    questions = attachment_questions(list(mgn.make_scenes(20).values()), 10)
    first_step = [
        next(s for s in q.program.to_tokens() if s.startswith(("relate", "intersect"))) for q in questions
    ]
    assert [step == "intersect" for step in first_step] == [True, False] * 5


def test_the_shipped_model_on_closure(data):
    sample = {name: questions[::3] for name, questions in read_closure_tests(data / "closure").items()}
    tests = ClosureTests(sample, mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json"))
    result = mgn.run_closure([mgn.load()], tests)
    assert result.mean.value >= 0.99 and min(test.value for test in result.tests.values()) >= 0.97
