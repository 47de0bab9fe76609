"""The default model is right about real scene graphs, or says that it cannot tell."""

import json
from dataclasses import replace
from importlib.resources import files

import pytest

import mgn
from mgn.reasoners.mgn.settings import Entailments

ROOM = mgn.read_scenes(files("mgn.experiments") / "living_room.json")["1"]


def graph(things, *edges):
    """Each thing is its attributes and then its name."""
    words = [thing.split() for thing in things]
    objects = (mgn.SceneObject({"name": name.replace("_", " ")}, labels=labels) for *labels, name in words)
    return mgn.Scene(tuple(objects), edges=edges)


DOGS = graph(["black dog", "white dog", "red ball", "soft rug"], (0, "chasing", 2), (1, "sleeping on", 3))


@pytest.fixture(scope="module")
def model():
    return mgn.load()


@pytest.mark.parametrize(
    ("seen", "said", "answer"),
    [
        ("puppy", "dog", "yes"),
        ("dog", "puppy", "no"),
        ("cat", "dog", "no"),
        ("couch", "sofa", "yes"),
        ("sofa", "couch", "yes"),
        ("laptop", "computer", "yes"),
        ("forklift", "vehicle", "yes"),
        ("beach_umbrella", "umbrella", "yes"),
        ("hot_dog", "dog", "no"),
        ("dog_bowl", "dog", "no"),
        ("map_of_a_lake", "lake", "no"),
        ("hat", "head", "no"),
        ("coffee_cup", "cup", "yes"),
        ("man_with_hat", "man", "yes"),
        ("man_with_hat", "hat", "no"),
        ("computer_mouse", "animal", "no"),
    ],
)
def test_a_name_fits_what_it_implies_and_not_what_is_merely_like_it(model, seen, said, answer):
    prediction = model.ask(graph([seen, "wall"]), f"Is there a {said}?")
    assert prediction.answer == answer and (answer == "no" or prediction.warning is None)


def test_a_word_that_the_training_graphs_lack_may_be_meant_but_is_not_counted(model):
    scene = graph(["red timepiece", "woman", "hat"], (1, "clad in", 2))
    for question, answer in (("What color is the clock?", "red"), ("What is the woman wearing?", "hat")):
        prediction = model.ask(scene, question)
        assert prediction.answer == answer and prediction.warning
    assert model.ask(scene, "How many hats is the woman wearing?").answer == "0"
    assert model.ask(scene, "What color is the horse?").answer is None


@pytest.mark.parametrize(
    ("seen", "said", "answer"),
    [
        ("open", "closed", "no"),
        ("closed", "open", "no"),
        ("large", "big", "yes"),
        ("crimson", "red", "yes"),
        ("not-open", "open", "no"),
        ("non-empty", "empty", "no"),
        ("uncooked", "cooked", "no"),
    ],
)
def test_an_attribute_fits_what_it_implies(model, seen, said, answer):
    assert model.ask(graph([f"{seen} box"]), f"Is the box {said}?").answer == answer


@pytest.mark.parametrize(
    ("edge", "question", "answer"),
    [
        ("sitting on", "Is the man on the horse?", "yes"),
        ("sitting on", "Is the man standing on the horse?", "no"),
        ("sitting on", "Is the horse on the man?", "no"),
        ("sitting on", "Is the man sitting?", "yes"),
        ("sits on", "Is the horse under the man?", "yes"),
        ("sits by", "Is the horse near the man?", "yes"),
        ("on the left of", "Is the horse to the right of the man?", "yes"),
        ("eating on", "Is the man eating the horse?", "no"),
        ("formerly on", "Is the man on the horse?", "no"),
        ("beside", "Is the horse next to the man?", "yes"),
        ("behind", "Is the horse in front of the man?", "yes"),
        ("behind", "Is the man in front of the horse?", "no"),
        ("holding", "Is the horse held by the man?", "yes"),
        ("holding", "Is the horse holding the man?", "no"),
        ("followed by", "Is the horse following the man?", "yes"),
        ("followed by", "Is the man following the horse?", "no"),
    ],
)
def test_a_relation_fits_what_it_implies_in_either_direction(model, edge, question, answer):
    assert model.ask(graph(["man", "horse"], (0, edge, 1)), question).answer == answer


