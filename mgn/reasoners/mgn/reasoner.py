"""MGN behind the `Reasoner` protocol."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import torch

from executor.batch import SceneTable
from executor.interpreter import Execution, run
from executor.scene import Scene
from mgn.formats.decoding import without_collection
from mgn.formats.model_folder import read_config, read_weights, write_model
from mgn.formats.output import PathLike
from mgn.matching.matcher import Matching
from mgn.reasoners.asking import Asking
from mgn.reasoners.devices import find_device
from mgn.reasoners.interface import Example, Prediction, Reference
from mgn.reasoners.mgn.doubts import assess, inexpressible, understood_start
from mgn.reasoners.mgn.network import MARKERS, MGNNetwork
from mgn.reasoners.mgn.outline import align, anchors, write_out
from mgn.reasoners.mgn.search import Choice, choose_programs
from mgn.reasoners.mgn.settings import KIND, MGNConfig
from mgn.reasoners.seeing import Eyes
from parsers.graph import Graph
from parsers.lexicon import GRAMMAR, TextError
from programs.errors import InputError, ProgramError
from programs.notation import from_tokens
from programs.program import Program

if TYPE_CHECKING:
    from parsers.text import TextParser

_BATCH = 1024
_BATCH_COST = 200_000  # the questions of a batch times the square of its largest scene's objects


class MGN(Asking):
    """Parses the question and the scene, matches them, writes a program and runs it."""

    def __init__(self, config: MGNConfig, device: str = "cpu") -> None:
        self.config = config
        self.world = config.world
        self.device = device
        self.network = MGNNetwork(config).to(find_device(device)).eval()

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        config = read_config(folder, KIND, MGNConfig)
        if config.vocabulary[: len(MARKERS)] != MARKERS:
            raise InputError(f"{folder}: the vocabulary lacks its markers; copy or train the model again")
        model = cls(config, device)
        read_weights(folder, model.network)
        return model

    def save(self, folder: PathLike) -> None:
        write_model(folder, KIND, self.config, self.network)

    @property
    def zero_shot(self) -> bool:
        return self.config.zero_shot

    @cached_property
    def text_parser(self) -> "TextParser":
        from parsers.text import TextParser  # training from parsed questions runs without spaCy

        return TextParser(self.world, GRAMMAR.union(self.config.vocabulary[len(MARKERS) :]))

    @cached_property
    def _eyes(self) -> Eyes:
        return Eyes(device=self.device)

    @torch.no_grad()
    def match(self, text: Graph, scene: Graph) -> Matching:
        """The trained matcher on one pair of graphs, as a batch of one."""
        grounding = self.network.grounding
        if grounding is None:
            raise InputError("this model was trained without a graph, so it has no matcher")
        return grounding([text], [grounding.features.index(scene)])

    @without_collection()
    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        predictions: dict[int, Prediction] = {}
        batches: list[dict[int, tuple[Graph, Scene]]] = [{}]
        largest = 0
        for index, example in enumerate(self._eyes.with_scenes(examples)):
            if example.scene is None:
                unreadable = example.image and self._eyes.failures.get(example.image)
                predictions[index] = Prediction(
                    None, error=unreadable or "the question has no scene or image"
                )
                continue
            try:
                text = self.text_parser.parse(example.question)
            except TextError as error:
                predictions[index] = Prediction(None, error=str(error))
                continue
            cost = len(example.scene.objects) ** 2
            if len(batches[-1]) >= _BATCH or (len(batches[-1]) + 1) * max(largest, cost) > _BATCH_COST:
                batches.append({})
                largest = 0
            largest = max(largest, cost)
            batches[-1][index] = text, example.scene
        for batch in filter(None, batches):
            predictions |= zip(batch, self._answer(list(batch.values())), strict=True)
            retried = {
                index: (start, scene)
                for index, (text, scene) in batch.items()
                if predictions[index].answer is None or inexpressible(text)
                if (start := understood_start(text))
            }
            if retried:
                again = zip(retried, self._answer(list(retried.values())), strict=True)
                predictions |= {index: prediction for index, prediction in again if prediction.answer}
        return [predictions[index] for index in range(len(examples))]

    @torch.inference_mode()
    def _answer(self, pairs: list[tuple[Graph, Scene]]) -> list[Prediction]:
        scenes = {id(scene): scene for _, scene in pairs}
        row_of = {key: row for row, key in enumerate(scenes)}
        rows = np.array([row_of[id(scene)] for _, scene in pairs])
        graphs = [self.network.index_scene(scene) for scene in scenes.values()]
        inputs = self.network([text for text, _ in pairs], [graphs[row] for row in rows])
        table = SceneTable(list(scenes.values()), self.world)
        choices = choose_programs(self.network.generator, inputs, table, rows, self.config.settings.beam)
        return [self._prediction(choice, *pair) for choice, pair in zip(choices, pairs, strict=True)]

    def _prediction(self, choice: Choice, text: Graph, scene: Scene) -> Prediction:
        tokens, places = write_out(self.network.outline(choice.actions, text), text.phrases, self.world)
        program: Program | None
        try:
            program = from_tokens(tokens, self.world)
        except ProgramError:
            program, answer = None, None
            references: tuple[Reference, ...] = ()
            error: str | None = "the model wrote no whole, well-typed program"
        else:
            if not self.network.pointers:
                _, places = write_out(align(program, text.phrases, self.world), text.phrases, self.world)
            execution = run(program, scene)
            answer, error = execution.answer, execution.error
            references = _references(text, places, execution)
        confidence, warning = assess(text, program, choice.probability)
        confidence = 0.0 if answer is None else confidence
        return Prediction(
            answer, program, error, confidence, text.unknown_words, references, warning, text.corrections
        )


def _references(text: Graph, places: dict[int, int], execution: Execution) -> tuple[Reference, ...]:
    """The objects of each mention, as far as the program ran."""
    steps, values = list(execution.program.prefix_order()), execution.values
    return tuple(
        Reference(text.text[slice(*phrase.span)], phrase.span, tuple(values[step]))
        for anchor, phrase in enumerate(anchors(text.phrases))
        if phrase.kind == "mention" and anchor in places and (step := steps[places[anchor]]) < len(values)
        if isinstance(values[step], list)
    )
