import random

import pytest
import torch

import mgn
from mgn.captions.baselines import Baseline
from mgn.captions.checker import CaptionChecker
from mgn.experiments.caption_truth import evaluate_checker
from mgn.reasoners.paper.caption_settings import BaselineSettings
from mgn.synthesis.scenes import make_scene
from tests.executor.samples import ROW, scene_of


@pytest.fixture(scope="module")
def checker():
    return CaptionChecker.load("caption-truth")


# ROW, from the front left to the back right: a large blue metal sphere, a small red rubber cube,
# a large green rubber cylinder, a small gray metal sphere, a large red rubber cube.
@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("large blue metal sphere", "small blue metal sphere"),
        ("cylinder rubber green large", "cylinder rubber red large"),
        ("THE CYLINDER IS GREEN!", "The cylinder is red."),
        ("The green thing is a cylinder", "The green thing is a cube"),
        ("the blue ball is big and shiny", "the blue ball is big and matte"),
        ("The green cylinder is made of rubber", "The green cylinder is blue"),
        ("a red cube, a gray ball and a cylinder", "a red cube, a brown ball and a cylinder"),
        ("The cube and the cylinder are rubber", "The ball and the cylinder are rubber"),
        ("There is a ball and the cylinder is green", "There is a ball. The cylinder is gray."),
        ("The blue ball is left of the cylinder", "The blue ball is right of the cylinder"),
        ("The ball left of the cylinder is blue", "The ball left of the cylinder is gray"),
        ("Behind the gray ball is a large cube", "Behind the gray ball is a small cube"),
        ("There is a cylinder; it is left of a gray ball", "There is a cylinder; it is left of a blue ball"),
        ("a cylinder with a gray ball behind it", "a cylinder with a blue ball behind it"),
        ("a ball right of a cylinder and left of a cube", "a cube right of a cylinder and left of a ball"),
        ("a cube left of a ball that is behind a cylinder", "a cube left of a ball left of a cylinder"),
        ("The cylinder has a green color", "The cylinder has a blue color"),
        ("a cylinder with the color green", "a cylinder of a small size"),
        (
            "the cylinder is right of the blue ball and the cube",
            "the cylinder is right of the cube and the gray ball",
        ),
        ("A cube has the same color as another cube", "A ball has the same color as another ball"),
        (
            "The cylinder and the blue ball have the same size",
            "The cylinder and the gray ball share the same size",
        ),
    ],
)
def test_the_shipped_model_on_captions_as_people_word_them(checker, true, false):
    assert checker.check(ROW, true).probability > 0.5 > checker.check(ROW, false).probability


def test_the_verdict_names_the_false_claim_and_the_words_left_out(checker):
    verdict = checker.check(ROW, "A lovely red cube and a yellow cylnder")
    assert [(claim.text, claim.truth) for claim in verdict.claims] == [
        ("red cube", True),
        ("yellow cylnder", False),
    ]
    assert (verdict.unknown_words, verdict.corrections) == (("lovely",), (("cylnder", "cylinder"),))
    assert not verdict.truth


def test_the_verdict_is_the_learned_layers():
    checker = CaptionChecker.load("caption-truth")
    for parameter in checker.network.verdict.parameters():
        parameter.data.neg_()
    assert not checker.check(ROW, "a red cube").truth


def test_nothing_is_true_of_an_empty_scene(checker):
    assert not checker.check(scene_of([]), "a cube").truth
    assert not checker.check(scene_of([]), "a cube left of a ball").truth


def test_a_verdict_does_not_depend_on_its_batch(checker):
    network, small = checker.network, scene_of(["small red rubber cube", "large gray metal sphere"])
    captions = ["a cube left of a ball", "a ball, and a cube behind a ball that is left of a blue thing"]
    together = network(captions, [network.view(small), network.view(ROW)]).sigmoid().tolist()
    alone = [checker.check(*pair).probability for pair in zip((small, ROW), captions, strict=True)]
    assert together == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize(
    ("caption", "cause"),
    [
        ("There is no red cube", "cannot judge 'no'"),
        ("The cube isn't red", "cannot judge 'isn'"),
        ("two cubes", "cannot judge 'two'"),
        ("a cube or a ball", "cannot judge 'or'"),
        ("a cylinder and another cylinder", "cannot judge 'another'"),
        ("a cube on the left", "cannot judge 'left'"),
        ("a cube behind a cone", "'behind' needs an object on each side"),
        ("a cube and another cube left of a ball", "cannot judge 'another'"),
        ("both things are cubes", "cannot judge 'both'"),
        ("a blue and a green cylinder", "cannot judge 'blue'"),
        ("the cube isnt red", "cannot judge 'isnt'"),
        ("a pink cube", "cannot judge 'pink'"),
        ("a tall cone", "names no object"),
        (" ", "the text has no words"),
    ],
)
def test_what_no_graph_can_say_is_refused(checker, caption, cause):
    with pytest.raises(mgn.InputError, match=cause):
        checker.check(ROW, caption)


def test_the_shipped_model_on_generated_scenes(checker):
    rng = random.Random(5)
    assert evaluate_checker(checker, [make_scene(rng) for _ in range(25)])["all"].value >= 0.97


def test_the_shipped_model_on_official_scenes(checker, data):
    scenes = list(mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json").values())
    assert evaluate_checker(checker, scenes[:50])["all"].value >= 0.97


@pytest.mark.parametrize("attention", [False, True])
@pytest.mark.parametrize(("backbone", "shape"), [(None, (3, 64, 64)), ("some ResNet", (8, 14, 14))])
def test_a_baseline_reads_each_caption_with_its_own_image(attention, backbone, shape):
    torch.manual_seed(0)
    network = Baseline(mgn.CLEVR, BaselineSettings(backbone), shape, attention).eval()
    first, second = 255 * torch.rand(shape), torch.zeros(shape)
    captions, views = ["red", "big red cube", "red"], [first, first, second]
    together = network(captions, views)
    alone = torch.cat([network([caption], [view]) for caption, view in zip(captions, views, strict=True)])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    assert len(set(together.tolist())) == 3
