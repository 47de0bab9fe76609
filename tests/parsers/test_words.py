"""Words, and the stretches of them that a tagger marks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mgn
from parsers.text.lexicon import tagger_lexicon
from parsers.text.stretches import KINDS, TAGS, Stretch, phrases_of, stretches_of, tags_of
from parsers.text.tagger import WordReader
from parsers.text.words import split_words
from programs.sketch import anchors, tokens_of

LEXICON, WORLD = tagger_lexicon(), mgn.read_world("gqa")


def split(text):
    return split_words(text, LEXICON.equivalents)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Aren't there THREE cats??", "are not there 3 cats"),
        ("whats on the man\u2019s head", "what is on the man 's head"),
        ("the dogs' bowl; is it full?", "the dogs 's bowl ; is it full"),
        ("# of cups > 2.5 & an apple w/o a stem", "number of cups more than 2.5 and a apple without a stem"),
        ("\uff43\uff41\uff54 or café", "cat or café"),
        ("?", ";"),
        (" ", ""),
    ],
)
def test_each_word_has_one_spelling(typed, words):
    assert [word.text for word in split(typed)] == words.split()


def test_a_word_keeps_its_place_in_the_text_and_its_hyphen():
    text = "Isn't a T-shirt - red?"
    assert [(word.text, text[slice(*word.span)], word.hyphenated) for word in split(text)] == [
        ("is", "Isn't", False),
        ("not", "Isn't", False),
        ("a", "a", False),
        ("t", "T", False),
        ("shirt", "shirt", True),
        ("-", "-", False),
        ("red", "red", False),
    ]


@given(st.text(max_size=30))
def test_any_text_gives_words_in_its_order(text):
    spans = [word.span for word in split(text)]
    assert spans == sorted(spans) and all(0 <= start < end <= len(text) for start, end in spans)


def phrases(text, marks):
    """``marks`` has a letter for each word: the kind's first, as a capital where a stretch begins."""
    return phrases_of(split(text), stretches_of([".NnLlRr".index(mark) for mark in marks]), WORLD)


@pytest.mark.parametrize(
    ("text", "marks", "said"),
    [
        (
            "a big dark red t-shirt on top of chairs",
            ".LLlNnRrrN",
            [
                "filter[big] filter[dark red] filter_name[t-shirt]",
                "subjects[on top of]",
                "filter_name[chairs]",
            ],
        ),
        ("is the cat black", "..NL", ["filter_name[cat]", "filter[black]"]),
        ("non-blue cups", ".LN", ["filter[blue]", "filter_name[cups]"]),
        (
            "red, green and blue cups",
            "L.L.LN",
            [f"filter[{color}] filter_name[cups]" for color in ("red", "green", "blue")],
        ),
        ("is it red or a cup", "..L..N", ["filter[red]", "filter_name[cup]"]),
    ],
)
def test_tags_become_mentions_and_relations_and_back(text, marks, said):
    made = phrases(text, marks)
    assert [" ".join(tokens_of(phrase, WORLD)) for phrase in anchors(made)] == said
    words, tags = tags_of(made)
    assert words == [word.text for word in split(text)]
    assert "".join(".NnLlRr"[tag] for tag in tags) == marks


def test_a_further_word_that_follows_no_first_begins_a_stretch():
    assert stretches_of([2, 2, 4, 0, 4]) == [
        Stretch(0, 2, "name"),
        Stretch(2, 3, "label"),
        Stretch(4, 5, "label"),
    ]


@given(st.lists(st.integers(0, TAGS - 1), max_size=12))
def test_any_tags_keep_every_word_and_its_kind(tags):
    words = split(" ".join(f"w{place}" for place in range(len(tags))))
    said, again = tags_of(phrases_of(words, stretches_of(tags), WORLD))
    assert said == [word.text for word in words]
    assert [tag and KINDS[(tag - 1) // 2] for tag in again] == [tag and KINDS[(tag - 1) // 2] for tag in tags]


def test_plurals():
    nouns = "cats", "men", "glass", "bus", "cat"
    assert [phrases(noun, "N")[0].plural for noun in nouns] == [True, True, False, False, False]


def test_a_typo_is_mended_but_no_real_word_and_no_word_of_the_scene():
    read = WordReader(LEXICON, known=["many", "table"], dictionary=["mane"])
    words, corrections = read("Mnay manes tabla")
    assert [word.text for word in words] == ["many", "manes", "table"]
    assert corrections == (("Mnay", "many"), ("tabla", "table"))
    assert read("Mnay tabla", kept={"tabla"})[1] == (("Mnay", "many"),)
