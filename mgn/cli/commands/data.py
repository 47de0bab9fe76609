"""``mgn data``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, question_options
from mgn.cli.question_options import Files


@click.group()
def command() -> None:
    """Generate, check and convert data."""


@command.command()
@click.option("--out", type=options.PATH, required=True, help="The folder to write, laid out like CLEVR's.")
@click.option("--train", type=click.IntRange(0), default=1000, help="Scenes in the train split.")
@click.option("--val", type=click.IntRange(0), default=200, help="Scenes in the val split.")
@click.option("--per-scene", type=click.IntRange(1, 1000), default=10, help="Questions about each scene.")
@click.option(
    "--palette",
    type=click.Choice(["all", "A", "B"], case_sensitive=False),
    default="all",
    help="Which colours each shape may have: any, or those of CoGenT's A or B.",
)
@click.option("--min-objects", type=click.IntRange(1), default=3, help="Fewest objects in a scene.")
@click.option("--max-objects", type=click.IntRange(1), default=10, help="Most objects in a scene.")
@click.option("--images", is_flag=True, help="Render the scenes too.")
@click.option(
    "--workers", type=click.IntRange(1), help="Images rendered at once.  [default: one for each core]"
)
@options.world
@options.seed
@options.as_json
def make(out: Path, world: Path | None, as_json: bool, **settings: Any) -> None:
    """Generate scenes, and questions with programs and answers."""
    made = mgn.make_data(out, world=mgn.read_world(world), **settings)
    if as_json:
        options.print_json({str(path): count for path, count in made.records.items()})
    else:
        from mgn.reports.table import format_table

        click.echo(format_table(("file", "records"), made.records.items()))


@command.command()
@question_options.files
@options.world
@options.as_json
def check(files: Files, world: Path | None, as_json: bool) -> None:
    """Report counts, answer balance, unknown words and faults. Exits 1 if there are faults."""
    files.require_questions()
    from mgn.datasets.worlds import named_worlds
    from mgn.evaluation.checking import check_data
    from mgn.reports.data_check import check_json, format_check

    questions, scenes, known = files.read(named_worlds(world))
    result = check_data(questions, scenes, files.images, known, files.read_regions())
    if as_json:
        options.print_json(check_json(result))
    else:
        click.echo(format_check(result))
    if result.faults:
        found = "; ".join(f"{kind}: {fault.count:,}" for kind, fault in result.faults.items())
        raise click.ClickException(f"{files.questions}: {found}")


@command.command()
@click.option("--questions", type=options.PATH, help="The question file to convert.")
@click.option("--scenes", type=options.PATH, help="The scene file, or folder of scene files, to convert.")
@click.option(
    "--out", type=options.PATH, required=True, help="The output: .json or .jsonl (optionally .gz), or .h5."
)
@click.option(
    "--vocabulary",
    type=options.PATH,
    help="The vocabulary of the h5 file to read, or the token ids to keep in the one to write.",
)
@options.world
@options.as_json
def convert(
    questions: Path | None,
    scenes: Path | None,
    out: Path,
    vocabulary: Path | None,
    world: Path | None,
    as_json: bool,
) -> None:
    """Write questions or scenes as CLEVR's JSON or JSON Lines, or questions as NS-VQA's h5."""
    from mgn.datasets.clevr.conversion import convert_questions, convert_scenes
    from mgn.datasets.worlds import named_worlds

    if questions and not scenes:
        count = convert_questions(questions, out, mgn.read_world(world), vocabulary, [world])
    elif scenes and not questions:
        count = convert_scenes(scenes, out, named_worlds(world), [world])
    else:
        raise click.UsageError("give --questions or --scenes, one at a time")
    kind = "questions" if questions else "scenes"
    if as_json:
        options.print_json({kind: count, "out": out})
    else:
        click.echo(f"{count:,} {kind}; wrote {out}")


@command.command()
@click.argument("tsv", type=options.PATH, nargs=-1)
@click.option("--images", type=options.PATH, help="A folder of photographs, in place of TSV files.")
@click.option(
    "--detector",
    type=options.MODEL,
    help="A hub model, or an image parser.  [default: facebook/detr-resnet-50]",
)
@click.option("--out", type=options.PATH, required=True, help="The folder to write, for use as --regions.")
@options.device
@options.as_json
def regions(
    tsv: tuple[Path, ...], images: Path | None, detector: str | None, out: Path, device: str, as_json: bool
) -> None:
    """Store image regions for DEAL, from region-feature TSV files or from photographs."""
    if bool(tsv) == bool(images):
        raise click.UsageError("give TSV files or --images, one at a time")
    if detector and not images:
        raise click.UsageError("--detector needs --images")
    from tqdm import tqdm

    if images:
        from mgn.perception.hub_detector import DEFAULT_DETECTOR

        count = mgn.detect_regions(images, out, detector or DEFAULT_DETECTOR, device, progress=True)
    else:
        count = mgn.write_regions(out, tqdm(mgn.iter_region_files(tsv), unit="image", disable=None))
    if as_json:
        options.print_json({"images": count, "out": out})
    else:
        click.echo(f"The regions of {count:,} images; wrote {out}")


@command.command()
@click.option("--questions", type=options.PATH, required=True, help="A GQA, GQA-SGL or VQAv2 question file.")
@click.option("--predictions", type=options.PATH, required=True, help="What `mgn predict` wrote for them.")
@click.option("--out", type=options.PATH, required=True, help="The JSON file to submit.")
@options.as_json
def submission(questions: Path, predictions: Path, out: Path, as_json: bool) -> None:
    """Write predictions in the format of GQA's or VQAv2's evaluation server."""
    from mgn.datasets.questions import question_files
    from mgn.evaluation.submissions import write_submission

    asked = mgn.read_questions(questions, mgn.CLEVR)  # this world skips GQA's programs
    answers = mgn.read_predictions(predictions, asked)
    write_submission(out, asked, answers, [*question_files(questions), predictions])
    question_options.print_written(len(asked), sum(given.answer is None for given in answers), out, as_json)
