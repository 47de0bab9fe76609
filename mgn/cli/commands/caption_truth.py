"""``mgn caption-truth``"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, question_options

_model = click.option(
    "--model", help="A folder from `mgn caption-truth train`.  [default: the shipped model]"
)


@click.group()
def command() -> None:
    """Is a caption true of a picture?"""


@command.command()
@click.option("--quick", is_flag=True, help="A short run: --preset quick.")
@click.option(
    "--preset", type=click.Choice(["default", "quick", "paper"]), help="paper downloads a pre-trained ResNet."
)
@click.option("--out", type=options.PATH, help="Keep checkpoints and logs here. A run there is resumed.")
@click.option("--seeds", type=click.IntRange(1), help="How many, from --seed on.  [default: the preset's]")
@click.option("--images", type=click.IntRange(10), help="To train on.  [default: the preset's]")
@click.option("--test-images", type=click.IntRange(10), help="Of each palette.  [default: the preset's]")
@click.option("--steps", type=click.IntRange(0), help="Of each model.  [default: the preset's]")
@click.option("--backbone", help="The baselines' ResNet: a name on the model hub, or a folder.")
@click.option("--parser", default="parser-a", help="The image parser for MGN's rows from pixels.")
@options.seed
@options.device
@options.as_json
def run(quick: bool, preset: str | None, as_json: bool, **settings: Any) -> None:
    """Train on palette A, test on A and B: the paper's table 1."""
    if quick and preset not in (None, "quick"):
        raise click.UsageError("--quick is a preset itself, and cannot go with another")
    from mgn.experiments.caption_truth import run_caption_truth

    table = run_caption_truth("quick" if quick else preset or "default", **settings)
    if as_json:
        options.print_json(table.to_json())
    else:
        click.echo(str(table))


@command.command()
@click.argument("source", type=options.PATH)
@click.argument("caption")
@options.image_index
@_model
@question_options.parser
@options.device
@options.as_json
def check(
    source: Path,
    caption: str,
    image_index: int | None,
    model: str | None,
    parser: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Judge CAPTION against SOURCE, an image or a scene file."""
    from mgn.reasoners.captions.checker import CaptionChecker

    verdict = CaptionChecker.load(model, device).check(source, caption, image_index, parser)
    if as_json:
        options.print_json(asdict(verdict))
        return
    click.echo(f"{str(verdict.truth).lower()} (probability that it is true: {verdict.probability:.3f})")
    if len(verdict.claims) > 1:
        for claim in verdict.claims:
            click.echo(f"  {str(claim.truth).lower():<5}  {claim.text!r}")
    for typed, read in verdict.corrections:
        click.echo(f"Read {typed!r} as {read!r}.")
    if verdict.unknown_words:
        click.echo(f"Not understood, and left out: {', '.join(verdict.unknown_words)}")


@command.command()
@click.option("--out", type=options.PATH, required=True, help="The model's folder. A run there is resumed.")
@click.option("--scenes", type=click.IntRange(10), default=3000, help="How many scenes to generate.")
@click.option("--steps", type=click.IntRange(0), default=1500)
@options.world
@options.seed
@options.device
@options.as_json
def train(out: Path, world: Path | None, as_json: bool, **settings: Any) -> None:
    """Train a model for `check`, on generated scenes."""
    from mgn.training.captions.recipe import train_checker

    record = train_checker(out, world=mgn.read_world(world), **settings).config.training
    if as_json:
        options.print_json(record)
    else:
        click.echo(
            f"Wrote {out}: {record['validation']['accuracy']:.2%} of its validation captions are right."
        )


@command.command("eval")
@click.option("--scenes", type=options.PATH, required=True, help="A scene file.")
@_model
@options.seed
@options.device
@options.as_json
def evaluate(scenes: Path, model: str | None, seed: int, device: str, as_json: bool) -> None:
    """Measure a model on true and false captions made for your scenes."""
    from mgn.experiments.caption_truth import evaluate_checker
    from mgn.reasoners.captions.checker import CaptionChecker

    checker = CaptionChecker.load(model, device)
    groups = evaluate_checker(checker, list(mgn.read_scenes(scenes, checker.world).values()), seed=seed)
    if as_json:
        options.print_json({name: accuracy.to_json() for name, accuracy in groups.items()})
    else:
        click.echo("\n".join(f"{name:<12} {accuracy}" for name, accuracy in groups.items()))
