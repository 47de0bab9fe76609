import random

import pytest

import mgn
from executor.debug.comparison import compare
from executor.debug.pairing import pair_objects
from executor.scene import Scene, SceneObject
from tests.executor.samples import ROW, random_program, random_scene, scene_of

RED, LARGE, CUBES = "filter_color[red](scene)", "filter_size[large](scene)", "filter_shape[cube](scene)"
GREEN = "unique(filter_color[green](scene))"


def programs(first, second):
    return compare(mgn.execute(first, ROW), mgn.execute(second, ROW))


def as_parsed(scene, order, misread=None):
    """The objects in another order, a little out of place."""
    descriptions = [(misread or {}).get(index, str(scene.objects[index])) for index in order]
    return scene_of(descriptions, [tuple(x + 0.01 for x in scene.objects[index].position) for index in order])


@pytest.mark.parametrize(
    ("first", "second", "parting"),
    [
        (f"count({RED})", f"count({RED})", None),
        (f"count({RED})", f"count({CUBES})", None),
        (f"filter_size[large]({RED})", f"filter_color[red]({LARGE})", None),
        (f"union({RED}, {LARGE})", f"union({LARGE}, {RED})", None),
        (f"less_than(count({RED}), count(scene))", f"greater_than(count(scene), count({RED}))", None),
        (f"count({RED})", "count(filter_shape[sphere](scene))", (1, 1)),
        (f"count({RED})", f"exist({RED})", (2, 2)),
        (f"count(relate[left]({GREEN}))", f"count(filter_size[small](relate[right]({GREEN})))", (3, 3)),
        (f"unique(filter_color[red]({LARGE}))", f"unique({RED})", (1, 1)),
        (f"less_than(count({RED}), count(scene))", f"less_than(count(scene), count({RED}))", (1, 0)),
        ("query_color(unique(scene))", "count(scene)", (1, 1)),
        (f"count({RED})", f"query_size({GREEN})", (1, 1)),
    ],
)
def test_where_two_programs_part(first, second, parting):
    assert programs(first, second).parting == parting


def test_the_summary_names_both_steps_and_the_objects():
    assert programs(f"count(filter_size[large]({RED}))", f"count({RED})").summary == (
        "The runs part at step 2 (filter_size[large]) of first and step 1 (filter_color[red]) of second: "
        "only second has #1 small red rubber cube."
    )
    assert programs("unique(scene)", f"unique({RED})").summary.startswith("The runs part at step 0")
    assert programs("count(scene)", f"less_than(count(scene), count({RED}))").summary == (
        "The runs part after step 1 (count): first ends with 5, but second goes on."
    )
    assert programs("unique(scene)", "unique(scene)").summary == "Both runs fail."


def test_runs_with_different_answers_always_part():
    rng = random.Random(0)
    for _ in range(1500):
        first, second = (mgn.execute(random_program(rng), ROW) for _ in range(2))
        comparison = compare(first, second)
        assert comparison.parting or first.answer == second.answer
        assert not comparison.summary.endswith(": .")


def test_the_order_of_objects_is_no_difference():
    rng = random.Random(1)
    for _ in range(200):
        scene, program = random_scene(rng, 6), random_program(rng)
        shuffled = as_parsed(scene, rng.sample(range(6), 6))
        assert compare(mgn.execute(program, scene), mgn.execute(program, shuffled)).parting is None


@pytest.mark.parametrize(
    ("parsed", "summary"),
    [
        (
            as_parsed(ROW, [4, 3, 2, 1, 0], {1: "small brown rubber cube"}),
            "step 1 (filter_color[red]): only gold has #1 small red rubber cube "
            "(#1 is #3 small brown rubber cube in parsed).",
        ),
        (
            as_parsed(ROW, [4, 3, 2, 0]),
            "step 0 (scene): only gold has #1 small red rubber cube (#1 is missing from parsed).",
        ),
    ],
)
def test_one_program_on_two_scenes(parsed, summary):
    runs = [mgn.execute(f"count({RED})", scene) for scene in (ROW, parsed)]
    assert compare(*runs, ("gold", "parsed")).summary == f"The runs part at {summary}"


def test_objects_without_positions_pair_by_their_attributes():
    bare = Scene(tuple(SceneObject(ROW.objects[index].attributes) for index in (2, 4, 0)), {})
    assert pair_objects(ROW, bare) == {2: 0, 4: 1, 0: 2}
