"""The configuration that is stored in a saved matcher's folder."""

from dataclasses import dataclass
from typing import Literal

from mgn.matching.encoders import GCN, GIN, Encoder
from programs.errors import InputError

KIND = "matcher"


@dataclass(frozen=True)
class EncoderConfig:
    """The arguments that rebuild one of the built-in encoders."""

    name: Literal["gin", "gcn"]
    features: int
    width: int
    layers: int


@dataclass(frozen=True)
class MatcherConfig:
    """The arguments that rebuild a `Matcher`."""

    capacity: float | None  # None for no limit
    iterations: int
    consensus_rounds: int
    network: EncoderConfig | None  # None for a custom encoder

    def encoder(self) -> Encoder:
        if self.network is None:
            raise InputError(
                "this matcher has an encoder of your own; build one like it, and give it as encoder="
            )
        build = GIN if self.network.name == "gin" else GCN
        return build(self.network.features, self.network.width, self.network.layers)


def network_of(encoder: Encoder) -> EncoderConfig | None:
    if type(encoder) is GIN:
        return EncoderConfig("gin", encoder.features, encoder.width, len(encoder.layers))
    if type(encoder) is GCN:
        return EncoderConfig("gcn", encoder.features, encoder.width, len(encoder.layers))
    return None
