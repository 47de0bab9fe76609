"""``mgn closure``"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import mgn
from mgn.cli import options, question_options, training_options
from mgn.io.model_folder import SHIPPED

if TYPE_CHECKING:
    from mgn.experiments.closure import ClosureTests

_RUNNING = "device", "devices", "precision"
_shared = options.stacked(
    [
        click.option("--data", type=options.PATH, help="CLOSURE's folder.  [default: generated questions]"),
        click.option("--scenes", type=options.PATH, help="CLEVR's val scenes."),
        click.option(
            "--split", type=click.Choice(["val", "test"]), default="val", help="Which of CLOSURE's files."
        ),
        click.option("--train-questions", type=options.PATH, help="CLEVR's questions to train on."),
        click.option("--train-scenes", type=options.PATH, help="Their scenes."),
        click.option(
            "--val-questions",
            type=options.PATH,
            help="CLEVR's questions on --scenes, to choose checkpoints on.",
        ),
        click.option(
            "--out", type=options.PATH, default="runs/closure", help="Where models are trained, and resumed."
        ),
        training_options.settings,
        training_options.trains,
    ]
)


@click.group()
def command() -> None:
    """The CLOSURE test of systematic generalisation."""


@command.command()
@click.option("--images", type=options.PATH, help="Answer from CLEVR's val images.")
@click.option(
    "--model",
    "models",
    type=options.MODEL,
    multiple=True,
    help="A model to test; repeat it for several seeds.  [default: the best shipped]",
)
@question_options.parser
@click.option("--train", is_flag=True, help="Train the models first.")
@training_options.mgn_preset
@click.option(
    "--seeds", type=click.IntRange(1), default=3, help="How many models to train, with seeds from --seed up."
)
@click.option("--draw", type=options.PATH, help="Draw the result, as .png, .svg or .pdf.")
@_shared
def run(
    images: Path | None,
    models: tuple[str, ...],
    parser: str | None,
    train: bool,
    seeds: int,
    draw: Path | None,
    **given: Any,
) -> None:
    """Run the seven tests, and print them beside the published figures."""
    from mgn.experiments.closure import run_closure, train_seeds
    from mgn.reports.closure import check_chart_path, closure_json, draw_closure, format_closure

    for_training = [
        given[name]
        for name in ("train_questions", "train_scenes", "val_questions", "preset", "settings", "devices")
    ]
    if train and (models or not all(for_training[:2])):
        raise click.UsageError("--train needs --train-questions and --train-scenes, and takes no --model")
    if any(for_training) and not train:
        raise click.UsageError("the options for training need --train")
    if draw:
        check_chart_path(draw)
    scene_parser = question_options.Files(None, None, images, None).scene_parser(parser, given["device"])
    tests = _tests(given["data"], given["scenes"], images, given["split"])
    if train:
        if given["val_questions"] and not given["scenes"]:
            raise click.UsageError("--val-questions needs --scenes")
        reasoners = train_seeds(
            mgn.read_questions(given["train_questions"]),
            mgn.read_scenes(given["train_scenes"]),
            given["out"],
            range(given["seed"], given["seed"] + seeds),
            validation=given["val_questions"] and (mgn.read_questions(given["val_questions"]), tests.scenes),
            command=training_options.command_line(),
            **{name: given[name] for name in ("preset", "settings", *_RUNNING)},
        )
        if not training_options.is_first_process():
            return
    else:
        reasoners = [mgn.load(model, given["device"]) for model in models or [SHIPPED / "clevr"]]
    result = run_closure(reasoners, tests, parser=scene_parser)
    if given["as_json"]:
        options.print_json(closure_json(result))
    else:
        click.echo(format_closure(result))
    if draw:
        draw_closure(result, draw)


@command.command()
@click.argument("variants", nargs=-1)
@click.option(
    "--held-out", is_flag=True, help="Measure on structures held out of CLEVR's families, not on CLOSURE."
)
@click.option(
    "--seeds", type=click.IntRange(1), default=1, help="Models for each variant, counting from --seed."
)
@_shared
def ablate(variants: tuple[str, ...], held_out: bool, seeds: int, **given: Any) -> None:
    """Train and test the model without each of its parts, or only the named VARIANTS."""
    from mgn.experiments import ablations
    from mgn.reports.ablations import ablation_json, format_ablations

    if not all(given[name] for name in ("train_questions", "train_scenes", "val_questions", "scenes")):
        raise click.UsageError("give --train-questions, --train-scenes, --val-questions and --scenes")
    if held_out and given["data"]:
        raise click.UsageError("--held-out takes the place of --data")
    tests = (
        None if held_out else _tests(given["data"], given["data"] and given["scenes"], None, given["split"])
    )
    results = ablations.ablate(
        (mgn.read_questions(given["train_questions"]), mgn.read_scenes(given["train_scenes"])),
        (mgn.read_questions(given["val_questions"]), mgn.read_scenes(given["scenes"])),
        tests,
        given["out"] / ("held-out" if held_out else "ablations"),
        variants,
        range(given["seed"], given["seed"] + seeds),
        given["settings"],
        **{name: given[name] for name in _RUNNING},
    )
    if given["as_json"]:
        options.print_json(list(map(ablation_json, results)))
    else:
        click.echo(format_ablations(list(results)))


def _tests(data: Path | None, scenes: Path | None, images: Path | None, split: str) -> "ClosureTests":
    from mgn.experiments.closure import ClosureTests, generated_tests, read_closure_tests

    if bool(data) != bool(scenes or images):
        raise click.UsageError("--data goes with --scenes or --images")
    if data is None:
        return generated_tests(split)
    return ClosureTests(read_closure_tests(data, split), mgn.read_scenes(scenes) if scenes else None, images)
