"""The generator's settings."""

from dataclasses import dataclass

from programs.errors import InputError


@dataclass(frozen=True)
class GeneratorSettings:
    """The generator's sizes, and its extensions to the paper's generator, which can each be turned off.

    Args:
        pointers: each mention and relation is one input position, at which the decoder points.
        typed: write only well-typed programs, and tell the decoder which argument it is filling.
        coverage: point at each mention and spatial relation exactly once.
        locality: let attention weigh a position by its distance from the last one pointed at.
        reuse: despite coverage, a phrase may be pointed at again, as in "behind and left of the cube".
    """

    word_width: int = 64
    encoder_width: int = 64  # in each direction
    decoder_width: int = 128
    layers: int = 1
    dropout: float = 0.1
    pointers: bool = True
    typed: bool = True
    coverage: bool = True
    locality: bool = True
    reuse: bool = False

    def __post_init__(self) -> None:
        if min(self.word_width, self.encoder_width, self.decoder_width, self.layers) < 1:
            raise InputError("the generator's widths and layers must be at least 1")
        if not 0 <= self.dropout < 1:
            raise InputError(f"dropout must be from 0 to below 1, but is {self.dropout}")
