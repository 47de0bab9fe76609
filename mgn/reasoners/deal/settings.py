"""DEAL's hyperparameters, and the configuration that its model folder stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from executor.scene import Scene
from mgn.datasets.regions import Regions, fact_regions, graph_regions, scene_regions
from mgn.nn.settings import EncoderSettings
from mgn.reasoners.deal.lexicon import SharedLexicon
from programs.errors import InputError
from programs.world import World

KIND = "deal"
NO_ANSWER = "(no answer)"  # an extra answer of models that were trained on ill-posed questions


@dataclass(frozen=True)
class DEALSettings:
    """The hyperparameters of a DEAL model.

    Args:
        bert: the hub name or folder of a frozen BERT that embeds the words. With None, they are learned.
        words, regions: the most words and regions that are read. Zero regions gives a question-only baseline.
        directed: in the cross-modal encoder, each head lets a region attend mostly to those on one side of
            it. Without this, as in the paper, a small model takes very long to learn left from right.
        lexicon: the shipped MGN whose word vectors and entailments are used to read scene graphs. Regions
            then attend along the graph's edges, and the model can answer with any of their labels.
    """

    encoders: EncoderSettings = field(default_factory=EncoderSettings)
    bert: str | None = None
    words: int = 47
    regions: int = 12
    directed: bool = True
    lexicon: str | None = None

    def __post_init__(self) -> None:
        if self.words < 1 or self.regions < 0:
            raise InputError("words must be at least 1, and regions cannot be negative")
        if self.lexicon and (self.bert or not self.encoders.join_concepts):
            raise InputError("a model with a lexicon needs join_concepts, and cannot have BERT too")


@dataclass(frozen=True)
class RegionSpec:
    """The source and the shape of a model's regions.

    Args:
        reads: with "scenes", each object becomes a region, built from its attributes and relations.
        features, positions: the widths of a region's feature and position vectors.
        detector: the image parser or hub model that finds such regions in a picture, if one is known.
        facts: in an open world, the fact about an object that each feature encodes.
    """

    reads: Literal["scenes", "regions"]
    features: int
    positions: int
    detector: str | None = None
    facts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if min(self.features, self.positions) < 1:
            raise InputError("a region needs at least one feature and one position")
        if self.facts and len(set(self.facts)) != self.features:
            raise InputError("each feature of a region needs a fact of its own")


def scene_reader(
    world: World, facts: Sequence[str] = (), lexicon: SharedLexicon | None = None
) -> Callable[[Scene], Regions]:
    """Return the function that turns a scene into regions for this world, facts and lexicon."""
    if lexicon:
        return partial(graph_regions, world=world, vectors=lexicon.vectors.matrix)
    if facts:
        return partial(fact_regions, columns={fact: column for column, fact in enumerate(facts)})
    return partial(scene_regions, world=world)


@dataclass(frozen=True)
class DEALConfig:
    """The contents of a DEAL model's config file.

    Args:
        vocabulary: the words with learned embeddings; empty with BERT, and only the commonest with a lexicon.
        zero_shot: false if the model was trained on our grammar, which also generates a test set.
        provenance: the command, recipe, data and seed of each training run behind the weights.
        word_pairs: the bigrams of the training questions; any other bigram causes a warning.
        vectors_sha256: the digest of the lexicon's word vectors. Loading fails if those have changed.
    """

    world: World
    settings: DEALSettings
    region_spec: RegionSpec
    vocabulary: tuple[str, ...]
    answers: tuple[str, ...]
    zero_shot: bool = True
    provenance: tuple[dict[str, Any], ...] = ()
    word_pairs: tuple[str, ...] = ()
    vectors_sha256: str | None = None

    def __post_init__(self) -> None:
        if not self.answers:
            raise InputError("a model needs answers")
