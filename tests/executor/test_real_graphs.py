"""The whole language on real scene graphs, in both executors. The answers can be read off the boxes."""

import itertools
import json
import random
from dataclasses import replace

import pytest

import mgn
from mgn import Scene, SceneObject
from programs.notation import from_tokens
from programs.operations import SET, built_in

GQA = mgn.read_world("gqa")

# In a picture of 900 by 600: name, box (left, top, right, bottom), attributes, relations.
ROOM = [
    ("man", (20, 100, 160, 560), [], [("wearing", 1), ("holding", 2), ("looking at", 3)]),
    ("shirt", (40, 180, 150, 330), ["red", "white"], []),
    ("cup", (150, 300, 180, 340), ["white"], []),
    ("table", (300, 350, 700, 550), ["brown", "wood"], []),
    ("cup", (330, 355, 370, 400), ["white"], [("sitting on", 3)]),
    ("cup", (600, 360, 650, 410), ["blue"], [("on top of", 3)]),
    ("shelf", (720, 20, 860, 80), ["brown"], [("contain", 7)]),
    ("book", (740, 25, 760, 65), [], []),
    ("dog", (620, 480, 800, 590), ["black"], [("lying next to", 0), ("in front of", 3)]),
    ("ghost", None, [], []),
]
CUPS, FURNITURE = "filter_name[cup](scene)", "union(#3, #6)"


def room_record():
    objects = {}
    for index, (name, box, attributes, relations) in enumerate(ROOM):
        edges = [{"name": label, "object": str(other)} for label, other in relations]
        objects[str(index)] = {"name": name, "attributes": attributes, "relations": edges}
        if box:
            objects[str(index)] |= {"x": box[0], "y": box[1], "w": box[2] - box[0], "h": box[3] - box[1]}
    return {"objects": objects, "width": 900, "height": 600, "weather": "sunny", "location": "outdoors"}


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    path = tmp_path_factory.mktemp("room") / "graphs.json"
    path.write_text(json.dumps({"1": room_record()}), "utf-8")
    return mgn.read_scenes(path)["1"]


@pytest.fixture(scope="module")
def rewritten_room(room, tmp_path_factory):
    path = tmp_path_factory.mktemp("room") / "scenes.json"
    mgn.write_scenes(path, [room])
    (scene,) = mgn.read_scenes(path, GQA).values()
    return scene


def answer(program, scene):
    """The interpreter's, which must be the soft executor's too."""
    exact, (soft,) = mgn.execute(program, scene, GQA), mgn.execute_soft([program], [scene], GQA)
    assert soft.values == exact.values
    return exact.answer


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("extreme[left](scene)", "#0"),
        ("extreme[right](scene)", "#6"),
        ("extreme[top](scene)", "#7"),
        ("extreme[bottom](scene)", "#8"),
        ("extreme[front](union(#0, #3))", "#0"),
        ("extreme[bottom](union(#0, #3))", "#3"),
        ("extreme[behind](scene)", "#7"),
        ("extreme[large](scene)", "#3"),
        ("extreme[small](scene)", "#7"),
        ("extreme[tall](scene)", "#0"),
        (f"extreme[short]({CUPS})", "#2"),
        ("extreme[short](scene)", None),  # a cup ties with the book
        ("extreme[wide](scene)", "#3"),
        ("extreme[middle](scene)", "#4"),
        (f"extreme[middle]({CUPS})", "#4"),
        ("extreme[hidden](union(#3, #8))", "#3"),
        ("extreme[alone](union(#0, #6))", None),  # each overlaps something
        ("extreme[left](#9)", None),
        (f"nth[right](number[3], {CUPS})", "#2"),
        ("first[top](number[2], scene)", "{#6, #7}"),
        ("larger(#8)", "{#0, #3}"),
        ("smaller(#4)", "{#2, #7}"),
        ("larger(#9)", None),
        (f"nearest({CUPS}, #8)", "#5"),
        ("farthest(scene, #8)", "#1"),
        ("nearest(scene, #9)", None),
        ("closer(#4, #0, #5)", "yes"),
        ("closer(#4, #0, #9)", None),
        ("side[left](scene)", "{#0, #1, #2, #4}"),
        (f"side[right]({CUPS})", "{#5}"),
        ("side[top](scene)", "{#1, #6, #7}"),
        ("side[bottom](union(#1, #8))", "{#8}"),
        ("side[front](union(#1, #6))", "{#1}"),
        ("side[behind](scene)", "{#6, #7}"),
        (f"directly[right]({CUPS}, #2)", "#4"),
        (f"directly[to the left of]({CUPS}, #5)", "#4"),
        ("between(union(#2, #5))", "{#3, #4}"),
        ("between(union(#2, #9))", None),
        ("near(#0)", "{#8}"),  # the graph says so, however far the boxes are
        ("near(#8)", "{#0}"),
        ("near(#6)", "{#7}"),
        ("near(union(#6, #8))", "{#0, #7}"),
        ("touching(#3)", "{#4, #5, #8}"),
        ("hidden_by(#8)", "{}"),  # 7% of the table
        ("hidden_by(#1)", "{#0}"),
        ("hiding(#4)", "{}"),
        ("hiding(#0)", "{#1}"),
        ("together(union(#5, union(#6, #7)))", "{#6, #7}"),
    ],
)
def test_geometry_from_boxes(room, program, expected):
    assert answer(program, room) == expected


