"""DEAL's training recipes: model settings, loss weights, and the schedules of the stages."""

from dataclasses import dataclass, field
from typing import Literal

from mgn.nn.settings import EncoderSettings
from mgn.reasoners.deal.settings import DEALSettings
from mgn.training.engine.schedule import Schedule
from programs.errors import InputError


def _stage(steps: int, validate_every: int, anneal: bool = False) -> Schedule:
    return Schedule(steps, 16, 2e-3, 0.05, validate_every, patience=100, anneal=anneal, muon=True)


@dataclass(frozen=True)
class DEALRecipe:
    """The settings for training DEAL.

    The stages grow harder, because a small model learns to find an object soonest where there are few, and to
    compare positions only after that. A stage with no steps, or with no questions of its kind, is skipped.

    Args:
        alpha, beta: the weights of the disentangling and the equivariant loss (equation 17).
        eta: the rounds of the compositional transformation.
        intervention: if false, the disentangling loss has only reconstruction (or only naming, if grounded).
        group: a batch is made of groups of this many questions on one picture, and ``batch_size`` counts
            groups. The published losses are estimated on one question of each group.
        answers: keep this many of the commonest answers.
        easiest: the stage on questions of at most ``easiest_words`` words about pictures of at most
            ``easiest_regions`` regions.
        short, all: the stages on questions of at most ``short_words``, and of any length.
        lesson: the stage for each skill, before all others. It has the skill's shortest programs, about at
            most ``easiest_regions``, and as many questions of the earlier lessons.
        fresh_scenes, fresh_questions: how many scenes to generate, and how many times in all to ask the
            training questions about them. This needs programs, which give the answers. In an open world the
            scenes are small subgraphs of the training graphs, and the questions are refilled with the words
            of those and of whole graphs.
        made_questions: how many questions from our own grammar to add to those that are asked.
        ill_posed: the share of the fresh questions on which the program fails. The model learns to give
            those no answer.
        one_round: the equivariant loss takes one random round of the ``eta`` for each sample.
        plain_lessons: the two added losses are switched off during the lessons.
        losses: the two added losses as "published", or our "grounded" ones, which need weights of about 1.
    """

    model: DEALSettings = field(default_factory=DEALSettings)
    alpha: float = 0.03
    beta: float = 0.1
    eta: int = 4
    intervention: bool = True
    group: int = 4
    answers: int = 3129
    easiest_words: int = 9
    easiest_regions: int = 4
    short_words: int = 18
    easiest: Schedule = _stage(600, 600)
    short: Schedule = _stage(4000, 500)
    all: Schedule = _stage(6000, 500, anneal=True)
    lesson: Schedule = Schedule(0)
    fresh_scenes: int = 0
    fresh_questions: int = 0
    made_questions: int = 0
    one_round: bool = False
    plain_lessons: bool = True
    ill_posed: float = 0.0
    losses: Literal["published", "grounded"] = "published"

    def __post_init__(self) -> None:
        if not (self.alpha >= 0 and self.beta >= 0):
            raise InputError("alpha and beta cannot be negative")
        if min(self.eta, self.group, self.answers) < 1:
            raise InputError("eta, group and answers must be at least 1")
        if min(self.fresh_scenes, self.fresh_questions, self.made_questions) < 0:
            raise InputError("fresh_scenes, fresh_questions and made_questions cannot be negative")
        if not 0 <= self.ill_posed < 1 or (self.ill_posed and not self.fresh_scenes):
            raise InputError("ill_posed runs from 0 to below 1, and needs fresh_scenes")
        if self.model.lexicon and self.beta:
            raise InputError("the equivariance loss cannot be used with model.lexicon; set beta=0")
        if self.model.lexicon and self.losses == "grounded":
            raise InputError("the grounded losses cannot be used with model.lexicon")


PRESETS = {
    "default": DEALRecipe(),
    "skills": DEALRecipe(
        model=DEALSettings(
            EncoderSettings(width=64, language_layers=2, cross_layers=5, concepts=4, fixed_words=True)
        ),
        group=8,
        one_round=True,
        lesson=Schedule(2000, 8, 1e-3, 0.05, 50, patience=100, anneal=False, muon=True, goal=0.9),
        fresh_scenes=20_000,
        fresh_questions=2_400_000,
        made_questions=10_000,
        easiest=Schedule(0),
        short=Schedule(0),
        all=Schedule(18_000, 16, 1.2e-3, 0.05, 1000, patience=100, muon=True),
    ),
    "gqa": DEALRecipe(
        model=DEALSettings(
            EncoderSettings(width=96, inner_width=192, language_layers=2, concepts=2, fixed_words=True),
            regions=128,
            directed=False,
            lexicon="everyday",
        ),
        alpha=0.0,
        beta=0.0,
        group=8,
        answers=300,
        fresh_scenes=12_000,
        fresh_questions=1_000_000,
        made_questions=3000,
        ill_posed=0.05,
        easiest=Schedule(0),
        short=Schedule(0),
        all=Schedule(18_000, 16, 1.5e-3, 0.05, 1000, patience=100, muon=True, keep_last=True),
    ),
    # Section V-B. It gives no batch size or length, so these are LXMERT's, for ten epochs of CoGenT.
    "paper": DEALRecipe(
        model=DEALSettings(
            EncoderSettings(
                width=768,
                heads=12,
                inner_width=3072,
                language_layers=9,
                vision_layers=5,
                cross_layers=5,
                reach=0,
                join_concepts=False,
                norm_first=False,
                dropout=0.1,
            ),
            bert="google-bert/bert-base-uncased",
            directed=False,
        ),
        group=1,
        easiest=Schedule(0),
        short=Schedule(0),
        all=Schedule(220_000, 32, 1e-5, 0.01, validate_every=5000),
    ),
}
