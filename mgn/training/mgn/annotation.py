"""Annotators, which turn a question and its program into a training example for each kind of parser."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from executor.closing import belongs_to, closed_scene
from executor.scene import Scene
from mgn.datasets.parsed_questions import Parsed
from mgn.datasets.records import Question
from mgn.training.mgn.alignment import Aligner
from mgn.training.mgn.examples import PhraseStore, TrainingExample
from parsers.text.lexicon import Lexicon
from parsers.text.stretches import Kind, Stretch, phrases_of
from parsers.text.tagger import WordReader
from parsers.text.vectors import WordVectors
from parsers.text.words import Word, split_words
from programs.errors import ProgramError
from programs.phrase import FOREIGN, Phrase
from programs.program import Program
from programs.sketch import Sketch, align, anchors
from programs.terms import relation_names, value_terms
from programs.translation import Translator, generalised
from programs.trees import FILTERS
from programs.world import World

_LONGEST_TERM = 6  # words
# The placeholders that CLEVR's grammar uses for words outside that world.
_FOREIGN_WORDS: dict[str, Kind] = {"dog": "name", "dogs": "name", "wooden": "label"}
# Data sets write possession as an edge with one particular label, but people mean any kind of belonging.
_BELONGING = {
    **dict.fromkeys(("subjects[have]", "subjects[has]", "subjects[with]"), "owners_of"),
    **dict.fromkeys(("objects[have]", "objects[has]", "objects[with]"), "belonging_to"),
}
_UNSAID_BELONGING = {"subjects[of]": "belonging_to", "objects[of]": "owners_of"}


def graph_counts(scenes: Sequence[Scene]) -> tuple[Counter[str], Counter[str]]:
    """Count how often each object label and each edge label occurs in the scenes."""
    labels = Counter(label.value for scene in scenes for item in scene.objects for label in item.all_labels)
    return labels, Counter(edge.label for scene in scenes for edge in scene.edges)


class Annotator(Protocol):
    """Turns a question and its scene into a training example."""

    def __call__(self, question: Question, scene: Scene | None) -> TrainingExample: ...


class RuleAnnotator:
    """The annotator for a rule-based parser, whose output for the questions is given as ``parsed``."""

    def __init__(self, world: World, parsed: Parsed, reuse: bool = False) -> None:
        self.world, self.parsed, self.reuse = world, parsed, reuse
        self._closed: dict[int, Scene] = {}

    def __call__(self, question: Question, scene: Scene | None) -> TrainingExample:
        if scene is not None and id(scene) not in self._closed:
            self._closed[id(scene)] = closed_scene(scene, self.world)
        phrases, program = self.parsed[question.question], question.program
        sketch = align(program, phrases, self.world, reuse=self.reuse) if program else None
        return TrainingExample(phrases, self._closed.get(id(scene)), question.answer, sketch, program)


class TagAnnotator:
    """The annotator for a model with a tagger. It finds the spans that the tagger should learn.

    It uses a world's word lists if the program belongs to that world, and else the program's arguments.

    Args:
        worlds: the model's worlds. The generator writes programs for the last one.
        scenes: the training scenes, whose words are counted.
    """

    def __init__(
        self,
        worlds: Sequence[World],
        lexicon: Lexicon,
        vectors: WordVectors,
        scenes: Sequence[Scene],
    ) -> None:
        *listed, self.world = worlds
        self.lexicon, self.vectors, self.store = lexicon, vectors, PhraseStore()
        self.sayings: list[tuple[Kind, str, str]] = []  # an argument's kind, the argument, and its wording
        self.options: list[tuple[str, str]] = []  # each option of a choice, in the question and the program
        self._listed = [_ListedWords(world, lexicon, vectors) for world in listed]
        self._translate = Translator(self.world)
        self.scenes = scenes
        self.labels, self.edges = graph_counts(scenes)
        self.relations = {*self.edges, *(name for scene in scenes for name in scene.relationships)}
        names = {item.attributes.get("name", "") for scene in scenes for item in scene.objects}
        self._aligner = Aligner(self.world, vectors, names, self.edges)

    def __call__(self, question: Question, scene: Scene | None) -> TrainingExample:
        text, program = question.question, question.program
        if program is None:
            return TrainingExample((), scene, question.answer, text=text)
        for listed in self._listed:
            functions = listed.world.catalogue.by_token
            fits = scene is None or belongs_to(scene, listed.world)
            if fits and all(step.token in functions for step in program.steps):
                words = listed.read(text)[0]
                says_noun = any(word.text.startswith(listed.world.noun_attribute) for word in words)
                general = generalised(program, listed.world, self.world, not says_noun)
                example = self.example(words, listed.stretches(words), general)
                return TrainingExample(
                    example.phrases, scene, question.answer, example.sketch, program, text=text
                )
        steps = [
            self.world.catalogue.by_token.get(_BELONGING.get(one.token, ""), one) for one in program.steps
        ]
        meant = self._translate(generalised(Program(tuple(steps)), self.world, self.world)).program
        words = split_words(text, self.lexicon.equivalents)
        aligned = self._aligner([word.text for word in words], meant)
        meant = aligned.meant
        self.sayings += aligned.sayings
        if meant.steps[-1].operation == "choose":
            said, spelt = (one.steps[-1].value.split("|") for one in (aligned.program, meant))
            self.options += zip(said, spelt, strict=True)
        example = self.example(words, aligned.stretches, meant)
        return TrainingExample(
            example.phrases, scene, question.answer, example.sketch, aligned.program, meant, text
        )

    def option_spellings(self) -> dict[str, str]:
        """Map options as questions word them to their spelling in answers, such as "wooden" to "wood"."""
        usual = {
            said: (meant, count) for (said, meant), count in reversed(Counter(self.options).most_common())
        }
        return {said: meant for said, (meant, count) in sorted(usual.items()) if said != meant and count > 1}

    def example(
        self, words: Sequence[Word], stretches: Sequence[Stretch], program: Program
    ) -> TrainingExample:
        """Build the phrases and sketch for a general program whose arguments are the spans' meanings."""
        tagged = {place for stretch in stretches for place in range(stretch.start, stretch.end)}
        generic = [
            Stretch(place, place + 1, "name")
            for place, word in enumerate(words)
            if place not in tagged and word.text != "one" and self._translate.is_generic(word.text)
        ]
        stretches = [*stretches, *generic]
        said = phrases_of(words, [stretch._replace(meaning="") for stretch in stretches], self.world)
        meant = [self._as_meant(phrase) for phrase in phrases_of(words, stretches, self.world)]
        sketch = None
        with suppress(ProgramError):
            sketch = align(program, meant, self.world, reuse=True)
        if sketch is None or _guesses_values(sketch, meant):
            return TrainingExample(self.store(said))
        functions = self.world.catalogue.by_token
        items = [
            i if isinstance(i, int) else functions.get(_UNSAID_BELONGING.get(i.token, ""), i) for i in sketch
        ]
        return TrainingExample(self.store(said), sketch=tuple(items))

    def _as_meant(self, phrase: Phrase) -> Phrase:
        if not phrase.values:
            return phrase
        values = [value for value in phrase.values if not self._translate.is_generic(value[1])]
        return phrase._replace(values=tuple((FOREIGN, *v[1:]) if v[1] == FOREIGN else v for v in values))


