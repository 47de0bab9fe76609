"""The settings of the caption classifier and its baselines."""

from dataclasses import dataclass, field
from typing import Any, Literal

from programs.errors import InputError
from programs.world import World

KIND = "caption-truth"


@dataclass(frozen=True)
class ClassifierSettings:
    """The hyperparameters of the caption classifier.

    Args:
        node_width: D of equation 1. The joint vector is twice as wide.
        capacity: how many nodes of a claim may share one node of the scene.
    """

    encoder: Literal["gin", "gcn"] = "gin"
    feature_width: int = 48
    node_width: int = 50
    capacity: float = 4.0
    sinkhorn_iterations: int = 2

    def __post_init__(self) -> None:
        if (
            min(self.feature_width, self.node_width) < 2
            or not 0.01 <= self.capacity <= 1e6
            or not 0 <= self.sinkhorn_iterations <= 1000
        ):
            raise InputError(
                "widths must be at least 2, capacity 0.01 to 1e6, and sinkhorn_iterations from 0 to 1000"
            )


@dataclass(frozen=True)
class ClassifierConfig:
    """The contents of a caption classifier's config file."""

    world: World
    settings: ClassifierSettings
    training: dict[str, Any] = field(default_factory=dict)  # the training command, data and seed


@dataclass(frozen=True)
class BaselineSettings:
    """The hyperparameters of the CNN+LSTM baselines.

    Args:
        backbone: a ResNet on the model hub, which stays frozen. Without one, a small CNN is trained.
        width: the width of the LSTM and of the attention layers.
    """

    backbone: str | None = None
    word_width: int = 32
    width: int = 64
    hidden_width: int = 256