@pytest.mark.parametrize(
    "program",
    [
        *(f"extreme[{order}](scene)" for order in ("left", "top", "behind", "large", "tall", "middle")),
        *("larger(#0)", "side[left](scene)", "nearest(scene, #0)", "near(#2)", "touching(#0)", "where(#2)"),
    ],
)
def test_a_scene_without_geometry_is_refused(program):
    scene = Scene(
        tuple(SceneObject({"name": name}) for name in "abc"), edges=[(0, "behind", 1), (0, "by", 1)]
    )
    for execute in (mgn.execute, lambda *given: mgn.execute_soft([program], [scene], GQA)):
        with pytest.raises(mgn.InputError, match=r"scene (lacks|gives no)"):
            execute(program, scene, GQA)
    assert (answer("near(#1)", scene), answer("where(#0)", scene)) == ("{#0}", "b")


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("count(scene)", "10"),
        ("count(exclude[white](scene))", "7"),
        ("count(filter[sunny](scene))", "0"),
        ("exist(without(scene, with_at_least(number[0], scene)))", "no"),
        ("exist(exclude[ghost](exclude[left](exclude[right](scene))))", "no"),
        ("all(scene, union(#9, union(filter[left](scene), filter[right](scene))))", "yes"),
        ("only(union(#9, union(filter[left](scene), filter[right](scene))), scene)", "yes"),
        ("half(scene, filter[right](scene))", "yes"),
        ("most(scene, union(#9, filter[right](scene)))", "yes"),
        ("distinct_name(scene)", "8"),
        ("rarest_name(scene)", "{#0, #1, #3, #6, #7, #8, #9}"),
        ("count(unlike_name(#2))", "7"),
        ("list[name](scene)", "book, cup, dog, ghost, man, shelf, shirt, table"),
        ("describe[name](union(#3, filter[sunny](scene)))", "table"),
        ("describe[weather](scene)", "sunny"),
        ("describe[location](scene)", "outdoors"),
        ("choose[indoors|outdoors](scene)", "outdoors"),
        ("exist(filter[outdoors](scene))", "yes"),
        ("exist(filter[indoors](scene))", "no"),
    ],
)
def test_the_weather_and_the_location_are_no_object(room, rewritten_room, program, expected):
    assert answer(program, room) == answer(program, rewritten_room) == expected


def test_an_object_may_be_named_scene():
    assert answer("count(scene)", Scene((SceneObject({"name": "scene"}, labels=["final"]),))) == "1"


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("belonging_to(#0)", "{#1, #2}"),
        (f"belonging_to({FURNITURE})", "{#4, #5, #7}"),
        ("belonging_to(#8)", "{}"),
        ("enclosed_by(#0)", "{#1}"),  # the cup that he holds is mostly outside his box
        ("enclosed_by(union(#3, #9))", "{#4, #5}"),
        (f"owners_of({CUPS})", "{#0, #3}"),
        ("owners_of(#8)", "{}"),  # "in front of" ends in "of"
        (f"with_most(scene, {CUPS})", "{#3}"),
        ("with_most(union(#0, #3), scene)", None),
        (f"with_most(#6, {CUPS})", None),
        (f"with_fewest({FURNITURE}, {CUPS})", "{#6}"),
        (f"with_fewest(scene, {CUPS})", None),
        (f"with_fewest(filter[pink](scene), {CUPS})", None),
        (f"with_at_least(number[1], {CUPS})", "{#0, #3}"),
        (f"with_exactly(number[2], {CUPS})", "{#3}"),
        (f"with_distinct_color(number[2], {CUPS})", "{#3}"),
        (f"with_distinct_name(number[1], {CUPS})", "{#0, #3}"),
        ("with_at_most(number[1], scene)", "{#1, #2, #4, #5, #6, #7, #8, #9}"),
        (f"all({FURNITURE}, with_at_least(number[1], scene))", "yes"),
        (f"where({CUPS})", "table"),
        ("where(#8)", "man"),  # or the table, which comes later in the alphabet
        ("where(#0)", "dog"),  # and not what he is looking at
        ("where(#1)", "left"),
        ("where(#3)", "middle"),
        ("where(#6)", "right"),
        ("where(#9)", None),
        ("where(filter[pink](scene))", None),
        (f"list[color]({CUPS})", "blue, white"),
        ("list_color(#1)", "red, white"),
        ("list[name](belonging_to(#0))", "cup, shirt"),
        ("list[color](filter[pink](scene))", "nothing"),
        ("list[color](#7)", None),
    ],
)
def test_owners_places_and_lists(room, program, expected):
    assert answer(program, room) == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("distinct_color(scene)", "5"),
        ("commonest_color(scene)", "{#1, #2, #4}"),
        ("shared_color(commonest_color(scene))", "white"),
        ("shared_name(commonest_name(scene))", "cup"),
        ("rarest_color(scene)", "{#1, #5, #8}"),
        ("repeated_color(scene)", "{#1, #2, #3, #4, #6}"),
        ("all_same_color(union(#1, union(#2, #7)))", "yes"),
        (f"all_same_color({CUPS})", "no"),
        ("all_same_color(#7)", None),
        ("shared_color(#1)", "red"),
        ("like_color(#2)", "{#1, #4}"),
        ("same_color(#2)", "{#1, #4}"),
        ("unlike_color(#2)", "{#3, #5, #6, #8}"),
        ("unlike_color(#7)", None),
        ("equal_color(query_color(#1), query_color(#1))", "yes"),
        ("identical(scene)", "{#2, #4}"),
        ("alike_in(union(#2, #4))", "name and white"),
        ("differ_in(union(#4, #5))", "blue and white"),
        (f"alike_in[name|color|material]({FURNITURE})", "color"),
        (f"differ_in[name|color|material]({FURNITURE})", "name"),
        ("describe[name](union(#3, #8))", "dog"),
        ("equal_word(where(#4), describe[name](#3))", "yes"),
    ],
)
def test_objects_with_several_colours_or_none(room, program, expected):
    assert answer(program, room) == expected


