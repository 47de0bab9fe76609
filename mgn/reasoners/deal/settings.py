"""What a DEAL model is made of, and what its folder records."""

from dataclasses import dataclass, field
from typing import Any, Literal

from mgn.nn.settings import EncoderSettings
from programs.errors import InputError
from programs.world import World

KIND = "deal"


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
    """

    reads: Literal["scenes", "regions"]
    features: int
    positions: int
    detector: str | None = None

    def __post_init__(self) -> None:
        if min(self.features, self.positions) < 1:
            raise InputError("a region needs at least one feature and one position")


@dataclass(frozen=True)
class DEALConfig:
    """Args:
    vocabulary: the learned words; empty with BERT.
    zero_shot: false once the model was trained on our grammar, which also words a test.
    provenance: the command, recipe, data and seed of each training that the weights went through.
    """

    world: World
    settings: DEALSettings
    region_spec: RegionSpec
    vocabulary: tuple[str, ...]
    answers: tuple[str, ...]
    zero_shot: bool = True
    provenance: tuple[dict[str, Any], ...] = ()

    def __post_init__(self) -> None:
        if not self.answers:
            raise InputError("a model needs answers")
