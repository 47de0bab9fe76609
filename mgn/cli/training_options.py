"""Options of the commands that train MGN."""

import shlex
import sys

import click


def _split_settings(
    context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write NAME=VALUE, not {malformed[0]!r}")
    return dict(pair.split("=", 1) for pair in pairs)


settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_split_settings,
    help="Change a setting, such as programs.steps=500. `mgn train --show-settings` lists them.",
)
preset = click.option(
    "--preset", help="default, quick, few-programs, tune or paper.  [default: default; with --init, tune]"
)


def command_line() -> str:
    """As a model's folder records it."""
    return shlex.join(["mgn", *sys.argv[1:]])
