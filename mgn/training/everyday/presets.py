"""The `everyday` model's recipe."""

from collections.abc import Mapping
from dataclasses import dataclass

from mgn.reasoners.mgn.settings import MGNSettings
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.settings import changed
from mgn.training.mgn.presets import Recipe
from programs.errors import InputError
from programs.generator.settings import GeneratorSettings

# People repeat a mention, or name the backdrop, so a program need not use each once.
_GENERATOR = GeneratorSettings(96, 96, 192, layers=2, coverage=False, reuse=True)
_MODEL = MGNSettings(grounding="soft", generator=_GENERATOR)


@dataclass(frozen=True)
class EverydayRecipe(Recipe):
    """Args:
    paraphrases: how many sentences to draw from the paraphrases.
    clevr, recombined: the most of CLEVR's questions to learn from, and how many to make from their parts.
    repeats: how often a question that one person typed is among the examples.
    """

    model: MGNSettings = _MODEL
    matcher: Schedule = Schedule(800, batch_size=32, learning_rate=1e-2, validate_every=400)
    programs: Schedule = Schedule(14_000, learning_rate=3e-3, weight_decay=0.02, validate_every=2000)
    recombination: float = 0.0
    noise: float = 0.04
    paraphrases: int = 260_000
    clevr: int = 32_000
    recombined: int = 50_000
    repeats: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.paraphrases, self.recombined, self.repeats) < 0 or self.clevr < 2:
            raise InputError(
                "paraphrases, recombined and repeats cannot be negative, and clevr is at least 2"
            )
        model = self.model
        if not (model.grounding == "soft" and model.generator.pointers and model.features == "learned"):
            raise InputError("the everyday model needs soft grounding, pointers and learned features")
        if model.encoder not in ("gin", "gcn"):
            raise InputError("the everyday model's encoder is gin or gcn")


def everyday_recipe(
    settings: Mapping[str, object] | None = None, defaults: Defaults | None = None
) -> EverydayRecipe:
    presets = (defaults or Defaults()).presets("everyday", {"default": EverydayRecipe()})
    return changed(presets, "default", settings)
