"""Questions and captions drawn from our grammars, with their programs."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.training.mgn.annotation import Annotator, TagAnnotator
from mgn.training.mgn.corpora import Split
from mgn.training.mgn.corpora.clevr_words import ClevrSlots
from mgn.training.mgn.corpora.grammar import CLEVR_FILES, GRAPH_FILES, Derivation, ParaphraseGrammar
from mgn.training.mgn.corpora.graph_words import GraphSlots, GraphVocabulary, SceneWalk
from mgn.training.mgn.corpora.refilling import perhaps_refilled
from mgn.training.mgn.examples import TrainingExample
from parsers.text.stretches import Kind, Stretch
from parsers.text.words import split_words
from programs.clevr import CLEVR
from programs.shorthand import expand
from programs.translation import generalised

_MARK = re.compile(r"<([nlr]):([^>]*)>")
_KINDS: dict[str, Kind] = {"n": "name", "l": "label", "r": "relation"}
_REFILLED = 0.45


@dataclass(frozen=True)
class ClevrParaphrases:
    """Sentences from the grammar for CLEVR's scenes. Some are refilled with words of ``vocabulary``."""

    count: int
    scenes: Sequence[Scene]
    vocabulary: GraphVocabulary | None

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        grammar, examples = ParaphraseGrammar(CLEVR_FILES, rng), []
        for _ in range(self.count):
            text, program = grammar.sentence(lambda: ClevrSlots(rng))
            example = annotate(Question(text, program=expand(program, CLEVR).program), None)
            if example.sketch:
                example = TrainingExample(example.phrases, rng.choice(self.scenes), sketch=example.sketch)
                examples.append(perhaps_refilled(example, self.vocabulary, _REFILLED, rng))
        return Split(examples, [])


@dataclass(frozen=True)
class GraphParaphrases:
    """Sentences from the grammar for real scene graphs."""

    count: int
    vocabulary: GraphVocabulary

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        assert isinstance(annotate, TagAnnotator)
        grammar = ParaphraseGrammar(GRAPH_FILES, rng)
        examples = (self._example(grammar, annotate, rng) for _ in range(self.count))
        return Split([example for example in examples if example.sketch], [])

    def _example(
        self, grammar: ParaphraseGrammar, annotate: TagAnnotator, rng: random.Random
    ) -> TrainingExample:
        slots = GraphSlots(SceneWalk(self.vocabulary, rng))
        return replace(marked_example(grammar.sentence(lambda: slots), annotate), scene=slots.walk.scene)


def marked_example(drawn: Derivation, annotate: TagAnnotator) -> TrainingExample:
    """Build the training example for a sentence whose names, labels and relations are marked."""
    text, marks = _unmarked(drawn.wording)
    words = split_words(text, annotate.lexicon.equivalents)
    stretches = []
    for (start, end), kind in marks:
        inside = [place for place, word in enumerate(words) if start <= word.span[0] < end]
        stretches.append(Stretch(inside[0], inside[-1] + 1, kind, text[start:end]))
    program = generalised(expand(drawn.program, annotate.world).program, annotate.world, annotate.world)
    return annotate.example(words, stretches, program)


def _unmarked(marked: str) -> tuple[str, list[tuple[tuple[int, int], Kind]]]:
    """Return the plain text, and the span and kind of each marked phrase in it."""
    text, marks, done = "", [], 0
    for mark in _MARK.finditer(marked):
        text += marked[done : mark.start()]
        marks.append(((len(text), len(text) + len(mark[2])), _KINDS[mark[1]]))
        text, done = text + mark[2], mark.end()
    return text + marked[done:], marks
