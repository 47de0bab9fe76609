import pytest
from hypothesis import given
from hypothesis import strategies as st

import mgn
from parsers.text.lexicon import MAX_QUESTION_LENGTH, TextError
from parsers.text.parser import TextParser


@pytest.fixture(scope="module")
def parse():
    return TextParser().parse


def meaning(graph):
    """The graph without the words that said it."""
    return [node[:3] for node in graph.nodes], [edge[:4] for edge in graph.edges]


def relations(graph):
    return [
        (graph.nodes[edge.source].text, edge.label, graph.nodes[edge.target].text)
        for edge in graph.edges
        if edge.kind != "attribute"
    ]


def test_objects_attributes_and_relations(parse):
    graph = parse("How many big shiny blocks are to the left of the thing?")
    assert [(node.kind, node.label, node.text) for node in graph.nodes] == [
        ("object", "object", "big shiny blocks"),
        ("size", "large", "big"),
        ("material", "metal", "shiny"),
        ("shape", "cube", "blocks"),
        ("object", "object", "thing"),
    ]
    assert [node.plural for node in graph.nodes if node.kind == "object"] == [True, False]
    assert [edge[:4] for edge in graph.edges] == [
        (0, 1, "attribute", "size"),
        (0, 2, "attribute", "material"),
        (0, 3, "attribute", "shape"),
        (0, 4, "spatial", "left"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "the cube behind the ball right of the cylinder",
            [("cube", "behind", "ball"), ("ball", "right", "cylinder")],
        ),
        (
            "the cube behind the ball and right of the cylinder",
            [("cube", "behind", "ball"), ("cube", "right", "cylinder")],
        ),
        ("There is a cube; how many balls are in front of it?", [("balls", "front", "cube")]),
        ("a ball of the same color as the cube", [("ball", "color", "cube")]),
        ("Do the cube and the ball have the same size?", []),
    ],
)
def test_relations_link_subject_to_reference(parse, text, expected):
    assert relations(parse(text)) == expected


@pytest.mark.parametrize(
    "typed",
    [
        "IS THERE A GRAY CUBE LEFT OF THE YELLOW SPHERE",
        "  is there a gray  cube\tleft of the yellow sphere ?",
        "Is there a grey box on the left of the gold ball?",
        "Is there a gray-colored cbue left of the yelow shpere in the picture?",
        "Is there a gray, cube-shaped item left of the yellow round thing?",
    ],
)
def test_text_as_people_type_it(parse, typed):
    assert meaning(parse(typed)) == meaning(parse("Is there a gray cube left of the yellow sphere?"))


def test_real_words_are_not_mended_into_known_ones(parse):
    graph = parse("Is the black tall cone bright or a cbue?")
    assert graph.unknown_words == ("black", "tall", "cone", "bright")
    assert graph.corrections == (("cbue", "cube"),)


def test_an_adjective_that_asks_or_predicates_is_no_part_of_the_noun(parse):
    assert [node.text for node in parse("How big is the cube?").nodes if node.kind == "object"] == ["cube"]
    assert [node.text for node in parse("Is the cube red?").nodes if node.kind == "object"] == ["cube", "red"]


def test_another_worlds_words():
    world = mgn.World(
        {"ripeness": {"over_ripe": ("mushy",)}, "fruit": {"cherry": (), "star_fruit": ()}},
        {"above": mgn.Relation(("on top of",), (0, 0, 1))},
    )
    graph = TextParser(world).parse("Are mushy cherries on top of the over ripe star fruit?")
    assert [node.label for node in graph.nodes] == [
        "object",
        "over_ripe",
        "cherry",
        "object",
        "over_ripe",
        "star_fruit",
    ]
    assert relations(graph) == [("mushy cherries", "above", "over ripe star fruit")]


@pytest.mark.parametrize("text", ["", "  ?", "red \udcff cube", "cube " * MAX_QUESTION_LENGTH])
def test_empty_and_overlong_questions_are_refused(parse, text):
    with pytest.raises(TextError):
        parse(text)


WORDS = st.sampled_from(
    ["red", "big", "cube", "balls", "one", "left of", "same size", "it", "and", "how", ","]
)


@given(st.lists(WORDS | st.text(max_size=6), max_size=15).map(lambda words: " ".join(["is", *words])))
def test_any_text_gives_a_sound_graph(parse, text):
    graph = parse(text)
    assert all(node.text == text[slice(*node.span)] and node.text for node in graph.nodes)
    assert all(max(edge.source, edge.target) < len(graph.nodes) for edge in graph.edges)
    starts = [phrase.span[0] for phrase in graph.phrases]
    assert starts == sorted(starts)
