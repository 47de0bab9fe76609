"""The sizes of the experiment."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    """Args:
    images, test_images: how many to render, or to take at most from a release; None takes all.
    hops: DEAL gets the questions that follow at most this many spatial relations, and nothing else
        that joins objects. With None it gets all.
    deal, deal_settings, mgn_settings: DEAL's preset, and changes to it and to MGN's default one.
    """

    seeds: int
    images: int | None
    test_images: int | None
    hops: int | None
    deal: str
    deal_settings: Mapping[str, object]
    mgn_settings: Mapping[str, object]


def _shallow(easiest: int, rest: int) -> dict[str, object]:
    """Questions without relations need only two cross-modal layers."""
    steps = {"easiest.steps": easiest, "short.steps": 0, "all.steps": rest, "all.validate_every": rest // 4}
    return {"model.encoders.cross_layers": 2, **steps}


def _brief(programs: int) -> dict[str, object]:
    return {"matcher.steps": 100, "programs.steps": programs, "answers.steps": 10}


PRESETS = {
    "default": Preset(3, 4000, 500, 0, "small", _shallow(600, 1600), _brief(600)),
    "quick": Preset(1, 300, 50, 0, "small", _shallow(200, 200), _brief(200)),
    "paper": Preset(3, None, None, None, "paper", {}, {}),
}
