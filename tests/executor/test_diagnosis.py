import pytest

import mgn
from tests.executor.samples import ROW, scene_of

BLUE = "unique(filter_color[blue](scene))"


def error(objects, scene=ROW):
    return mgn.execute(f"unique({objects})", scene).error


def test_too_many_objects():
    assert error("filter_color[red](scene)") == (
        "step 2 (unique) needs exactly one object, but got 2 objects: #1 small red rubber cube, "
        "#4 large red rubber cube; size would tell them apart"
    )


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ("filter_shape[sphere](scene)", "size or color would tell them apart"),
        ("filter_material[rubber](scene)", "they differ in size, color and shape, but no one attribute"),
        (
            "filter_size[large](filter_shape[sphere](filter_color[red](scene)))",
            "step 2 (filter_shape[sphere]) emptied a set of 2 objects: #1 small red rubber cube, "
            "#4 large red rubber cube (shape: cube)",
        ),
        (
            f"filter_size[large](relate[left]({BLUE}))",
            "step 3 (relate[left]) found no object on that side of #0",
        ),
        (f"same_color({BLUE})", "step 3 (same_color) found no other object with the color of #0 large blue"),
        (
            "intersect(filter_color[red](scene), filter_color[blue](scene))",
            "step 4 (intersect) found no object in both {#1, #4} and {#0}",
        ),
        ("intersect(scene, filter_color[cyan](scene))", "step 2 (filter_color[cyan]) emptied a set of 5"),
        (
            "union(filter_color[brown](scene), filter_color[cyan](scene))",
            "step 1 (filter_color[brown]) emptied",
        ),
    ],
)
def test_the_cause(objects, cause):
    assert cause in error(objects)


def test_twins_an_empty_scene_and_a_crowd():
    twin = "small red metal cube"
    assert error("scene", scene_of([twin] * 2)).endswith("only a relation can tell them apart")
    assert error("filter_color[red](scene)", scene_of([])).endswith("got no objects; the scene is empty")
    assert "200 objects: #0 #1 #2 #3 #4 #5 #6 #7 #8 #9 #10 #11 ...;" in error("scene", scene_of([twin] * 200))