def test_without_the_entailments_a_synonym_no_longer_fits():
    model = mgn.load()
    bare = mgn.MGN(replace(model.config, entailments=Entailments()))
    bare.network.load_state_dict(model.network.state_dict())
    scenes = [graph([name]) for name in ("puppy", "poodle", "terrier", "beagle")]
    answers = [[one.ask(scene, "Is there a dog?").answer for scene in scenes] for one in (model, bare)]
    assert answers[0] == ["yes"] * 4 and answers[1].count("yes") < 2


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is the table below the television?", "yes"),
        ("Is the table above the television?", "no"),
        ("Is the table under the laptop?", "yes"),
        ("Is the mug to the left of the television?", "yes"),
        ("Is the mug to the right of the television?", "no"),
        ("What is to the left of the cat?", "woman"),  # an edge says so, and the boxes give the mug too
    ],
)
def test_converses_and_boxes_decide_where_no_edge_does(model, question, answer):
    prediction = model.ask(ROOM, question)
    assert (prediction.answer, prediction.warning) == (answer, None)


def test_a_world_adds_its_converses_to_a_model(model, tmp_path):
    (tmp_path / "world.json").write_text(json.dumps({"open": True, "converses": {"north of": "south of"}}))
    scene, question = [("school", "north of", "lake")], "Is the lake south of the school?"
    mgn.load(world=tmp_path / "world.json").save(tmp_path / "model")
    assert mgn.load(tmp_path / "model").ask(scene, question).answer == "yes"
    assert model.ask(scene, question).answer != "yes"
    extended = mgn.load(world=replace(mgn.OPEN, converses={"On": "Supported_By"}))
    assert extended.ask(ROOM, "Is the table under the laptop?").answer == "yes"
    with pytest.raises(mgn.InputError, match="only an open world"):
        mgn.load(world=mgn.CLEVR)


@pytest.mark.parametrize(
    ("question", "phrase"),
    [
        ("What color is the dog?", "dog"),
        ("Is the dog on the couch?", "dog"),
        ("Is the cat lying on the bed?", "bed"),
        ("What is the man holding?", "man"),
        ("Is the cat on my bed?", "bed"),
        ("Are the dogs on the couch?", "dogs"),
        ("How many things are on the shelf?", "shelf"),
        ("What is the white cat lying on?", "white cat"),
    ],
)
def test_a_question_about_an_absent_thing_names_it(model, question, phrase):
    prediction = model.ask(ROOM, question)
    assert prediction.answer is None and f"nothing fits '{phrase}'" in prediction.error


@pytest.mark.parametrize(
    "question", ["What color is the dog?", "Is the dog black?", "Is the dog on the rug?"]
)
def test_a_phrase_that_fits_several_objects_which_disagree_is_ambiguous(model, question):
    prediction = model.ask(DOGS, question)
    assert prediction.answer is None and "'dog' is ambiguous" in prediction.error
    assert "#0 dog black" in prediction.error and "#1 dog white" in prediction.error


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is the dog green?", "no"),  # both agree
        ("What is the dog chasing?", "ball"),  # only one chases
        ("What color is the dog on the rug?", "white"),
        ("How many of the dogs are black?", "1"),
    ],
)
def test_several_objects_do_not_matter_if_they_give_one_answer(model, question, answer):
    assert model.ask(DOGS, question).answer == answer


def test_what_holds_of_only_some_of_a_group_has_a_warning(model):
    assert "only some of the dogs" in model.ask(DOGS, "Are the dogs black?").warning
    assert model.ask(graph(["black dog", "black dog"]), "Are the dogs black?").warning is None


def test_opposite_relations_do_not_both_hold(model):
    boxes = {
        "fan": (40, 15, 60, 40),
        "ceiling": (0, 0, 100, 20),
        "car": (70, 60, 99, 90),
        "man": (0, 60, 20, 90),
    }
    objects = tuple(mgn.SceneObject({"name": name}, box=box, labels=()) for name, box in boxes.items())
    scene = mgn.Scene(objects, edges=[(0, "on", 1), (2, "parked to the left of", 3)])
    questions = (
        "ceiling above the fan",
        "ceiling below the fan",
        "car to the left of the man",
        "car to the right of the man",
    )
    assert [model.ask(scene, f"Is the {text}?").answer for text in questions] == ["yes", "no", "yes", "no"]


