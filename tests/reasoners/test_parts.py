"""Questions that need one part of the default model. Without that part, they go wrong."""

from dataclasses import replace

import pytest

import mgn
from mgn.reasoners.mgn.inputs import Fusion

PETS = [("dog", "is", "black"), ("cat", "is", "white")]
TWINS = [("dog 1", "is", "black"), ("dog 2", "is", "white"), ("dog 1", "on", "sofa")]


def with_settings(**changes):
    model = mgn.load()
    model.network.matcher.settings = replace(model.network.matcher.settings, **changes)
    return model


@pytest.mark.parametrize(
    ("scene", "question", "without"),
    [
        (PETS, "Is the dog the same color as the animal?", {"sinkhorn_iterations": 0}),
        (TWINS, "Is the dog on the sofa the same color as the other dog?", {"sinkhorn_iterations": 0}),
        (TWINS, "Is the dog on the sofa the same color as the other dog?", {"consensus_rounds": 0}),
    ],
)
def test_contrasted_mentions_are_different_objects(scene, question, without):
    prediction = mgn.load().ask(scene, question)
    assert (prediction.answer, prediction.warning) == ("no", None)
    assert with_settings(**without).ask(scene, question).answer != "no"


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("exist(intersect(the(filter[dog](scene)), the(filter[animal](scene))))", "yes"),
        ("greater_than(count(the(filter[animal](scene))), count(the(filter[dog](scene))))", "yes"),
    ],
)
def test_mentions_that_are_not_contrasted_may_share_an_object(program, answer):
    model = mgn.load()
    assert model.run(mgn.parse_program(program, model.worlds[-1]), mgn.load_scene(PETS)).answer == answer


@pytest.mark.parametrize(
    ("scene", "question"),
    [
        (
            [*PETS, ("dog", "on", "sofa"), ("cat", "on", "armchair")],
            "Is the dog the same color as the animal on the sofa?",
        ),
        ([("car", "is", "red"), ("taxi", "is", "blue")], "Is the car the same color as the red vehicle?"),
    ],
)
def test_two_descriptions_of_one_object_are_not_driven_apart(scene, question):
    prediction = mgn.load().ask(scene, question)
    assert (prediction.answer, prediction.warning) == ("yes", None)


def test_the_scene_decides_what_a_phrase_attaches_to(monkeypatch):
    model, question = mgn.load(), "Is there a cup on a table near a lamp?"
    scenes = [
        [("cup", "on", "table"), last]
        for last in (("cup", "near", "lamp"), ("table", "near", "lamp"), ("lamp",))
    ]
    assert [model.ask(scene, question).answer for scene in scenes] == ["yes", "yes", "no"]

    fuse = model.network.fuse
    monkeypatch.setattr(model.network, "fuse", lambda *given: Fusion(*(0 * part for part in fuse(*given))))
    assert "no" in [model.ask(scene, question).answer for scene in scenes[:2]]
