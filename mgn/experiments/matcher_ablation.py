"""An ablation of the matcher's parts on real scene graphs. All rows use the same model's programs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from executor.interpreter import execute
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import Answered, predict
from mgn.io.output import PathLike
from mgn.reasoners.mgn.execution import run_programs
from mgn.reasoners.mgn.reasoner import MGN
from mgn.synthesis.dataset import make_questions
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import open_run
from mgn.training.engine.provenance import describe_with, refuse_tests, training_record
from mgn.training.mgn.corpora.gqa import GraphCorpus, graph_vocabulary
from mgn.training.mgn.corpora.questions import QuestionCorpus, hold_out_images
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.recipe import follow_recipe, tag_annotator
from mgn.training.mgn.soft_grounding import GroundingExample, WordGrounding
from programs.errors import InputError
from programs.world import OPEN

_TRAINED: dict[str, dict[str, Any]] = {
    "word similarity alone": {"encoder": "none", "consensus_rounds": 0},
    "with the GIN": {"consensus_rounds": 0},
}


class AblationRow(NamedTuple):
    """The results of one variant of the matcher.

    ``by_relation`` is the accuracy of the correspondence Φ on generated mentions that need a relation.
    """

    answers: dict[str, Accuracy]  # for each test
    by_relation: float | None = None


def ablate_matcher(
    model: MGN,
    training: tuple[Sequence[Question], Scenes],
    tests: Mapping[str, Sequence[Question]],
    scenes: Scenes,
    out: PathLike,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = True,
) -> dict[str, AblationRow]:
    """Measure each variant of the matcher.

    The last row is ``model`` itself. The two before it get their own matchers, trained into ``out``.

    Args:
        training: the questions and scenes that ``model`` was trained on.
        scenes: the scenes of the ``tests``.
    """
    if model.network.tagger is None:
        raise InputError("this ablation needs a model for real scene graphs")
    general = model.config.world
    refuse_tests(training[0])
    rows = {}
    answered = {name: list(predict(model, questions, scenes)) for name, questions in tests.items()}
    for name, world in (("string equality", OPEN), ("with plurals and class lists", general)):
        rows[name] = AblationRow(
            {
                test: Accuracy.of(
                    bool(program := item.prediction.program)
                    and execute(str(program), scenes.for_question(item.question), world).answer
                    == item.question.answer
                    for item in items
                )
                for test, items in answered.items()
            }
        )

    made = make_questions(scenes, world=general)
    mentions = [GroundingExample(one.program, scenes.for_question(one)) for one in made if one.program]

    def measured(variant: MGN) -> AblationRow:
        matcher = variant.network.matcher
        assert matcher is not None
        found = WordGrounding(matcher, variant.worlds, mentions, ()).eval().accuracy(mentions)
        answers = {name: _accuracy(variant, items, scenes) for name, items in answered.items()}
        return AblationRow(answers, found.get("by_relation"))

    questions, held = hold_out_images(*training)
    asked = QuestionCorpus(questions, training[1], held)
    only_matcher = {**(settings or {}), "tagger.steps": 0, "programs.steps": 0, "answers.steps": 0}
    for name, changes in _TRAINED.items():
        folder = Path(out, name.replace(" ", "-"))
        defaults = Defaults(folder)
        recipe, data = (
            make_recipe("gqa", only_matcher, defaults=defaults),
            describe_with(questions, training[1]),
        )
        with open_run(folder, (recipe, data, model.config.provenance), seed, device, progress) as run:
            defaults.save()
            start = _with_new_matcher(model, changes, seed)
            annotate = tag_annotator(start.config, (), list(training[1].values()), start)
            corpus = GraphCorpus(asked, graph_vocabulary(asked, annotate), recipe.made_questions)
            record = partial(training_record, None, seed, data, recipe)
            variant = follow_recipe(
                recipe,
                start.config,
                [corpus],
                annotate,
                run,
                device,
                record,
                start,
            )
            rows[name] = measured(variant)
    return rows | {"with consensus": measured(model)}


@torch.no_grad()
def _accuracy(variant: MGN, answered: Sequence[Answered], scenes: Scenes) -> Accuracy:
    """Return the accuracy of the already predicted programs when run with the variant's matcher."""
    written = [(item.question, item.prediction.program) for item in answered if item.prediction.program]
    prepared = [variant.network.prepare(scenes.for_question(question)) for question, _ in written]
    outcomes = run_programs(variant.network.matcher, [program for _, program in written], prepared)
    pairs = zip(written, outcomes, strict=True)
    right = sum(getattr(outcome, "answer", None) == question.answer for (question, _), outcome in pairs)
    return Accuracy(right, len(answered))


def _with_new_matcher(model: MGN, changes: Mapping[str, Any], seed: int) -> MGN:
    torch.manual_seed(seed)
    variant = MGN(replace(model.config, settings=replace(model.config.settings, **changes)))
    weights = model.network.state_dict().items()
    kept = {name: weight for name, weight in weights if not name.startswith("matcher.")}
    variant.network.load_state_dict(kept, strict=False)
    return variant
