"""Recipes for an image parser."""

from dataclasses import dataclass
from typing import Literal

from mgn.training.engine.schedule import Schedule
from programs.errors import InputError


@dataclass(frozen=True)
class ParserRecipe:
    """The settings for training an image parser.

    Args:
        architecture: the kind of finder.
        pictures: how many to render, or the most to take from a folder. Each takes 0.46 MB of disk. The last
            tenth, up to 300, is for validation.
    """

    architecture: Literal["heatmap", "maskrcnn"] = "heatmap"
    pictures: int = 5300
    finder: Schedule = Schedule(3000, 24, 5e-3, weight_decay=0.03, validate_every=750)
    describer: Schedule = Schedule(8000, 64, 3e-3, weight_decay=0.05, validate_every=2000)

    def __post_init__(self) -> None:
        if self.pictures < 2:
            raise InputError("a parser needs at least two pictures: one to train on and one to validate")
        if self.describer.batch_size < 2:
            raise InputError("the describer's batch norm needs a batch_size of at least 2")


PRESETS = {
    "default": ParserRecipe(),
    # The paper gives no schedule.
    "paper": ParserRecipe(
        "maskrcnn", finder=Schedule(60_000, 1, 3e-4, weight_decay=0.03, validate_every=6000)
    ),
}
