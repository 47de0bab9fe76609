"""``mgn eval``"""

from dataclasses import asdict
from pathlib import Path

import click

import mgn
from mgn.cli import options, question_options
from mgn.cli.question_options import Files


@click.command()
@question_options.files
@options.model
@question_options.parser
@click.option("--predictions", type=options.PATH, help="Score this file of answers instead of a model.")
@click.option("--answer-column", help="The column of --predictions with the answers, if it is ambiguous.")
@click.option("--id-column", help="The column of --predictions to join on; '' to join in order.")
@click.option("--world", type=options.PATH, help="The world file of --predictions.  [default: the scenes']")
@click.option("--mistakes", type=options.PATH, help="Write the wrong cases, with causes: JSON Lines or .csv.")
@options.device
@options.as_json
def command(
    files: Files,
    model: str | None,
    parser: str | None,
    predictions: Path | None,
    answer_column: str | None,
    id_column: str | None,
    world: Path | None,
    mistakes: Path | None,
    device: str,
    as_json: bool,
) -> None:
    """Measure accuracy, by question type, family and program length.

    With both --images and --scenes, answers come from the images and the image parser is scored
    too. Without questions, it alone is scored. GQA, GQA-SGL and VQAv2 are scored by their own
    rules and types.
    """
    from mgn.datasets.worlds import named_worlds
    from mgn.evaluation.mistakes import write_mistakes
    from mgn.evaluation.predictions import read_prediction_file
    from mgn.evaluation.scoring import evaluate
    from mgn.io.tables import not_used
    from mgn.reasoners.interface import worlds_of
    from mgn.reports.accuracy import evaluation_json, format_evaluation

    if files.images and files.scenes and not (files.questions or predictions or model or mistakes):
        _score_parser(files, parser, device, as_json)
        return
    files.require_questions()
    if predictions:
        if model or parser:
            raise click.UsageError("--predictions takes the place of --model and --parser")
        asked, scenes, known = files.read(named_worlds(world))
        questions = list(asked)
        answers, column, joined_on, unused = read_prediction_file(
            predictions, questions, known, answer_column, id_column
        )
        how = "in order" if joined_on is None else f"on {joined_on!r}"
        click.echo(f"Scoring the column {column!r}, joined {how}{not_used(unused)}.", err=True)
        result = evaluate(answers, questions, scenes, world=known)
    else:
        if world:
            raise click.UsageError("--world goes with --predictions; a model has its own")
        if answer_column or id_column is not None:
            raise click.UsageError("--answer-column and --id-column go with --predictions")
        files.require_scenes_or_images()
        scene_parser, reasoner = files.scene_parser(parser, device), mgn.load(model, device)
        asked, scenes, _ = files.read(worlds_of(reasoner))
        questions, regions = list(asked), files.read_regions()
        result = evaluate(
            reasoner,
            questions,
            scenes,
            files.images,
            regions=regions,
            parser=scene_parser,
            progress=True,
            trained_on=_trained_on(
                model, parser, bool(files.images) and not getattr(reasoner, "detector", None)
            ),
        )
    if as_json:
        options.print_json(evaluation_json(result))
    else:
        click.echo(format_evaluation(result))
    if mistakes:
        write_mistakes(mistakes, result.mistakes, [*files.paths, predictions, world])


def _trained_on(model: str | None, parser: str | None, parses_images: bool) -> set[str]:
    from mgn.io.model_folder import find_model, trained_images
    from mgn.perception.image_parser import PHOTO_PARSER
    from mgn.reasoners.loading import model_folder

    images = trained_images(model_folder(model))
    if parses_images:
        # A folder of the hub's models stands for the shipped parser.
        is_own = parser is not None and Path(parser, "config.json").is_file()
        images |= trained_images(find_model(parser if parser and is_own else PHOTO_PARSER))
    return images


def _score_parser(files: Files, parser: str | None, device: str, as_json: bool) -> None:
    from mgn.evaluation.scoring import evaluate_parser
    from mgn.perception.image_parser import SceneParser
    from mgn.reports.accuracy import format_parser_score

    assert files.images and files.scenes
    scenes = mgn.read_scenes(files.scenes, mgn.CLEVR)
    score = evaluate_parser(SceneParser(parser, device), scenes, files.images)
    if as_json:
        options.print_json({"parser": asdict(score)})
    else:
        click.echo(f"{score.images:,} of the {len(scenes):,} scenes have their image here.")
        click.echo(format_parser_score(score))
