"""MGN's training recipes: model settings, amounts of data, and the schedules of the stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mgn.datasets.worlds import defaults_for
from mgn.reasoners.mgn.settings import MGNSettings
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.schedule import Schedule
from mgn.training.engine.settings import changed
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.generator.settings import GeneratorSettings
from programs.world import World


@dataclass(frozen=True)
class MGNRecipe:
    """The settings for training MGN. A stage with no steps, or with no labels of its kind, is skipped.

    Args:
        matcher, programs, answers: the stages on correspondence labels, on programs, and by REINFORCE.
        recombination: the share of program examples that are recombined.
        noise: the rate at which words are dropped and inserted.
        samples: programs drawn for each question in REINFORCE.
        program_limit: use only this many programs, evenly over the families. The rest give only answers.
        grounding: the stage in which a soft matcher learns from answers alone.
        tagger: the stage that teaches the tagger. The settings below are also only for a model that has one.
        made_questions, synonyms: how many questions to generate for each scene graph, and the share of their
            words that is replaced by other words.
        graph_paraphrases, paraphrases: how many sentences to draw from the grammars of real graphs and of
            CLEVR. The second, and those below, are only for `train_everyday`.
        clevr, recombined: how many of CLEVR's questions to use at most, and how many to generate by
            recombining them.
        repeats: how many copies of each CLEVR-Humans question to use.
        attachments: how many sentences to generate whose reading depends on the scene graph.
        rounds: how often the stages `grounding` and `answers` are run, in turn.
        search: how many of the generator's programs are tried on each question before the stage `answers`.
        rehearsal: how many sentences from our grammars a model with a tagger rehearses during fine-tuning.
    """

    model: MGNSettings = field(default_factory=MGNSettings)
    matcher: Schedule = Schedule(2400, batch_size=32, learning_rate=1e-2, validate_every=400)
    programs: Schedule = Schedule(1500, learning_rate=4e-3, weight_decay=0.01, validate_every=500)
    answers: Schedule = Schedule(50, learning_rate=5e-5, validate_every=25)
    recombination: float = 0.6
    noise: float = 0.08
    samples: int = 8
    program_limit: int | None = None
    grounding: Schedule = Schedule(0, batch_size=32, learning_rate=1e-3, validate_every=200)
    tagger: Schedule = Schedule(200, learning_rate=1e-3, validate_every=100)
    made_questions: int = 6
    synonyms: float = 0.45
    graph_paraphrases: int = 0
    paraphrases: int = 0
    clevr: int = 32_000
    recombined: int = 0
    repeats: int = 10
    attachments: int = 0
    rounds: int = 1
    search: int = 0
    rehearsal: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.recombination <= 1 and 0 <= self.noise < 1):
            raise InputError("recombination and noise are shares, from 0 to 1")
        if self.made_questions < 0 or not 0 <= self.synonyms <= 1:
            raise InputError("made_questions cannot be negative, and synonyms is a share, from 0 to 1")
        amounts = self.graph_paraphrases, self.paraphrases, self.recombined, self.repeats, self.attachments
        if min(amounts) < 0 or self.clevr < 2:
            raise InputError(
                "the numbers of sentences and repeats cannot be negative, and clevr is at least 2"
            )
        if self.samples < 2:
            raise InputError("samples must be at least 2: each sample's baseline comes from the others")
        if self.rounds < 1 or self.rehearsal < 0 or not (self.search == 0 or 2 <= self.search <= 1000):
            raise InputError(
                "rounds must be at least 1, rehearsal at least 0, and search 0 or from 2 to 1000"
            )
        if self.program_limit is not None and self.program_limit < 0:
            raise InputError("program_limit cannot be negative")


_EXACT = MGNRecipe()
_LEAST_SOFT_STEPS = 300

# The settings that `model.encoder=deal` implies. Transformers learn much faster with them than with the
# GIN's.
_WITH_DEAL = {"matcher.muon": True, "matcher.learning_rate": 4e-3, "model.soft_deal": True}

_EVERYDAY = MGNRecipe(
    model=MGNSettings(
        features="gqa",
        feature_width=64,
        node_width=64,
        sinkhorn_iterations=20,
        grounding="soft",
        least_support=0.03,
        tagger_width=160,
        parser="tagger",
        fusion=True,
        # People repeat a mention, so a program need not use each once.
        generator=GeneratorSettings(112, 112, 224, layers=2, coverage=False, reuse=True),
    ),
    matcher=Schedule(5000, batch_size=32, learning_rate=5e-3, weight_decay=0.02, validate_every=1000),
    tagger=Schedule(4000, batch_size=128, learning_rate=6e-3, weight_decay=0.02, validate_every=4000),
    programs=Schedule(16_000, batch_size=128, learning_rate=4e-3, weight_decay=0.03, validate_every=4000),
    answers=Schedule(100, learning_rate=5e-5, validate_every=50),
    recombination=0.0,
    noise=0.04,
    graph_paraphrases=160_000,
    paraphrases=130_000,
    recombined=15_000,
    repeats=6,
    attachments=40_000,
)

PRESETS = {
    "default": replace(
        _EXACT,
        model=MGNSettings(grounding="soft", fusion=True),
        matcher=replace(_EXACT.matcher, steps=800),
        programs=replace(_EXACT.programs, steps=2500),
        noise=0.16,
    ),
    "exact": _EXACT,
    "everyday": _EVERYDAY,
    # The same model on a user's own graphs alone, with a shorter schedule.
    "gqa": replace(
        _EVERYDAY,
        tagger=Schedule(2000, learning_rate=5e-3, validate_every=500),
        programs=Schedule(6000, learning_rate=3e-3, weight_decay=0.02, validate_every=2000),
        graph_paraphrases=60_000,
        paraphrases=0,
        recombined=0,
        attachments=10_000,
    ),
    "quick": replace(
        _EXACT,
        matcher=replace(_EXACT.matcher, steps=100),
        programs=replace(_EXACT.programs, steps=400),
        answers=replace(_EXACT.answers, steps=10),
    ),
    "few-programs": replace(
        _EXACT,
        program_limit=270,
        matcher=replace(_EXACT.matcher, steps=300),
        programs=replace(_EXACT.programs, steps=600, validate_every=300),
        answers=Schedule(300, learning_rate=1.5e-3, validate_every=100),
    ),
    "tune": replace(
        _EXACT,
        matcher=replace(_EXACT.matcher, steps=0),
        programs=Schedule(300, learning_rate=1e-3, validate_every=100),
        answers=Schedule(200, learning_rate=5e-4, validate_every=50),
        grounding=Schedule(200, batch_size=32, learning_rate=5e-4, validate_every=50),
    ),
    "tune-general": replace(
        _EXACT,
        tagger=Schedule(200, learning_rate=3e-4, validate_every=200, keep_last=True),
        matcher=replace(_EXACT.matcher, steps=0),
        programs=Schedule(200, learning_rate=5e-4, validate_every=200),
        grounding=Schedule(40, learning_rate=0.5, validate_every=40),
        answers=Schedule(60, batch_size=32, learning_rate=1e-4, validate_every=60),
        noise=_EVERYDAY.noise,
        made_questions=0,
        graph_paraphrases=1000,
        rounds=3,
        search=64,
        rehearsal=6000,
    ),
    # Section 4.2.1. It gives no rates for the first two stages, no length for the first, and no depth.
    "paper": MGNRecipe(
        model=MGNSettings(
            features="en_core_web_sm",
            feature_width=96,
            sinkhorn_iterations=10,
            nodes=False,
            beam=1,
            generator=GeneratorSettings(
                300, 256, 256, dropout=0.0, pointers=False, typed=False, coverage=False, locality=False
            ),
        ),
        matcher=Schedule(2000, validate_every=500, anneal=False),
        programs=Schedule(25_000, learning_rate=7e-4, validate_every=1000, anneal=False),
        answers=Schedule(1_000_000, learning_rate=1e-5, validate_every=2000, anneal=False),
        recombination=0.0,
        noise=0.0,
        program_limit=24_300,
    ),
}


def make_recipe(
    preset: str | None = None,
    settings: Mapping[str, object] | None = None,
    tuning: MGNSettings | None = None,
    defaults: Defaults | None = None,
    world: World = CLEVR,
) -> MGNRecipe:
    """Return a preset with ``settings`` such as ``{"programs.steps": 500, "model.beam": 1}`` applied.

    Args:
        tuning: the settings of the model that is being fine-tuned, if any.
    """
    defaults = defaults or Defaults()
    if settings and settings.get("model.encoder") == "deal":
        settings = {**defaults.keep("mgn with deal", _WITH_DEAL), **settings}
    presets = defaults.presets("mgn", PRESETS)
    if tuning and not preset:
        preset = "tune-general" if tuning.parser == "tagger" else "tune"
    preset = preset or defaults_for(world).preset
    recipe = changed(presets, preset, settings)
    # A barely trained soft matcher answers nothing, whereas exact grounding needs no matcher at all.
    brief = recipe.matcher.steps < _LEAST_SOFT_STEPS and "model.grounding" not in (settings or {})
    if preset == "default" and recipe.model.grounding == "soft" and brief:
        return changed(presets, "exact", settings)
    return recipe
