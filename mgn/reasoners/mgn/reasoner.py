"""MGN behind the `Reasoner` protocol."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import torch

from executor.closing import closed_scene
from executor.interpreter import Execution
from executor.scene import Scene
from executor.soft.executor import SoftExecution
from mgn.datasets.gqa.scenes import SIDES
from mgn.io.decoding import without_collection
from mgn.io.model_folder import REMEDY, find_model, read_config, read_model, write_model
from mgn.io.output import PathLike
from mgn.matching.encoders import EncoderFactory
from mgn.matching.matcher import Matching
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.nn.devices import find_device
from mgn.perception.example import Example
from mgn.perception.photographs.scenes import PhotoScene
from mgn.perception.pipeline import Perception
from mgn.perception.scene_parser import open_parser
from mgn.perception.sources import with_scenes_read
from mgn.reasoners.asking import Asking
from mgn.reasoners.interface import Prediction, Reference, with_doubt
from mgn.reasoners.mgn.confidence import assess, inexpressible, understood_start
from mgn.reasoners.mgn.everyday import calibration
from mgn.reasoners.mgn.everyday import reading as everyday
from mgn.reasoners.mgn.grounding import IndexedScene
from mgn.reasoners.mgn.network import MARKERS, MGNNetwork
from mgn.reasoners.mgn.node_matching import node_matching
from mgn.reasoners.mgn.references import references_of
from mgn.reasoners.mgn.search import Pair, Reading, Runner, best_readings, interpret
from mgn.reasoners.mgn.settings import KIND, MGNConfig
from mgn.reasoners.mgn.soft_running import SoftRunner
from parsers.graphs.graph import Graph
from parsers.graphs.scene_graph import graph_scene
from parsers.text.lexicon import GRAMMAR, TextError, check_question
from parsers.text.tagger import Tagger
from programs.errors import InputError
from programs.program import Program
from programs.sketch import align, write_out
from programs.user_functions import user_function

if TYPE_CHECKING:
    from parsers.text.parser import TextParser

_BATCH = 1024
_BATCH_COST = 200_000  # the questions of a batch times the square of its largest scene's objects


class MGN(Asking):
    """Parses the question and the scene, matches them, writes a program and runs it."""

    def __init__(
        self, config: MGNConfig, device: str = DEFAULT_DEVICE, encoder: EncoderFactory | None = None
    ) -> None:
        self.config = replace(config, tokens=config.tokens or config.world.catalogue.tokens)
        self.world = config.world
        self.device = device
        self.perception = Perception(parser=open_parser(None, device, self.world))
        self.network = MGNNetwork(self.config, encoder).to(find_device(device)).eval()

    @classmethod
    def load(
        cls,
        folder: PathLike,
        device: str = DEFAULT_DEVICE,
        *,
        encoder: EncoderFactory | None = None,
        functions: Iterable[Callable[..., Any]] = (),
    ) -> Self:
        """``encoder`` and ``functions`` are the caller's own parts, as training had them."""
        folder = find_model(folder)
        if read_config(folder, KIND, MGNConfig).vocabulary[: len(MARKERS)] != MARKERS:
            raise InputError(f"{folder}: the vocabulary lacks its markers; {REMEDY}")

        def completed(config: MGNConfig) -> MGNConfig:
            # The caller's own must not hide a built-in function that the model has learned.
            built_in = set(config.tokens).difference(own.name for own in config.world.functions)
            kept = [function for function in functions if user_function(function).name not in built_in]
            return replace(config, world=config.world.with_functions(*kept))

        remedy = REMEDY if encoder is None else "perhaps this is not the encoder that it was trained with"
        return read_model(
            folder, KIND, MGNConfig, lambda config: cls(completed(config), device, encoder), remedy
        )

    def save(self, folder: PathLike) -> None:
        """Write the folder that `load` opens."""
        write_model(folder, KIND, self.config, self.network)

    @property
    def zero_shot(self) -> bool:
        return self.config.zero_shot

    @cached_property
    def text_parser(self) -> "TextParser | Tagger":
        if self.network.tagger is not None:
            return self.network.tagger
        from parsers.text.everyday import EverydayParser  # training from parsed questions runs without spaCy
        from parsers.text.parser import TextParser

        if wording := self.config.wording:
            return EverydayParser(self.world, self.config.vocabulary, wording.foreign, wording.lookalikes)
        vocabulary = GRAMMAR.union(self.config.vocabulary[len(MARKERS) :])
        # Released models, which all ground exactly, keep the reading that they had.
        return TextParser(self.world, vocabulary, scene_as_there=self.config.is_soft)

    @torch.no_grad()
    def match(self, text: Graph, scene: Graph) -> Matching:
        """The trained matcher on one pair of graphs, as a batch of one."""
        grounding, matcher = self.network.grounding, self.network.matcher
        if matcher is not None:
            seen = graph_scene(scene, SIDES if self.world.open else self.world.relations)
            (reading,) = self.read([(text, seen)], [None], SoftRunner(matcher, self.world))
            return node_matching(matcher, reading, text, seen, self.world)
        if grounding is None:
            raise InputError("this model was trained without a graph, so it has no matcher")
        return grounding([text], [grounding.features.index(scene)])

    @without_collection()
    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """One for each example, in order. A question that has no answer gets an ``error``."""
        predictions: dict[int, Prediction] = {}
        batches: list[dict[int, tuple[Graph, Scene]]] = [{}]
        largest, texts = 0, self._parse([example.question for example in examples])
        prepared = list(enumerate(self.perception.prepare(with_scenes_read(examples, self.world))))
        if self.world.open:  # real graphs differ much in size, and one large one makes its batch small
            prepared.sort(key=lambda item: len(item[1].scene.objects) if item[1].scene else 0)
        for index, example in prepared:
            if example.scene is None:
                if example.regions is not None and example.image is None:
                    raise InputError("MGN answers about scenes and images; only DEAL takes regions")
                cause = self.perception.failure(example) or "the question has no scene or image"
                predictions[index] = Prediction(None, error=cause)
                continue
            text = texts[index]
            if isinstance(text, TextError):
                predictions[index] = Prediction(None, error=str(text))
                continue
            cost = len(example.scene.objects) ** 2
            if len(batches[-1]) >= _BATCH or (len(batches[-1]) + 1) * max(largest, cost) > _BATCH_COST:
                batches.append({})
                largest = 0
            largest = max(largest, cost)
            scene = example.scene
            if isinstance(scene, PhotoScene):
                scene = replace(scene, question=example.question)
            batches[-1][index] = text, scene
        for batch in filter(None, batches):
            predictions |= zip(batch, self._answer(list(batch.values())), strict=True)
            retried = {
                index: (start, scene)
                for index, (text, scene) in batch.items()
                if predictions[index].answer is None or inexpressible(text)
                if self.config.wording is None and (start := understood_start(text))
            }
            if retried:
                again = zip(retried, self._answer(list(retried.values())), strict=True)
                predictions |= {index: prediction for index, prediction in again if prediction.answer}
        return [
            with_doubt(predictions[index], example)
            for index, example in sorted(prepared, key=lambda item: item[0])
        ]

    def _parse(self, questions: list[str]) -> list[Graph | TextError]:
        tagger = self.network.tagger
        parsed: dict[str, Graph | TextError] = {}
        for question in dict.fromkeys(questions):
            try:
                if tagger is None:
                    parsed[question] = self.text_parser.parse(question)
                else:
                    check_question(question)
            except TextError as error:
                parsed[question] = error
        if tagger is not None:  # it reads many at once
            rest = [question for question in dict.fromkeys(questions) if question not in parsed]
            for start in range(0, len(rest), _BATCH):
                parsed |= zip(
                    rest[start : start + _BATCH], tagger.parse_all(rest[start : start + _BATCH]), strict=True
                )
        return [parsed[question] for question in questions]

    @torch.inference_mode()
    def _answer(self, pairs: list[tuple[Graph, Scene]]) -> list[Prediction]:
        scenes, graphs, faults = {}, {}, {}
        soft = self.network.matcher and SoftRunner(self.network.matcher, self.world)
        for key, scene in {id(scene): scene for _, scene in pairs}.items():
            try:
                scenes[key] = closed_scene(scene, self.world)
                if soft:
                    soft.target(scenes[key])
                graphs[key] = self.network.index_scene(scenes[key])
            except InputError as error:  # a scene made in Python has been through no reader's checks
                faults[key] = Prediction(None, error=str(error))
        sound = [(text, id(scene)) for text, scene in pairs if id(scene) in graphs]
        readings: list[Reading] = []
        if sound:
            asked = [(text, scenes[key]) for text, key in sound]
            readings = self.read(asked, [graphs[key] for _, key in sound], soft or interpret)
        given = iter(readings)
        return [faults.get(id(scene)) or self._prediction(next(given), text) for text, scene in pairs]

    def read(self, pairs: list[Pair], graphs: list[IndexedScene | None], runner: Runner) -> list[Reading]:
        """The program that each question is taken for, as it ran."""
        inputs = self.network([text for text, _ in pairs], graphs)
        search = best_readings if self.config.wording is None else everyday.best_readings
        return search(self.network, inputs, pairs, self.config.settings.beam, runner)

    @torch.inference_mode()
    def run(self, program: Program, scene: Scene) -> Execution:
        """Run a program as the model runs its own: through its matcher, if it grounds softly."""
        runner = SoftRunner(self.network.matcher, self.world) if self.network.matcher else interpret
        (outcome,) = runner([program], [closed_scene(scene, self.world)])
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    def _prediction(self, reading: Reading, text: Graph) -> Prediction:
        program, places, execution, error = reading.program, reading.places, reading.execution, reading.fault
        answer = reading.answer
        references: tuple[Reference, ...] = ()
        if execution:
            if not self.network.pointers:
                sketch = align(execution.program, text.phrases, self.world)
                _, places = write_out(sketch, text.phrases, self.world)
            error, references = execution.error, references_of(text, places, execution)
        if wording := self.config.wording:
            error = everyday.failure(reading, text)
            confidence, warning = calibration.assess(text, reading, wording, self.world)
        else:
            confidence, warning = assess(text, program, reading.probability, self.world)
        confidence *= execution.probability if isinstance(execution, SoftExecution) else answer is not None
        return Prediction(
            answer,
            program,
            error,
            confidence,
            text.unknown_words,
            references,
            warning,
            text.corrections,
            execution,
        )