def _guesses_values(sketch: Sketch, phrases: Sequence[Phrase]) -> bool:
    """Return whether the sketch skips a mention and spells out filters, which would teach guessing."""
    mentions = {place for place, phrase in enumerate(anchors(phrases)) if phrase.values}
    spells_out = any(not isinstance(item, int) and item.operation in FILTERS for item in sketch)
    return spells_out and not mentions <= set(sketch)


class _ListedWords:
    """Finds the longest of a world's listed phrases at each place of a text."""

    def __init__(self, world: World, lexicon: Lexicon, vectors: WordVectors) -> None:
        self.world = world
        self._terms: dict[str, tuple[Kind, str]] = {
            word: (kind, FOREIGN) for word, kind in _FOREIGN_WORDS.items()
        }
        for said, term in value_terms(world).items():
            is_noun = term.attribute in ("", world.noun_attribute)
            self._terms[said] = "name" if is_noun else "label", term.value or "thing"
        self._terms |= {said: ("relation", name) for said, name in relation_names(world).items()}
        measured = {said: word for said, word in world.aliases.items() if word in ("near", "touching")}
        self._terms |= {said: ("relation", word) for said, word in measured.items()}
        known = {word for phrase in self._terms for word in phrase.split()}
        self.read = WordReader(lexicon, {*known, *lexicon.grammar, *world.attributes}, vectors.rows)

    def stretches(self, words: Sequence[Word]) -> list[Stretch]:
        texts, place = [word.text for word in words], 0
        stretches: list[Stretch] = []
        while place < len(texts):
            ends = range(min(place + _LONGEST_TERM, len(texts)), place, -1)
            end = next((end for end in ends if " ".join(texts[place:end]) in self._terms), None)
            follows_label = bool(stretches) and stretches[-1][1:3] == (place, "label")
            # "How big" asks for a value, and "one" is a number unless it follows an adjective.
            if end and texts[place - 1 : place] != ["how"] and (texts[place] != "one" or follows_label):
                stretches.append(Stretch(place, end, *self._terms[" ".join(texts[place:end])]))
            place = end or place + 1
        return stretches
