"""``mgn cogent``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.group()
def command() -> None:
    """The CLEVR-CoGenT test of new combinations of colour and shape."""


@command.command()
@click.option("--data", type=options.PATH, help="The CoGenT dataset's folder.  [default: generated data]")
@click.option("--alpha", type=float, help="The disentangling loss's weight.  [default: the preset's]")
@click.option("--beta", type=float, help="The equivariant loss's weight.  [default: the preset's]")
@click.option("--eta", type=int, help="Rounds of the compositional transformation.  [default: 4]")
@click.option("--draw", type=options.PATH, help="Draw Δω and Δφ here.  [default: chart.png in --out]")
@training_options.experiment
def run(preset: str, draw: Path | None, show_settings: bool, as_json: bool, **given: Any) -> None:
    """Train DEAL, its three ablations and MGN on palette A; test on A and B from pixels."""
    for name in ("alpha", "beta", "eta"):
        if (value := given.pop(name)) is not None:
            given["settings"][f"deal.{name}"] = value
    if show_settings:
        _show_settings(preset, given["settings"], as_json)
        return
    from mgn.reports.closure import check_chart_path

    if chart := draw or (given["out"] and given["out"] / "chart.png"):
        check_chart_path(chart)
    result = mgn.run_cogent(preset, **given)
    if as_json:
        options.print_json(result.to_json())
    else:
        click.echo(str(result))
    if chart and training_options.is_first_process():
        result.draw(chart)


@command.command()
@click.option("--data", type=options.PATH, help="The CoGenT dataset's folder.  [default: generated data]")
@click.option(
    "--weights",
    type=(float, float),
    multiple=True,
    metavar="ALPHA BETA",
    help="A pair to try; may be repeated.  [default: five pairs]",
)
@click.option(
    "--features",
    type=click.Choice(["parser", "entangled", "labels", "concepts"]),
    multiple=True,
    help="DEAL's input features; the last two are controls.  [default: parser and entangled]",
)
@click.option(
    "--losses",
    type=click.Choice(["published", "grounded"]),
    multiple=True,
    help="Which version of the two losses; may be repeated.  [default: the preset's]",
)
@training_options.experiment
def sweep(preset: str, show_settings: bool, as_json: bool, **given: Any) -> None:
    """Try the weights of DEAL's losses on pairs held out of palette A, and probe its concept slots."""
    if show_settings:
        _show_settings(preset, given["settings"], as_json)
        return
    result = mgn.sweep_cogent(preset, **{name: value for name, value in given.items() if value != ()})
    if as_json:
        options.print_json(result.to_json())
    else:
        click.echo(str(result))


def _show_settings(preset: str, settings: dict[str, object], as_json: bool) -> None:
    from mgn.experiments.cogent.presets import PRESETS
    from mgn.training.engine.settings import changed

    training_options.print_settings(changed(PRESETS, preset, settings), as_json)
