"""The default model on real scene graphs that it never saw."""

from importlib.resources import files

import networkx as nx
import pytest

import mgn

ROOM = mgn.read_scenes(files("mgn.experiments") / "living_room.json")["1"]


@pytest.fixture(scope="module")
def model():
    return mgn.load()


@pytest.mark.parametrize(
    ("question", "answer", "matches"),
    [
        ("What animal is on the sofa?", "cat", {"sofa": "couch", "animal": "cat"}),
        ("What color is the cup that the lady is holding?", "white", {"lady": "woman", "cup": "mug"}),
        ("Is the TV black?", "yes", {"tv": "television"}),
        ("Is there a lady?", "yes", {"lady": "woman"}),
        ("Is there a sofa?", "yes", {"sofa": "couch"}),
        ("Is there a giraffe?", "no", {}),
    ],
)
def test_words_are_matched_to_labels_that_are_other_words(model, question, answer, matches):
    prediction = model.ask(ROOM, question)
    assert (prediction.answer, prediction.execution.matches) == (answer, matches)


@pytest.mark.parametrize(
    ("true", "false"), [("cat", "giraffe"), ("black cat", "purple cat"), ("cat on couch", "couch on cat")]
)
def test_a_true_caption_is_likelier_than_a_false_one(true, false):
    checker = mgn.CaptionChecker.load()
    verdict = checker.check(ROOM, true)
    assert verdict.truth and verdict.probability > checker.check(ROOM, false).probability + 0.1


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many things are on the table?", "1"),
        ("How many cats are on the sofa?", "1"),
        ("How many objects are there?", "8"),  # the node that holds the location is none
        ("Is there no cat?", "no"),
        ("Is the sweater not red?", "no"),
        ("Is there a cat that is not black?", "no"),
        ("Are all the cats sleeping?", "yes"),
        ("Are there more black things than red things?", "yes"),
        ("Is the couch larger than the mug?", "yes"),
        ("What is the smallest object?", "mug"),
        ("What color is the woman's sweater?", "red"),
        ("Where is the laptop?", "table"),
    ],
)
def test_the_whole_language_works_on_a_real_graph(model, question, answer):
    assert model.ask(ROOM, question).answer == answer


def test_a_plain_question_is_answered_with_confidence(model):
    prediction = model.ask(ROOM, "What color is the cat?")
    assert (prediction.answer, prediction.warning) == ("black", None) and prediction.confidence > 0.9


def test_a_caption_may_be_negated():
    checker = mgn.CaptionChecker.load()
    assert not checker.check(ROOM, "There is no cat.").truth
    assert checker.check(ROOM, "There is no giraffe.").truth


TRIPLES = [
    ("cup", "on", "table"),
    ("plate", "on", "table"),
    ("dog", "on", "floor"),
    ("bicycle", "near", "door"),
    ("woman", "sitting on", "couch"),
]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many things are on the table?", "2"),
        ("How many objects are on the floor?", "1"),
        ("Is there a cup on the floor?", "no"),
        ("Is there a bike?", "yes"),
        ("Is there a lady?", "yes"),
    ],
)
def test_triples_and_their_networkx_graph_get_one_answer(model, question, answer):
    graph = nx.DiGraph([(subject, other, {"label": relation}) for subject, relation, other in TRIPLES])
    assert model.ask(TRIPLES, question).answer == model.ask(graph, question).answer == answer


def test_gqa_has_the_default_models_weights(model):
    ours, theirs = model.network.state_dict(), mgn.load("gqa").network.state_dict()
    assert ours.keys() == theirs.keys() and all(ours[name].equal(theirs[name]) for name in ours)


def test_many_like_objects_do_not_add_up_to_an_absent_one(model):
    cats = [(f"cat {number}", "on", "sofa") for number in range(100)]
    assert model.ask(cats, "How many cats are there?").answer == "100"
    assert model.ask(cats, "How many horses are there?").answer == "0"
    assert model.ask(cats, "Is there a horse?").answer == "no"


def test_a_thing_that_barely_fits_is_not_taken_for_certain(model):
    prediction = model.ask([("cat", "on", "sofa")], "Is there a cat on the piano?")
    assert prediction.answer != "yes" or (prediction.warning and prediction.confidence < 0.5)


def test_things_in_different_places_give_a_list(model):
    triples = [("cat 1", "on", "sofa"), ("cat 2", "on", "bed"), ("dog", "on", "rug")]
    assert model.ask(triples, "Where are the cats?").answer == "bed, sofa"


def test_a_label_may_be_shared_by_two_names(model):
    triples = [("cat", "is", "black"), ("horse", "is", "spotted")]
    assert model.ask(triples, "Are there any cats or horses that are spotted?").answer == "yes"
    assert model.ask(triples, "Are there any cats or horses that are purple?").answer == "no"


def test_scenes_too_large_to_share_one_table_of_words_get_the_same_answers(model, monkeypatch):
    other = mgn.load_scene([("puppy", "under", "table"), ("kitten", "on", "table")], model.worlds)
    texts = "What animal is on the sofa?", "Is there a dog?", "What is under the table?"
    examples = [mgn.Example(text, scene) for text in texts for scene in (ROOM, other)]
    together = model.predict(examples)
    monkeypatch.setattr("mgn.reasoners.mgn.matcher._MOST_SHARED_PAIRS", 0)
    apart = [model.predict([example])[0] for example in examples]
    assert [one.answer for one in apart] == [one.answer for one in together]
    assert [one.confidence for one in apart] == pytest.approx([one.confidence for one in together], abs=1e-4)
    assert (together[0].answer, together[3].answer) == ("cat", "yes")


@pytest.mark.parametrize(
    ("noun", "answer", "is_warned"),
    [
        ("erlenmeyers", "0", True),
        ("giraffes", "0", False),
        ("teddy bears", "0", False),
        ("cryovials", "1", False),
    ],
)
def test_the_absence_of_a_word_that_the_model_does_not_know_gets_a_warning(model, noun, answer, is_warned):
    bench = [("flask", "on", "bench"), ("cryovial", "on", "bench")]
    prediction = model.ask(bench, f"How many {noun} are there?")
    assert (prediction.answer, noun in (prediction.warning or "")) == (answer, is_warned)


@pytest.mark.parametrize(
    ("relation", "is_warned"), [("decanting", True), ("holding", False), ("on top of", False)]
)
def test_the_absence_of_an_unknown_relation_gets_a_warning(model, relation, is_warned):
    prediction = model.ask([("man", "near", "flask")], f"Is the man {relation} the flask?")
    assert (prediction.answer, relation in (prediction.warning or "")) == ("no", is_warned)


def test_a_list_of_questions_is_refused_clearly(model):
    with pytest.raises(mgn.InputError, match="one question or caption as a string, not as list"):
        model.ask(ROOM, ["Is there a cat?", "Is there a dog?"])
