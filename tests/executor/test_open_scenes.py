import random
from dataclasses import replace

import pytest

import mgn
from mgn import Label, Scene, SceneObject
from programs.errors import WorldError

STREET = Scene(
    (
        SceneObject({"color": "red"}, labels=["Bus", "double  decker"]),
        SceneObject(
            labels=[Label("car", 0.8), Label("van", 0.2), ("white", 0.6, "color"), ("red", 0.4, "color")]
        ),
        SceneObject(labels="road"),
        SceneObject({"color": "red"}, labels={"car": 0.5, "sign": 0.51}),
    ),
    {"near": [[3], [], [], []]},
    edges=[(0, "on", 2), (1, "On", 2, 0.9), (3, "on", 2, 0.5), (1, "near", 0)],
)
WORLD = replace(mgn.OPEN, classes={"vehicle": ("car", "bus"), "thing": ("vehicle", "sign", "thing")})


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("filter[bus](scene)", "{#0}"),
        ("filter[double decker](scene)", "{#0}"),
        ("filter[car](scene)", "{#1}"),
        ("filter[van](scene)", "{}"),
        ("filter[vehicle](scene)", "{#0, #1}"),
        ("filter[thing](scene)", "{#0, #1, #3}"),
        ("filter[red](scene)", "{#0, #3}"),
        ("filter_color[white](scene)", "{#1}"),
        ("filter_shape[red](scene)", "{}"),
        ("relate[on](unique(filter[road](scene)))", "{#0, #1}"),
        ("relate[near](unique(filter[bus](scene)))", "{#1, #3}"),
        ("relate[under](unique(filter[bus](scene)))", "{}"),
        ("query_color(unique(filter[car](scene)))", "white"),
        ("query_color(unique(filter[road](scene)))", None),
        ("same_color(unique(filter[bus](scene)))", "{#3}"),
        ("same_color(unique(filter[road](scene)))", None),
        (
            "equal_color(query_color(unique(filter[bus](scene))), query_color(unique(filter[sign](scene))))",
            "yes",
        ),
    ],
)
def test_labels_and_edges_hold_if_more_likely_than_not(program, answer):
    execution = mgn.execute(program, STREET, WORLD)
    assert execution.answer == answer and (execution.error is None) == (answer is not None)
    assert mgn.pack([program], [STREET], WORLD).run().answers == [answer]


def opened(scene):
    """The same scene with bare labels, less likely rivals, and edges."""
    objects = [
        SceneObject(labels={"cube": 0.2, "red": 0.1} | dict.fromkeys(item.attributes.values(), 0.8))
        for item in scene.objects
    ]
    edges = [
        (subject, name, reference, 0.9 if subject in subjects else 0.3)
        for name, related in scene.relationships.items()
        for reference, subjects in enumerate(related)
        for subject in range(len(objects))
        if subject != reference
    ]
    random.Random(0).shuffle(edges)
    return Scene(tuple(objects), edges=edges)


@pytest.fixture(scope="module")
def made():
    scenes = mgn.make_scenes(15)
    return [(question, scenes.for_question(question)) for question in mgn.make_questions(scenes)]


def test_a_clevr_scene_is_one_case_of_an_open_one(made):
    answers = [question.answer for question, _ in made]
    programs, scenes = [question.program for question, _ in made], [opened(scene) for _, scene in made]
    assert [mgn.execute(*pair).answer for pair in zip(programs, scenes, strict=True)] == answers
    assert mgn.pack(programs, scenes).run().answers == answers
    assert [mgn.execute(str(question.program), scene, mgn.OPEN).answer for question, scene in made] == answers


@pytest.mark.parametrize("name", ["clevr", "deal"])
def test_models_answer_about_an_open_scene_as_about_its_closed_form(name, made):
    model = mgn.load(name)
    closed, open_ = (
        [
            one.answer
            for one in model.predict([mgn.Example(q.question, view(scene)) for q, scene in made[:30]])
        ]
        for view in (lambda scene: scene, opened)
    )
    assert closed == open_
    assert "needs each object's size" in model.ask(STREET, "How many cubes are there?").error


