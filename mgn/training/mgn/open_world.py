"""What training needs in an open world, where the words themselves have to be learned."""

import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import torch
from tqdm import tqdm

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.io.decoding import without_collection
from mgn.matching.encoders import EncoderFactory
from mgn.reasoners.mgn.network import MARKERS
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.synthesis.dataset import make_questions
from mgn.training.engine.loop import Run, fit
from mgn.training.mgn.alignment import Aligned, Aligner
from mgn.training.mgn.distillation import word_vectors
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from mgn.training.mgn.presets import Recipe
from mgn.training.mgn.stages import Figures, run_stages
from mgn.training.mgn.synonyms import Synonyms
from mgn.training.mgn.tagging import Tagged, Tagging
from parsers.text.tagger import split_words, tags_of
from programs.catalogue import SPECIAL_TOKENS
from programs.errors import InputError
from programs.world import World

_RARE = 8  # a word or a function that occurs less often gets no symbol or token
_MADE_TEXTS = 6  # one made question in this many also teaches the text's side, which has real ones
_REPEATS = 4  # of each real question that has a scene, since there are few


class Item(NamedTuple):
    question: Question
    scene: Scene | None
    aligned: Aligned | None  # None without a program


class Corpus:
    """Questions with their scenes and alignments. One that has no scene teaches only the text's side."""

    @without_collection()
    def __init__(
        self,
        parts: Sequence[tuple[Sequence[Question], Scenes]],
        world: World,
        recipe: Recipe,
        start: MGN | None,
        run: Run,
    ) -> None:
        """``parts`` are the training and the validation data."""
        (questions, scenes), (held, _) = parts
        self.world, self.recipe = world, recipe
        objects = [item for scene in scenes.values() for item in scene.objects]
        self.labels = Counter(label.value for item in objects for label in item.all_labels)
        names = {item.attributes.get("name", "") for item in objects}
        self.relations = Counter(edge.label for scene in scenes.values() for edge in scene.edges)
        self.words = Counter(word for question in questions for word in split_words(question.question)[0])
        known = start.network.vectors if start else None
        self.vectors = known or word_vectors(
            recipe.model.features, {*self.words, *self.labels, *self.relations}, recipe.model.vector_width
        )
        aligner = Aligner(world, self.vectors, names, set(self.relations))

        def items(some: Sequence[Question], theirs: Scenes) -> list[Item]:
            bar = tqdm(some, "aligning", disable=not run.progress, mininterval=1, leave=False)
            return [
                Item(q, find_scene(q, theirs), aligner(q.question, q.program) if q.program else None)
                for q in bar
            ]

        held_images = {question.image_filename for question in held}
        unseen = [
            scene
            for scene in scenes.values()
            if scene.image_filename not in held_images or not scene.image_filename
        ]
        self.made = make_questions(unseen, recipe.made_questions, world, run.seed)
        self.training = items([*questions, *self.made[::_MADE_TEXTS]], scenes)
        self.validation = items(*parts[1])
        self.scenes = scenes

    def synonyms(self) -> Synonyms:
        sayings = (saying for item in self.training if item.aligned for saying in item.aligned.sayings)
        return Synonyms(sayings, self.labels, self.relations, self.vectors, self.world, self.recipe.synonyms)

    def config(self) -> MGNConfig:
        """Of a new model. Its aliases spell an option as the answer is: "wooden" as "wood"."""
        sketches = [item.aligned.sketch for item in self.training if item.aligned]
        written = Counter(part.token for sketch in sketches for part in sketch if not isinstance(part, int))
        least = min(_RARE, 1 + len(sketches) // 200)
        tokens = {"scene", *(token for token, count in written.items() if count >= least)}
        words = ["<name>", *sorted(word for word, count in self.words.items() if count >= least)]
        spellings = Counter(
            (said.word, meant.word)
            for item in self.training
            if item.aligned
            and item.question.program
            and item.question.program.steps[-1].operation == "choose"
            for said, meant in zip(
                item.aligned.program.steps[-1].options, item.question.program.steps[-1].options, strict=True
            )
        )
        usual = {said: (meant, count) for (said, meant), count in reversed(spellings.most_common())}
        aliases = {
            said: meant for said, (meant, count) in sorted(usual.items()) if said != meant and count > 1
        }
        return MGNConfig(
            replace(self.world, aliases=aliases | self.world.aliases),
            self.recipe.model,
            (*MARKERS, *words),
            tokens=(*SPECIAL_TOKENS, *sorted(tokens)),
            vector_words=self.vectors.words,
            label_counts=dict(sorted(self.labels.items())),
            relation_counts=dict(sorted(self.relations.items())),
        )

    def training_sets(self, model: MGN) -> tuple[TrainingSet, TrainingSet]:
        """The model's tagger parses the questions that have no program."""
        wordless = [Item(question, find_scene(question, self.scenes), None) for question in self.made]
        real = [item for item in self.training if item.scene and not item.question.generated]
        return (
            _training_set(self.training, [*wordless, *real * (_REPEATS - 1)], model),
            _training_set(self.validation, [], model),
        )


def find_scene(question: Question, scenes: Scenes) -> Scene | None:
    with suppress(InputError):
        if question.image_filename or question.image_index is not None:
            return scenes.for_question(question)
    return None


def hold_out(questions: Sequence[Question], scenes: Scenes) -> tuple[list[Question], list[Question]]:
    """A tenth of the images that are asked about and have a scene, and a few of the other questions."""
    rng = random.Random(0)
    found = [find_scene(question, scenes) for question in questions]
    asked = list(dict.fromkeys(id(scene) for scene in found if scene))
    held_scenes = set(rng.sample(asked, min(len(asked) // 10, VALIDATION_SIZE // 3)))
    others = [index for index, scene in enumerate(found) if scene is None]
    held = set(rng.sample(others, min(len(others) // 10, VALIDATION_SIZE // 2)))
    held |= {index for index, scene in enumerate(found) if id(scene) in held_scenes}
    if not held:
        raise InputError("training needs questions on at least ten scenes, or a validation set of its own")
    return [q for index, q in enumerate(questions) if index not in held], [
        questions[index] for index in sorted(held)
    ]


def train_open(
    corpus: Corpus, start: MGN | None, run: Run, device: str, encoder: EncoderFactory | None
) -> tuple[MGN, Figures]:
    torch.manual_seed(run.seed)
    model = MGN(start.config if start else corpus.config(), device, encoder)
    network, figures = model.network, {}
    assert network.vectors is not None and network.tagger is not None
    network.vectors.load_state_dict(corpus.vectors.state_dict())
    if start:
        network.load_state_dict(start.network.state_dict())
    tagged, held = _tagged(corpus.training), _tagged(corpus.validation)
    if tagged and corpus.recipe.tagger.steps:
        objective = Tagging(network.tagger, tagged, (held or tagged)[:VALIDATION_SIZE])
        figures["tagger"] = fit(objective, corpus.recipe.tagger, run, "tagger")
    return model, figures | run_stages(
        network, corpus.recipe, *corpus.training_sets(model), run, corpus.synonyms()
    )


def _tagged(items: Sequence[Item]) -> list[Tagged]:
    aligned = (item.aligned for item in items if item.aligned and item.aligned.words)
    return [(one.words, tags_of(one.stretches, len(one.words))) for one in aligned]


def _training_set(items: Sequence[Item], for_matcher: Sequence[Item], model: MGN) -> TrainingSet:
    """Those ``for_matcher`` get no sketch, and so teach the generator nothing."""
    tagger, known = model.network.tagger, model.network.catalogue.by_token
    assert tagger is not None
    texts = sorted({item.question.question for item in items if item.scene and not item.question.program})
    parsed = {text: graph.phrases for text, graph in zip(texts, tagger.eval().parse_all(texts), strict=True)}
    scenes = {id(item.scene): item.scene for item in chain(items, for_matcher) if item.scene}
    rows = {key: row for row, key in enumerate(scenes)}
    examples = []
    for number, (question, scene, aligned) in enumerate(chain(items, for_matcher)):
        phrases = aligned.phrases if aligned else parsed.get(question.question, ())
        sketch = aligned.sketch if aligned and number < len(items) else None
        if sketch and not all(isinstance(part, int) or part.token in known for part in sketch):
            sketch = None
        program = aligned.program if aligned else question.program
        examples.append(
            TrainingExample(
                phrases, rows.get(id(scene), -1), question.answer, sketch, program, question.program
            )
        )
    return TrainingSet(examples, list(scenes.values()), model.world)
