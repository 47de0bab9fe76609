"""One training set from people's questions, paraphrases and CLEVR's own questions."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from tqdm import tqdm

from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.reasoners.mgn.everyday.calibration import traits_of, with_followers, words_of
from mgn.reasoners.mgn.network import MARKERS
from mgn.reasoners.mgn.settings import Wording
from mgn.training.everyday import wording
from mgn.training.everyday.grammar import Paraphraser
from mgn.training.everyday.labels import Label, find_labels
from mgn.training.everyday.presets import EverydayRecipe
from mgn.training.mgn.examples import TrainingExample, TrainingSet
from mgn.training.mgn.open_world import find_scene
from mgn.training.mgn.preparation import without_spans
from mgn.training.mgn.recombination import Recombiner
from parsers.text.everyday import EverydayParser
from parsers.text.symbols import symbols_of
from programs.clevr import CLEVR
from programs.phrase import Phrase
from programs.program import Program
from programs.shorthand import FILTERS
from programs.sketch import align, anchors

_COMMON = 5  # a word that people use this often is about CLEVR's scenes, whatever else it may name


class Vocabulary(NamedTuple):
    words: frozenset[str]
    foreign: tuple[str, ...]
    lookalikes: tuple[str, ...]


class Corpus:
    """Args:
    people: CLEVR-Humans' questions, with or without their scenes.
    clevr: questions with programs, each with its scene.
    """

    def __init__(
        self,
        people: Sequence[Question],
        clevr: Sequence[Question],
        scenes: Scenes,
        recipe: EverydayRecipe,
        seed: int,
        progress: bool = False,
    ) -> None:
        self._rng, self._progress = random.Random(seed), progress
        self._distinct: dict[Phrase, Phrase] = {}
        self._given, self.scenes = scenes, list(scenes.values())
        self._rows = {id(scene): row for row, scene in enumerate(self.scenes)}

        paraphraser = Paraphraser(self._rng)
        made = [paraphraser.sentence() for _ in self._shown(range(recipe.paraphrases), "paraphrasing")]
        self.vocabulary = _vocabulary([*(text for text, _ in made), *(one.question for one in clevr)], people)
        self.parser = EverydayParser(CLEVR, *self.vocabulary)

        labels = find_labels(people)
        self.people = [
            (self.example(question, label and label.program), label)
            for question, label in self._shown(list(zip(people, labels, strict=True)), "people's questions")
        ]
        self.clevr = [self.example(one, one.program) for one in self._shown(clevr, "CLEVR's questions")]
        drawn = (self._made(text, program) for text, program in self._shown(made, "paraphrases"))
        self.made = [example for example in drawn if _is_said(example)]
        self.recombined = self._recombined(recipe.recombined)

    def _shown(self, items: Sequence, name: str) -> Iterable:
        return tqdm(items, name, disable=not self._progress, mininterval=1)

    def _phrases(self, text: str) -> tuple[Phrase, ...]:
        phrases = map(without_spans, self.parser.parse(text).phrases)
        return tuple(self._distinct.setdefault(phrase, phrase) for phrase in phrases)

    def example(self, question: Question, program: Program | None = None) -> TrainingExample:
        phrases, row = (
            self._phrases(question.question),
            self._rows.get(id(find_scene(question, self._given)), -1),
        )
        return TrainingExample(
            phrases,
            row,
            question.answer,
            align(program, phrases, CLEVR, reuse=True) if program else None,
            program,
        )

    def _made(self, text: str, program: Program) -> TrainingExample:
        """Any scene serves to teach the matcher its words."""
        phrases, row = self._phrases(text), self._rng.randrange(len(self.scenes))
        return TrainingExample(phrases, row, None, align(program, phrases, CLEVR, reuse=True), program)

    def _recombined(self, count: int) -> list[TrainingExample]:
        recombiner = Recombiner(TrainingSet(self.clevr, self.scenes, CLEVR))
        hosts = self._shown(self._rng.choices(self.clevr, k=count), "recombining")
        return [replace(recombiner.vary(host, self._rng), answer=None, program=None) for host in hosts]

    def training_set(self, repeats: int) -> TrainingSet:
        """Each labelled question comes ``repeats`` times, or less often if many people typed its like."""
        labelled = [example for example, label in self.people if label]
        keys = [tuple(symbols_of(example.phrases, CLEVR)) for example in labelled]
        counts = Counter(keys)
        repeated = [
            replace(example, answer=None)
            for example, key in zip(labelled, keys, strict=True)
            for _ in range(int(repeats / math.sqrt(counts[key]) + self._rng.random()))
        ]
        # REINFORCE learns from people's answers, and from as many of CLEVR's, so as not to forget those.
        answered = [replace(example, sketch=None) for example, _ in self.people if example.scene >= 0]
        kept = len(answered) or len(self.clevr)
        clevr = [*self.clevr[:kept], *(replace(example, answer=None) for example in self.clevr[kept:])]
        return TrainingSet([*repeated, *answered, *clevr, *self.made, *self.recombined], self.scenes, CLEVR)

    def symbols(self) -> tuple[str, ...]:
        marks = {
            "<adjective>",
            "<named>",
            "<described>",
            *(f"<{name}>" for name in (*CLEVR.attributes, *CLEVR.relations)),
        }
        return (*MARKERS, *sorted(marks), *sorted(self.vocabulary.words))

    def wording(self) -> Wording:
        """All but the calibration."""
        ours = [
            (example, example.program and Label(example.program, True))
            for example in (*self.made, *self.clevr)
        ]
        sentences = {
            wording.Sentence(
                tuple(words_of(example.phrases, CLEVR)),
                frozenset(traits_of(label.program.steps)),
                label.exact and label.program.steps[-1].operation != "unsayable",
            )
            for example, label in (*self.people, *ours)
            if label
        }
        _, foreign, lookalikes = self.vocabulary
        functions, cues = (
            wording.functions_of_words(list(sentences)),
            wording.cues_of_operations(list(sentences)),
        )
        known = Wording(foreign, lookalikes, functions, cues)
        return with_followers(known, (sentence.words for sentence in sentences))


def _vocabulary(ours: Sequence[str], people: Sequence[Question]) -> Vocabulary:
    """Our own words, and the real words that several people typed. The rest are slips, or unknown."""
    plain = EverydayParser(CLEVR, (), mend_typos=False)
    own = set(plain.loose_words(ours)) - {"dog", "dogs"}
    typed = Counter(plain.loose_words(question.question for question in people))
    real = wording.dictionary()
    foreign = wording.foreign_words(own | {word for word, count in typed.items() if count >= _COMMON})
    words = own | {word for word, count in typed.items() if count > 1 and word in real}
    words -= {form for word in foreign for form in (word, CLEVR.plural(word))}
    parser = EverydayParser(CLEVR, words, foreign)
    return Vocabulary(frozenset(words), foreign, tuple(sorted(filter(parser.mends, real))))


def _is_said(example: TrainingExample) -> bool:
    """The parser may join what a paraphrase meant as two phrases, as in "Are the small red?". The sketch
    then passes over a mention and spells out its filters, which would teach the generator to guess values."""
    sketch = example.sketch or ()
    mentions = {place for place, phrase in enumerate(anchors(example.phrases)) if phrase.values}
    spells_out = any(not isinstance(item, int) and item.operation in FILTERS for item in sketch)
    return mentions <= set(sketch) or not spells_out
