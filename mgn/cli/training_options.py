"""Options and helpers that the training commands share."""

import functools
import io
import os
import shlex
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

from mgn.cli import options
from programs.errors import InputError

Command = Callable[..., None]


def _split_settings(
    context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write NAME=VALUE, not {malformed[0]!r}")
    return dict(pair.split("=", 1) for pair in pairs)


out = click.option("--out", type=options.PATH, help="The model's folder. A run there is resumed.")
init = click.option("--init", type=options.MODEL, help="Tune this model: a folder, or a shipped one's name.")
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_split_settings,
    help="Change one of the preset's settings. May be repeated.",
)
show_settings = click.option("--show-settings", is_flag=True, help="Print the settings instead of training.")
validation = options.stacked(
    [
        click.option(
            "--val-questions",
            type=options.PATH,
            help="Validation questions, for choosing checkpoints.  [default: held out of --questions]",
        ),
        click.option("--val-scenes", type=options.PATH, help="Their scenes.  [default: --scenes]"),
    ]
)
release = options.stacked(
    [
        click.option(
            "--data", type=options.PATH, help="A dataset's folder, in which to find questions and scenes."
        ),
        click.option("--split", default="train", help="Which split of --data."),
    ]
)
mgn_preset = click.option(
    "--preset",
    help="default, exact, gqa, quick, few-programs, tune, tune-general or paper.  "
    "[default: default; gqa for its files; with --init, tune or tune-general]",
)
_RUNNING = [
    options.seed,
    options.device,
    click.option(
        "--devices",
        type=click.IntRange(1),
        help="Processes that share each batch, one per GPU.  [default: 1, or torchrun's]",
    ),
    click.option(
        "--precision",
        type=click.Choice(["auto", "32", "bf16"]),
        default="auto",
        help="auto is mixed bf16 on a GPU that has it, and otherwise 32.",
    ),
    options.as_json,
]
_EXPERIMENT = [
    click.option("--quick", is_flag=True, help="A short run: --preset quick."),
    click.option("--out", type=options.PATH, help="Keep the work here. A run there is resumed."),
    click.option(
        "--seeds", type=click.IntRange(1), help="How many seeds, from --seed up.  [default: the preset's]"
    ),
    click.option(
        "--parser",
        type=options.MODEL,
        default="parser-a",
        help="An image parser that has seen only palette A.",
    ),
    click.option("--preset", help="Such as default, quick, or paper, which downloads a pre-trained model."),
    settings,
    show_settings,
]


def trains(function: Command) -> Command:
    """Add --seed, --device, --devices, --precision and --json. Only the first process prints."""

    @functools.wraps(function)
    def command(*arguments: Any, **given: Any) -> None:
        first = is_first_process()
        try:
            with nullcontext() if first else redirect_stdout(io.StringIO()):
                function(*arguments, **given)
        # The other processes exit with status 0, or the launcher would kill the first before it reports.
        except KeyboardInterrupt:
            if first:
                advice = "; repeat the command to resume from the last checkpoint" if given["out"] else ""
                raise options.Interrupted(f"interrupted{advice}") from None
        except InputError as error:
            from mgn.training.engine.processes import RelayedError

            # The first process on each machine reports the error, so that every machine's log has it.
            if not isinstance(error, RelayedError) or os.environ.get("LOCAL_RANK") == "0":
                raise

    return options.stacked(_RUNNING)(command)


def experiment(function: Command) -> Command:
    """Add the options of an experiment that trains on palette A. --quick is passed as ``preset``."""

    @functools.wraps(function)
    def command(quick: bool, preset: str | None, **given: Any) -> None:
        if quick and preset not in (None, "quick"):
            raise click.UsageError("--quick is a preset itself, and cannot go with another")
        function(preset="quick" if quick else preset or "default", **given)

    return options.stacked(_EXPERIMENT)(trains(command))


def is_first_process() -> bool:
    return os.environ.get("RANK", os.environ.get("LOCAL_RANK", "0")) == "0"


def print_settings(recipe: object, as_json: bool) -> None:
    from mgn.training.engine.settings import flatten

    if as_json:
        options.print_json(flatten(recipe))
    else:
        click.echo("\n".join(f"{name}={value}" for name, value in flatten(recipe).items()))


def command_line() -> str:
    """Return the current command line, as it is recorded in a model's folder."""
    return shlex.join(["mgn", *sys.argv[1:]])
