"""``mgn train deal``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, question_options, training_options


@click.command("deal")
@click.option("--questions", type=options.PATH, help="Questions with answers: CLEVR's, GQA's or VQAv2's.")
@click.option(
    "--more-questions", type=options.PATH, multiple=True, help="Another question file; may be repeated."
)
@click.option("--scenes", type=options.PATH, help="The questions' scenes.")
@click.option("--images", type=options.PATH, help="The folder of their images, in place of --scenes.")
@click.option("--regions", type=options.PATH, help="Regions from `mgn data regions`, in place of --scenes.")
@click.option(
    "--detector",
    type=options.MODEL,
    help="A parser or a hub model, to find regions.  [default: parser; DETR for photographs]",
)
@training_options.release
@question_options.vocabulary
@question_options.annotations
@training_options.validation
@options.world
@training_options.out
@training_options.init
@click.option(
    "--preset",
    default="default",
    help="default; skills, for CLEVR's programs; gqa, for graphs; or paper.",
)
@training_options.settings
@training_options.show_settings
@training_options.trains
def command(
    questions: Path | None,
    more_questions: tuple[Path, ...],
    scenes: Path | None,
    images: Path | None,
    regions: Path | None,
    data: Path | None,
    split: str,
    vocabulary: Path | None,
    annotations: Path | None,
    val_questions: Path | None,
    val_scenes: Path | None,
    out: Path | None,
    world: Path | None,
    show_settings: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train DEAL on answers alone, easy questions first."""
    if show_settings:
        from mgn.training.deal.presets import PRESETS
        from mgn.training.engine.settings import changed

        training_options.print_settings(changed(PRESETS, given["preset"], given["settings"]), as_json)
        return
    if data:
        found = mgn.find_split(data, split)
        questions, scenes = (
            questions or found.questions,
            scenes or (None if images or regions else found.scenes),
        )
    if not (questions and out) or sum(map(bool, (scenes, images, regions))) != 1:
        raise click.UsageError("give --out, --questions, and one of --scenes, --images and --regions")
    if val_scenes and not (val_questions and scenes):
        raise click.UsageError("--val-scenes needs --val-questions and --scenes")

    from mgn.training.engine.defaults import Defaults

    known = mgn.load(given["init"]).world if given["init"] else Defaults(out).world(mgn.read_world(world))
    pictures = mgn.read_scenes(scenes, known) if scenes else mgn.RegionStore(regions) if regions else images
    assert pictures is not None
    if val_questions:
        theirs = mgn.read_scenes(val_scenes, known) if val_scenes else pictures
        given["validation"] = mgn.read_questions(val_questions, known, vocabulary), theirs
    training = mgn.read_questions(questions, known, vocabulary, annotations)
    training += [one for path in more_questions for one in mgn.read_questions(path, known, vocabulary)]
    model = mgn.train_deal(
        training, pictures, out, world=known, command=training_options.command_line(), **given
    )

    figures = model.config.provenance[-1]["validation"]
    if as_json:
        options.print_json({"model": out, "zero_shot": model.zero_shot, "validation": figures})
        return
    click.echo(f"Wrote {out}. On the validation questions:")
    for stage, figure in figures.items():
        click.echo(f"  {figure['score']:.2%} after the stage {stage}")
