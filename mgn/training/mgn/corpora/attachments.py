"""Ambiguous sentences whose reading depends on the scene, which teach the generator to use h_st.

In "a man on a horse wearing a hat", either the man or the horse wears the hat. Each sentence occurs twice:
with its real graph, and with a copy in which the other one wears it. So only the scene decides the reading.
"""

import random
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import NamedTuple

from executor.scene import Scene, SceneEdge, SceneObject
from mgn.training.mgn.annotation import Annotator, TagAnnotator
from mgn.training.mgn.corpora import Split
from mgn.training.mgn.corpora.grammar import ATTACHMENT_FILE, GRAPH_FILES, Derivation, ParaphraseGrammar
from mgn.training.mgn.corpora.graph_words import GraphVocabulary, described
from mgn.training.mgn.corpora.paraphrases import marked_example
from mgn.training.mgn.examples import TrainingExample
from parsers.text.stretches import is_plural
from programs.world import World

_DEFINITE = 0.2  # the share of sentences that say "the"
_PLAIN = 0.6  # the share of graphs that are simplified to resemble the triples that users write
_TRIES = 10  # how many graphs are tried for each sentence


class Attachment(NamedTuple):
    """Two edges that form an ambiguous phrase. The second starts at exactly one end of the first."""

    first: SceneEdge
    second: SceneEdge

    @property
    def is_high(self) -> bool:
        """Whether the last phrase describes the first noun, and not the nearest."""
        return self.second.subject == self.first.subject

    def moved(self, scene: Scene) -> tuple["Attachment", Scene]:
        """Return the other reading, and a copy of the scene in which it holds."""
        first = self.first
        second = self.second._replace(subject=first.reference if self.is_high else first.subject)
        edges = tuple(second if edge == self.second else edge for edge in scene.edges)
        return Attachment(first, second), replace(scene, edges=edges)

    @property
    def objects(self) -> tuple[int, int, int]:
        return self.first.subject, self.first.reference, self.second.reference

    def names(self, scene: Scene) -> list[str]:
        return [scene.objects[item].attributes.get("name", "") for item in self.objects]


def attachments_of(scene: Scene, names: Container[str], relations: Container[str]) -> list[Attachment]:
    """Find the attachments that use only these words, and whose three objects have different names."""
    edges = [edge for edge in scene.edges if edge.label in relations]
    stated = {(edge.subject, edge.label, edge.reference) for edge in edges}
    found = []
    for first in edges:
        ends = first.subject, first.reference
        for second in (edge for edge in edges if edge.subject in ends):
            is_shared = all((end, second.label, second.reference) in stated for end in ends)
            own = set(Attachment(first, second).names(scene))
            # In one reading, two equal relations would have one subject, and people join those by "and".
            is_repeated = second.label == first.label
            if not (is_shared or is_repeated) and len(own) == 3 and all(name in names for name in own):
                found.append(Attachment(first, second))
    return found


def _plainer(attachment: Attachment, scene: Scene, rng: random.Random) -> tuple[Attachment, Scene]:
    """Reduce the scene to the three objects and a few others, with no boxes and few labels or edges."""
    others = rng.sample(range(len(scene.objects)), rng.randrange(min(len(scene.objects), 6)))
    kept = dict.fromkeys([*attachment.objects, *others])
    rows, detail = {old: new for new, old in enumerate(kept)}, rng.choice((0.0, rng.random()))

    def renumbered(edge: SceneEdge) -> SceneEdge:
        return edge._replace(subject=rows[edge.subject], reference=rows[edge.reference])

    objects = []
    for item in (scene.objects[old] for old in kept):
        labels = [label for label in item.labels or () if not label.attribute and rng.random() < detail]
        objects.append(SceneObject(item.attributes, labels=tuple(labels)))
    between = [edge for edge in scene.edges if edge.subject in rows and edge.reference in rows]
    edges = [renumbered(edge) for edge in between if edge in attachment or rng.random() < detail]
    return Attachment(*map(renumbered, attachment)), Scene(tuple(objects), edges=tuple(edges))


@dataclass(frozen=True)
class AttachmentCorpus:
    """A corpus of up to ``count`` sentences with an ambiguous attachment."""

    count: int
    vocabulary: GraphVocabulary

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        assert isinstance(annotate, TagAnnotator)
        vocabulary, grammar = self.vocabulary, ParaphraseGrammar((*GRAPH_FILES, ATTACHMENT_FILE), rng)
        examples: list[TrainingExample] = []
        for scene in rng.choices(vocabulary.scenes, k=self.count * _TRIES):
            if len(examples) >= self.count:
                break
            if found := attachments_of(scene, vocabulary.names.words, vocabulary.relations.words):
                attachment, is_definite = rng.choice(found), rng.random() < _DEFINITE
                if rng.random() < _PLAIN:
                    attachment, scene = _plainer(attachment, scene, rng)
                for reading, graph in ((attachment, scene), attachment.moved(scene)):
                    slots = _Slots(reading, graph, vocabulary.world, is_definite)
                    example = marked_example(grammar.draw("attaching", slots.for_rule), annotate)
                    examples += [replace(example, scene=graph)] if example.sketch else []
        return Split(examples, [])


@dataclass(frozen=True)
class _Slots:
    """Fills the grammar's slots with the words of one attachment."""

    attachment: Attachment
    scene: Scene
    world: World
    is_definite: bool

    def for_rule(self) -> "_Slots":
        return self

    def __call__(self, slot: str) -> Derivation:
        head, middle, last = self.attachment.names(self.scene)
        if slot != "chain":
            is_singular = slot == "head" or is_plural(head, self.world)
            return described([], head if is_singular else self.world.plural(head))
        first, second = (edge.label for edge in self.attachment)
        wording = f"<r:{first}> {self._said(middle)} <r:{second}> {self._said(last)}"
        middles, related = described([], middle).program, f"subjects[{second}]({self._meant(last)})"
        if self.attachment.is_high:
            return Derivation(wording, f"intersect(subjects[{first}]({self._meant(middle)}), {related})")
        return Derivation(wording, f"subjects[{first}]({self._granted(f'intersect({middles}, {related})')})")

    def _said(self, name: str) -> str:
        article = "the" if self.is_definite else "" if is_plural(name, self.world) else "a"
        return f"{article} <n:{name}>"

    def _meant(self, name: str) -> str:
        return self._granted(described([], name).program)

    def _granted(self, program: str) -> str:
        return f"the({program})" if self.is_definite else program
