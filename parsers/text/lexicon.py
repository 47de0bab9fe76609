"""Word lists of plain English. Words for what a scene holds are in the `World`."""

import re
from dataclasses import dataclass, field

from programs.errors import InputError

MAX_QUESTION_LENGTH = 2000  # characters; CLEVR's longest question has about 210
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class TextError(InputError):
    """A question or caption cannot be read."""


def check_question(text: str) -> None:
    if not isinstance(text, str):
        raise TextError(f"give one question or caption as a string, not as {type(text).__name__}")
    if len(text) > MAX_QUESTION_LENGTH:
        raise TextError(
            f"a text may have at most {MAX_QUESTION_LENGTH} characters, but this one has {len(text)}"
        )
    if _SURROGATE.search(text):
        raise TextError("the text holds a byte that is not valid UTF-8")
    if not any(character.isalnum() for character in text):
        raise TextError("the text has no words")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What questions are built from, whatever the world.
GRAMMAR = _words("""
    ; a and another any anything as big both does either else equal fewer greater has how in is it its
    less made many more number of on or other same than that the there to visible what
""")

# Inflections and near-synonyms, read as the word on the right.
EQUIVALENTS = {
    **dict.fromkeys(_words("are s re be was were"), "is"),
    **dict.fromkeys(_words("contain contains have having share shares sharing with"), "has"),
    **dict.fromkeys(_words("amount quantity"), "number"),
    **dict.fromkeys(_words("identical similar matching"), "same"),
    **dict.fromkeys(_words("this these those"), "the"),
    "but": "and",
    "count": "how many",
    "tell": "what",
    "me": "is",
    "do": "does",
    "greater": "more",
    "less": "fewer",
    "an": "a",
    "some": "any",
    "whats": "what",
    "they": "it",
    "them": "it",
    "their": "its",
}

# Words that never change a program.
FILLERS = _words("""
    actually also altogether appear appears can colored coloured could depicted directly displayed exactly
    found here image immediately just kind located photo photograph picture pictured placed please
    positioned present scene see seem seems seen shaped showing shown sit sits sitting situated sized
    total type you
""")

# Stand for a noun after an adjective: "the red one".
PRO_NOUNS = _words("one ones")

# What no function of the catalogue computes: order, distance, place, negation, quantifiers, numbers.
# A world's own words, and those that a model was trained on, are never looked up here.
INEXPRESSIBLE = _words("""
    above across adjacent all apart aren around average back background below beneath beside besides
    between bigger bottom brightest center centre close closer closest common corner darkest differ
    different distance distant doesn don each edge eight every except far farther farthest first five
    foreground four fourth front frontmost further furthest half hidden highest if inside isn larger last
    least left leftmost lightest lowest majority middle minus most near nearer nearest neither next nine
    no non none nor not obscured obscuring often only opposite outside over pair pairs plus rear reflected
    reflecting reflection reflections removed right rightmost roll row second seven shadow shadows shorter
    shortest six smaller stacked taller tallest ten third three top touch touches touching twice two under
    underneath unique where why without
""")

# Real words that are one typo away from a known word, and must not be corrected to it.
LOOKALIKES = _words("""
    back bag bail bald bale bell bill black blank blur bog bowl brick brow bug bull cone cub cure cute
    flat font form from grain greed greet large lift like loft made make male match mate matter medal
    mental mere mode move much must orange pink purse read rest rid ring robber rod sale shade shame share
    sharp shine side site slide smell smile spare than thank then thick thin think tidy time tin white
    wood
""")

_NUMBERS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty
"""
_NEGATED = {
    **{word: word for word in _words("is are do does did was were has have would could should")},
    "ca": "can",
    "wo": "will",
}
_ENDINGS = {"re": "are", "ve": "have", "d": "would", "ll": "will", "m": "am"}
_BEFORE_IS = _words("what there that it where here how who which he she")

# Contractions, signs and numbers, in the one spelling that a tagger learns. "One" is also a pronoun.
SPELLINGS = {
    **{word: str(number) for number, word in enumerate(_NUMBERS.split()) if word != "one"},
    **{"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth"},
    **{stem + ending: f"{_NEGATED[stem]} not" for stem in sorted(_NEGATED) for ending in ("n't", "nt")},
    **{f"'{ending}": word for ending, word in _ENDINGS.items()},
    **{f"{word}'s": f"{word} is" for word in sorted(_BEFORE_IS)},
    **{f"{word}s": f"{word} is" for word in ("what", "there", "that", "where", "who")},
    **dict.fromkeys("?!.:", ";"),
    **dict.fromkeys("\u2013\u2014", "-"),
    **dict.fromkeys(("#", "no.", "qty"), "number"),
    **{"&": "and", "+": "plus", "=": "equals", ">": "more than", "<": "fewer than", "%": "percent"},
    **{"/": "or", "w/o": "without", "cannot": "can not", "an": "a", "'": "'s"},
}


@dataclass(frozen=True)
class Lexicon:
    """The word lists that a model reads text with. Its folder stores them, so that they never change.

    Args:
        grammar: the words that questions are built from, whatever the world.
        equivalents: a word → the words that it is read as.
        fillers: words that are passed over.
        pronouns: words that stand for a noun after an adjective.
        real_words: words that are never taken for typos.
        foreign: words that are read as mentions, although the world lacks them.
    """

    grammar: tuple[str, ...] = tuple(sorted(GRAMMAR))
    equivalents: dict[str, str] = field(default_factory=dict)
    fillers: tuple[str, ...] = ()
    pronouns: tuple[str, ...] = ()
    real_words: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()


def rule_lexicon() -> Lexicon:
    """Return the current word lists for the rule-based parser."""
    return Lexicon(
        equivalents=dict(sorted(EQUIVALENTS.items())),
        fillers=tuple(sorted(FILLERS)),
        pronouns=tuple(sorted(PRO_NOUNS)),
        real_words=tuple(sorted(INEXPRESSIBLE | LOOKALIKES)),
    )


def tagger_lexicon() -> Lexicon:
    """Return the current word lists for the tagger."""
    return Lexicon(equivalents=dict(SPELLINGS))
