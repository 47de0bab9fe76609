"""Scene graphs in the layouts that data sets, detectors and people write."""

import json
import warnings

import networkx as nx
import pytest

import mgn
from tests.datasets.scene_samples import DETECTED_WORDS, DETECTIONS, LAYOUTS, boxed, gqa, listed


@pytest.fixture
def read(tmp_path):
    def read(content, name="scenes.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return mgn.read_scenes(tmp_path / name)

    return read


def facts(scene):
    return [sorted(label.value for label in item.holding) for item in scene.objects], list(scene.edges)


def ids(scene):
    return [item.id for item in scene.objects]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scene(read, tmp_path, layout):
    (tmp_path / "image_data.json").write_text(json.dumps([{"image_id": 4, "width": 640, "height": 480}]))
    (scene,) = read(LAYOUTS[layout]).values()
    assert facts(scene) == ([["cup", "left", "red", "top"], ["bottom", "desk", "right"]], [(0, "on", 1, 1)])
    assert [item.box for item in scene.objects] == [pytest.approx((64, 48, 128, 144)), (160, 240, 640, 360)]
    assert [item.value_of("name") for item in scene.objects] == ["cup", "desk"]
    assert scene.image_index == (None if layout == "no id" else 4)
    mgn.write_scenes(tmp_path / "again.json", [scene])
    (again,) = mgn.read_scenes(tmp_path / "again.json").values()
    assert facts(again) == facts(scene) and ids(again) == ids(scene) == ["7", "8"]


def test_a_record_in_python_is_read_as_in_a_file():
    assert facts(mgn.load_scene(LAYOUTS["one list"]["4"])) == facts(mgn.load_scene(gqa()["4"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(gqa()).replace('"8": {', '"7": {'), "two objects have the id '7'"),
        (json.dumps(LAYOUTS["capitals"]).replace('"8": {', '"7": {'), "two entries have the id '7'"),
        (json.dumps(gqa())[:-1] + "," + json.dumps(gqa())[1:], "two images have the id '4'"),
        (json.dumps([listed(gqa()["4"])]).replace('"id": "8"', '"id": "7"'), "two objects have the id '7'"),
        (gqa({"relations": [{"name": "on", "object": "9"}]}), "'9', which is not in the scene"),
        (gqa({"relations": ["on the desk"]}), "a relation needs a subject, a predicate and an object"),
        (gqa({"attributes": [{"what": "red"}]}), "'attributes' takes words"),
        (gqa({"x": None}), "object '7': its box has no 'x'"),
        (gqa({"name": None}), "object '7' has no name"),
        (gqa(boxes=[[1, 2, 3, 4]] * 2), "boxes are listed apart"),
        (boxed({"bbox": [10, 10, 50, 50]}, {"bbox": [20, 20, 90, 90]}), "name the field xyxy or xywh"),
        (boxed({"bbox": [10, 10, 50]}, {}), "object '7': 'bbox' must be four numbers"),
        (boxed({"box_2d": [10, 10, 50, 50]}, {}), "'box_2d' looks like a box; name it xyxy or xywh"),
        (
            {"objects": [{"id": "a", "name": "cup"}, {"id": "a", "name": "pen"}]},
            "two objects have the id 'a'",
        ),
        (DETECTIONS, "need custom_data_info.json beside it"),
    ],
)
def test_what_cannot_be_used_is_refused(read, content, cause):
    with pytest.raises(mgn.InputError, match=f"scenes.json: .*{cause}"):
        read(content)


def test_visual_genomes_gaps_and_a_missing_size_are_named(read):
    (image,) = LAYOUTS["Visual Genome"]
    lost = {"relationship_id": 2, "predicate": "near", "subject_id": 7, "object_id": 99}
    with (
        pytest.warns(UserWarning, match="lack a word or an object"),
        pytest.warns(UserWarning, match="no width"),
    ):
        assert read([image | {"relationships": [*image["relationships"], lost]}])[4].edges == (
            (0, "on", 1, 1),
        )


def test_detections_keep_their_probabilities(read, tmp_path):
    (tmp_path / "custom_data_info.json").write_text(json.dumps(DETECTED_WORDS))
    with pytest.warns(UserWarning, match="no width"):
        scene = read(DETECTIONS, "custom_prediction.json")["office.jpg"]
    assert [item.labels[0] for item in scene.objects] == [("cup", 0.9, "name"), ("desk", 0.7, "name")]
    assert set(scene.edges) == {(0, "on", 1, 0.6), (0, "near", 1, 0.3), (1, "near", 0, 0.02)}


GRAPH = nx.DiGraph([("cup", "desk", {"label": "on"})])
GRAPH.add_node("cup", color="red")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "cup,on,desk\ncup,is,red\n"),
        ("a.tsv", "Office\nObject\tPredicate\tSubject\ndesk\ton\tcup\nred\tcolor\tcup\n"),
        ("a.txt", "cup on desk\ncup is red\n"),
        ("a.json", [["cup", "on", "desk"], ["cup", "is", "red"]]),
        (
            "a.json",
            [{"subject": "cup", "predicate": p, "object": o} for p, o in (("on", "desk"), ("is", "red"))],
        ),
        ("a.json", nx.node_link_data(GRAPH)),
        ("a.csv", "source,target,type\ncup,desk,on\ncup,red,is\n"),
        (
            "a.json",
            {
                "nodes": [{"id": 1, "category": "cup", "color": "red"}, {"id": 2, "category": "desk"}],
                "edges": [{"source": 1, "target": 2, "type": "on"}],
            },
        ),
        ("a.graphml", "\n".join(nx.generate_graphml(GRAPH))),
        ("a.gexf", "\n".join(nx.generate_gexf(GRAPH))),
        ("a.gml", "\n".join(nx.generate_gml(GRAPH))),
    ],
)
def test_triples_and_networks_are_scenes(read, name, content):
    (scene,) = read(content, name).values()
    assert facts(scene) == ([["cup", "red"], ["desk"]], [(0, "on", 1, 1)])


