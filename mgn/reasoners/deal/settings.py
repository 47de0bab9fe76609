"""What a DEAL model is made of, and what its folder records."""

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
NO_ANSWER = "(no answer)"  # among a model's answers, if it learned from ill-posed questions


@dataclass(frozen=True)
class DEALSettings:
    """Args:
    bert: the hub name or folder of a BERT, which stays fixed, to embed the words. Else they are learned.
    words, regions: a question and a picture are cut to this many. No regions gives a question-only baseline.
    directed: in the cross-modal encoder, each head lets a region attend mostly to those on one side of it.
        Without this, as in the paper, a small model takes very long to learn left from right.
    lexicon: the shipped MGN whose word vectors and entailments the model reads scene graphs with. Its regions
        then attend along the graph's edges, and it can answer with any of their labels.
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
    """Where a model's regions come from.

    Args:
        reads: "scenes" makes a region of each object, from its attributes and relations.
        features, positions: the widths of a region's two parts.
        detector: the image parser or hub model that finds such regions in a picture, if one is known.
        facts: in an open world, what each feature says of an object.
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
    """How a model with this world, these `RegionSpec.facts` and this lexicon sees a scene."""
    if lexicon:
        return partial(graph_regions, world=world, vectors=lexicon.vectors.matrix)
    if facts:
        return partial(fact_regions, columns={fact: column for column, fact in enumerate(facts)})
    return partial(scene_regions, world=world)


@dataclass(frozen=True)
class DEALConfig:
    """Args:
    vocabulary: the learned words; empty with BERT, and with a lexicon only the commonest.
    zero_shot: false once the model was trained on our grammar, which also words a test.
    provenance: the command, recipe, data and seed of each training that the weights went through.
    word_pairs: the neighbouring words of the training questions; any others draw a warning.
    vectors_sha256: of the lexicon's word vectors. The model is refused if those have changed.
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
