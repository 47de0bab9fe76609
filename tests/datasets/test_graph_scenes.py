"""Triples and networkx graphs as scenes."""

import networkx as nx
import pytest

import mgn

TRIPLES = [("Cat_1", "on", "sofa"), ("cat#2", "is_on", "Sofa"), ("cat 1", "is", "black"), ("lamp",)]


def names(scene):
    return [item.attributes["name"] for item in scene.objects]


def edges(scene):
    return [edge[:3] for edge in scene.edges]


def test_equal_names_are_one_object_and_numbers_tell_two_apart():
    scene = mgn.load_scene(TRIPLES)
    assert list(map(str, scene.objects)) == ["cat black", "sofa", "cat", "lamp"]
    assert edges(scene) == [(0, "on", 1), (2, "on", 1)]
    numbered = mgn.load_scene([("dog1", "near", "mp3"), ("dog-1", "near", "dining_table 12"), ("dog",)])
    assert names(numbered) == ["dog", "mp3", "dining table", "dog"]


def test_programs_run_on_triples_without_a_world():
    assert mgn.execute("count(filter[cats](scene))", TRIPLES).answer == "2"
    assert (
        mgn.execute("count(filter[animal](relate[on](unique(filter[sofa](scene)))))", TRIPLES).answer == "2"
    )
    assert mgn.execute("query_color(unique(scene))", [("cat", "color", "tabby")]).answer == "tabby"
    assert mgn.execute("count(filter[cat](scene))", []).answer == "0"
    (soft,) = mgn.execute_soft(["count(filter[black](scene))"], [set(TRIPLES)])
    assert soft.answer == "1"


def test_sides_are_held_as_in_gqas_scenes():
    scene = mgn.load_scene([("cat", "to the left of", "dog")] * 2)
    assert scene.relationships["to the left of"] == ((), (0,)) and scene.edges == ()


def test_a_graph_gives_names_labels_and_boxes():
    graph = nx.DiGraph()
    graph.add_node(7, label="Person", name="Alice", attributes=["tall"], box=[0, 1, 2, 3])
    graph.add_node("x", name="cup", attributes="white, small", material="glass")
    graph.add_node("cat_2", attributes={"color": ["black", "white"], "sleeping": 0.9, "wet": False})
    graph.add_edges_from([(7, "x", {"label": "holding"}), ("cat_2", 7, {"name": "near"}), (7, 7)])
    scene = mgn.load_scene(graph)
    described = ["person alice tall", "cup white small glass", "cat black white sleeping"]
    assert list(map(str, scene.objects)) == described
    assert scene.objects[0].box == (0, 1, 2, 3) and scene.objects[1].value_of("material") == "glass"
    assert edges(scene) == [(0, "holding", 1), (2, "near", 0)]


def test_undirected_edges_hold_both_ways_and_parallel_ones_are_kept():
    assert edges(mgn.load_scene(nx.Graph([("a", "b")]))) == [(0, "connected to", 1), (1, "connected to", 0)]
    graph = nx.MultiDiGraph([("cat", "sofa", {"label": "on"})])
    graph.add_edge("cat", "sofa", key="scratching")
    assert edges(mgn.load_scene(graph)) == [(0, "on", 1), (0, "scratching", 1)]


