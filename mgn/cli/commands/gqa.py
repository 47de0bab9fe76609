"""``mgn gqa``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.group()
def command() -> None:
    """Experiments on real scene graphs."""


@command.command()
@click.option(
    "--model", type=options.MODEL, default="gqa", show_default=True, help="A model for scene graphs."
)
@click.option(
    "--questions",
    "tests",
    type=options.PATH,
    multiple=True,
    required=True,
    help="A file to measure on; may be repeated.",
)
@click.option("--scenes", type=options.PATH, required=True, help="Their scene graphs.")
@click.option(
    "--train-questions",
    type=options.PATH,
    multiple=True,
    required=True,
    help="Each file that the model learned from.",
)
@click.option("--train-scenes", type=options.PATH, required=True, help="Their scene graphs.")
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    help="A folder for checkpoints, from which the same call resumes.",
)
@training_options.settings
@options.seed
@options.device
@options.as_json
def ablate(
    model: str,
    tests: tuple[Path, ...],
    scenes: Path,
    train_questions: tuple[Path, ...],
    train_scenes: Path,
    as_json: bool,
    **given: Any,
) -> None:
    """Compare ways to ground the same programs: string equality, lists, and each part of the matcher."""
    from mgn.experiments.matcher_ablation import ablate_matcher
    from mgn.reports.table import format_table

    reasoner = mgn.MGN.load(model, given["device"])
    world = reasoner.worlds[-1]
    training = [question for path in train_questions for question in mgn.read_questions(path, world)]
    asked = {path.name: mgn.read_questions(path, world) for path in tests}
    rows = ablate_matcher(
        reasoner,
        (training, mgn.read_scenes(train_scenes, world)),
        asked,
        mgn.read_scenes(scenes, world),
        **given,
    )
    if as_json:
        figures = {
            name: {"by_relation": row.by_relation}
            | {test: one.to_json() for test, one in row.answers.items()}
            for name, row in rows.items()
        }
        options.print_json(figures)
        return
    cells = [
        (
            name,
            *(f"{100 * one.value:.1f}" for one in row.answers.values()),
            row.by_relation and f"{100 * row.by_relation:.1f}",
        )
        for name, row in rows.items()
    ]
    click.echo(format_table(("grounding", *asked, "Φ by relation"), cells))
