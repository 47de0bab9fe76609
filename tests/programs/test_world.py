import pytest

from programs.catalogue import END, PAD, START
from programs.clevr import CLEVR
from programs.errors import WorldError
from programs.world import Relation, World
from tests.executor.samples import ZOO


def test_clevrs_catalogue():
    by_attribute = [
        f"{operation}_{attribute}"
        for operation in ("filter", "same", "query", "equal")
        for attribute in ("color", "shape", "size", "material")
    ]
    others = (
        "scene unique relate union intersect count exist equal_integer equal_object less_than greater_than"
    )
    assert {f.name for f in CLEVR.catalogue.functions if f.kernel} == {*by_attribute, *others.split()}
    assert CLEVR.catalogue.values("relate") == ["left", "right", "front", "behind"]


def test_the_special_tokens_come_first():
    ids = CLEVR.catalogue.ids
    assert [ids["<NULL>"], ids["<START>"], ids["<END>"]] == [PAD, START, END] == [0, 1, 2]


def test_another_world_has_its_own_functions():
    assert ZOO.catalogue.names("coat") == ["query_coat", "shared_coat"]
    assert ZOO.catalogue.by_token["equal_animal"].inputs == ("animal", "animal")
    assert "query_color" not in ZOO.catalogue.ids


def test_words_and_plurals():
    assert CLEVR.words("material", "metal") == ("metal", "metallic", "shiny")
    world = World({"animal": {"sea_lion": (), "mouse": ()}}, {}, plurals={"mouse": "mice"})
    assert world.words("animal", "sea_lion") == ("sea lion",)
    nouns = ["cat", "fox", "pony", "monkey", "mouse"]
    assert list(map(world.plural, nouns)) == ["cats", "foxes", "ponies", "monkeys", "mice"]


@pytest.mark.parametrize(
    ("attributes", "relations", "message"),
    [
        ({}, {}, "at least one attribute"),
        ({"color": {}}, {}, "has no values"),
        ({"set": {"a": ()}}, {}, "names a type"),
        ({"color": {"Light Blue": ()}}, {}, "one lower-case word"),
        ({"ripe": {"yes": ()}}, {}, "other than yes and no"),
        ({"color": {"orange": ()}, "fruit": {"orange": ()}}, {}, "means both color orange and fruit orange"),
        ({"color": {"red": ()}}, {"near": Relation(("near",), (0, 0, 0))}, "a direction that is not zero"),
    ],
)
def test_an_inconsistent_world(attributes, relations, message):
    with pytest.raises(WorldError, match=message):
        World(attributes, relations)
