"""What a scene graph implies without stating it."""

import random
from dataclasses import replace

import pytest

import mgn
from executor.soft.implied import implied_facts

GQA = mgn.read_world("gqa")


def scene_of(edges, boxes=(None, None), labels=((), ())):
    objects = (
        mgn.SceneObject({"name": "thing"}, box=box, labels=own)
        for box, own in zip(boxes, labels, strict=True)
    )
    return mgn.Scene(tuple(objects), edges=edges)


def implied_edges(scene, world=GQA):
    return {edge[:3] for edge in implied_facts(scene, world).edges if edge.probability > 0.5}


@pytest.mark.parametrize(
    ("stated", "converses"),
    [
        ("above", {"below", "beneath", "underneath"}),
        ("on", {"under"}),
        ("near", {"near"}),
        ("holding", {"held by"}),
        ("bitten by", {"bitten"}),
        ("sits by", set()),
        ("chasing", set()),
    ],
)
def test_a_relation_holds_the_other_way_round_as_its_converses(stated, converses):
    assert implied_edges(scene_of([(0, stated, 1)])) == {(1, converse, 0) for converse in converses}


def test_a_world_declares_its_own_converses_for_both_directions():
    world = replace(mgn.OPEN, converses={"parent of": "child of"})
    assert implied_edges(scene_of([(0, "parent of", 1)]), world) == {(1, "child of", 0)}
    assert implied_edges(scene_of([(0, "child of", 1)]), world) == {(1, "parent of", 0)}
    assert implied_edges(scene_of([(0, "above", 1)]), world) == set()


def test_a_closed_world_has_converses_only_among_its_relations():
    with pytest.raises(mgn.InputError, match="no relation 'north'"):
        replace(mgn.CLEVR, converses={"left": "north"})


def test_what_is_under_a_wider_thing_does_not_bear_it():
    small, wide = (40, 50, 60, 90), (0, 0, 100, 60)
    assert (1, "on", 0) not in implied_edges(scene_of([(0, "under", 1)], (small, wide)))
    assert (1, "on", 0) in implied_edges(scene_of([(0, "under", 1)], ((0, 50, 100, 90), (40, 0, 60, 55))))


def test_a_posture_goes_from_an_edge_to_a_label_and_back():
    facts = implied_facts(scene_of([(0, "sitting on", 1)]), GQA)
    assert [(item, label.value) for item, label in facts.labels] == [(0, "sitting")]
    assert (0, "standing in", 1) in implied_edges(scene_of([(0, "in", 1)], labels=(["standing", "tall"], [])))


def test_boxes_that_lie_apart_are_ordered_and_nested_ones_are_not():
    rng = random.Random(0)
    for _ in range(200):
        corners = [(rng.uniform(0, 100), rng.uniform(0, 100)) for _ in range(2)]
        first, second = ((x, y, x + rng.uniform(1, 60), y + rng.uniform(1, 60)) for x, y in corners)
        found = implied_facts(scene_of([], (first, second)), GQA).from_boxes
        for axis, (before, after) in enumerate(
            (("to the left of", "to the right of"), ("higher than", "lower than"))
        ):
            assert found[before][0, 1] == found[after][1, 0]
            if first[axis + 2] < second[axis]:
                assert found[before][0, 1] > 0.5 > found[after][0, 1]
            if second[axis] < first[axis] and first[axis + 2] < second[axis + 2]:
                assert found[before][0, 1] == found[after][0, 1] == 0


def test_an_edge_overrules_the_boxes_along_its_own_axis():
    found = implied_facts(
        scene_of([(0, "to the right of", 1)], ((0, 0, 9, 9), (20, 20, 29, 29))), GQA
    ).from_boxes
    assert found["to the left of"][0, 1] == 0 and found["higher than"][0, 1] > 0.5
