import gzip
import itertools
import json
import math
import random
from collections import Counter
from dataclasses import replace

import pytest
import torch

import mgn
from executor.soft.arguments import Arguments
from executor.soft.evidence import Evidence, exact_evidence
from executor.soft.executor import SoftResults
from executor.soft.scenes import SceneArrays, SceneBatch
from mgn import Scene, SceneObject
from programs.operations import built_in
from tests.executor.samples import random_program, random_scene

NAMES, COLORS, SHAPES, RELATIONS = ("cat", "dog", "mat"), ("red", "blue"), ("round", "flat"), ("on", "near")
WORLD = replace(mgn.OPEN, classes={"color": COLORS, "shape": SHAPES, "animal": NAMES[:2]})

OPEN_OPERATIONS = {
    *("scene", "filter", "exclude", "the", "subjects", "objects", "sharing", "union", "intersect", "relate"),
    *("unique", "same", "exist", "and", "or", "not", "alike", "uniform", "less_than", "greater_than"),
    *("count", "equal", "query", "describe", "choose", "relation", "common"),
}


def open_scene(rng):
    count = rng.randint(0, 5)
    objects = [
        SceneObject({"name": rng.choice(NAMES)}, labels=rng.sample(COLORS + SHAPES, rng.randint(0, 3)))
        for _ in range(count)
    ]
    pairs = itertools.permutations(range(count), 2)
    return Scene(
        tuple(objects), edges=[(i, rng.choice(RELATIONS), j) for i, j in pairs if rng.random() < 0.5]
    )


def open_program(rng, kind, depth):
    """Any well-typed program. Capitals stand for inputs, and other letters for arguments."""
    forms = {
        "S": "filter_name[n](S) filter[l](S) exclude[l](S) the(S) subjects[r](S) objects[r](S) sharing[k](S) "
        "union(S,S) intersect(S,S) relate[r](unique(S)) same_name(unique(S)) scene scene",
        "B": "exist(S) and(B,B) or(B,B) not(B) alike[k](S,S) uniform[k](S) less_than(count(S),count(S)) "
        "greater_than(count(S),count(S)) equal_name(query_name(unique(S)),query_name(unique(S)))",
        "W": "describe[k](S) choose[l|l](S) relation[r|r](S,S) common[k|k](S,S) count(S) unique(S)",
    }
    words = {"n": (*NAMES, "animal"), "l": COLORS + SHAPES, "r": RELATIONS, "k": ("name", "color", "shape")}
    form = rng.choice(forms[kind].split()) if depth else {"S": "scene", "B": "exist(scene)"}[kind]
    written = ""
    for before, letter in itertools.pairwise(f" {form}"):
        if letter in "SB":
            written += open_program(rng, letter, depth - 1)
        else:
            written += rng.choice(words[letter]) if before in "[|" else letter
    return written


def test_on_certain_closed_scenes_every_function_is_the_interpreters():
    rng = random.Random(0)
    programs = [random_program(rng, compiled=False) for _ in range(9000)]
    programs += [mgn.parse_program("closer(#0, #1, #2)")] * 20  # few random ones find three single objects
    scenes = [random_scene(rng, rng.randint(0, 6)) for _ in programs]
    # Soft execution is slow, so beyond the first thousand, only runs that reach a rare operation are kept.
    exact, reached = [], Counter()
    for run in map(mgn.execute, programs, scenes):
        operations = {step.operation for step in run.program.steps[: len(run.values)]}
        if len(exact) < 1000 or any(reached[operation] < 40 for operation in operations):
            exact.append(run)
            reached.update(operations)
    soft = mgn.execute_soft([run.program for run in exact], [run.scene for run in exact])
    assert [run.values for run in soft] == [run.values for run in exact]
    unreached = {operation.name for operation in built_in().values()} - set(reached) - OPEN_OPERATIONS
    assert unreached == {"unsayable", "with_most", "enclosed_by"}  # nothing here belongs to anything
    assert all(str(run).count("\n") == len(run.program) for run in soft)  # each has a trace


