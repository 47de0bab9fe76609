"""Rehearsal data, which keeps a general model from forgetting during fine-tuning. It needs no downloads."""

import random
from collections.abc import Sequence

from executor.scene import Scene, SceneEdge, SceneObject, as_labels
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.synthesis.dataset import make_scenes
from mgn.training.mgn.alignment import describing_words
from mgn.training.mgn.annotation import TagAnnotator
from mgn.training.mgn.corpora import Corpus
from mgn.training.mgn.corpora.attachments import AttachmentCorpus
from mgn.training.mgn.corpora.graph_words import GraphVocabulary
from mgn.training.mgn.corpora.paraphrases import ClevrParaphrases, GraphParaphrases
from programs.clevr import CLEVR

_SCENES, _OBJECTS = 200, 8
_CLEVR_SHARE, _ATTACHMENT_SHARE = 0.45, 0.05  # of the sentences


def rehearsal_corpora(config: MGNConfig, count: int, annotate: TagAnnotator) -> list[Corpus]:
    """Return corpora of about ``count`` generated sentences, for the kinds of scene that the model knows."""
    graphs = _stand_in_graphs(config)
    vocabulary = GraphVocabulary(graphs, annotate.world, annotate.vectors.rows) if graphs else None
    about_clevr, attachments = round(_CLEVR_SHARE * count), round(_ATTACHMENT_SHARE * count)
    corpora: list[Corpus] = []
    if any(world.values == CLEVR.values for world in config.other_worlds):
        corpora.append(ClevrParaphrases(about_clevr, list(make_scenes(_SCENES).values()), vocabulary))
    if vocabulary is not None:
        corpora.append(GraphParaphrases(count - about_clevr - attachments, vocabulary))
        corpora.append(AttachmentCorpus(attachments, vocabulary))
    return corpora


def _stand_in_graphs(config: MGNConfig) -> list[Scene]:
    """Generate random graphs with the words of the model's training graphs, or none if it had none."""
    rng, describing = random.Random(0), describing_words(config.world)
    labels = [word for word in config.label_counts if word in describing]
    names = [word for word in config.label_counts if word not in describing]
    if not (names and labels and config.relation_counts):
        return []

    def draw(words: Sequence[str], counts: dict[str, int], amount: int) -> list[str]:
        return rng.choices(words, [counts[word] ** 0.5 for word in words], k=amount)

    graphs = []
    for _ in range(_SCENES):
        described = zip(*(draw(own, config.label_counts, _OBJECTS) for own in (names, labels)), strict=True)
        objects = [SceneObject({"name": name}, labels=as_labels(label)) for name, label in described]
        relations = draw(list(config.relation_counts), config.relation_counts, _OBJECTS)
        ends = (rng.sample(range(_OBJECTS), 2) for _ in relations)
        edges = [
            SceneEdge(first, label, second) for label, (first, second) in zip(relations, ends, strict=True)
        ]
        graphs.append(Scene(tuple(objects), edges=tuple(edges)))
    return graphs
