"""The default caption checker, which runs a caption's program."""

import random
from dataclasses import replace

import pytest

import mgn
from tests.executor.samples import scene_of
from tests.executor.test_libraries import SCENE


@pytest.fixture(scope="module")
def checker():
    return mgn.CaptionChecker.load()


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("There are two spheres.", "There are three spheres."),
        ("at least 3 red things", "at least 4 red things"),
        ("There is no yellow cube", "There is no red cube"),
        ("The cube isn't blue", "The cube isn't red"),
        ("a yellow cube or a blue ball", "a yellow cube or a green ball"),
        ("The spheres are small", "The cylinders are small"),
        ("There is a cube. It is red. No ball is metal.", "There is a cube. It is blue. No ball is metal."),
        ("The sphere is blue", "The sphere is green"),
        ("The cube is left of a ball", "The yellow cube is left of a ball"),
        ("a metal cube", "a wooden cube"),
        ("There is no dog", "a dog"),
        ("a cylinder next to a ball", "A cat is sitting next to the cube"),
        ("a cube", "There is a unicorn."),
    ],
)
def test_captions_as_people_word_them(checker, true, false):
    assert checker.check(SCENE, true).probability > 0.5 > checker.check(SCENE, false).probability


def test_each_claim_has_its_own_verdict(checker):
    verdict = checker.check(SCENE, "There is a red cube and no cylnder. Both balls are small.")
    assert [(claim.text, claim.truth) for claim in verdict.claims] == [
        ("There is a red cube", True),
        ("no cylnder.", False),
        ("Both balls are small.", True),
    ]
    assert not verdict.truth and verdict.corrections == (("cylnder", "cylinder"),)


@pytest.mark.parametrize(
    "caption",
    ["The cube is juggling the ball", "How many cubes are there?", "The cube is heavy", "hello", "...", " "],
)
def test_what_cannot_be_read_is_not_guessed(checker, caption):
    with pytest.raises(mgn.InputError):
        checker.check(SCENE, caption)


def test_it_reads_the_classifiers_captions_too(checker):
    rng = random.Random(5)
    assert mgn.evaluate_checker(checker, [mgn.make_scene(rng) for _ in range(8)])["all"].value >= 0.95


def test_it_is_saved_and_opened_again(checker, tmp_path):
    checker.save(tmp_path)
    assert mgn.CaptionChecker.load(tmp_path).check(SCENE, "two balls") == checker.check(SCENE, "two balls")


def test_a_later_sentence_speaks_of_what_an_earlier_one_brought_in():
    checker = mgn.CaptionChecker.load()
    scene = scene_of(
        [
            "small gray rubber cube",
            "large red metal cube",
            "small blue metal sphere",
            "small red metal cylinder",
        ]
    )
    assert checker.check(scene, "There is a red cube. The cube is large.").truth
    assert not checker.check(scene, "There is a gray cube. The cube is large.").truth
    assert checker.check(scene, "There are two red things. Each is metal.").truth
    assert not checker.check(scene, "There is a blue ball. There is another blue ball.").truth


def test_a_tie_is_not_called_false():
    scene = scene_of(["large gray rubber cube", "large red metal cube"])
    scene = replace(scene, objects=tuple(replace(item, position=None) for item in scene.objects))
    with pytest.raises(mgn.InputError, match="does not tell apart"):
        mgn.CaptionChecker.load().check(scene, "The largest thing is red")
