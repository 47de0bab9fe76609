"""The ablation study, which retrains MGN without each of its parts and measures the result."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path

from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.scoring import evaluate
from mgn.experiments.attachments import attachment_questions
from mgn.experiments.closure import ClosureTests, run_closure
from mgn.experiments.held_out import split_by_structure
from mgn.io.output import PathLike, atomic_path, claim_folder
from mgn.reports.ablations import Ablation
from programs.errors import InputError, suggestion


@dataclass(frozen=True)
class Variant:
    """An ablated model. ``shares`` names the stages that are copied from the full model, not retrained."""

    settings: Mapping[str, object] = field(default_factory=dict)
    shares: tuple[str, ...] = ()
    preset: str = "exact"

    def changes(self, settings: Mapping[str, object] | None = None) -> dict[str, object]:
        """Return the changes to the preset. The caller's ``settings`` cannot undo the ablation."""
        off = {name: value for name, value in self.settings.items() if not value}
        return {**BUDGET, **self.settings, **(settings or {}), **off}


_STAGES = ("matcher", "programs", "answers")
_MATCHER = _STAGES[:1]
# Shorter than the presets' schedules, so that the whole table takes under an hour.
BUDGET = {"matcher.steps": 600, "programs.steps": 400, "answers.steps": 20}
_FEW = {"matcher.steps": 300}

VARIANTS = {
    "full": Variant(),
    "no-reinforce": Variant({"answers.steps": 0}, ("matcher", "programs")),
    "no-pretraining": Variant(
        {
            "matcher.steps": 0,
            "programs.steps": 0,
            "answers.steps": 300,
            "answers.learning_rate": 2e-3,
            "answers.validate_every": 100,
        }
    ),
    "no-graph": Variant({"model.encoder": "none"}),
    "no-nodes": Variant({"model.nodes": False}, _MATCHER),
    "no-sinkhorn": Variant({"model.sinkhorn_iterations": 0}),
    "gcn": Variant({"model.encoder": "gcn"}),
    "no-pointers": Variant({"model.generator.pointers": False}, _MATCHER),
    "no-types": Variant({"model.generator.typed": False}, _MATCHER),
    "no-coverage": Variant({"model.generator.coverage": False}, _MATCHER),
    "no-locality": Variant({"model.generator.locality": False}, _MATCHER),
    "no-recombination": Variant({"recombination": 0.0}, _MATCHER),
    "no-noise": Variant({"noise": 0.0}, _MATCHER),
    "no-beam": Variant({"model.beam": 1}, _STAGES),
    "few-programs": Variant(_FEW, preset="few-programs"),
    "few-programs-no-nodes": Variant(_FEW | {"model.nodes": False}, preset="few-programs"),
    "few-programs-no-graph": Variant(_FEW | {"model.encoder": "none"}, preset="few-programs"),
    "paper": Variant({"programs.steps": 1000}, preset="paper"),
}


def ablate(
    training: tuple[Sequence[Question], Scenes],
    validation: tuple[Sequence[Question], Scenes],
    tests: ClosureTests | None,
    out: PathLike,
    names: Sequence[str] = (),
    seeds: Sequence[int] = (0,),
    settings: Mapping[str, object] | None = None,
    *,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
) -> Iterator[Ablation]:
    """Train and measure the named variants, or all, in ``out/<variant>/seed-N``. Stopped runs resume.

    Args:
        tests: the CLOSURE tests. With None, whole structures are held out of the training and validation
            questions and measured instead, which is how settings are to be chosen.
        settings: changes to every variant, such as other numbers of steps than `BUDGET`'s.
    """
    from mgn.reasoners.mgn.reasoner import MGN
    from mgn.training.engine.processes import launch
    from mgn.training.mgn.preparation import parse_questions
    from mgn.training.mgn.presets import make_recipe
    from mgn.training.mgn.train import train
    from parsers.graphs.features import spacy_vectors

    for name in names or VARIANTS:
        if name not in VARIANTS:
            raise InputError(
                f"there is no variant {name!r}{suggestion(name, VARIANTS)}; choose from {', '.join(VARIANTS)}"
            )
        features = make_recipe(VARIANTS[name].preset, VARIANTS[name].changes(settings)).model.features
        if features != "learned":
            spacy_vectors(features, ["cube"])  # report a missing pipeline now, not after an hour
    (questions, scenes), (held, held_scenes) = training, validation
    if tests is None:
        questions, (held, structures) = split_by_structure(questions)[0], split_by_structure(held)
        if not structures:
            raise InputError("holding structures out needs validation questions with programs")
        tests = ClosureTests(structures, held_scenes)
    processes = launch(device, devices, precision)
    parsed = parse_questions(chain(questions, held), progress=progress and processes.is_first)
    ambiguous = cache(lambda: attachment_questions(list(held_scenes.values())))

    @cache
    def trained(name: str, seed: int) -> MGN:
        variant, folder = VARIANTS[name], Path(out, name, f"seed-{seed}")
        if variant.shares:
            trained("full", seed)
            processes.once(borrow_checkpoints, Path(out, "full", folder.name), folder, variant.shares)
        return train(
            questions,
            scenes,
            folder,
            validation=(held, held_scenes),
            preset=variant.preset,
            settings=variant.changes(settings),
            parsed=parsed,
            seed=seed,
            device=device,
            precision=precision,
            progress=progress,
        )

    def measured(name: str, models: list[MGN]) -> Ablation:
        # Without the beam, only the network can tell two readings apart.
        unaided = []
        for model in models:
            greedy = MGN(replace(model.config, settings=replace(model.config.settings, beam=1)), device)
            greedy.network = model.network
            unaided.append(greedy)
        return Ablation(
            name,
            [models[0].config.provenance[-1]["recipe"][stage]["steps"] for stage in _STAGES],
            run_closure(models, tests),
            [evaluate(model, held, held_scenes).accuracy for model in models],
            [evaluate(model, ambiguous(), held_scenes).accuracy for model in models],
            [evaluate(model, ambiguous(), held_scenes).accuracy for model in unaided],
            [model.config.provenance[-1]["validation"] for model in models],
        )

    with processes.holding(claim_folder(out)):
        for name in names or VARIANTS:
            yield processes.once(measured, name, [trained(name, seed) for seed in seeds])


def borrow_checkpoints(source: Path, target: Path, stages: Sequence[str]) -> None:
    """Copy checkpoints from a finished run, and its defaults, without which they would pass for format 1."""
    from mgn.training.engine.checkpoints import checkpoint_path
    from mgn.training.engine.defaults import DEFAULTS

    files = [(source / DEFAULTS, target / DEFAULTS)]
    files += [(checkpoint_path(source, stage), checkpoint_path(target, stage)) for stage in stages]
    for theirs, ours in files:
        if theirs.exists() and not ours.exists():
            with atomic_path(ours) as draft:
                shutil.copyfile(theirs, draft)
