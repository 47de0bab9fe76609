"""MGN behind the `Reasoner` protocol. `MGN.predict` takes each question through these stages:

text parser → matcher (`network`) → generator and executor (`search`) → `binding` and `presuppositions`
→ `confidence`
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import torch

from executor.interpreter import Execution
from executor.library.edge_labels import active_voice
from executor.scene import Scene
from mgn.datasets.gqa.scenes import SIDES
from mgn.io.decoding import without_collection
from mgn.io.model_folder import REMEDY, find_model, read_model, write_model
from mgn.io.output import PathLike
from mgn.matching.encoders import EncoderFactory
from mgn.matching.matcher import Matching
from mgn.nn.default_device import DEFAULT_DEVICE
from mgn.nn.devices import find_device
from mgn.perception.example import Example
from mgn.perception.pipeline import Perception
from mgn.perception.scene_parser import open_parser
from mgn.perception.sources import with_scenes_read
from mgn.reasoners.asking import Asking
from mgn.reasoners.interface import Prediction, with_doubt
from mgn.reasoners.mgn.confidence import ConfidenceModel
from mgn.reasoners.mgn.execution import run_programs
from mgn.reasoners.mgn.failures import failure, is_english
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.node_matching import node_matching
from mgn.reasoners.mgn.references import references_of
from mgn.reasoners.mgn.scenes import PreparedScene, is_promptable
from mgn.reasoners.mgn.search import search, settle
from mgn.reasoners.mgn.settings import KIND, MARKERS, MGNConfig
from parsers.graphs.graph import Graph
from parsers.graphs.scene_graph import graph_scene
from parsers.text.lexicon import TextError, check_question
from parsers.text.scene_phrases import missed_phrases
from parsers.text.tagger import Tagger
from programs.errors import InputError
from programs.operations import built_in
from programs.program import Program
from programs.user_functions import user_function
from programs.world import World

if TYPE_CHECKING:
    from parsers.text.parser import TextParser

_BATCH = 2048
_BATCH_COST = 2_000_000  # the sum, over a batch's questions, of the square of the scene's objects


def rule_parser(config: MGNConfig, mend_typos: bool = True) -> "TextParser":
    """Build the rule-based parser. Imports are lazy, since a tagger or pre-parsed data needs no spaCy."""
    if config.settings.parser == "format-2":
        from mgn.migrations.everyday_parser import EverydayParser

        return EverydayParser(config.world, config.vocabulary, mend_typos, lexicon=config.lexicon)
    from parsers.text.parser import TextParser

    vocabulary = {*config.lexicon.grammar, *config.vocabulary[len(MARKERS) :]}
    return TextParser(config.world, vocabulary, mend_typos, lexicon=config.lexicon)


class MGN(Asking):
    """The Multimodal Graph Network: it parses a question, matches it to a scene, and runs its program."""

    def __init__(
        self, config: MGNConfig, device: str = DEFAULT_DEVICE, encoder: EncoderFactory | None = None
    ) -> None:
        self.config = replace(config, tokens=config.tokens or config.world.catalogue.tokens)
        self.world = config.worlds[0]
        self.device = device
        self.perception = Perception(parser=open_parser(None, device, config.worlds))
        self.network = MGNNetwork(self.config, encoder).to(find_device(device)).eval()

    @classmethod
    def load(
        cls,
        folder: PathLike,
        device: str = DEFAULT_DEVICE,
        *,
        encoder: EncoderFactory | None = None,
        functions: Iterable[Callable[..., Any]] = (),
        world: World | None = None,
    ) -> Self:
        """Load a model from its folder, or a shipped one by name.

        Pass the same custom ``encoder`` and ``functions`` as in training. ``world`` extends the model's open
        world.
        """
        folder = find_model(folder)

        def completed(config: MGNConfig) -> MGNConfig:
            if config.vocabulary[: len(MARKERS)] != MARKERS:
                raise InputError(f"{folder}: the vocabulary lacks its markers; {REMEDY}")
            if config.tokens and "scene" not in config.tokens:
                raise InputError(f"{folder}: the tokens lack the function scene; {REMEDY}")
            # A user function must not shadow a built-in function that the model has learned.
            learned = {*config.tokens, *(built_in() if config.other_worlds else ())}
            learned.difference_update(own.name for own in config.world.functions)
            kept = [function for function in functions if user_function(function).name not in learned]
            *others, last = (one.with_functions(*kept) if kept else one for one in config.worlds)
            return replace(
                config, world=last.extended_by(world) if world else last, other_worlds=tuple(others)
            )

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

    @property
    def worlds(self) -> tuple[World, ...]:
        """The model's worlds. A scene is answered in the first that it belongs to, or else in the last."""
        return self.config.worlds

    @cached_property
    def text_parser(self) -> "TextParser | Tagger":
        return self.network.tagger or rule_parser(self.config)

    @cached_property
    def _familiar_relations(self) -> set[str]:
        """The relations of the training graphs and the worlds, and the relations that they imply."""
        config, passives = self.config, filter(active_voice, self.config.world.converses_of)
        listed = (relation for world in config.worlds for relation in world.relations)
        return {
            *config.relation_counts,
            *listed,
            *passives,
            *chain(*config.world.box_relations.values()),
            *SIDES,
        }

    @cached_property
    def confidence(self) -> ConfidenceModel:
        return ConfidenceModel(self.config.calibration, self.network.inputs, self.network.matcher)

    @without_collection()
    @torch.inference_mode()
    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """Return a prediction for each example, in order. An unanswerable question gets an ``error``."""
        examples = self.perception.prepare(with_scenes_read(examples, self.worlds))
        predictions: dict[int, Prediction] = {}
        for batch in _batches(examples):
            predictions |= zip(batch, self._answer([examples[index] for index in batch]), strict=True)
        return [with_doubt(predictions[index], example) for index, example in enumerate(examples)]

    def _answer(self, examples: Sequence[Example]) -> list[Prediction]:
        predictions: dict[int, Prediction] = {}
        scenes: dict[int, PreparedScene] = {}
        prepared: dict[int, PreparedScene] = {}  # by the identity of a scene that several questions share
        for index, example in enumerate(examples):
            if example.scene is None and example.regions is not None and example.image is None:
                raise InputError("MGN answers about scenes and images; only DEAL takes regions")
            try:
                scenes[index] = self._prepare(example, prepared)
            except InputError as error:  # a scene built in Python has skipped the file readers' checks
                predictions[index] = Prediction(None, error=str(error))
        if scenes:
            texts = self.parse([examples[index].question for index in scenes], list(scenes.values()))
            found = self.interpret(texts, list(scenes.values()))
            predictions |= zip(scenes, map(self._prediction, found, texts, scenes.values()), strict=True)
        return [predictions[index] for index in range(len(examples))]

    @property
    def beam(self) -> int:
        return self.config.settings.beam

    def _prepare(self, example: Example, prepared: dict[int, PreparedScene]) -> PreparedScene:
        scene = example.scene
        if scene is None:
            raise InputError(self.perception.failure(example) or "the question has no scene or image")
        check_question(example.question)
        if is_promptable(scene) or id(scene) not in prepared:
            prepared[id(scene)] = self.prepare(scene, example.question)
        return prepared[id(scene)]

    def prepare(self, scene: Scene, text: str) -> PreparedScene:
        """Convert a scene to the model's working form. Only for a photograph does ``text`` matter."""
        return self.network.prepare(scene.asked(text) if is_promptable(scene) else scene)

    def parse(self, texts: Sequence[str], scenes: Sequence[PreparedScene]) -> list[Graph]:
        """Parse each text into a graph. The scene's own words are never corrected, nor its phrases split."""
        distinct = list(dict.fromkeys(texts))
        parsed = dict(zip(distinct, self.text_parser.parse_all(distinct), strict=True))
        graphs = [parsed[text] for text in texts]
        tagger, missed = self.network.tagger, {}
        for row, (graph, scene) in enumerate(zip(graphs, scenes, strict=True)):
            if tagger and (phrases := missed_phrases(graph, scene.phrases, self._familiar_relations)):
                missed[row] = phrases
            elif graph.corrections and any(typed.lower() in scene.words for typed, _ in graph.corrections):
                (graphs[row],) = self.text_parser.parse_all([graph.text], scene.words)
        if tagger and missed:
            kept = [scenes[row].words for row in missed]
            again = tagger.parse_for_scenes([texts[row] for row in missed], kept, list(missed.values()))
            for row, graph in zip(missed, again, strict=True):
                graphs[row] = graph
        return graphs

    def interpret(
        self, texts: Sequence[Graph], scenes: Sequence[PreparedScene], as_captions: bool = False
    ) -> list[Hypothesis]:
        """Find each text's best program, and run it on the text's scene."""
        found = search(self.network, [text.phrases for text in texts], scenes, self.beam, as_captions)
        for row, (text, scene) in enumerate(zip(texts, scenes, strict=True)):
            if (vectors := self.network.vectors) and not is_english(text, vectors.rows, scene.words):
                found[row] = Hypothesis(0.0, fault="the text does not seem to be English", undecided=True)
        return settle(self.network, found, texts, scenes, as_captions)

    def _prediction(self, best: Hypothesis, text: Graph, scene: PreparedScene) -> Prediction:
        confidence, warning = self.confidence.assess(text, best)
        return Prediction(
            best.answer,
            best.program,
            failure(best, text),
            confidence,
            text.unknown_words,
            references_of(text, best, scene.translator),
            warning,
            text.corrections,
            best.execution,
        )

    @torch.inference_mode()
    def run(self, program: Program, scene: Scene) -> Execution:
        """Run a program as the model runs its own: through its matcher, if it grounds softly."""
        (outcome,) = run_programs(self.network.matcher, [program], [self.network.prepare(scene)])
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    @torch.no_grad()
    def match(self, text: Graph, scene: Graph) -> Matching:
        """Run the trained matcher on one pair of graphs, as a batch of one."""
        network = self.network
        if network.grounding is not None:
            return network.grounding([text], [network.grounding.features.index(scene)])
        if network.matcher is None:
            raise InputError("this model was trained without a graph, so it has no matcher")
        if not text.nodes:
            raise TextError("the text names no object, so there is nothing to match")
        prepared = network.prepare(graph_scene(scene, self._listed_relations(scene)))
        (best,) = search(network, [text.phrases], [prepared], self.beam)
        return node_matching(network, best, text, prepared)

    def _listed_relations(self, scene: Graph) -> list[str]:
        """Return the relations that scene readers store as ``relationships`` rather than as edges."""
        kinds = {node.kind for node in scene.nodes}
        fitting = (world for world in self.worlds if world.attributes and kinds.issuperset(world.attributes))
        return next((list(world.relations) for world in fitting), list(self.config.world.relations or SIDES))


def _batches(examples: Sequence[Example]) -> Iterator[list[int]]:
    """Yield batches of example indices, grouped by scene size. Larger scenes give smaller batches."""
    sizes = [len(example.scene.objects) if example.scene else 0 for example in examples]
    batch: list[int] = []
    cost = 0
    for index in sorted(range(len(examples)), key=sizes.__getitem__):
        if batch and (len(batch) >= _BATCH or cost + sizes[index] ** 2 > _BATCH_COST):
            yield batch
            batch, cost = [], 0
        batch.append(index)
        cost += sizes[index] ** 2
    if batch:
        yield batch
