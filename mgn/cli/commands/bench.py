"""``mgn bench``"""

from dataclasses import asdict
from pathlib import Path

import click

from mgn.cli import options


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--data",
    type=options.PATH,
    help="A data folder with clevr/ or graphs/.  [default: data made on the spot]",
)
@click.option("--quick", is_flag=True, help="Measure on less data.")
@options.as_json
def command(names: tuple[str, ...], data: Path | None, quick: bool, as_json: bool) -> None:
    """Measure speed, each part beside its baseline.

    NAMES picks benchmarks, such as executor; without any, all run. Rates are per second of CPU time.
    """
    from mgn.experiments.bench import bench, format_rows

    rows = []
    for row in bench(names, data, quick):
        click.echo(f"measured {row.name}", err=True)
        rows.append(row)
    if as_json:
        measured = [asdict(row) | {"speedup": row.speedup} for row in rows]
        options.print_json({"clock": "cpu", "made_data": data is None, "quick": quick, "rows": measured})
    else:
        click.echo(format_rows(rows))
