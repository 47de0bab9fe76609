"""``mgn predict``"""

from pathlib import Path

import click

from mgn.cli import options, question_options
from mgn.cli.question_options import Files


@click.command()
@question_options.files
@click.option(
    "--out", type=options.PATH, required=True, help="JSON Lines, .csv or .tsv; or .txt for one answer a line."
)
@options.model
@question_options.parser
@click.option(
    "--workers",
    type=click.IntRange(1),
    help="Processes that share a large file of questions about scenes.  [default: one a core, up to 4]",
)
@options.device
@options.as_json
def command(
    files: Files,
    out: Path,
    model: str | None,
    parser: str | None,
    workers: int | None,
    device: str,
    as_json: bool,
) -> None:
    """Answer a file of questions.

    Writes one line for each question, in order: question_index, answer, program and error. The
    .txt form is the one in which answers to CLEVR's test split are handed in. A stopped run
    resumes.
    """
    from mgn.cli.start_up import load_quickly

    questions = files.require_questions()
    files.require_scenes_or_images()
    scene_parser = files.scene_parser(parser, device)
    reasoner = load_quickly(model, device)

    import torch

    from mgn.evaluation.predicted_file import predict_file
    from mgn.nn.devices import find_device

    written = predict_file(
        reasoner,
        questions,
        out,
        scenes=files.scenes,
        images=files.images,
        regions=files.regions,
        parser=scene_parser,
        vocabulary=files.vocabulary,
        inputs=[files.annotations],
        progress=True,
        workers=workers or (min(torch.get_num_threads(), 4) if find_device(device).type == "cpu" else 1),
    )
    if written.resumed:
        click.echo(f"Went on after {written.resumed:,} questions of a stopped run.", err=True)
    question_options.print_unused(questions, written.unused)
    question_options.print_written(written.questions, written.unanswered, out, as_json, written.warned)
