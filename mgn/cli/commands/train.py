"""``mgn train``"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import mgn
from mgn.cli import (
    options,
    question_options,
    train_deal,
    train_everyday,
    train_parser,
    train_photos,
    training_options,
)

if TYPE_CHECKING:
    from programs.world import World

_LESSONS = {
    "programs": "learning from programs",
    "grounding": "the matcher learned from answers",
    "answers": "learning from answers",
}


@click.group(
    invoke_without_command=True,
    no_args_is_help=True,
    subcommand_metavar="| deal | everyday | parser | photos [OPTIONS]",
)
@click.option("--questions", type=options.PATH, help="Questions with programs, answers, or both.")
@click.option(
    "--more-questions", type=options.PATH, multiple=True, help="Another question file; may be repeated."
)
@click.option("--scenes", type=options.PATH, help="Their scenes, unless the questions' file holds them.")
@click.option("--captions", type=options.PATH, help="True and false phrases about real scene graphs.")
@training_options.release
@question_options.vocabulary
@training_options.validation
@click.option("--parsed", type=options.PATH, help="From `mgn parse questions`; spaCy is then not needed.")
@options.world
@training_options.out
@training_options.init
@training_options.mgn_preset
@training_options.settings
@training_options.show_settings
@training_options.trains
@click.pass_context
def command(
    context: click.Context,
    questions: Path | None,
    more_questions: tuple[Path, ...],
    scenes: Path | None,
    captions: Path | None,
    data: Path | None,
    split: str,
    vocabulary: Path | None,
    val_questions: Path | None,
    val_scenes: Path | None,
    out: Path | None,
    parsed: Path | None,
    world: Path | None,
    show_settings: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Train MGN: the matcher, then the generator on programs, then both by REINFORCE on answers."""
    if context.invoked_subcommand:
        if any(
            context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT
            for name in context.params
        ):
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    from mgn.datasets.questions import holds_its_scenes
    from mgn.datasets.worlds import world_for
    from mgn.training.mgn.presets import make_recipe

    known = _training_world(world, scenes) if show_settings else world_for(world, scenes)
    start = mgn.MGN.load(given["init"]) if given["init"] else None
    tuning = start.config.settings if start else None
    recipe = make_recipe(given["preset"], given["settings"], tuning, world=known)
    if show_settings:
        training_options.print_settings(recipe, as_json)
        return
    if data:
        found = mgn.find_split(data, split)
        questions, scenes = questions or found.questions, scenes or found.scenes
    if questions and not scenes and holds_its_scenes(questions):
        scenes = questions
    if val_questions and not val_scenes and holds_its_scenes(val_questions):
        val_scenes = val_questions
    if not (questions and scenes and out):
        raise click.UsageError("give --out, and either --questions and --scenes, or --data")
    if further := next(filter(holds_its_scenes, more_questions), None):
        raise click.UsageError(f"{further} holds scenes of its own, so it cannot be among --more-questions")
    if val_scenes and not val_questions:
        raise click.UsageError("--val-scenes needs --val-questions")

    from executor.closing import common_world
    from mgn.training.engine.defaults import Defaults
    from mgn.training.mgn.train import ENOUGH_QUESTIONS

    if start and not world:
        worlds = start.worlds
        known = common_world(mgn.read_scenes(scenes, worlds).values(), worlds) if worlds[1:] else worlds[0]
    else:
        known = Defaults(out).world(_training_world(world, scenes))
    training, their_scenes = mgn.read_questions(questions, known, vocabulary), mgn.read_scenes(scenes, known)
    training += [one for path in more_questions for one in mgn.read_questions(path, known, vocabulary)]
    if known.open and not start and len(training) < ENOUGH_QUESTIONS:
        click.echo(
            f"Warning: {len(training)} questions are few for a new model; "
            "add `--init everyday` to tune the default model instead",
            err=True,
        )
    if val_questions:
        held_scenes = mgn.read_scenes(val_scenes, known) if val_scenes else their_scenes
        given["validation"] = mgn.read_questions(val_questions, known, vocabulary), held_scenes
    given["captions"] = mgn.read_caption_pairs(captions) if captions else ()
    given["parsed"] = parsed and mgn.read_parsed_questions(parsed, known)
    model = mgn.train(
        training, their_scenes, out, world=known, command=training_options.command_line(), **given
    )

    figures = model.config.provenance[-1]["validation"]
    if as_json:
        options.print_json({"model": out, "zero_shot": model.zero_shot, "validation": figures})
        return
    mark = "" if model.zero_shot else " (not zero-shot: tuned, or trained on generated questions)"
    used = model.config.provenance[-1]["data"]
    which = (
        "questions that it learned from" if used["training"] == used["validation"] else "validation questions"
    )
    click.echo(f"Wrote {out}{mark}. On the {which}:")
    for stage, lesson in _LESSONS.items():
        if "accuracy" in figures.get(stage, ()):
            click.echo(f"  {figures[stage]['accuracy']:.2%} of answers right after {lesson}")
    for kind in ("attributes", "relation"):
        if (share := figures.get("final_matching", {}).get(f"by_{kind}")) is not None:
            click.echo(f"  {share:.2%} of the mentions by {kind} matched to their object")
    for word, offsets in (*model.config.label_offsets.items(), *model.config.relation_offsets.items()):
        meanings = (f"{'' if offset > 0 else 'not '}{other!r}" for other, offset in offsets.items())
        click.echo(f"  {word!r} means {', '.join(meanings)}")


def _training_world(world: Path | None, scenes: Path | None) -> "World":
    """Return the named world. The default is CLEVR's, or GQA's for scenes without CLEVR's attributes."""
    from executor.closing import closed_scene
    from executor.scene import SceneError
    from mgn.datasets.worlds import GQA, read_world, world_for

    known = world_for(world, scenes)
    if world or known.open or not scenes:
        return known
    found = mgn.read_scenes(scenes).values()
    try:
        for scene in found:
            closed_scene(scene, known)
    except SceneError:
        return read_world(GQA)
    return known


command.add_command(train_parser.command)
command.add_command(train_deal.command)
command.add_command(train_everyday.command)
command.add_command(train_photos.command)
