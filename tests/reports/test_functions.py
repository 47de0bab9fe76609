import pytest

import mgn
from executor.closing import world_of
from mgn.datasets.worlds import usual_worlds
from mgn.experiments.demo import GRAPH
from mgn.reports.functions import MEANINGS, list_functions
from programs.operations import built_in

ONLY_FOR_MODELS = {"foreign", "unsayable"}


def test_every_operation_is_described():
    described = {name for meanings in MEANINGS.values() for name in meanings}
    assert described == {operation.name for operation in built_in().values()} - ONLY_FOR_MODELS


@pytest.mark.parametrize("kind", ["shapes", "room"])
def test_each_function_of_the_world_has_an_example_and_most_have_an_answer(kind):
    scene = mgn.load_scene(GRAPH) if kind == "room" else mgn.make_scenes(1)[0]
    world = world_of(scene, usual_worlds())
    listed = [function for topic in list_functions(scene, world).values() for function in topic]
    known = {function.operation for function in world.catalogue.functions} - ONLY_FOR_MODELS
    assert {function.name for function in listed} >= known
    runs = [mgn.execute(function.example, scene, world) for function in listed]
    assert [run.program.steps[-1].operation for run in runs] == [function.name for function in listed]
    assert sum(run.answer is not None for run in runs) > 0.8 * len(runs)
