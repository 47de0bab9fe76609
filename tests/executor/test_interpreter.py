import gzip
import json

import pytest

import mgn
from executor.scene import Scene, SceneError, SceneObject, spatial_relationships
from tests.executor.samples import ROW, ZOO, scene_of

GREEN = "unique(filter_color[green](scene))"
BLUE = "unique(filter_color[blue](scene))"
RED = "filter_color[red](scene)"
LARGE = "filter_size[large](scene)"


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("count(scene)", "5"),
        (RED, "{#1, #4}"),
        (GREEN, "#2"),
        (f"relate[left]({GREEN})", "{#0, #1}"),
        (f"relate[behind]({GREEN})", "{#3, #4}"),
        (f"same_material({GREEN})", "{#1, #4}"),
        (f"union({RED}, {LARGE})", "{#0, #1, #2, #4}"),
        (f"intersect({RED}, {LARGE})", "{#4}"),
        ("exist(filter_color[cyan](scene))", "no"),
        (f"exist({RED})", "yes"),
        (f"query_shape({GREEN})", "cylinder"),
        (f"equal_size(query_size({GREEN}), query_size({BLUE}))", "yes"),
        (f"equal_shape(query_shape({GREEN}), query_shape({BLUE}))", "no"),
        (f"equal_object({GREEN}, unique(filter_shape[cylinder](scene)))", "yes"),
        (f"equal_object({GREEN}, {BLUE})", "no"),
        (f"equal_integer(count({RED}), count(filter_shape[sphere](scene)))", "yes"),
        (f"less_than(count({RED}), count({LARGE}))", "yes"),
        (f"less_than(count({RED}), count({RED}))", "no"),
        (f"greater_than(count({RED}), count({LARGE}))", "no"),
        (f"greater_than(count({LARGE}), count({RED}))", "yes"),
        (f"query_color(unique({RED}))", None),
        ("query_color(unique(filter_color[cyan](scene)))", None),
    ],
)
def test_each_function(program, answer):
    assert mgn.execute(program, ROW).answer == answer
    assert mgn.pack([program], [ROW]).run().answers == [answer]


def test_a_run_keeps_the_values_up_to_the_failed_step():
    run = mgn.execute(f"query_color(unique({RED}))", ROW)
    assert (run.values, run.failed_step) == ([[0, 1, 2, 3, 4], [1, 4]], 2)
    assert mgn.execute("count(scene)", ROW).error is None


def test_an_empty_scene():
    assert mgn.execute(f"count({RED})", Scene((), {})).answer == "0"


def test_a_scene_that_lacks_what_is_asked():
    with pytest.raises(SceneError, match="asks about 'color'"):
        mgn.execute(RED, scene_of(["plain cat"], world=ZOO))
    with pytest.raises(SceneError, match="asks about 'left'"):
        mgn.execute(f"relate[left]({GREEN})", Scene(ROW.objects, {}))


@pytest.mark.parametrize("lists", [[[1]], [[1], [2]], [[0], []], [[-1], []]])
def test_relations_must_list_other_objects(lists):
    with pytest.raises(SceneError, match="the relation 'left'"):
        Scene((SceneObject({}), SceneObject({})), {"left": lists})


def test_relations_need_the_margin():
    found = spatial_relationships([(0, 0, 0), (0.1, 0, 0), (1, 5, 0)], {"east": (1, 0, 0)}, 0.2)
    assert found == {"east": ((2,), (2,), ())}


def test_the_official_engines_answers_and_refusals(data):
    with gzip.open(data / "clevr/executor_cases.json.gz") as file:
        cases = json.load(file)["questions"]
    all_scenes = mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json")
    programs = [mgn.parse_program(case["program"]) for case in cases]
    scenes = [all_scenes[case["image_index"]] for case in cases]
    expected = [case["answer"] for case in cases]
    assert len(cases) == 4500
    assert None in expected

    assert [mgn.execute(*pair).answer for pair in zip(programs, scenes, strict=True)] == expected
    batch = mgn.pack(programs, scenes)
    assert not batch.interpreted
    assert batch.run().answers == expected
