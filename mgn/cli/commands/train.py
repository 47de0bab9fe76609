"""``mgn train``"""

from pathlib import Path
from typing import Any

import click

import mgn
from mgn.cli import options, question_options, train_deal, train_parser, training_options


@click.group(
    invoke_without_command=True, no_args_is_help=True, subcommand_metavar="| deal | parser [OPTIONS]"
)
@click.option("--questions", type=options.PATH, help="Questions with programs, answers, or both.")
@click.option("--scenes", type=options.PATH, help="Their scenes.")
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
    scenes: Path | None,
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
    from mgn.training.mgn.presets import make_recipe

    recipe = make_recipe(given["preset"], given["settings"], tuning=bool(given["init"]))
    if show_settings:
        training_options.print_settings(recipe, as_json)
        return
    if data:
        found = mgn.find_split(data, split)
        questions, scenes = questions or found.questions, scenes or found.scenes
    if not (questions and scenes and out):
        raise click.UsageError("give --out, and either --questions and --scenes, or --data")
    if val_scenes and not val_questions:
        raise click.UsageError("--val-scenes needs --val-questions")

    from mgn.training.engine.defaults import Defaults

    if given["init"] and not world:
        known = mgn.load(given["init"]).world
    else:
        known = Defaults(out).world(mgn.read_world(world))
    training, their_scenes = mgn.read_questions(questions, known, vocabulary), mgn.read_scenes(scenes, known)
    if val_questions:
        held_scenes = mgn.read_scenes(val_scenes, known) if val_scenes else their_scenes
        given["validation"] = mgn.read_questions(val_questions, known, vocabulary), held_scenes
    given["parsed"] = parsed and mgn.read_parsed_questions(parsed, known)
    model = mgn.train(
        training, their_scenes, out, world=known, command=training_options.command_line(), **given
    )

    figures = model.config.provenance[-1]["validation"]
    if as_json:
        options.print_json({"model": out, "zero_shot": model.zero_shot, "validation": figures})
        return
    mark = "" if model.zero_shot else " (not zero-shot: tuned, or trained on generated questions)"
    click.echo(f"Wrote {out}{mark}. On the validation questions:")
    for stage in ("programs", "answers"):
        if stage in figures:
            click.echo(f"  {figures[stage]['accuracy']:.2%} of answers right after learning from {stage}")
    for kind in ("attributes", "relation"):
        if (share := figures.get("final_matching", {}).get(f"by_{kind}")) is not None:
            click.echo(f"  {share:.2%} of the mentions by {kind} matched to their object")


command.add_command(train_parser.command)
command.add_command(train_deal.command)
