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
    help="A data folder with clevr/, gqa_subset/ or graphs/.  [default: generated data]",
)
@click.option("--quick", is_flag=True, help="Measure on less data.")
@click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="NAME",
    help="Time only this feature, such as ask or photographs. May be repeated.",
)
@click.option(
    "--against", type=options.PATH, help="Compare `predict` with the version of mgn whose source is here."
)
@options.as_json
def command(
    names: tuple[str, ...],
    data: Path | None,
    quick: bool,
    features: tuple[str, ...],
    against: Path | None,
    as_json: bool,
) -> None:
    """Measure speed and memory, beside baselines from the same run.

    NAMES picks benchmarks; without any, all run. The benchmarks features, start-up and predict time whole
    commands by the wall clock, so run them on an idle machine. The benchmarks alignment, answering, data,
    executor, images and matching give rates per second of CPU time.
    """
    from mgn.experiments.bench import bench, format_rows

    rows = []
    for row in bench(names, data, quick, features=features, against=against):
        click.echo(f"measured {row.name}", err=True)
        rows.append(row)
    if as_json:
        clock = " and ".join(sorted({"wall" if row.usage else "cpu" for row in rows}))
        measured = [
            asdict(row)
            | {"speedup": row.speedup, "time_ratio": row.time_ratio, "memory_ratio": row.memory_ratio}
            for row in rows
        ]
        options.print_json({"clock": clock, "made_data": data is None, "quick": quick, "rows": measured})
    else:
        click.echo(format_rows(rows))
