"""What a DEAL model is made of, and what its folder records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from executor.scene import Scene
from mgn.datasets.regions import Regions, graph_regions, scene_regions
from mgn.nn.settings import EncoderSettings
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
    """

    encoders: EncoderSettings = field(default_factory=EncoderSettings)
    bert: str | None = None
    words: int = 47
    regions: int = 12
    directed: bool = True

    def __post_init__(self) -> None:
        if self.words < 1 or self.regions < 0:
            raise InputError("words must be at least 1, and regions cannot be negative")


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


def scene_reader(world: World, facts: Sequence[str] = ()) -> Callable[[Scene], Regions]:
    """How a model with this world and these `RegionSpec.facts` sees a scene."""
    if facts:
        return partial(graph_regions, columns={fact: column for column, fact in enumerate(facts)})
    return partial(scene_regions, world=world)


@dataclass(frozen=True)
class DEALConfig:
    """Args:
    vocabulary: the learned words; empty with BERT.
    zero_shot: false once the model was trained on our grammar, which also words a test.
    provenance: the command, recipe, data and seed of each training that the weights went through.
    word_pairs: the neighbouring words of the training questions; any others draw a warning.
    """

    world: World
    settings: DEALSettings
    region_spec: RegionSpec
    vocabulary: tuple[str, ...]
    answers: tuple[str, ...]
    zero_shot: bool = True
    provenance: tuple[dict[str, Any], ...] = ()
    word_pairs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.answers:
            raise InputError("a model needs answers")