def with_node(**fields):
    graph = nx.Graph()
    graph.add_node("cat", **fields)
    return graph


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("cat", "on", "sofa"), "triple 0: must be"),
        ([("cat", "on", "sofa"), ("cat", "black")], "triple 1: must be"),
        ([("cat", None, "sofa")], "triple 0: has no relation"),
        ([("cat", "on", " \n")], "triple 0: needs a word"),
        ([("dog", "chasing", "dog")], "'dog 1' and 'dog 2'"),
        ([(f"cat {number}",) for number in range(1001)], "at most 1000"),
        (with_node(box=[1, 2, 3]), "node 'cat': 'box'"),
        (with_node(box=[5, 5, 1, 1]), "node 'cat': 'box'"),
        (with_node(attributes=3), "node 'cat': 'attributes'"),
        (with_node(attributes={"legs": 4}), "node 'cat': the attribute 'legs'"),
        (with_node(label=["a"]), "node 'cat': needs a word"),
        (nx.Graph([(1, 2, {"label": 0.5})]), r"edge \(1, 2\): needs a word"),
        (mgn.to_networkx(mgn.scene_graph(mgn.make_scenes(1)[0])), "give its scene"),
        (3, "a scene is"),
    ],
)
def test_bad_input_gets_one_line(given, message):
    with pytest.raises(mgn.InputError, match=message) as caught:
        mgn.execute("count(scene)", given)
    assert "\n" not in str(caught.value)


@pytest.fixture(scope="module")
def model():
    return mgn.load("gqa")


@pytest.mark.parametrize("scene", [TRIPLES, nx.DiGraph([("cat", "sofa", {"label": "on"})])])
def test_models_take_them_wherever_they_take_a_scene(model, scene):
    question = "What is on the sofa?"
    assert model.ask(scene, question).answer == "cat"
    assert model.predict([mgn.Example(question, scene)])[0].answer == "cat"
    assert mgn.explain(scene, question, model).prediction.answer == "cat"
    assert "sofa" in [node.label for node in mgn.ground(scene, "a cat on a sofa", model).scene.nodes]
    assert mgn.CaptionChecker.load("gqa").check(scene, "a cat on a sofa").truth


@pytest.mark.parametrize(
    ("scenes", "image"),
    [
        (TRIPLES, {}),
        ([[("dog", "on", "sofa")], TRIPLES], {"image_index": 1}),
        ({5: TRIPLES, 0: nx.Graph()}, {"image_index": 5}),
        ({"room": TRIPLES, "yard": []}, {"image_filename": "room.jpg"}),
    ],
)
def test_questions_find_them_by_position_index_or_name(model, scenes, image):
    asked = [mgn.Question("What is on the sofa?", answer="cat", **image)]
    assert mgn.evaluate(model, asked, scenes).accuracy.value == 1
    assert next(mgn.predict(model, asked, scenes)).right


DESCRIBING = [
    ("rex", "is a", "dog"),
    ("rex", "is", "black"),
    ("vase", "colour", "green"),
    ("rex", "near", "vase"),
]


@pytest.mark.parametrize(
    "make",
    [list, iter, lambda triples: nx.DiGraph([(one, other, {"label": word}) for one, word, other in triples])],
    ids=["list", "iterator", "networkx"],
)
def test_edges_that_describe_give_labels_and_no_objects(make):
    scene = mgn.load_scene(make(DESCRIBING))
    assert mgn.execute("count(scene)", scene).answer == "2"
    assert mgn.execute("count(filter[black](filter_name[dog](scene)))", scene).answer == "1"
    assert mgn.execute("query_color(unique(filter_name[vase](scene)))", scene).answer == "green"
    assert (
        mgn.execute("count(filter_name[rex](subjects[near](filter_name[vase](scene))))", scene).answer == "1"
    )


def test_boxes_say_in_which_half_an_object_is():
    graph = nx.DiGraph()
    graph.add_nodes_from(
        [("cup", {"box": (0, 0, 10, 10)}), ("plate", {"box": (80, 60, 99, 79)}), ("sky", {})]
    )
    for half, name in {"left": "cup", "top": "cup", "right": "plate", "bottom": "plate"}.items():
        assert mgn.execute(f"query_name(unique(filter[{half}](scene)))", graph).answer == name


@pytest.mark.parametrize("source", [None, 3])
def test_what_is_neither_a_scene_nor_an_image_is_named(source):
    with pytest.raises(mgn.InputError, match=type(source).__name__):
        mgn.load_scene(source)