def test_on_certain_open_scenes_it_is_the_interpreter():
    rng = random.Random(0)
    programs = [open_program(rng, rng.choice("SBWW"), rng.randint(1, 4)) for _ in range(3000)]
    scenes = [open_scene(rng) for _ in programs]
    soft = mgn.execute_soft(programs, scenes, WORLD)
    exact = [mgn.execute(*pair, WORLD) for pair in zip(programs, scenes, strict=True)]
    assert [(run.values, run.error) for run in soft] == [(run.values, run.error) for run in exact]
    reached = {step.operation for run in exact for step in run.program.steps[: len(run.values)]}
    assert reached == OPEN_OPERATIONS and 300 < sum(run.answer is None for run in exact) < 2000


def test_on_clevr_it_is_the_interpreter_and_certain():
    scenes = mgn.make_scenes(40)
    programs = [question.program for question in mgn.make_questions(scenes)]
    chosen = [scenes[index // 10 if index % 2 else index % 40] for index in range(len(programs))]
    soft = mgn.execute_soft(programs, chosen)
    assert [run.values for run in soft] == [
        mgn.execute(*pair).values for pair in zip(programs, chosen, strict=True)
    ]
    assert {(run.answer is None, run.probability) for run in soft} == {(True, 0), (False, 1)}


def test_it_gives_the_official_engines_answers_and_refusals(data):
    cases = json.loads(gzip.decompress((data / "clevr/executor_cases.json.gz").read_bytes()))
    cases = cases["questions"] if isinstance(cases, dict) else cases
    scenes = mgn.read_scenes(data / "clevr/CLEVR_val_scenes.json")
    runs = mgn.execute_soft(
        [case["program"] for case in cases], [scenes[case["image_index"]] for case in cases]
    )
    spelt = {True: "yes", False: "no", None: None}
    expected = [str(a) if type(a) in (int, str) else spelt[a] for a in (case["answer"] for case in cases)]
    assert [run.answer for run in runs] == expected


@pytest.mark.parametrize(
    "program",
    [
        "count(filter[red](scene))",
        "exist(exclude[round](filter[red](scene)))",
        "query_name(unique(filter[red](scene)))",
        "greater_than(count(filter[red](scene)), count(filter[round](scene)))",
        "all(filter[red](scene), filter[round](scene))",
        "only(filter[red](scene), filter[round](scene))",
        "most(filter[red](scene), filter[round](scene))",
        "add(count(filter[red](scene)), times[2](count(filter[round](scene))))",
        "at_least(count(filter[red](scene)), number[2])",
        "exist(filter_name[mat](with_exactly(number[1], filter[red](scene))))",
        "exist(filter_name[mat](with_at_least(number[2], filter[red](scene))))",
        "exist(filter_name[mat](with_at_most(number[1], filter[red](scene))))",
        "count(union(filter[red](scene), subjects[on](filter_name[mat](scene))))",
    ],
)
def test_the_probability_is_that_of_all_the_scenes_that_could_be(program):
    chances = [0.9, 0.2, 0.1, 0.3, 0.6, 0.45, 0.7, 0.25]

    def scene(p):
        objects = [
            SceneObject({"name": name}, labels={"red": p[i], "round": p[3 + i]})
            for i, name in enumerate(NAMES)
        ]
        return Scene(tuple(objects), edges=[(0, "on", 2, p[6]), (1, "on", 2, p[7])])

    shares = Counter()
    for truths in itertools.product((0, 1), repeat=len(chances)):
        weight = math.prod(p if true else 1 - p for p, true in zip(chances, truths, strict=True))
        shares[mgn.execute(program, scene(truths), WORLD).answer] += weight
    del shares[None]
    (run,) = mgn.execute_soft([program], [scene(chances)], WORLD)
    assert (run.answer, run.probability) == (shares.most_common(1)[0][0], pytest.approx(max(shares.values())))
    assert "(0.90)" in str(run)


def test_the_takes_the_best_of_weak_candidates_and_the_trace_shows_it():
    objects = [
        SceneObject({"name": name}, labels={"red": p})
        for name, p in zip(NAMES, (0.1, 0.45, 0.2), strict=True)
    ]
    (run,) = mgn.execute_soft(["describe[name](the(filter[red](scene)))"], [Scene(tuple(objects))], WORLD)
    assert run.values[1:] == [[1], [1], "dog"] and "(0.45)" in str(run)


def weakly_red(program, chances, least_support):
    objects = [SceneObject({"name": name}, labels={"red": p}) for name, p in zip(NAMES, chances, strict=True)]
    programs, batch = [mgn.parse_program(program, WORLD)], SceneBatch([SceneArrays(Scene(tuple(objects)))])
    arguments = list(map(Arguments, programs))
    results = SoftResults(programs, arguments, batch, exact_evidence(arguments, batch), least_support)
    return results.executions[0].answer


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("describe[name](the(filter[red](scene)))", "dog"),
        ("describe[name](filter[red](scene))", "dog"),
        ("choose[red|blue](scene)", "red"),
        ("query_name(unique(filter[red](scene)))", None),
        ("all(filter[red](scene), scene)", None),
        ("exactly(number[1], filter[red](scene))", None),
    ],
)
def test_the_least_support_is_only_for_steps_that_take_their_value_for_granted(program, answer):
    assert weakly_red(program, (0.0, 0.2, 0.0), least_support=0.02) == answer
    assert weakly_red(program, (0.0, 0.2, 0.0), least_support=0.5) is None


