"""``mgn caption-truth``"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, source_options, training_options
from mgn.cli.paths import check_source
from mgn.cli.source_options import Sources


def _model(default: str) -> Any:
    told = f"everyday, gqa, caption-truth, or a folder from training.  [default: {default}]"
    return click.option("--model", type=options.MODEL, help=told)


@click.group()
def command() -> None:
    """Check whether captions are true of pictures or scenes."""


@command.command()
@training_options.experiment
def run(preset: str, show_settings: bool, as_json: bool, **given: Any) -> None:
    """Train on palette A and test on A and B, to reproduce the paper's table 1."""
    if show_settings:
        from mgn.training.captions.presets import PRESETS
        from mgn.training.engine.settings import changed

        training_options.print_settings(changed(PRESETS, preset, given["settings"]), as_json)
        return
    table = mgn.run_caption_truth(preset, **given)
    if as_json:
        options.print_json(table.to_json())
    else:
        click.echo(str(table))


@command.command()
@click.argument("source", type=options.PATH)
@click.argument("caption")
@_model("everyday")
@source_options.sources
@options.as_json
def check(source: Path, caption: str, model: str | None, sources: Sources, as_json: bool) -> None:
    """Judge CAPTION against SOURCE, an image or a scene file."""
    check_source(source, caption)
    checker = mgn.CaptionChecker.load(model, sources.device)
    verdict = checker.check(source, caption, sources.image_index, sources.parser)
    if as_json:
        options.print_json(asdict(verdict))
        return
    click.echo(f"{str(verdict.truth).lower()} (probability that it is true: {verdict.probability:.3f})")
    for claim in verdict.claims:
        if len(verdict.claims) > 1:
            reason = f": {claim.reason}" if claim.reason else ""
            click.echo(f"  {str(claim.truth).lower():<5}  {claim.text!r}{reason}")
        elif claim.reason:
            click.echo(f"  {claim.reason}")
    if verdict.warning:
        click.echo(f"Warning: {verdict.warning}")
    for typed, read in verdict.corrections:
        click.echo(f"Read {typed!r} as {read!r}.")
    if verdict.unknown_words:
        click.echo(f"Not understood, and left out: {', '.join(verdict.unknown_words)}")


@command.command()
@options.world
@training_options.out
@training_options.settings
@training_options.show_settings
@training_options.trains
def train(out: Path | None, world: Path | None, show_settings: bool, as_json: bool, **given: Any) -> None:
    """Train a model for `check`, on generated scenes."""
    if show_settings:
        from mgn.training.captions.presets import checker_recipe

        training_options.print_settings(checker_recipe(given["settings"]), as_json)
        return
    if out is None:
        raise click.UsageError("give --out")
    from mgn.training.captions.recipe import train_checker

    checker = train_checker(
        out, world=mgn.read_world(world), command=training_options.command_line(), **given
    )
    record = checker.config.training
    if as_json:
        options.print_json(record)
    else:
        click.echo(
            f"Wrote {out}: {record['validation']['accuracy']:.2%} of its validation captions are right."
        )


@command.command("eval")
@click.option("--scenes", type=options.PATH, required=True, help="A scene file.")
@_model("caption-truth")
@options.seed
@options.device
@options.as_json
def evaluate(scenes: Path, model: str | None, seed: int, device: str, as_json: bool) -> None:
    """Evaluate a model on true and false captions generated for your scenes."""
    from mgn.captions.checker import CaptionChecker
    from mgn.experiments.caption_truth import evaluate_checker
    from mgn.io.model_folder import SHIPPED
    from mgn.reasoners.paper.caption_settings import KIND

    checker = CaptionChecker.load(model or SHIPPED / KIND, device)
    groups = evaluate_checker(checker, list(mgn.read_scenes(scenes, checker.world).values()), seed=seed)
    if as_json:
        options.print_json({name: accuracy.to_json() for name, accuracy in groups.items()})
    else:
        click.echo("\n".join(f"{name:<12} {accuracy}" for name, accuracy in groups.items()))
