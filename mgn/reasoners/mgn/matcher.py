"""The matcher that decides what a program's words mean in a scene."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from executor.scene import LIKELY, Scene
from executor.soft.evidence import Evidence
from executor.soft.executor import AS_GOOD, SoftResults, by_size
from executor.soft.implied import implied_facts
from executor.soft.scenes import SceneArrays, SceneBatch, alike, padded
from executor.soft.word_pairs import Numbering
from mgn.matching.consensus import Links, consensus
from mgn.matching.encoders import SharedNetwork
from mgn.matching.transport import sinkhorn
from mgn.reasoners.mgn.concept_pairs import ConceptPairEncoder
from mgn.reasoners.mgn.cue_scores import CueScores, CueWeights
from mgn.reasoners.mgn.label_graphs import (
    ROLES,
    THING,
    GraphVectors,
    LabelGraph,
    join_graphs,
    padded_vectors,
    scene_label_graph,
)
from mgn.reasoners.mgn.question_graph import QuestionGraph
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.reasoners.mgn.word_features import AnyWords, ListedWords
from mgn.reasoners.mgn.word_offsets import WordOffsets
from parsers.text.words import stem_of
from programs.world import World

_TINY, _NEVER = 1e-12, -30.0
_MOST_SHARED_PAIRS = 2**22  # the most word pairs whose features several batches may share in one table


class Target:
    """A scene, ready to be matched.

    Args:
        offered: if the labels were scored for one program, the only argument that may match each label.
    """

    def __init__(self, arrays: SceneArrays, offered: Sequence[int] | None = None) -> None:
        self.arrays, self.offered = arrays, offered
        self.graph = scene_label_graph(self.arrays)
        self.vectors: GraphVectors | None = None  # cached once the encoder has run in inference mode


@dataclass(frozen=True)
class SoftMatching:
    """The soft matcher's result for a batch. Query i's mentions are numbered from ``starts[i]``.

    Args:
        label_scores: [batch, arguments, labels], the log-odds that an argument means a label.
        relation_scores: [batch, arguments, a scene's relations], the same log-odds for relations.
        refined: Φ, [mentions, n], the probability that a mention means an object, after consensus.
            Objects do not compete.
        plan: [mentions, n], Sinkhorn's plan for the mentions of a single object. Other rows are zero.
    """

    queries: Sequence[QuestionGraph]
    scenes: SceneBatch
    source: GraphVectors
    target: GraphVectors
    label_scores: Tensor
    relation_scores: Tensor
    starts: list[int]
    refined: Tensor
    plan: Tensor
    evidence: Evidence

    def correspondence(self) -> Tensor:
        """Return Φ, [mentions, n], using the plan for single-object mentions. Rows sum to at most 1."""
        single = [mention.single is not None for query in self.queries for mention in query.mentions.all]
        chances = self.plan.where(self.scenes.indices(single).bool()[:, None], self.refined)
        return chances / chances.sum(1, keepdim=True).clamp(min=1)

    def fused(self, rows: Tensor, mentions: Tensor) -> Tensor:
        """Concatenate some mentions' vectors with their matches', [h_s, Φ h_t] (eq. 5b): [mentions, 2D]."""
        chances = self.correspondence()[self.scenes.indices(self.starts)[rows] + mentions]
        matched = (chances[:, :, None] * self.target.things[rows]).sum(1)
        return torch.cat([self.source.things[rows, mentions], matched], dim=1)

    def run(self, least_support: float) -> SoftResults:
        programs, arguments = zip(*((query.program, query.arguments) for query in self.queries), strict=True)
        return SoftResults(programs, arguments, self.scenes, self.evidence, least_support)


def _fit_one_table(queries: Sequence[QuestionGraph], targets: Sequence[Target]) -> bool:
    """Whether one `CueScores` for all the pairs stays small, despite many distinct words or a huge scene."""
    said = [word for query in queries for word in query.graph.words]
    seen = set().union(*(target.arrays.words for target in targets))
    most_labels = max((len(target.graph.words) for target in targets), default=0)
    return 0 < max(len(set(said)) * len(seen), len(said) * most_labels) <= _MOST_SHARED_PAIRS


def _spread(fits: Tensor, copies: Tensor) -> Tensor:
    """Divide each unlikely fit [batch, arguments, words] among its word's ``copies`` [batch, words]."""
    return torch.where(fits > LIKELY, fits, fits / copies[:, None])


class SoftMatcher(nn.Module):
    r"""Grounds a program's words in a scene's labels, and its mentions in the scene's objects.

    One network encodes both graphs (equations 1 and 2), and a word means a label with probability
    :math:`\sigma(h_w \cdot h_l + b)`. A mention means the objects that have all its words. `consensus`
    refines that along the links. Sinkhorn (equation 4) then assigns the mentions of a single object, and
    those that the program contrasts compete for objects.
    """

    def __init__(
        self,
        config: MGNConfig,
        words: ListedWords | AnyWords,
        encoder: SharedNetwork | ConceptPairEncoder | None,
    ) -> None:
        super().__init__()
        self.settings = settings = config.settings
        self.words, self.encoder = words, encoder
        self.roles = nn.Embedding(len(ROLES), settings.feature_width)
        self.embed_relation = nn.Linear(settings.feature_width, settings.node_width)
        self.cues = CueWeights() if isinstance(words, AnyWords) else None
        self.bias = nn.Parameter(torch.full((2,), -3.0))  # for labels, and for relations
        self.log_sharpness = nn.Parameter(torch.tensor(0.7))
        self.unmatched_score = nn.Parameter(torch.tensor(-4.0))
        self.label_offsets = WordOffsets(config.label_offsets, config.world.longest_form)
        self.relation_offsets = WordOffsets(config.relation_offsets, stem_of)

    def arrays_of(self, scene: Scene, world: World) -> SceneArrays:
        """Return the scene as arrays, including the facts that it implies in its world."""
        declared = self.words.declared_relation if isinstance(self.words, AnyWords) else str
        return SceneArrays(scene, implied_facts(scene, world, declared))

    def is_doubtful(self, word: str) -> bool:
        """Whether tuning learned the word's meaning from only a few answers."""
        return self.label_offsets.is_doubtful(word) or self.relation_offsets.is_doubtful(word)

    def knows(self, word: str) -> bool:
        """Whether it could tell that a label or relation means ``word``, if that is another word."""
        is_tuned = self.label_offsets.knows(word) or self.relation_offsets.knows(word)
        return is_tuned or isinstance(self.words, ListedWords) or self.words.knows(word)

    def in_batches(
        self, queries: Sequence[QuestionGraph], targets: Sequence[Target]
    ) -> Iterator[tuple[list[int], SoftMatching]]:
        """Match any number of pairs in batches of similar scene size. Yields each batch's rows and result."""
        shared = self._cue_scores(queries, targets) if _fit_one_table(queries, targets) else None
        for rows in by_size({row: target.arrays.scene for row, target in enumerate(targets)}):
            some = [queries[row] for row in rows], [targets[row] for row in rows]
            yield rows, self(*some, shared and shared.of(rows))

    def forward(
        self,
        queries: Sequence[QuestionGraph],
        targets: Sequence[Target],
        cue_scores: tuple[Tensor, Tensor] | None = None,
    ) -> SoftMatching:
        """Match one batch. ``cue_scores`` are those of `CueScores.of`, if the caller has them already."""
        scenes = SceneBatch([target.arrays for target in targets], self.bias.device)
        ours, theirs = [query.graph for query in queries], [one.graph for one in targets]
        source = padded_vectors(self._encode(ours), ours, range(len(ours)))
        target = self._scene_vectors(targets)
        if isinstance(self.encoder, ConceptPairEncoder):
            source, target = self.encoder(source, target, ours, theirs)

        said = [query.arguments.relations for query in queries]
        seen = [arrays.relations for arrays in scenes.scenes]
        label_scores = self._products(source.words, target.words) + self.bias[0]
        relation_scores = self._products(self._relations(said), self._relations(seen)) + self.bias[1]
        if cue_scores is None and (scores := self._cue_scores(queries, targets)):
            cue_scores = scores.of()
        if cue_scores is not None:
            words = [graph.words for graph in ours], [graph.words for graph in theirs]
            label_scores = self.label_offsets(label_scores + cue_scores[0], *words)
            relation_scores = self.relation_offsets(relation_scores + cue_scores[1], said, seen)

        if any(one.offered is not None for one in targets):
            own = [np.array(one.offered or (), np.int64) + 1 for one in targets]  # 0 is for any argument
            offered = nn.functional.pad(self._padded(own), (0, label_scores.shape[2]))[
                :, None, : label_scores.shape[2]
            ]
            arguments = 1 + torch.arange(label_scores.shape[1], device=offered.device)[:, None]
            label_scores = label_scores.masked_fill((offered > 0) & (offered != arguments), _NEVER)
        grounded = self.ground(queries, scenes, label_scores, relation_scores)
        return SoftMatching(queries, scenes, source, target, label_scores, relation_scores, *grounded)

    def ground(
        self,
        queries: Sequence[QuestionGraph],
        scenes: SceneBatch,
        label_scores: Tensor,
        relation_scores: Tensor,
    ) -> tuple[list[int], Tensor, Tensor, Evidence]:
        """Turn the word scores into mention assignments: the last four fields of a `SoftMatching`."""
        label_fits, relation_fits = label_scores.float().sigmoid(), relation_scores.float().sigmoid()
        labels, relations = label_fits * scenes.probabilities[:, None], scenes.adjacency(relation_fits)
        starts = [0, *accumulate(len(query.mentions.all) for query in queries)]
        refined, plan = self._mentions(queries, starts, scenes, labels, relations)
        single = {
            (row, mention.single): number
            for row, query in enumerate(queries)
            for number, mention in enumerate(query.mentions.all, starts[row])
            if mention.single is not None
            and mention.whole
            and mention.depth <= self.settings.consensus_rounds
        }
        # The executor treats objects as independent, so fifty cats would add up to a likely "dog". Dividing a
        # weak fit among the copies of its word prevents that.
        labels = _spread(label_fits, scenes.label_copies) * scenes.probabilities[:, None]
        relations = scenes.adjacency(_spread(relation_fits, scenes.relation_copies))
        pins = {(row, step): own for row, query in enumerate(queries) for step, own in query.pins.items()}
        return starts, refined, plan, Evidence(labels, relations, plan, single, pins)

    def _padded(self, arrays: Sequence[np.ndarray]) -> Tensor:
        return padded(arrays, self.bias.device)

    def _products(self, said: Tensor, seen: Tensor) -> Tensor:
        """Return scaled dot products, or zeros without an encoder, so that no single word is learned."""
        return said @ seen.mT * (0.0 if self.encoder is None else said.shape[2] ** -0.5)

    def _cue_scores(self, queries: Sequence[QuestionGraph], targets: Sequence[Target]) -> CueScores | None:
        """Return the word-pair scores, or None unless the matcher has an open vocabulary."""
        if self.cues is None or not isinstance(self.words, AnyWords):
            return None
        arguments = [query.arguments for query in queries]
        return CueScores(self.cues, self.words, arguments, [target.arrays for target in targets])

    def _scene_vectors(self, targets: Sequence[Target]) -> GraphVectors:
        """Encode each distinct scene once. In inference mode, where weights are fixed, cache the vectors."""
        numbering = Numbering([targets])
        graphs, rows = [target.graph for target in numbering.distinct], numbering.numbers.tolist()
        if not torch.is_inference_mode_enabled():
            return padded_vectors(self._encode(graphs), graphs, rows)
        if new := [target for target in numbering.distinct if target.vectors is None]:
            vectors = self._encode([target.graph for target in new])
            words = vectors.words.split([len(target.graph.words) for target in new])
            things = vectors.things.split([target.graph.things for target in new])
            for target, own in zip(new, map(GraphVectors, words, things), strict=True):
                target.vectors = own
        kept = [target.vectors for target in numbering.distinct if target.vectors]
        return padded_vectors(GraphVectors._make(map(torch.cat, zip(*kept, strict=True))), graphs, rows)

    def _encode(self, graphs: Sequence[LabelGraph]) -> GraphVectors:
        """Return the node vectors of all the graphs, concatenated."""
        things, vocabulary, *arrays = join_graphs(graphs)
        node_words, node_roles, arcs, edge_words, edge_roles = (
            torch.as_tensor(array, device=self.bias.device) for array in arrays
        )
        vectors = nn.functional.pad(self.words(vocabulary), (0, 0, 0, 1))  # the last row is for no word
        nodes = vectors.index_select(0, node_words) + self.roles(node_roles)
        edges = vectors.index_select(0, edge_words) + self.roles(edge_roles)
        if isinstance(
            self.encoder, ConceptPairEncoder
        ):  # it reads no edges, so aggregate into each thing here
            senders, receivers = arcs
            messages = (nodes[senders] + edges) * (node_roles[receivers] == THING)[:, None]
            nodes = nodes.index_add(0, receivers, messages.to(nodes.dtype))
        elif self.encoder is not None:
            nodes = self.encoder.embed(nodes, arcs, edges)
        return GraphVectors(nodes[things:], nodes[:things])

    def _relations(self, lists: Sequence[Sequence[str]]) -> Tensor:
        """Embed each list of relations: [batch, relations, width]."""
        numbering = Numbering(lists)
        vectors = nn.functional.pad(self.embed_relation(self.words(numbering.distinct)), (0, 0, 0, 1))
        return nn.functional.embedding(torch.as_tensor(numbering.padded(), device=vectors.device), vectors)

    def _mentions(
        self,
        queries: Sequence[QuestionGraph],
        starts: list[int],
        scenes: SceneBatch,
        labels: Tensor,
        relations: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return Φ after consensus, and Sinkhorn's plan, both [mentions, n]."""
        numbers, members = scenes.indices, scenes.members(labels)
        mentions = [
            (row, number, mention)
            for row, query in enumerate(queries)
            for number, mention in enumerate(query.mentions.all, starts[row])
        ]
        rows = numbers([row for row, _, _ in mentions])
        kept = [(row, number, argument) for row, number, one in mentions for argument in one.kept]
        excluded = [(row, number, argument) for row, number, one in mentions for argument in one.excluded]
        logs = members.new_zeros(len(mentions), scenes.size)
        for words, fits in ((kept, members), (excluded, 1 - members)):
            word_rows, owners, arguments = numbers(words).view(-1, 3).T
            logs = logs.index_add(0, owners, fits[word_rows, arguments].clamp(min=_TINY).log())

        single = numbers([mention.single is not None for _, _, mention in mentions]).bool()
        rounds = min(self.settings.consensus_rounds, max(mention.depth for _, _, mention in mentions))
        links = self._links(queries, starts, scenes, labels, relations)
        allowed = scenes.among([queries[row].pins.get(one.single or -1) for row, _, one in mentions])
        refined = consensus(logs.exp() * scenes.objects[rows] * allowed, links, single, rounds)

        firsts = [number if one.rival is None else starts[row] + one.rival for row, number, one in mentions]
        return refined, self._plan(refined, single, scenes.objects[rows], firsts)

    def _plan(self, refined: Tensor, single: Tensor, objects: Tensor, groups: list[int]) -> Tensor:
        """Run Sinkhorn, in which the mentions of one group share each object's capacity of 1.

        They compete only among the objects that fit them best, if they share one and have enough. So
        "the dog" and "the animal on the sofa" may still be one object, and no looser fit takes its place.

        Args:
            refined, objects: [mentions, n]: Φ, and which objects are not padding.
            single, groups: for each mention, whether it is of one object, and the first mention of its group.
        """
        sizes = [0] * len(groups)
        cells = []
        for group in groups:
            cells.append((group, sizes[group]))
            sizes[group] += 1
        problems, places = torch.as_tensor(np.array(cells), device=refined.device).T

        def grouped(rows: Tensor) -> Tensor:
            """[mentions, ...] → [groups, the most mentions of one, ...]"""
            return rows.new_zeros(len(groups), max(sizes), *rows.shape[1:]).index_put(
                (problems, places), rows
            )

        is_best = objects & (refined >= AS_GOOD * refined.amax(1, keepdim=True))
        claims = grouped(is_best).sum(1)  # [groups, n]
        competes = (claims > 1).any(1) & ((claims > 0).sum(1) >= problems.new_tensor(sizes))  # [groups]
        scores = self.log_sharpness.exp() * refined.clamp(min=_TINY).log()
        transport = sinkhorn(
            grouped(scores.masked_fill(competes[problems, None] & ~is_best, -torch.inf)),
            grouped(single),
            objects,
            max_iter=self.settings.sinkhorn_iterations if competes.any() else 0,
            tol=0.0,
            unmatched=self.unmatched_score,
            capacity=torch.where(competes, 1.0, float(max(sizes)))[:, None],
        )
        return transport.plan[problems, places]

    def _links(
        self,
        queries: Sequence[QuestionGraph],
        starts: list[int],
        scenes: SceneBatch,
        labels: Tensor,
        relations: Tensor,
    ) -> Links:
        listed: dict[str, list[tuple[int, int, int, int]]] = {
            "subject": [],
            "reference": [],
            "alike": [],
            "identity": [],
        }
        for row, query in enumerate(queries):
            for number, mention in enumerate(query.mentions.all, starts[row]):
                for link in mention.links:
                    listed[link.kind].append((number, starts[row] + link.other, row, link.argument))
        subjects, references, affinities = [], [], []
        for kind, links in listed.items():
            own, others, rows, arguments = scenes.indices(links).view(-1, 4).T
            if kind == "identity":
                affinity = torch.eye(scenes.size, device=rows.device).expand(len(rows), -1, -1)
            elif kind == "alike":
                affinity = alike(scenes.word_table(labels[rows, arguments], rows))
            else:
                affinity = relations[rows, arguments] if kind == "subject" else relations[rows, arguments].mT
            subjects.append(own)
            references.append(others)
            affinities.append(affinity)
        return Links(torch.cat(subjects), torch.cat(references), torch.cat(affinities))
