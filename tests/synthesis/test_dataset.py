import math
import random
import re
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import pytest

import mgn
from executor.interpreter import run
from executor.library import clevr
from mgn.synthesis.camera import Camera
from mgn.synthesis.dataset import make_closure_tests, make_data, make_questions, make_scenes
from mgn.synthesis.scenes import make_scene
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.program import Program
from programs.world import World

KITCHEN = mgn.read_world(Path(__file__).parents[2] / "examples/kitchen.json")


@pytest.fixture(scope="module", params=[CLEVR, KITCHEN], ids=["clevr", "kitchen"])
def made(request):
    world = request.param
    scenes = make_scenes(100, world)
    tests = make_closure_tests(list(scenes.values())[:30], world=world)
    return world, scenes, make_questions(scenes, world=world), tests


def structure(program):
    """The program without its filters, attributes and relations' names."""
    return " ".join(step.operation for step in program.steps if step.operation != "filter")


def test_scenes_follow_clevrs_rules():
    scenes = make_scenes(80).values()
    assert {len(scene.objects) for scene in scenes} == set(range(3, 11))
    for scene in scenes:
        for item in scene.objects:
            x, y, z = item.position
            assert max(abs(x), abs(y)) <= 3 and z == {"large": 0.7, "small": 0.35}[item.attributes["size"]]
        for (x, y, r), (u, v, s) in combinations([item.position for item in scene.objects], 2):
            assert math.hypot(x - u, y - v) >= r + s + 0.25
            assert (
                min(abs(0.6563 * (x - u) + 0.7545 * (y - v)), abs(0.7545 * (x - u) - 0.6563 * (y - v)))
                > 0.399
            )


@pytest.mark.parametrize(("palette", "cubes", "cylinders"), [("A", 0, 1), ("B", 1, 0)])
def test_palettes(palette, cubes, cylinders):
    halves = {"gray", "blue", "brown", "yellow"}, {"red", "green", "purple", "cyan"}
    colors = defaultdict(set)
    for scene in make_scenes(40, palette=palette).values():
        for item in scene.objects:
            colors[item.attributes["shape"]].add(item.attributes["color"])
    assert colors == {"cube": halves[cubes], "cylinder": halves[cylinders], "sphere": halves[0] | halves[1]}


def test_crowded_scenes_get_more_ground():
    assert len(make_scene(random.Random(0), min_objects=100, max_objects=100).objects) == 100


def test_the_camera_is_near_the_official_ones(data):
    items = [o for s in mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json").values() for o in s.objects]
    errors = [math.dist(Camera().project(item.position)[:2], item.pixel_coords[:2]) for item in items]
    assert sum(errors) / len(errors) < 7  # each official image has a jittered camera


def test_answers_are_right_and_no_relation_is_idle(made):
    world, scenes, questions, tests = made
    everything = world.catalogue.by_token["scene"]
    for question in questions + [q for some in tests.values() for q in some]:
        scene, steps, inputs = scenes.for_question(question), question.program.steps, question.program.inputs
        execution = run(question.program, scene)
        assert execution.answer == question.answer
        for index, step in enumerate(steps):
            if step.operation not in ("relate", "same"):
                continue
            first = end = index
            while inputs[first]:
                first = inputs[first][0]
            while steps[end].output == "set":  # up to the step that takes the described set
                described, end = end, next(later for later, fed in enumerate(inputs) if end in fed)
            without = run(Program((*steps[:first], everything, *steps[index + 1 :])), scene)
            assert without.values[described - (index - first)] != execution.values[described]


def test_all_kinds_occur_with_balanced_answers(made):
    _, _, questions, _ = made
    assert len(questions) == len({(q.image_index, q.program) for q in questions}) == 1000
    answers = defaultdict(Counter)
    for question in questions:
        answers[question.family][question.answer] += 1
    assert len(answers) == 86
    assert all(
        len(found) > 1 and max(found.values()) - min(found.values()) <= 2 for found in answers.values()
    )
    hops = {structure(q.program).count("relate") for q in questions if "hop" in q.family}
    operations = {step.name for q in questions for step in q.program.steps}
    of_clevr = {one.name for one in made[0].catalogue.functions if one.meaning.__module__ == clevr.__name__}
    assert hops == {0, 1, 2, 3} and operations == of_clevr - {"equal_object"}


def test_the_words_are_the_programs_filters_and_relations(made):
    world, _, questions, tests = made
    meanings = {phrase: f"relate[{name}]" for name, r in world.relations.items() for phrase in r.phrases}
    for attribute, values in world.attributes.items():
        for value in values:
            for word in world.words(attribute, value):
                meanings[word] = meanings[world.plural(word)] = f"filter_{attribute}[{value}]"
    words = re.compile(rf"\b({'|'.join(sorted(meanings, key=len, reverse=True))})\b")
    for question in questions + [q for some in tests.values() for q in some]:
        said = [meanings[word] for word in words.findall(question.question.lower().replace("how big", ""))]
        assert sorted(said) == sorted(step.token for step in question.program.steps if step.value)


def test_closure_structures_are_test_only_and_occur_nowhere_else(made):
    _, _, questions, tests = made
    held_out = [question for some in tests.values() for question in some]
    assert len(tests) == 7 and all(len(some) > 20 for some in tests.values())
    assert all(q.test_only and q.generated for q in held_out) and not any(q.test_only for q in questions)
    assert not {structure(q.program) for q in held_out} & {structure(q.program) for q in questions}


def test_closure_structures_are_those_of_the_released_tests(data):
    for test, questions in make_closure_tests(make_scenes(10)).items():
        released = mgn.read_questions(data / f"closure/{test}_val.json")
        assert {structure(q.program) for q in questions} == {structure(q.program) for q in released}


def test_a_world_with_one_attribute_and_no_relations():
    world = World({"animal": dict.fromkeys(("cat", "dog", "fox"), ())}, {})
    scenes = make_scenes(5, world, max_objects=4)
    questions = make_questions(scenes, 3, world)
    assert questions and all(run(q.program, scenes.for_question(q)).answer == q.answer for q in questions)


def test_the_seed_decides_the_files(tmp_path):
    def files(name, seed):
        make_data(tmp_path / name, 3, 3, seed=seed)
        return {p.relative_to(tmp_path / name): p.read_bytes() for p in (tmp_path / name).rglob("*.json")}

    first, other = files("first", 1), files("other", 2)
    assert first == files("again", 1) == files("first", 1)
    assert all(first[name] != other[name] for name in first.keys() & other.keys())
    assert Path("scenes/CLEVR_val_scenes.json") in first and Path("closure/or_mat_val.json") in first


def test_other_data_is_never_replaced(tmp_path):
    official = tmp_path / "questions/CLEVR_val_questions.json"
    official.parent.mkdir()
    official.write_text("official")
    with pytest.raises(InputError, match="name another folder"):
        make_data(tmp_path, 2, 2)
    assert official.read_text() == "official"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_objects": 5, "max_objects": 4}, "not 5 to 4"),
        ({"palette": "A", "world": KITCHEN}, "CLEVR's colors"),
        ({"images": True, "world": KITCHEN}, "can be rendered"),
    ],
)
def test_bad_settings_write_nothing(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        make_data(tmp_path / "out", 2, 2, **settings)
    assert not (tmp_path / "out").exists()
