"""The trainable parts of MGN, and the first half of its pipeline: from phrases and scenes to h_st."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from executor.closing import closed_scene, world_of
from executor.scene import Scene
from mgn.matching.encoders import EncoderFactory, graph_network
from mgn.reasoners.mgn.concept_pairs import ConceptPairEncoder
from mgn.reasoners.mgn.inputs import Fusion, InputEncoder
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.question_graph import QuestionGraph, draft_sketch
from mgn.reasoners.mgn.scenes import PreparedScene
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.reasoners.mgn.word_features import AnyWords, ListedWords
from parsers.graphs.scene_graph import scene_graph
from parsers.text.linker import text_graph
from parsers.text.tagger import Tagger
from parsers.text.vectors import WordVectors
from programs.generator.inputs import Inputs
from programs.generator.network import Generator
from programs.phrase import Phrases
from programs.sketch import mention_anchors, program_of
from programs.translation import Translator


class MGNNetwork(nn.Module):
    """MGN's modules. Soft grounding uses ``matcher``, and the paper's exact grounding uses ``grounding``."""

    def __init__(self, config: MGNConfig, encoder: EncoderFactory | None = None) -> None:
        super().__init__()
        self.settings = settings = config.settings
        self.world = world = config.world
        self.worlds = config.worlds
        self._translators = [Translator(one) for one in self.worlds]
        self.catalogue = world.catalogue_of(config.tokens or world.catalogue.tokens)
        self.vectors: WordVectors | None = None
        self.tagger: Tagger | None = None
        if settings.parser == "tagger":
            self.vectors = WordVectors(config.vector_words, settings.vector_width)
            self.tagger = Tagger(
                world, self.vectors, config.vocabulary, config.lexicon, settings.tagger_width
            )
        self.grounding = None
        if not settings.is_soft:
            from mgn.reasoners.paper.exact_grounding import make_grounding  # it imports PyTorch Geometric

            self.grounding = make_grounding(config, encoder)
        self.matcher = self._soft_matcher(config, encoder) if settings.is_soft else None
        fuses = self.grounding is not None or (settings.is_soft and settings.fusion)
        self.joint_width = 2 * settings.node_width * fuses
        self.inputs = InputEncoder(config, self.catalogue, self.vectors)
        self.generator = Generator(
            self.catalogue,
            len(config.vocabulary),
            settings.generator,
            self.joint_width,
            self.joint_width * settings.nodes,
            self.vectors.width if self.vectors else 0,
        )

    def _soft_matcher(self, config: MGNConfig, custom: EncoderFactory | None) -> SoftMatcher:
        settings, width = config.settings, config.settings.feature_width
        network = graph_network(settings.encoder, custom)
        words = ListedWords(config.world, width) if self.vectors is None else AnyWords(config, self.vectors)
        if settings.encoder == "deal":
            return SoftMatcher(config, words, ConceptPairEncoder(settings.deal, width, settings.node_width))
        return SoftMatcher(config, words, network and network(width, settings.node_width))

    @property
    def device(self) -> torch.device:
        return self.generator.embed_symbol.weight.device

    def prepare(self, scene: Scene) -> PreparedScene:
        """Prepare a scene in the first world that it belongs to. Raises `InputError` if it is unreadable."""
        world = world_of(scene, self.worlds)
        translator = next(one for one in self._translators if one.world is world)
        scene = closed_scene(scene, world)
        indexed = None if self.grounding is None else self.grounding.features.index(scene_graph(scene))
        prepared = PreparedScene(scene, translator, self.matcher, indexed)
        if self.matcher is not None and isinstance(self.matcher.words, ListedWords):
            self.matcher.words.check([*prepared.target.arrays.words, *prepared.target.arrays.relations])
        return prepared

    def forward(self, texts: Sequence[Phrases], scenes: Sequence[PreparedScene | None]) -> Inputs:
        """Return the generator's input for each question."""
        return self.inputs(texts, self.fuse(texts, scenes), self.device)

    def fuse(self, texts: Sequence[Phrases], scenes: Sequence[PreparedScene | None]) -> Fusion | None:
        """Compute the joint vectors (equations 1 to 5). A text that has no scene gets zeros."""
        if not self.joint_width:
            return None
        if self.grounding is None:
            return self.fusion_of(self.mention_vectors(texts, scenes))
        graphs = [text_graph(phrases) for phrases in texts]
        matching = self.grounding(graphs, [scene.indexed for scene in scenes if scene])
        nodes = matching.nodes
        return Fusion(
            matching.joint, self._padded([nodes[row, one.objects] for row, one in enumerate(graphs)])
        )

    def fusion_of(self, mentions: Sequence[Tensor]) -> Fusion:
        """Sum each text's mention vectors into h_st (equation 3)."""
        vectors = self._padded(mentions)
        return Fusion(vectors.sum(1), vectors)

    def mention_vectors(
        self, texts: Sequence[Phrases], scenes: Sequence[PreparedScene | None]
    ) -> list[Tensor]:
        """Match the linker's graph of each text to its scene: [mentions, width] for each."""
        assert self.matcher is not None
        counts = [sum(phrase.kind == "mention" for phrase in phrases) for phrases in texts]
        starts = [0, *torch.tensor(counts).cumsum(0).tolist()]
        vectors = torch.zeros(starts[-1], self.joint_width, device=self.device)
        given = [(row, scene) for row, scene in enumerate(scenes) if scene and counts[row]]
        drafts = [self.draft(texts[row], scene) for row, scene in given]
        graphs, targets = [graph for graph, _ in drafts], [scene.target for _, scene in given]
        for part, matching in self.matcher.in_batches(graphs, targets):
            cells = [
                (starts[given[index][0]] + place, pair, mention)
                for pair, index in enumerate(part)
                for place, mention in enumerate(drafts[index][1])
            ]
            places, pairs, mentions = matching.scenes.indices(cells).T
            vectors = vectors.index_put((places,), matching.fused(pairs, mentions).float())
        return list(vectors.split(counts))

    def draft(self, phrases: Phrases, scene: PreparedScene) -> tuple[QuestionGraph, list[int]]:
        """Return the linker's graph of a text that has mentions, and each mention's number in it."""
        program, steps = program_of(draft_sketch(phrases, self.world), phrases, self.world)
        translation = scene.translator(program)
        graph = QuestionGraph(translation.program)
        drafted = [anchor for anchor in mention_anchors(phrases) if anchor in steps]
        return graph, [graph.mentions.of_step[translation.steps[steps[anchor]]] for anchor in drafted]

    def _padded(self, mentions: Sequence[Tensor]) -> Tensor:
        """Pad the texts' mention vectors to [batch, the most mentions, width]."""
        counts = torch.tensor([len(own) for own in mentions], device=self.device)
        real = torch.arange(int(counts.max()), device=self.device) < counts[:, None]
        flat = torch.cat(list(mentions))
        return flat.new_zeros(*real.shape, self.joint_width).index_put((real,), flat)
