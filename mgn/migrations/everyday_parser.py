"""The text parser of format 2 `everyday` models. It finds mentions and relations, and keeps other words."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from mgn.migrations.everyday_symbols import is_adjective
from parsers.graphs.graph import Graph
from parsers.text.lexicon import Lexicon, check_question
from parsers.text.linker import text_graph
from parsers.text.parser import PAUSES, TextParser, share_words
from parsers.text.spelling import Speller
from parsers.text.words import folded
from programs.clevr import CLEVR
from programs.phrase import FOREIGN, Phrase, Span
from programs.world import World

_TOKEN = re.compile(
    rf"\d+[.,/]\d+|twenty-\w+|no\.(?= of)|w/o\b|[^\W_]+(?:['’][^\W_]+)?"
    rf"|[{PAUSES}?!+<>=%&#/\u2013\u2014]|(?<= )-(?= )",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"(is|are|do|does|did|was|were|has|have|would|could|should|ca|wo)n'?t")
_NUMBERS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty
"""
_SPELT = {
    **{str(number): word for number, word in enumerate(_NUMBERS.split())},
    **dict(zip(("1st", "2nd", "3rd", "4th"), ("first", "second", "third", "fourth"), strict=True)),
    **{f"{word}s": f"{word} is" for word in ("what", "there", "that", "where")},
    **dict.fromkeys(("?", "!", ".", ":"), ";"),
    "ca": "can",
    "wo": "will",
    "cannot": "can not",
    "an": "a",
    "&": "and",
    "+": "plus",
    **dict.fromkeys("\u2013\u2014", "-"),
    "=": "equals",
    ">": "more than",
    "<": "fewer than",
    "%": "percent",
    "/": "or",
    "w/o": "without",
    **dict.fromkeys(("#", "no.", "qty"), "number"),
    **{f"{color}s": f"{color} things" for color in CLEVR.attributes["color"]},
}
_ENDINGS = {"s": "is", "re": "are", "ve": "have", "d": "would", "ll": "will", "m": "am"}
_CONTRACTED = ("what", "there", "that", "it", "where", "here", "how", "who", "which")

# Extra synonyms for CLEVR's values, which a zero-shot model is not allowed to know.
_ALIASES = {
    "thing": ("solid", "entity"),
    "large": ("enormous", "massive", "gigantic"),
    "small": ("mini", "miniature", "teeny", "lil"),
    "gray": ("grayish", "greyish", "silvery"),
    "red": ("reddish", "crimson", "scarlet", "maroon"),
    "blue": ("bluish",),
    "green": ("greenish",),
    "yellow": ("yellowish",),
    "purple": ("purplish",),
    "metal": ("shinny", "shining", "gleaming", "mirrored", "lustrous"),
    "rubber": ("matt", "matted", "nonmetallic", "nonmetal", "nonreflective", "unreflective", "non glossy"),
    "cube": ("cubed", "cuboid"),
    "sphere": ("circular",),
    "cylinder": ("barrel", "tubular"),
}
_COMPARING = re.compile(r"the \w+er|\w+est")  # the world reads "largest" as "large"
_JOINING = (",", "or", "and", "nor", "than")
_ARTICLES = ("a", "the", "no", "any", "some", "another", *_NUMBERS.split()[2:])


