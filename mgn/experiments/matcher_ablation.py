"""What each part of the matcher adds on real scene graphs. All rows share one model's programs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from executor.interpreter import execute
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import predict
from mgn.evaluation.scoring import evaluate
from mgn.io.output import PathLike
from mgn.reasoners.mgn.reasoner import MGN
from mgn.synthesis.dataset import make_questions
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import open_run
from mgn.training.engine.provenance import describe_with, refuse_tests
from mgn.training.mgn import open_world
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.soft_grounding import Grounded, WordGrounding
from programs.errors import InputError
from programs.world import OPEN

_TRAINED: dict[str, dict[str, Any]] = {
    "word similarity alone": {"encoder": "none", "consensus_rounds": 0},
    "with the GIN": {"consensus_rounds": 0},
}


class Row(NamedTuple):
    """``by_relation`` is the share of made mentions that need a relation, and whose object Φ has."""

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
) -> dict[str, Row]:
    """The last row is ``model`` itself. The two before it get matchers of their own, trained into ``out``.

    Args:
        training: what ``model`` learned from.
        scenes: those of the ``tests``.
    """
    if not model.world.open:
        raise InputError("this ablation needs the model of an open world")
    refuse_tests(training[0])
    rows = {}
    answered = {name: list(predict(model, questions, scenes)) for name, questions in tests.items()}
    for name, world in (("string equality", OPEN), ("with plurals and class lists", model.world)):
        rows[name] = Row(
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

    made = make_questions(scenes, world=model.world)
    mentions = [Grounded(one.program, scenes.for_question(one)) for one in made if one.program]

    def measured(variant: MGN) -> Row:
        assert variant.network.matcher is not None
        found = WordGrounding(variant.network.matcher, mentions, (), None).eval().accuracy(mentions)
        answers = {name: evaluate(variant, questions, scenes).accuracy for name, questions in tests.items()}
        return Row(answers, found.get("by_relation"))

    questions, held = open_world.hold_out(*training)
    corpus = None
    for name, changes in _TRAINED.items():
        folder = Path(out, name.replace(" ", "-"))
        defaults = Defaults(folder)
        recipe = make_recipe(
            "gqa", {**(settings or {}), "tagger.steps": 0, "programs.steps": 0}, defaults=defaults
        )
        with open_run(
            folder,
            (recipe, describe_with(questions, training[1]), model.config.provenance),
            seed,
            device,
            progress,
        ) as run:
            defaults.save()
            parts = [(questions, training[1]), (held, training[1])]
            corpus = corpus or open_world.Corpus(parts, model.world, recipe, model, run)
            rows[name] = measured(
                open_world.train_open(corpus, _with_new_matcher(model, changes, seed), run, device, None)[0]
            )
    return rows | {"with consensus": measured(model)}


def _with_new_matcher(model: MGN, changes: Mapping[str, Any], seed: int) -> MGN:
    torch.manual_seed(seed)
    variant = MGN(replace(model.config, settings=replace(model.config.settings, **changes)))
    kept = {
        name: weight for name, weight in model.network.state_dict().items() if not name.startswith("matcher.")
    }
    variant.network.load_state_dict(kept, strict=False)
    return variant
