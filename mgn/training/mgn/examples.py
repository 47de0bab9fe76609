"""MGN's training examples: questions that are parsed, aligned with programs, and paired with scenes."""

import random
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

from executor.scene import Scene
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.scenes import PreparedScene
from programs.phrase import Phrase, Phrases
from programs.program import Program
from programs.sketch import Sketch
from programs.world import World

VALIDATION_SIZE = 1500  # questions, at each validation during training
_BATCH = 1024


@dataclass(frozen=True, slots=True)
class TrainingExample:
    """One example for MGN. The fields that are set decide which stages learn from it.

    Args:
        answer: together with a scene, it trains the stages that learn from answers.
        sketch: the program with pointers to the phrases. It trains the tagger and the generator.
        program: written in the functions of the scene's world. With a scene, it trains the matcher.
        meant: the same steps as ``program``, with the scene's own words where the question uses others.
        text: the raw text, which a tagger parses as it would at inference.
        exact: false if the sketch only comes close to what the text means.
    """

    phrases: Phrases
    scene: Scene | None = None
    answer: str | None = None
    sketch: Sketch | None = None
    program: Program | None = None
    meant: Program | None = None
    text: str = ""
    exact: bool = True


class TrainingSet:
    """A list of examples, with the subsets that each stage can learn from."""

    def __init__(self, examples: list[TrainingExample], world: World) -> None:
        self.examples, self.world = examples, world
        self.with_programs = [example for example in examples if example.sketch]
        # Without a program, a question has phrases only if the tagger is to learn them.
        self.tagged = [
            one for one in examples if one.sketch or (one.phrases and one.text and not one.program)
        ]
        # A grammar's sentences have no text.
        self.with_given_programs = [example for example in self.with_programs if example.text]
        self.with_answers = [one for one in examples if one.answer is not None and one.scene is not None]
        self._prepared: dict[int, PreparedScene] = {}

    @property
    def scenes(self) -> list[Scene]:
        return list({id(one.scene): one.scene for one in self.examples if one.scene is not None}.values())

    def with_some_answers(self, count: int, seed: int) -> "TrainingSet":
        """Return a copy that keeps the answers of at most ``count`` texts."""
        texts = list(dict.fromkeys(example.phrases for example in self.with_answers))
        drawn, some = set(random.Random(seed).sample(texts, min(count, len(texts)))), copy(self)
        some.with_answers = [example for example in self.with_answers if example.phrases in drawn]
        return some

    def batch(
        self, examples: Sequence[TrainingExample], network: MGNNetwork
    ) -> tuple[list[Phrases], list[PreparedScene]]:
        """Return the network's inputs for examples that have scenes."""
        scenes = [self.prepared(one.scene, network) for one in examples if one.scene is not None]
        return [example.phrases for example in examples], scenes

    def prepared(self, scene: Scene, network: MGNNetwork) -> PreparedScene:
        if id(scene) not in self._prepared:
            self._prepared[id(scene)] = network.prepare(scene)
        return self._prepared[id(scene)]

    def parse_answered(self, model: MGN) -> None:
        """Parse the examples that have answers with the model's trained tagger, dropping repeats."""
        examples = list({id(example): example for example in self.with_answers if example.text}.values())
        self.with_answers = []
        for start in range(0, len(examples), _BATCH):
            some = examples[start : start + _BATCH]
            texts = model.parse([one.text for one in some], self.batch(some, model.network.eval())[1])
            self.with_answers += [
                replace(example, phrases=text.phrases, sketch=None)
                for example, text in zip(some, texts, strict=True)
            ]


class PhraseStore:
    """Interns phrases, without their spans, so that 700,000 questions fit in memory."""

    def __init__(self) -> None:
        self._distinct: dict[Phrase, Phrase] = {}

    def __call__(self, phrases: Sequence[Phrase]) -> Phrases:
        return tuple(self._distinct.setdefault(bare, bare) for bare in map(_without_spans, phrases))


def _without_spans(phrase: Phrase) -> Phrase:
    values = tuple((attribute, value, (0, 0)) for attribute, value, _ in phrase.values)
    return Phrase(phrase.kind, phrase.words, (0, 0), phrase.label, values, phrase.plural)