def test_a_doubtful_edge_makes_a_doubtful_belonging():
    scene = Scene(
        (SceneObject({"name": "man"}), SceneObject({"name": "hat"})), edges=[(0, "wearing", 1, 0.7)]
    )
    (run,) = mgn.execute_soft(["exist(belonging_to(filter_name[man](scene)))"], [scene], GQA)
    assert (run.answer, run.probability) == ("yes", pytest.approx(0.7))


NAMES, COLORS, EDGES = ("cat", "dog", "mat"), ("red", "blue", "tan"), ("on", "near", "holding", "behind")
SMALL_WORLD = replace(mgn.OPEN, classes={"color": COLORS})


def random_graph(rng):
    objects = []
    for _ in range(rng.randint(1, 5)):
        x, y, width, height = (rng.randint(0, 9) for _ in range(4))
        box = (x, y, x + width, y + height) if not objects or rng.random() < 0.8 else None
        labels = rng.sample(COLORS, rng.randint(0, 2))
        objects.append(SceneObject({"name": rng.choice(NAMES)}, box=box, labels=labels))
    pairs = itertools.permutations(range(len(objects)), 2)
    edges = [(i, rng.choice(EDGES), j) for i, j in pairs if rng.random() < 0.4]
    if rng.random() < 0.5:
        objects.append(SceneObject({"name": "scene", "weather": "sunny"}, labels=()))
    return Scene(tuple(objects), edges=edges)


def every_function():
    """Output type → operation → its functions."""
    names = {operation.name for operation in built_in().values()}
    words = (*NAMES, *COLORS, "sunny", "name", "color", *EDGES)
    spellings = [(name, word) for name in names - {"side", "directly"} for word in words]
    spellings += [(f"{name}_{kind}", "") for name in names for kind in ("name", "color")]
    spellings += [
        (name, direction) for name in ("side", "directly") for direction in ("left", "top", "front")
    ]
    found = [SMALL_WORLD.find_function(*spelling) for spelling in sorted(spellings)]
    table = {}
    for function in filter(None, [*SMALL_WORLD.catalogue.functions, *found]):
        if function.operation not in ("number", "times") or int(function.value) < 3:
            table.setdefault(function.output, {}).setdefault(function.operation, []).append(function)
    return table


def test_on_certain_graphs_every_function_is_the_interpreters():
    rng, table = random.Random(0), every_function()
    leaves = {
        SET: ["scene", "scene", "filter[red] scene", "filter[cat] scene"],
        "object": ["unique filter[cat] scene", "extreme[left] scene", "extreme[large] scene"],
        "integer": ["number[1]", "number[2]"],
        "boolean": ["exist filter[red] scene"],
        **{kind: [f"query_{kind} extreme[top] scene"] for kind in ("name", "color")},
    }

    def grow(kind, depth):
        if depth == 0:
            return rng.choice(leaves[kind]).split()
        function = rng.choice(rng.choice(list(table[kind].values())))
        return [function.token, *(token for wanted in function.inputs for token in grow(wanted, depth - 1))]

    kinds = [kind for kind, operations in table.items() for _ in operations]
    programs = [from_tokens(grow(rng.choice(kinds), rng.randint(1, 3)), SMALL_WORLD) for _ in range(8000)]
    scenes = [random_graph(rng) for _ in programs]
    exact = list(map(mgn.execute, programs, scenes))
    assert [run.values for run in mgn.execute_soft(programs, scenes)] == [run.values for run in exact]
    reached = {step.operation for run in exact for step in run.program.steps[: len(run.values)]}
    assert {operation.name for operation in built_in().values()} - reached == {"unsayable"}