def test_describe_takes_the_first_in_the_alphabet_of_words_that_are_as_good():
    assert weakly_red("describe[name](filter[red](scene))", (0.99, 0.99, 0.99), 0.5) == "cat"
    assert weakly_red("describe[name](filter[red](scene))", (0.97, 0.99, 0.98), 0.5) == "dog"


def test_gradients_pass_gradcheck():
    rng, programs, scenes = random.Random(1), [], []
    while {step.operation for program in programs for step in program.steps} != OPEN_OPERATIONS:
        program, scene = mgn.parse_program(open_program(rng, rng.choice("BW"), 2), WORLD), open_scene(rng)
        new = {step.operation for step in program.steps} - {
            s.operation for old in programs for s in old.steps
        }
        if new and len(scene.objects) == 3:
            programs.append(program)
            scenes.append(scene)
    batch, arguments = SceneBatch(list(map(SceneArrays, scenes))), list(map(Arguments, programs))
    exact = exact_evidence(arguments, batch)
    torch.manual_seed(0)
    given = [
        (0.05 + 0.2 * torch.rand_like(part)).double().requires_grad_()
        for part in (exact.labels, exact.relations)
    ]
    answers = [run.answer for run in SoftResults(programs, arguments, batch, Evidence(*given), 0).executions]

    def outputs(labels, relations):
        results = SoftResults(programs, arguments, batch, Evidence(labels, relations))
        return results.values, results.likelihood(answers)

    assert outputs(*given)[1].count_nonzero() > len(programs) / 2
    assert torch.autograd.gradcheck(outputs, given, fast_mode=True)


def test_gradients_pass_through_a_function_that_has_no_rule():
    scene = random_scene(random.Random(0), 4)
    programs = [mgn.parse_program("query_shape(extreme[left](filter_size[large](scene)))")]
    batch, arguments = SceneBatch([SceneArrays(scene)]), list(map(Arguments, programs))
    exact = exact_evidence(arguments, batch)
    torch.manual_seed(0)
    labels = (0.05 + 0.2 * torch.rand_like(exact.labels)).double().requires_grad_()

    def values(labels):
        return SoftResults(programs, arguments, batch, Evidence(labels, exact.relations.double())).values[2]

    assert torch.autograd.gradcheck(values, [labels])
    assert torch.autograd.grad(values(labels)[0], labels)[0].any()


def test_a_callers_function_runs_through_the_interpreter_and_a_closed_scene_must_have_what_is_asked():
    @mgn.function(inputs=("set",), output="set")
    def the(scene, objects):
        return objects[:1]

    scene = mgn.make_scenes(1)[0]
    assert mgn.execute_soft(["count(the(scene))"], [scene], mgn.CLEVR.with_functions(the))[0].answer == "1"
    with pytest.raises(mgn.InputError, match="'left', which the scene does not have"):
        mgn.execute_soft(["relate[left](unique(scene))"], [replace(scene, relationships={})])