class EverydayParser(TextParser):
    """A rule-based parser that also handles contractions, digits and words that its world lacks."""

    def __init__(
        self, world: World, vocabulary: Collection[str], mend_typos: bool, *, lexicon: Lexicon
    ) -> None:
        foreign = lexicon.foreign
        aliases = {alias: word for word, own in _ALIASES.items() for alias in own} | world.aliases
        aliases = {alias: word for alias, word in aliases.items() if not _COMPARING.fullmatch(alias)}
        super().__init__(replace(world, aliases=aliases), vocabulary, mend_typos, lexicon=lexicon)
        self._world, self._mends, self._pronouns = world, mend_typos, lexicon.pronouns
        self._known |= self._spoken
        self._foreign = {form for word in foreign for form in (word, world.plural(word))} - self._spoken
        self._plurals = self._foreign.difference(foreign)
        self._speller = Speller(self._known if mend_typos else (), self._real | self._foreign)

    def parse(self, text: str) -> Graph:
        check_question(text)
        doc = self.nlp(self._tokenize(text))
        words, spans, found = (doc.user_data[key] for key in ("words", "spans", "found"))
        phrases: list[Phrase] = []
        index = 0
        while index < len(words):
            index, phrase = found.get(index, (index + 1, Phrase("word", (words[index],), spans[index])))
            phrases.append(phrase)
        phrases = self._with_foreign(self._with_plain_nouns(phrases))
        phrases = self._with_shared_words(list(_parted_after_non(phrases)))
        loose = (phrase.words[0] for phrase in phrases if phrase.kind == "word")
        unknown = tuple(dict.fromkeys(word for word in loose if word not in self._known))
        graph = text_graph(phrases, text)
        return replace(graph, unknown_words=unknown, corrections=doc.user_data["corrections"])

    def _words(self, text: str, corrections: list[tuple[str, str]]) -> Iterator[tuple[str, Span]]:
        for token in _TOKEN.finditer(text):
            for typed in _spelt_out(folded(token[0]).replace("’", "'")):
                word = self._speller.mend(typed)
                if word != typed:
                    corrections.append((token[0], word))
                yield word, token.span()

    def _with_plain_nouns(self, phrases: list[Phrase]) -> list[Phrase]:
        """Read a general noun after an adjective as "things", as in "red shapes"."""
        nouns = self._world.plural(self._world.noun_attribute), *self._pronouns
        kept: list[Phrase] = []
        for phrase in phrases:
            if (
                phrase.kind == "word"
                and phrase.words[0] in nouns
                and kept
                and is_adjective(kept[-1], self._world)
            ):
                before = kept.pop()
                span = before.span[0], phrase.span[1]
                phrase = before._replace(words=(*before.words, "things"), span=span, plural=True)
            kept.append(phrase)
        return kept

    def _with_foreign(self, phrases: list[Phrase]) -> list[Phrase]:
        """Make a mention of each word that the world lacks, with the adjectives and noun around it."""
        kept: list[Phrase] = []
        for place, phrase in enumerate(phrases):
            word = phrase.words[0]
            if phrase.kind == "word" and (word in self._foreign or self._is_new_noun(phrases, place)):
                plural = word in self._plurals
                phrase = Phrase("mention", (word,), phrase.span, "", ((FOREIGN, word, phrase.span),), plural)
            before = kept[-1] if kept else None
            if before and before.kind == phrase.kind == "mention" and self._are_one(before, phrase):
                span, values = (before.span[0], phrase.span[1]), (*before.values, *phrase.values)
                phrase = phrase._replace(words=kept.pop().words + phrase.words, span=span, values=values)
            kept.append(phrase)
        return kept

    def _are_one(self, before: Phrase, after: Phrase) -> bool:
        if before.values and before.values[-1][0] == FOREIGN:  # "wooden cube", but not "is the dog red"
            return before.values[-1][2][1] == before.span[1] and not is_adjective(after, self._world)
        return is_adjective(before, self._world) and bool(after.values) and after.values[0][0] == FOREIGN

    def _is_new_noun(self, phrases: list[Phrase], place: int) -> bool:
        """Return whether the phrase is an unknown word that ends a noun phrase, as in "a unicorn"."""
        word = phrases[place].words[0]
        if not self._mends or not place or word in self._known or not word.isalpha():
            return False
        following = phrases[place + 1] if place + 1 < len(phrases) else Phrase("word", (";",))
        ends = following.kind == "spatial" or following.words[0] in (
            ";",
            "is",
            "are",
            "and",
            "or",
            "in",
            "on",
        )
        return ends and phrases[place - 1].words[0] in _ARTICLES and phrases[place - 1].kind == "word"

    def _with_shared_words(self, phrases: list[Phrase]) -> list[Phrase]:
        """Share words among coordinated mentions: in "red, green and blue cubes", all are cubes."""
        mentions = [place for place, phrase in enumerate(phrases) if phrase.kind == "mention"]
        for before, after in reversed(list(pairwise(mentions))):
            between = [phrase.words[0] for phrase in phrases[before + 1 : after]]
            if between and all(word in _JOINING for word in between):
                own = sorted(phrases[after].values, key=lambda value: value[2])  # sharing reorders them
                later = phrases[after]._replace(values=tuple(own))
                phrases[before], phrases[after] = share_words(phrases[before], later, self._world)
        return phrases


def _parted_after_non(phrases: list[Phrase]) -> Iterator[Phrase]:
    """Split a mention after "non", since only the first word of "non-blue spheres" is negated."""
    for before, phrase in zip([None, *phrases], phrases, strict=False):
        if before and before.words == ("non",) and phrase.values and len(phrase.words) > 1:
            start, end = phrase.values[0][2]
            if end < phrase.span[1]:
                yield Phrase("mention", phrase.words[:1], (start, end), "", phrase.values[:1])
                phrase = phrase._replace(
                    words=phrase.words[1:], span=(end + 1, phrase.span[1]), values=phrase.values[1:]
                )
        yield phrase


def _spelt_out(token: str) -> list[str]:
    """Spell out contractions and numerals as words."""
    stem, _, ending = token.partition("'")
    if negated := _NEGATED.fullmatch(token):
        words = [negated[1], "not"]
    elif ending == "s" and stem not in _CONTRACTED:
        words = [stem, "'s"]
    else:
        words = [stem, _ENDINGS.get(ending, ending)]
    return [part for word in words for part in _SPELT.get(word, word).split()]
