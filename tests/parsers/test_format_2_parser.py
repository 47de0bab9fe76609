"""The text parser that an `everyday` folder of format 2 is migrated to."""

from dataclasses import replace

import pytest

import mgn
from mgn.migrations.everyday_parser import EverydayParser
from mgn.migrations.everyday_symbols import symbols_of
from parsers.text.lexicon import rule_lexicon
from programs.sketch import tokens_of

WORDS = "is are there not what a the or and than more largest three , ; 's how many"
LEXICON = replace(rule_lexicon(), foreign=("dog", "wooden"), real_words=("cub",))
PARSER = EverydayParser(mgn.CLEVR, WORDS.split(), mend_typos=True, lexicon=LEXICON)


def read(text):
    phrases = PARSER.parse(text).phrases
    values = (
        "+".join(token.partition("[")[2][:-1] or token for token in tokens_of(one, mgn.CLEVR))
        for one in phrases
    )
    return " ".join(
        one.words[0] if one.kind == "word" else f"[{own}]" for one, own in zip(phrases, values, strict=True)
    )


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("Aren't there 3 boxes?", "are not there three [cube]"),
        ("whats the largest ball", "what is the largest [sphere]"),
        ("The cube\u2019s color isnt red.", "the [cube] 's color is not [red]"),
        ("red, green and blue cubes", "[cube+red] , [cube+green] and [cube+blue]"),
        ("more red than blue shapes", "more [red] than [blue]"),
        ("a small wooden cube or a red dog", "a [foreign] or a [foreign]"),
        ("is the dog red", "is the [foreign] [red]"),
        ("There is a unicorn.", "there is a [foreign]"),
        ("how mnay cubs", "how many [cube]"),
        ("how many cub things", "how many cub []"),
    ],
)
def test_it_keeps_every_word_and_finds_the_mentions(typed, parsed):
    assert read(typed) == parsed


def test_an_option_is_known_by_what_tells_it_from_the_other():
    symbols = symbols_of(PARSER.parse("more red cubes or blue cubes").phrases, mgn.CLEVR)
    assert symbols[1::2] == [("<plural>", "<named>"), ("<plural>", "<color>")]
