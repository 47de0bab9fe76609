import random
from collections import Counter

import pytest

import mgn
from mgn.synthesis.refilling import TemplateFiller
from mgn.synthesis.subgraphs import random_subgraph

WORLD = mgn.read_world("gqa")
ANIMALS, SUPPORTS = ("cat", "dog", "cow", "goat"), ("table", "bed", "rug", "porch")
COLORS = ("red", "blue", "green", "white")


def room(rng, index=None):
    """Two animals, each on a thing of its own, and all of different colours."""
    names = rng.sample(ANIMALS, 2) + rng.sample(SUPPORTS, 2)
    objects = (
        mgn.SceneObject({"name": name}, labels=[color])
        for name, color in zip(names, rng.sample(COLORS, 4), strict=True)
    )
    return mgn.Scene(tuple(objects), edges=((0, "on", 2), (1, "on", 3)), image_index=index)


ROOMS = [room(random.Random(index), index) for index in range(60)]


def wording(text, program):
    return mgn.Question(text, program=mgn.parse_program(program, WORLD))


def asked(text, program, ill_posed=0.0):
    """Each new question's words and answer, with the names and colours of its room."""
    for question, row in TemplateFiller(ROOMS, WORLD, random.Random(0)).ask(
        wording(text, program), 200, ill_posed
    ):
        objects = ROOMS[row].objects
        names, colors = [one.attributes["name"] for one in objects], [one.labels[0].value for one in objects]
        yield question.question.rstrip("?").split(), question.answer, names, colors


def test_a_wording_takes_the_words_of_each_graph_but_keeps_its_class():
    found = list(
        asked(
            "Which animal is on the shelf?",
            "describe[name](the(filter_name[animal](subjects[on](the(filter_name[shelf](scene))))))",
        )
    )
    assert {" ".join(words) for words, *_ in found} == {f"Which animal is on the {name}" for name in SUPPORTS}
    assert all(answer == names[names.index(words[-1]) - 2] for words, answer, names, _ in found)


def test_yes_and_no_are_balanced_and_a_no_often_names_another_objects_colour():
    found = list(asked("Is the hat pink?", "exist(filter[pink](the(filter_name[hat](scene))))"))
    assert all(
        (answer == "yes") == (colors[names.index(words[2])] == words[3])
        for words, answer, names, colors in found
    )
    assert 80 < Counter(answer for _, answer, *_ in found)["yes"] < 120
    assert sum(answer == "no" and words[3] in colors for words, answer, _, colors in found) > 30


def test_a_plural_stays_one_and_a_word_that_the_text_lacks_stays_as_it_is():
    assert {words[3] for words, *_ in asked("Are there any hats?", "exist(filter_name[hat](scene))")} >= {
        "cats",
        "porches",
    }
    found = list(asked("What color is the kitty?", "describe[color](the(filter_name[cat](scene)))"))
    assert found and all(
        words[-1] == "kitty" and answer == colors[names.index("cat")]
        for words, answer, names, colors in found
    )


def test_an_ill_posed_question_names_what_the_graph_lacks():
    found = list(asked("What color is the hat?", "describe[color](the(filter_name[hat](scene)))", 0.3))
    assert all((answer is None) == (words[-1] not in names) for words, answer, names, _ in found)
    assert sum(answer is None for _, answer, *_ in found) / len(found) == pytest.approx(0.3, abs=0.1)


def test_no_question_is_about_one_of_several():
    assert not list(asked("What color is the animal?", "describe[color](the(filter_name[animal](scene)))"))


def test_a_subgraph_keeps_what_holds_among_its_objects():
    def facts(scene):
        names = [item.attributes["name"] for item in scene.objects]
        return set(names), {
            (names[edge.subject], edge.label, names[edge.reference]) for edge in scene.edges_that(bool)
        }

    whole = mgn.load_scene(mgn.__path__[0] + "/experiments/living_room.json")
    for seed in range(10):
        names, edges = facts(random_subgraph(whole, 5, random.Random(seed)))
        assert len(names) == 5 and edges
        assert edges == {edge for edge in facts(whole)[1] if {edge[0], edge[2]} <= names}
