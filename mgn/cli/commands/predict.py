"""``mgn predict``"""

from pathlib import Path

import click

import mgn
from mgn.cli import options, question_options
from mgn.cli.question_options import Files


@click.command()
@question_options.files
@click.option("--out", type=options.PATH, required=True, help="JSON Lines; or .txt for one answer a line.")
@options.model
@question_options.parser
@options.device
@options.as_json
def command(
    files: Files, out: Path, model: str | None, parser: str | None, device: str, as_json: bool
) -> None:
    """Answer a file of questions.

    Writes one line for each question, in order: question_index, answer, program and error. The
    .txt form is the one in which answers to CLEVR's test split are handed in.
    """
    from tqdm import tqdm

    from mgn.evaluation.answering import check_pairing, predict
    from mgn.evaluation.predictions import write_predictions

    source = files.require_questions()
    files.require_scenes_or_images()
    eyes, reasoner = files.eyes(parser, device), mgn.load(model, device)
    scenes = None if files.images else files.read_scenes(reasoner.world)
    # A first pass finds a missing scene now, not after an hour. A pipe can be read only once.
    total = (
        check_pairing(files.iter_questions(reasoner.world), scenes, files.images)
        if source.is_file()
        else None
    )
    answers = predict(reasoner, files.iter_questions(reasoner.world), scenes, files.images, eyes)
    with tqdm(answers, total=total, unit="question", leave=False, disable=None) as progress:
        count, unanswered = write_predictions(out, progress, files.paths)
    question_options.print_written(count, unanswered, out, as_json)
