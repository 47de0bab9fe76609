"""The sizes and schedules of the caption checker, and of the caption-truth experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mgn.reasoners.paper.caption_settings import BaselineSettings, ClassifierSettings
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.settings import changed
from programs.errors import InputError


@dataclass(frozen=True)
class CheckerRecipe:
    """The caption checker's model settings, amount of training data and schedule."""

    model: ClassifierSettings = field(default_factory=ClassifierSettings)
    scenes: int = 3000  # how many to generate; a tenth of them is for validation
    captions: Schedule = Schedule(1500, batch_size=8, learning_rate=6e-3, validate_every=250)

    def __post_init__(self) -> None:
        if self.scenes < 10:
            raise InputError(f"training needs at least 10 scenes, not {self.scenes}")


CHECKER_PRESETS = {"default": CheckerRecipe()}


def checker_recipe(
    settings: Mapping[str, object] | None = None, defaults: Defaults | None = None
) -> CheckerRecipe:
    presets = (defaults or Defaults()).presets("checker", CHECKER_PRESETS)
    return changed(presets, "default", settings)


@dataclass(frozen=True)
class CaptionTruthPreset:
    """The data sizes and schedules of the caption-truth experiment.

    A schedule's batch size counts images, each of which has about 2 × ``captions`` captions.
    """

    images: int  # in palette A; a tenth of them is for validation
    test_images: int  # of each palette
    seeds: int
    gcn: Schedule
    gin: Schedule
    baseline: Schedule
    baseline_settings: BaselineSettings
    captions: int = 8  # true captions for each image

    def __post_init__(self) -> None:
        if min(self.images, self.test_images) < 10 or min(self.seeds, self.captions) < 1:
            raise InputError("seeds and captions must be at least 1, and images and test_images at least 10")

    def with_steps(self, steps: int) -> "CaptionTruthPreset":
        gcn, gin, baseline = (replace(item, steps=steps) for item in (self.gcn, self.gin, self.baseline))
        return replace(self, gcn=gcn, gin=gin, baseline=baseline)


_DEFAULT = CaptionTruthPreset(
    images=2400,
    test_images=500,
    seeds=3,
    gcn=Schedule(2000, 8, 1e-2, 5e-4, validate_every=500),
    gin=Schedule(400, 8, 3e-3, 5e-4, validate_every=200),
    baseline=Schedule(2000, 16, 3e-3, 1e-2, validate_every=500),
    baseline_settings=BaselineSettings(),
)
_PAPER_GRAPH = Schedule(360_000, 4, 1e-2, 5e-4, validate_every=1000, anneal=False)

PRESETS = {
    "default": _DEFAULT,
    "quick": replace(_DEFAULT.with_steps(250), images=400, test_images=80, seeds=1),
    "paper": replace(
        _DEFAULT,
        gcn=_PAPER_GRAPH,
        gin=_PAPER_GRAPH,
        baseline=Schedule(360_000, 4, 5e-4, validate_every=1000, anneal=False),
        baseline_settings=BaselineSettings(
            "microsoft/resnet-101", word_width=300, width=512, hidden_width=1024
        ),
    ),
}
