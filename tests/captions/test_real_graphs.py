"""Captions of real scene graphs: the graph decides, as it does for the matching question."""

import random

import pytest

import mgn
from tests.reasoners.test_trust import DOGS, ROOM, graph

JACKETS = graph(
    ["tall woman", "short boy", "red jacket", "blue jacket"], (0, "wearing", 2), (1, "wearing", 3)
)
NAMES = ("cat", "dog", "man", "woman", "table", "chair", "cup", "book", "car", "tree")
COLOURS, RELATIONS = ("red", "blue", "black", "white"), ("on", "under", "near", "behind", "holding")
# A question, the caption that says yes to it, and that caption's negation.
WORDINGS = (
    ("Is there a {colour} {a}?", "There is a {colour} {a}", "There is no {colour} {a}"),
    ("Is the {a} {colour}?", "The {a} is {colour}", "The {a} is not {colour}"),
    ("Is the {a} {relation} the {b}?", "The {a} is {relation} the {b}", "The {a} is not {relation} the {b}"),
    ("Is there a {a} {relation} a {b}?", "a {a} {relation} a {b}", "There is no {a} {relation} a {b}"),
)


@pytest.fixture(scope="module")
def checker():
    return mgn.CaptionChecker.load()


@pytest.mark.parametrize(
    ("scene", "true", "false"),
    [
        (ROOM, "a cat on a sofa", "a sofa on a cat"),
        (ROOM, "an open laptop", "a closed laptop"),
        (ROOM, "a cat lying on a couch", "a dog lying on a couch"),
        (ROOM, "the mug is not red", "the mug is not white"),
        (ROOM, "there is no dog", "there is no cat"),
        (ROOM, "a couch without a dog", "a couch without a cat"),
        (ROOM, "a table with no book on it", "a table with no laptop on it"),
        (DOGS, "a black dog chasing a ball", "a white dog chasing a ball"),
        (
            DOGS,
            "a black dog chasing a ball and a white dog sleeping on a rug",
            "a white dog chasing a ball and a black dog sleeping on a rug",
        ),
        (JACKETS, "a woman wearing a red jacket", "a boy wearing a red jacket"),
        (JACKETS, "a short boy", "a short woman"),
        (JACKETS, "a boy in a blue jacket", "a boy in a red jacket"),
    ],
)
def test_the_graph_decides(checker, scene, true, false):
    assert checker.check(scene, true).truth and not checker.check(scene, false).truth


@pytest.mark.parametrize(
    "caption", ["a black dog and a white dog", "a dog and another dog", "a dog and an animal"]
)
def test_two_mentions_need_two_objects(checker, caption):
    assert checker.check(DOGS, caption).truth
    verdict = checker.check(graph(["black white dog", "rug"]), caption)
    assert not verdict.truth and verdict.claims[0].reason


def test_a_question_binds_as_its_caption_does(checker):
    question = "Is there a black dog and a white dog?"
    assert checker.reasoner.ask(DOGS, question).answer == "yes"
    assert checker.reasoner.ask(graph(["black white dog"]), question).answer == "no"


def test_a_false_verdict_names_the_claim_that_failed(checker, cli):
    verdict = checker.check(ROOM, "a black cat and a dog on a couch")
    claims = [(claim.text, claim.truth, claim.reason) for claim in verdict.claims]
    assert claims == [("a black cat", True, None), ("a dog on a couch", False, "nothing fits 'dog'")]
    printed = cli("caption-truth", "check", "mgn/experiments/living_room.json", "The dog is asleep").stdout
    assert printed.startswith("false") and "nothing fits 'dog'" in printed


def test_a_caption_that_holds_of_only_some_choices_has_a_warning(checker, cli, tmp_path):
    verdict = checker.check(DOGS, "The dog is not black")
    assert checker.check(DOGS, "The dog is black").truth
    assert not verdict.truth and "'dog' is ambiguous" in verdict.warning
    mgn.write_scenes(tmp_path / "dogs.json", [DOGS])
    assert (
        "is ambiguous" in cli("caption-truth", "check", tmp_path / "dogs.json", "The dog is not black").stdout
    )


def test_a_denial_means_the_same_in_a_clause_as_in_a_sentence(checker):
    for caption in ("The dog is not black and the ball is red", "The dog is not black. The ball is red."):
        assert not checker.check(DOGS, caption).truth
    assert checker.check(DOGS, "The cats are not on the rug").claims[0].reason == "nothing fits 'cats'"


def test_a_caption_and_its_negation_mean_the_same_object(checker):
    scene = graph(["black dog", "white puppy"])
    assert [checker.check(scene, f"The dog is {text}").truth for text in ("white", "not white")] == [
        False,
        True,
    ]


def made_graph(rng):
    things = [f"{rng.choice(COLOURS)} {name}" for name in rng.choices(NAMES, k=6)]
    ends = [rng.sample(range(6), 2) for _ in range(5)]
    return graph(things, *((subject, rng.choice(RELATIONS), reference) for subject, reference in ends))


def test_a_caption_agrees_with_its_question_and_not_with_its_negation(checker):
    rng, answers = random.Random(0), []
    for _ in range(160):
        scene = made_graph(rng)
        names, edge = scene.columns["name"], rng.choice(scene.edges)
        words = {"a": names[edge.subject], "relation": edge.label, "b": names[edge.reference]}
        if rng.random() < 0.6:
            slot = rng.choice(list(words))
            words[slot] = rng.choice(RELATIONS if slot == "relation" else NAMES)
        if words["a"] == words["b"]:
            continue
        wording, colour = rng.choice(WORDINGS), rng.choice(COLOURS)
        question, caption, negation = (text.format(colour=colour, **words) for text in wording)
        absent = [words[slot] for slot in "ab" if f"he {{{slot}}}" in wording[1] and words[slot] not in names]
        if len(answers) >= 40 and not absent:  # only the rare kind of case needs all the draws
            continue
        answer = checker.reasoner.ask(scene, question).answer
        verdicts = [checker.check(scene, text) for text in (caption, negation)]
        if absent:
            assert answer is None, question
            for verdict in verdicts:
                assert not verdict.truth and any(f"'{name}'" in verdict.claims[0].reason for name in absent)
        elif answer is not None:
            assert [verdict.truth for verdict in verdicts] == [answer == "yes", answer == "no"], question
        answers.append("absent" if absent else answer)
    assert min(map(answers.count, ("yes", "no", "absent"))) >= 8
