"""``mgn predict``"""

from pathlib import Path

import click

from mgn.cli import options, question_options, worker_options
from mgn.cli.question_options import Files

_LARGE = 2**18  # bytes; a file of this size may hold a few thousand questions


@click.command()
@question_options.files
@click.option(
    "--out", type=options.PATH, required=True, help="JSON Lines, .csv or .tsv; or .txt for one answer a line."
)
@options.model
@question_options.parser
@worker_options.sharing
@options.device
@options.as_json
def command(
    files: Files,
    out: Path,
    model: str | None,
    parser: str | None,
    workers: int | None,
    scheduler: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Answer a file of questions.

    Writes one line for each question, in order: question_index, answer, program and error. The
    .txt form is the submission format of CLEVR's test split. An interrupted run resumes when the
    command is repeated.
    """
    questions = files.require_questions()
    files.require_scenes_or_images()
    about_scenes = not (files.images or files.regions)
    if scheduler is not None and not about_scenes:
        raise click.UsageError("--scheduler needs --scenes alone; `mgn parse images` makes them from images")
    scene_parser = files.scene_parser(parser, device)
    looks_long = about_scenes and worker_options.unpacked_size([questions]) >= _LARGE
    with worker_options.model_and_workers(model, device, workers, scheduler, looks_long) as (reasoner, count):
        from mgn.evaluation.predicted_file import predict_file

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
            workers=count,
        )
    if written.resumed:
        click.echo(f"Resumed an interrupted run after {written.resumed:,} questions.", err=True)
    question_options.print_unused(questions, written.unused)
    question_options.print_written(written.questions, written.unanswered, out, as_json, written.warned)