def test_a_class_in_a_closed_world_covers_its_members_in_both_engines():
    scenes = list(mgn.make_scenes(30, world=mgn.SUPER_CLEVR).values())
    bicycles = {"road", "utility", "mountain", "tandem"}
    counts = [str(sum(item.attributes["shape"] in bicycles for item in scene.objects)) for scene in scenes]
    for program in (
        "count(filter_shape[bicycle](filter_shape[vehicle](scene)))",
        "count(filter[bicycle](scene))",
    ):
        assert [mgn.execute(program, scene, mgn.SUPER_CLEVR).answer for scene in scenes] == counts
        batch = mgn.pack([program] * len(scenes), scenes, mgn.SUPER_CLEVR)
        assert batch.run().answers == counts and not batch.interpreted
    (mention,) = (p for p in mgn.TextParser(mgn.SUPER_CLEVR).parse("Any red buses?").phrases if p.values)
    assert [value[:2] for value in mention.values] == [("color", "red"), ("shape", "bus")]


@pytest.mark.parametrize(
    "classes", [{"odd": ("red", "cube")}, {"odd": ("pink",)}, {"odd": ()}, {"red": ("blue",)}]
)
def test_a_class_of_a_closed_world_holds_values_of_one_attribute(classes):
    with pytest.raises(WorldError):
        replace(mgn.CLEVR, classes=classes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SceneObject(labels={"car": 80}), "0 to 1"),
        (lambda: SceneObject(labels={"car": float("nan")}), "0 to 1"),
        (lambda: SceneObject(labels=[3]), "labels are words"),
        (lambda: SceneObject(labels=[" "]), "a word or a phrase"),
        (lambda: SceneObject({"color": "red"}, labels=[Label("blue", 1, "color")]), "color both"),
        (lambda: replace(STREET, edges=[(0, "on", 4)]), "two objects of the scene"),
        (lambda: replace(STREET, edges=[(0, 2, "on")]), "an edge is"),
        (lambda: mgn.TextParser(mgn.OPEN), "is open"),
        (lambda: mgn.make_scenes(1, world=mgn.OPEN), "is open"),
        (lambda: mgn.execute("filter(scene)", STREET, WORLD), "in brackets"),
    ],
)
def test_what_is_wrong_is_named(make, message):
    with pytest.raises(mgn.InputError, match=message):
        make()


def test_an_attribute_decides_alone_whatever_the_other_objects_and_the_engine():
    objects = SceneObject({"color": "Blue"}, labels=["red"]), SceneObject({"color": "red"})
    for scene in (Scene(objects), Scene((*objects, SceneObject(labels=["road"])))):
        assert mgn.execute("filter_color[red](scene)", scene, mgn.OPEN).answer == "{#1}"
        assert mgn.execute("filter[blue](scene)", scene, mgn.OPEN).answer == "{#0}"
    made = mgn.make_scenes(1, world=mgn.SUPER_CLEVR)[0]
    scene = replace(made, objects=tuple(replace(item, labels=["car"]) for item in made.objects))
    program, world = "count(filter_shape[car](scene))", mgn.SUPER_CLEVR
    expected = mgn.execute(program, made, world).answer
    assert mgn.execute(program, scene, world).answer == expected != str(len(made.objects))
    assert mgn.pack([program], [scene], world).run().answers == [expected]


def test_whatever_takes_a_closed_scene_takes_its_open_form(made):
    scene, model = made[0][1], mgn.load()
    for call in (
        lambda one: mgn.ground(one, "the red thing", model).match.assignment,
        lambda one: mgn.explain(one, "How many cubes are there?", model).html.count("<svg"),
        lambda one: mgn.evaluate_checker(mgn.CaptionChecker.load(), [one], per_scene=2),
        lambda one: mgn.render(one, size=(24, 16)).image.tolist(),
        lambda one: [question.answer for question in mgn.make_questions(mgn.Scenes([one]))],
    ):
        labelled = [
            replace(item, attributes={}, labels=[*item.attributes.values(), "wet"]) for item in scene.objects
        ]
        assert call(replace(scene, objects=tuple(labelled))) == call(scene)


def test_unstated_relations_follow_from_positions_or_are_unknown():
    cube, sphere = (SceneObject(labels=["small", "red", "metal", shape]) for shape in ("cube", "sphere"))
    model, question = mgn.load(), "Is there a cube left of the sphere?"
    placed = replace(cube, position=(0, 0, 0)), replace(sphere, position=(2, 2, 0))
    assert model.ask(Scene(placed), question).answer == "yes"
    assert "'left', which the scene does not have" in model.ask(Scene((cube, sphere)), question).error


def test_a_class_is_refused_where_only_values_are_matched():
    scene = mgn.make_scenes(1, world=mgn.SUPER_CLEVR)[0]
    with pytest.raises(mgn.InputError, match="'car' is a class"):
        mgn.ground(scene, "the car", world=mgn.SUPER_CLEVR)