def test_an_ambiguity_is_not_summed_over(model):
    scene = graph(["table", "table", "cup", "cup"], (2, "on", 0), (3, "on", 1))
    assert model.ask(scene, "How many cups are on the table?").answer == "1"


def test_too_many_choices_are_refused_and_not_tried(model):
    prediction = model.ask(graph(["red box"] * 400), "What color is the box?")
    assert prediction.answer is None and "too many" in prediction.error


@pytest.mark.parametrize(
    "text", ["Quelle est la couleur du chat?", "Wo ist die Katze?", "Где кот?", "猫は何色ですか", "qwrt zxcv"]
)
def test_text_that_is_not_english_gets_no_answer(model, text):
    prediction = model.ask(ROOM, text)
    assert prediction.answer is None and "English" in prediction.error


@pytest.mark.parametrize(
    "text", ["hello", "How do I clean a couch?", "Why is the cat sleeping?", "What is 7 times 8?"]
)
def test_text_that_is_not_about_the_scene_gets_no_answer(model, text):
    assert model.ask(ROOM, text).answer is None


def test_a_scenes_own_words_are_english_enough_and_its_phrases_stay_whole(model):
    scene = graph(["qwrt", "mixing_bowl", "bowl"], (0, "on the far side of", 1))
    assert model.ask(scene, "qwrt on the far side of the mixing bowl").answer == "yes"
    assert model.ask(scene, "How many mixing bowls are there?").answer == "1"


def test_a_model_may_answer_an_ambiguous_question_with_a_warning(tmp_path):
    model = mgn.load()
    model.config = replace(model.config, settings=replace(model.config.settings, ambiguity="warn"))
    model.save(tmp_path)
    prediction = mgn.load(tmp_path).ask(DOGS, "Is the dog black?")
    assert prediction.answer == "yes" and "'dog' is ambiguous" in prediction.warning
    assert prediction.confidence <= 0.5


def test_a_possessive_without_an_edge_goes_by_the_boxes(model):
    things = [
        ("man", [], (0, 0, 100, 300)),
        ("hair", ["brown"], (30, 0, 70, 30)),
        ("woman", [], (200, 0, 300, 300)),
        ("hair", ["blond"], (230, 0, 270, 60)),
        ("hat", ["red"], (80, 100, 100, 120)),
        ("child", [], (210, 150, 290, 300)),
        ("scarf", ["blue"], (230, 150, 270, 170)),
    ]
    objects = tuple(mgn.SceneObject({"name": name}, labels=labels, box=box) for name, labels, box in things)
    scene = mgn.Scene(objects, edges=((2, "holding", 4), (5, "wearing", 6)))
    for owner, colour in ("man", "brown"), ("woman", "blond"):
        prediction = model.ask(scene, f"What color is the {owner}'s hair?")
        assert prediction.answer == colour and f"{owner}'s hair" in prediction.warning
        assert prediction.confidence < 0.75
    assert model.ask(scene, "What color is the man's hat?").answer is None  # it is the woman's
    assert model.ask(scene, "What color is the woman's scarf?").answer is None  # it is the child's


@pytest.mark.parametrize(("seen", "said"), [("wetsuit", "wet suit"), ("tablecloth", "table cloth")])
def test_a_name_may_be_written_as_two_words(model, seen, said):
    scene = graph([f"gray {seen}", "brown chair"])
    assert model.ask(scene, f"What color is the {said}?").answer == "gray"


def test_two_words_are_not_joined_if_the_scene_has_one_of_them(model):
    assert model.ask(graph(["white greenhouse", "red house"]), "Is there a green house?").answer == "no"
    assert model.ask(graph(["headlight", "dark head"]), "Is the head light or dark?").answer == "dark"


@pytest.mark.parametrize("action", ["sitting", "reading", "surfing"])
def test_what_someone_is_doing_is_a_pose_or_an_activity(model, action):
    assert model.ask(graph([f"young {action} man", "blue sky"]), "What is the man doing?").answer == action
