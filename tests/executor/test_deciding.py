"""The objects that decided an answer, and soft traces in which each step follows from its inputs."""

import random

import pytest

import mgn
from executor.debug.consistency import consistent
from executor.debug.deciding import decision_of
from executor.scene import Scene, SceneObject
from programs.world import OPEN

NAMES = "cat", "sofa", "sofa", "dog", "table", "cat"
COLORS = "black", "red", "red", "white", "brown", "white"
ROOM = Scene(
    tuple(
        SceneObject({"name": name}, labels=[color], box=(10 * place, 0, 12 * place + 5, 5))
        for place, (name, color) in enumerate(zip(NAMES, COLORS, strict=True))
    ),
    edges=((0, "on", 2), (3, "under", 4), (5, "on", 4)),
)
CATS, SOFAS, DOGS = (f"filter_name[{name}](scene)" for name in ("cat", "sofa", "dog"))


@pytest.mark.parametrize(
    ("program", "objects", "references"),
    [
        (f"exist(filter_name[cat](subjects[on]({SOFAS})))", (0, 2), ()),
        (f"exist(filter_name[dog](subjects[on](the({SOFAS}))))", (1, 2, 3), ()),
        ("exist(filter_name[bird](scene))", (), ()),
        (f"exist(filter_name[cat](the({DOGS})))", (3,), ()),
        (f"describe[name](objects[on](filter[black]({CATS})))", (2,), (0,)),
        (f"count(subjects[on]({SOFAS}))", (0,), (2,)),
        ("query_name(extreme[large](scene))", (5,), ()),
        (f"query_name(nearest({CATS}, {DOGS}))", (5,), (3,)),
        (f"all({CATS}, filter[white](scene))", (0,), ()),
        (f"all({SOFAS}, filter[red](scene))", (1, 2), ()),
        (f"and(exist({SOFAS}), exist(filter[black]({DOGS})))", (3,), ()),
        (f"or(exist({SOFAS}), exist(filter[black]({DOGS})))", (1, 2), ()),
        (f"greater_than(count({CATS}), count({DOGS}))", (0, 3, 5), ()),
        (f"choose[black|green]({CATS})", (0,), ()),
        (f"where({DOGS})", (3,), (4,)),
        (f"query_name(unique({CATS}))", (0, 5), ()),
    ],
)
def test_only_the_objects_that_the_answer_rests_on_are_kept(program, objects, references):
    for execution in (mgn.execute(program, ROOM, OPEN), *mgn.execute_soft([program], [ROOM], OPEN)):
        assert decision_of(execution) == (objects, references)


def uncertain(cats, edges=(), parsed=False):
    objects = [SceneObject(labels={"cat": chance}) for chance in cats]
    return Scene((*objects, SceneObject(labels=["sofa"])), edges=edges, parsed=parsed)


def test_of_a_photographs_candidates_only_the_likeliest_is_a_witness():
    edges = [(cat, "on", 3, chance) for cat, chance in enumerate((0.8, 0.95, 0.9))]
    program = "exist(filter[cat](subjects[on](filter[sofa](scene))))"
    for parsed, objects in ((False, (0, 1, 2, 3)), (True, (1, 3))):
        (execution,) = mgn.execute_soft([program], [uncertain([0.9] * 3, edges, parsed)], OPEN)
        assert decision_of(execution).objects == objects


def test_a_trace_lists_the_weak_object_that_a_later_step_took():
    scene = uncertain([1, 1], [(0, "on", 2, 0.3), (1, "on", 2, 0.45)])
    (execution,) = mgn.execute_soft(["exist(subjects[on](filter[sofa](scene)))"], [scene], OPEN)
    assert execution.values[-2:] == [[], True]
    assert "1 object: #1 cat (0.45)" in str(execution) and "no objects" not in execution._repr_html_()


def test_each_step_of_a_soft_trace_follows_from_its_inputs():
    rng, found = random.Random(0), "filter[cat](subjects[on](filter[sofa](scene)))"
    programs = [f"{outer}({found})" for outer in ("count", "exist", "the", "unique")] * 50
    scenes = [
        uncertain([rng.random() ** 0.5 for _ in range(4)], [(i, "on", 4, rng.random()) for i in range(4)])
        for _ in programs
    ]

    def follows(execution):
        *_, related, cats, result = execution.values
        last = execution.program.steps[-1]
        if last.operation == "the":
            return set(result) <= set(cats) <= set(related)
        return set(cats) <= set(related) and last.meaning(execution.scene, last, cats) == result

    answered = [run for run in mgn.execute_soft(programs, scenes, OPEN) if run.answer is not None]
    assert not all(map(follows, answered))
    assert all(follows(consistent(run)) and consistent(run).answer == run.answer for run in answered)


def test_a_trace_lists_the_weak_object_that_hides_another():
    cats = [SceneObject(labels={"cat": 0.4}, box=(place, 5, place + 8, 20)) for place in (0, 10, 20)]
    scene = Scene((*cats, SceneObject(labels=["sofa"], box=(0, 0, 28, 10))))
    (execution,) = mgn.execute_soft(["hidden_by(filter[cat](scene))"], [scene], OPEN)
    assert execution.values[1:] == [[], [3]] and consistent(execution).values[1:] == [[0], [3]]