def test_a_table_may_hold_several_scenes_and_probabilities(read):
    rows = "image_id,subject,relation,object,score,by\n007,cup,on,desk,0.75,me\n7,cat,,,,me\n"
    with pytest.warns(UserWarning, match="not used: 'by'"):
        scenes = read(rows, "a.csv")
    assert scenes["007"].edges == ((0, "on", 1, 0.75),) and facts(scenes[7]) == ([["cat"]], [])
    with pytest.raises(mgn.InputError, match="holds questions, and no scene"):
        read("a.png,Is it red?,yes\n", "a.csv")
    with pytest.raises(mgn.InputError, match="no place for the column 'subject_color'"):
        read("subject,relation,object,subject_color\ncup,on,desk,red\n", "a.csv")


def test_a_nodes_box_and_lists_of_words_are_used():
    graph = nx.DiGraph()
    graph.add_node("cup", x=10, y=10, w=20, h=20, colors=["red", "white"])
    graph.add_node("desk", bbox={"x1": 50, "y1": 50, "x2": 100, "y2": 100})
    with pytest.warns(UserWarning, match="no width"):
        assert facts(mgn.load_scene(graph))[0] == [
            ["cup", "left", "red", "top", "white"],
            ["bottom", "desk", "right"],
        ]


def test_a_graphs_width_and_height_are_its_pictures(read):
    nodes = [{"id": name, "x": at, "y": at, "w": 9, "h": 9} for name, at in (("cup", 0), ("pen", 30))]
    for size in ({"width": 100, "height": 100}, {"graph": {"width": 100, "height": 100}}):
        (scene,) = read({"nodes": nodes, "links": [], **size}).values()
        assert facts(scene)[0] == [["cup", "left", "top"], ["left", "pen", "top"]]


def test_objects_may_be_bare_names(read):
    (scene,) = read({"objects": ["cup", "desk"], "relations": [["cup", "on", "desk"]]}).values()
    assert facts(scene) == ([["cup"], ["desk"]], [(0, "on", 1, 1)]) and ids(scene) == [None, None]


def test_the_ends_of_our_own_edges_are_ids_only_where_they_cannot_be_positions(read, tmp_path):
    objects = [{"id": number, "name": name} for number, name in enumerate(["cup", "desk", "rug"], 1)]
    assert read({"objects": objects, "edges": [[2, "on", 3]]})[0].edges == ((1, "on", 2, 1),)
    with pytest.warns(UserWarning, match="read as positions from 0; if they are ids"):
        scenes = read({"objects": objects, "edges": [[1, "on", 2]]})
    mgn.write_scenes(tmp_path / "again.json", scenes)
    with warnings.catch_warnings(action="error"):
        assert mgn.read_scenes(tmp_path / "again.json")[0].edges == scenes[0].edges == ((1, "on", 2, 1),)


def test_the_ids_of_graphs_triples_and_closed_scenes_are_kept():
    assert ids(mgn.load_scene(nx.DiGraph([(7, "desk")]))) == ["7", "desk"]
    assert ids(mgn.load_scene([("Cup_2", "on", "desk"), ("cup 2", "is", "red")])) == ["Cup_2", "desk"]
    cube = {"id": "007", "size": "small", "color": "red", "material": "metal", "shape": "cube"}
    scene = mgn.load_scene({"objects": [cube]})
    assert scene.listing() == "#0 small red metal cube (id 007)" and not scene.is_open


def test_answers_and_hits_name_objects_by_their_ids(cli, tmp_path):
    (path := tmp_path / "scenes.json").write_text(json.dumps(gqa()))
    question = "What color is the cup?"
    assert "'cup': #0 cup red left top (id 7)" in cli("ask", path, question).stdout
    for command in (["ask"], ["explain", "--out", tmp_path / "page.html"]):
        answer = json.loads(cli(*command, path, question, "--json").stdout)
        assert [reference["object_ids"] for reference in answer["references"]] == [["7"]]
    (hit,) = json.loads(cli("search", "a cup on a desk", path, "--json").stdout)
    assert (hit["objects"], hit["object_ids"]) == ([0, 1], ["7", "8"])


def test_ids_are_text(read, tmp_path):
    colours = {"012": "red", "12": "blue", "hall": "green"}
    scenes = read({key: gqa({"attributes": [colour]})["4"] for key, colour in colours.items()})
    (tmp_path / "q.csv").write_text("image_id,question\n" + "".join(f"{key},What?\n" for key in colours))
    found = [scenes.for_question(question) for question in mgn.read_questions(tmp_path / "q.csv")]
    assert [scene.objects[0].labels[0].value for scene in found] == list(colours.values())


@pytest.mark.parametrize("number", [10**400, -0.5, float("nan")], ids=["huge", "negative", "nan"])
def test_a_probability_out_of_range_is_refused(number):
    described = nx.DiGraph()
    described.add_node("cup", attributes={"red": number})
    for scene in (
        [("cup", "on", "desk", number)],
        nx.DiGraph([("cup", "desk", {"probability": number})]),
        described,
    ):
        with pytest.raises(mgn.InputError, match="probability"):
            mgn.load_scene(scene)
