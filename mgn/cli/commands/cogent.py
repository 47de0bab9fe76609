"""``mgn cogent``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, training_options


@click.group()
def command() -> None:
    """New pairs of colour and shape: CLEVR-CoGenT."""


@command.command()
@click.option("--quick", is_flag=True, help="A short run: --preset quick.")
@click.option(
    "--preset", type=click.Choice(["default", "quick", "paper"]), help="paper needs --data and a GPU."
)
@click.option("--data", type=options.PATH, help="The release's folder.  [default: make data]")
@click.option("--out", type=options.PATH, help="Keep data and models here. A run there is resumed.")
@click.option("--seeds", type=click.IntRange(1), help="How many, from --seed on.  [default: the preset's]")
@click.option("--images", type=click.IntRange(10), help="To train on.  [default: the preset's]")
@click.option("--test-images", type=click.IntRange(2), help="Of each palette.  [default: the preset's]")
@click.option("--hops", type=click.IntRange(0, 3), help="Of DEAL's questions.  [default: the preset's]")
@click.option("--alpha", type=float, help="The disentangling loss's weight.  [default: 0.03]")
@click.option("--beta", type=float, help="The equivariant loss's weight.  [default: 0.1]")
@click.option("--eta", type=int, help="Rounds of the compositional transformation.  [default: 4]")
@training_options.settings
@click.option("--parser", default="parser-a", help="An image parser that has seen only palette A.")
@click.option("--chart", type=options.PATH, help="Draw Δω and Δφ here.  [default: chart.png in --out]")
@options.seed
@options.device
@options.as_json
def run(quick: bool, preset: str | None, chart: Path | None, as_json: bool, **given: Any) -> None:
    """Train DEAL, its three ablations and MGN on palette A; test on A and B from pixels."""
    if quick and preset not in (None, "quick"):
        raise click.UsageError("--quick is a preset itself, and cannot go with another")
    from mgn.reports.closure import check_chart_path

    chart = chart or (given["out"] and given["out"] / "chart.png")
    if chart:
        check_chart_path(chart)
    for name in ("alpha", "beta", "eta"):
        if (value := given.pop(name)) is not None:
            given["settings"][name] = value
    result = mgn.run_cogent("quick" if quick else preset or "default", **given)
    if as_json:
        options.print_json(result.to_json())
    else:
        click.echo(str(result))
    if chart:
        result.draw(chart)
