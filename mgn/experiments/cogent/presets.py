"""The presets of the CoGenT experiment."""

from dataclasses import dataclass
from typing import Literal

from mgn.training.deal import presets as deal
from mgn.training.engine.settings import changed
from mgn.training.mgn import presets as mgn
from programs.errors import InputError

Features = Literal["parser", "entangled", "labels", "concepts"]


@dataclass(frozen=True)
class CogentPreset:
    """The data sizes and training recipes of a CoGenT experiment.

    Args:
        images, test_images: how many images to render, or to take at most from a release; None takes all.
        hops: DEAL gets the questions that follow at most this many spatial relations, and nothing else
            that joins objects. With None it gets all.
        per_image: how many such questions to generate for each training image.
        max_objects, data_seed: the settings of the generated scenes.
        features: DEAL's region features. "entangled" features are products of random mixtures of the
            "parser" ones. The controls are the true attributes: "labels" in one vector, "concepts" by slot.
    """

    seeds: int
    images: int | None
    test_images: int | None
    hops: int | None
    deal: deal.DEALRecipe
    mgn: mgn.MGNRecipe
    per_image: int = 28
    max_objects: int = 10
    data_seed: int = 0
    features: Features = "parser"

    def __post_init__(self) -> None:
        if any(count is not None and count < 2 for count in (self.images, self.test_images)):
            raise InputError("images and test_images must be at least 2")
        if self.seeds < 1 or self.hops not in (None, 0, 1, 2, 3):
            raise InputError("seeds must be at least 1, and hops from 0 to 3, or null")
        if self.per_image < 1 or self.max_objects < 3:
            raise InputError("per_image must be at least 1, and max_objects at least 3")
        if not (self.deal.alpha and self.deal.beta):
            raise InputError("alpha and beta must be above zero; the ablations set each to zero in turn")


def _shallow(easiest: int, rest: int) -> deal.DEALRecipe:
    """Return a recipe with two cross-modal layers, which is enough for questions without relations."""
    steps = {"easiest.steps": easiest, "short.steps": 0, "all.steps": rest, "all.validate_every": rest // 4}
    return changed(deal.PRESETS, "default", {"model.encoders.cross_layers": 2, **steps})


def _small(steps: int) -> deal.DEALRecipe:
    """Return a recipe with the grounded losses, which learns questions without relations in half a minute."""
    encoders = {"width": 32, "inner_width": 64, "cross_layers": 2, "concepts": 4, "fixed_words": True}
    settings: dict[str, object] = {f"model.encoders.{name}": value for name, value in encoders.items()}
    settings |= {"model.directed": False, "losses": "grounded", "alpha": 1, "beta": 1, "group": 8}
    settings |= {"easiest.steps": 0, "short.steps": 0, "all.steps": steps, "all.validate_every": steps // 2}
    return changed(deal.PRESETS, "default", settings | {"all.batch_size": 12, "all.learning_rate": 3e-3})


def _one_hop(steps: int) -> deal.DEALRecipe:
    """Return a shallower ``skills`` recipe, with the two losses on from the first step.

    Lessons have a fixed length, or a variant that learns slowly would get more steps than the others.
    """
    settings: dict[str, object] = {
        "model.encoders.cross_layers": 3,
        "fresh_scenes": 0,
        "plain_lessons": False,
        "group": 4,
    }
    settings |= {
        "lesson.batch_size": 16,
        "lesson.steps": 500,
        "lesson.validate_every": 250,
        "lesson.goal": None,
    }
    return changed(
        deal.PRESETS,
        "skills",
        settings | {"all.learning_rate": 1e-3, "all.steps": steps, "all.validate_every": steps // 4},
    )


def _brief(programs: int) -> mgn.MGNRecipe:
    return mgn.make_recipe("exact", {"matcher.steps": 100, "programs.steps": programs, "answers.steps": 10})


PRESETS = {
    "default": CogentPreset(
        8, 2400, 500, 0, _small(1600), _brief(600), max_objects=6, data_seed=1, features="entangled"
    ),
    "quick": CogentPreset(1, 300, 50, 0, _shallow(200, 200), _brief(200)),
    "one-hop": CogentPreset(3, 4000, 500, 1, _one_hop(2000), _brief(600), per_image=60),
    "paper": CogentPreset(3, None, None, None, deal.PRESETS["paper"], mgn.PRESETS["default"]),
}
