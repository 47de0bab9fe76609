"""The functions for logic, numbers and space, on a scene whose answers can be read off a sketch."""

from dataclasses import replace

import pytest

import mgn
from programs.shorthand import expand
from tests.executor.samples import scene_of

RIGHT, BEHIND = (mgn.CLEVR.relations[name].direction for name in ("right", "behind"))
# Each object, with how far it is to the right and behind.
PLACES = {
    "large red metal cube": (-3.0, 0.0),
    "small red rubber sphere": (0.0, 0.3),
    "small blue rubber sphere": (3.0, 1.0),
    "large green metal cylinder": (0.4, -1.0),
    "small red rubber cylinder": (1.5, 4.0),
}


def scene_at(places):
    positions = [
        (x * RIGHT[0] + y * BEHIND[0], x * RIGHT[1] + y * BEHIND[1], 0.7 if "large" in words else 0.35)
        for words, (x, y) in places
    ]
    return scene_of([words for words, _ in places], positions)


SCENE = scene_at(PLACES.items())


def run(shorthand, scene=SCENE):
    return mgn.execute(expand(shorthand, mgn.CLEVR).program, scene)


@pytest.mark.parametrize(
    ("shorthand", "answer"),
    [
        ("without(red, cube)", "{#1, #4}"),
        ("among(cube, red)", "yes"),
        ("among(cube, blue)", "no"),
        ("all(sphere, small)", "yes"),
        ("all(cylinder, small)", "no"),
        ("all(yellow, small)", None),
        ("only(large, metal)", "yes"),
        ("only(cube, metal)", "no"),
        ("color(either(cube, red, blue))", "red"),
        ("color(either(cube, green, blue))", None),
        ("exist(foreign)", "no"),
        ("shared_size(sphere)", "small"),
        ("shared_color(sphere)", None),
        ("all_same_material(sphere)", "yes"),
        ("all_same_material(cylinder)", "no"),
        ("repeated_shape(scene)", "{#1, #2, #3, #4}"),
        ("like_color(sphere)", "{#0, #4}"),
        ("unlike_color(cube)", "{#2, #3}"),
        ("identical(scene)", "{}"),
        ("alike_in(pair(cube, green))", "size and material"),
        ("alike_in(pair(cube, blue))", "nothing"),
        ("differ_in(sphere)", "color"),
        ("add(count(red), times[3](count(sphere)))", "9"),
        ("subtract(count(red), count(blue))", "2"),
        ("subtract(count(blue), count(red))", None),
        ("difference(count(blue), count(red))", "2"),
        ("and(at_least(count(red), 3), at_most(count(red), 3))", "yes"),
        ("or(at_least(count(red), 4), at_most(count(red), 2))", "no"),
        ("even(count(sphere))", "yes"),
        ("exactly(2, sphere)", "{#1, #2}"),
        ("exactly(2, red)", None),
        ("most(scene, red)", "yes"),
        ("most(sphere, red)", "no"),
        ("half(sphere, red)", "yes"),
        ("shared_shape(more(cube, sphere))", "sphere"),
        ("shared_shape(fewer(cube, sphere))", "cube"),
        ("more(cylinder, sphere)", None),
        ("distinct_color", "3"),
        ("shared_color(commonest_color)", "red"),
        ("shared_shape(commonest_shape)", None),
        ("shared_shape(rarest_shape)", "cube"),
        ("extreme[left]", "#0"),
        ("extreme[right]", "#2"),
        ("extreme[front]", "#3"),
        ("extreme[behind]", "#4"),
        ("extreme[large](cylinder)", "#3"),
        ("extreme[small](intersect(red, sphere))", "#1"),
        ("extreme[small](sphere)", "#2"),  # the farther looks smaller
        ("extreme[middle]", "#1"),
        ("extreme[hidden]", "#1"),
        ("extreme[left](yellow)", None),
        ("nth[left](2, scene)", "#1"),
        ("first[large](2, scene)", "{#0, #3}"),
        ("larger(blue)", "{#0, #3}"),
        ("smaller(blue)", "{}"),
        ("subjects[left](sphere)", "{#0, #1, #3, #4}"),
        ("relate_all[left](sphere)", "{#0}"),
        ("side[behind](cylinder)", "{#4}"),
        ("directly[right](scene, cube)", "#1"),
        ("nearest(scene, green)", "#1"),
        ("farthest(scene, cube)", "#2"),
        ("closer(green, cube, blue)", "yes"),
        ("near(green)", "{#1}"),
        ("touching(green)", "{}"),
        ("together(scene)", "{#1, #3}"),
        ("between(pair(cube, blue))", "{#1, #3}"),
        ("hidden_by(green)", "{#1}"),
        ("hiding(sphere)", "{#3}"),
        ("extreme[top]", "#4"),
        ("extreme[bottom]", "#3"),
        ("extreme[tall](cylinder)", "#3"),
        ("extreme[wide](cylinder)", "#3"),
        ("extreme[short](cylinder)", "#4"),
        ("where(cube)", "left"),
        ("where(green)", "middle"),
        ("where(blue)", "right"),
        ("where(yellow)", None),
        ("list_color(small)", "blue, red"),
        ("list_shape(yellow)", "nothing"),
        ("belonging_to(cube)", "{}"),
    ],
)
def test_each_function(shorthand, answer):
    assert run(shorthand).answer == answer


def test_of_two_that_tie_neither_is_first():
    twins = scene_at([("small red metal cube", (-1, 0)), ("small red metal cube", (-1, 0))])
    assert run("extreme[left]", twins).answer is run("nth[left](2, scene)", twins).answer is None
    assert run("identical", twins).answer == "{#0, #1}"


def test_without_positions_the_relationships_give_the_order_and_a_distance_is_refused():
    bare = replace(SCENE, objects=tuple(replace(item, position=None) for item in SCENE.objects))
    assert [run(f"extreme[{order}]", bare).answer for order in ("left", "behind", "large")] == [
        "#0",
        "#4",
        None,
    ]
    program = expand("nearest(scene, cube)", mgn.CLEVR).program
    for execute in (lambda: mgn.execute(program, bare), lambda: mgn.execute_soft([program], [bare])):
        with pytest.raises(mgn.InputError, match="lacks their 3d_coords"):
            execute()


def test_left_and_right_are_as_the_official_pixels_have_them(data):
    for scene in list(mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json").values())[:100]:
        columns = [item.pixel_coords[0] for item in scene.objects]
        if columns.count(min(columns)) == 1:
            assert run("extreme[left]", scene).values[-1] == columns.index(min(columns))


def test_the_batch_engine_hands_them_to_the_interpreter():
    program = expand("color(extreme[left])", mgn.CLEVR).program
    assert mgn.pack([program, "alike_in(filter[metal](scene))"], [SCENE] * 2).run().answers == [
        "red",
        "size and material",
    ]
