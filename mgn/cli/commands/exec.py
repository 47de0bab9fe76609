"""``mgn exec``"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mgn.cli import options, question_options, source_options
from mgn.cli.paths import check_source
from mgn.cli.source_options import Sources
from mgn.io.image_names import index_or_name
from programs.errors import InputError

if TYPE_CHECKING:
    from programs.world import World

_SEEING = {"parser", "device"}
_TWO_SCENES = {"against_scene", "against_index"}
# For each form of the call: how many arguments it takes, the options it needs, and the others it allows.
_FORMS: dict[str, tuple[int, set[str], set[str]]] = {
    "--interactive SOURCE": (1, {"interactive"}, {"image_index", *_SEEING}),
    "--questions Q --scenes S --index N": (
        0,
        {"questions", "scenes", "index"},
        {"vocabulary", "model", "no_model", "trace", "as_json", *_TWO_SCENES, *_SEEING},
    ),
    "--questions Q --scenes S --out P": (0, {"questions", "scenes", "out"}, {"vocabulary", "as_json"}),
    "PROGRAM SOURCE": (
        2,
        set(),
        {"image_index", "trace", "against_program", "as_json", *_TWO_SCENES, *_SEEING},
    ),
}
_INTERACTIVE, _RECORD, _FILE, _PROGRAM = _FORMS


@click.command()
@click.argument("arguments", nargs=-1, metavar="[PROGRAM] [SOURCE]")
@click.option("--trace", is_flag=True, help="Show the program as a tree, with each step's value.")
@click.option("--against-program", metavar="PROGRAM", help="Compare with this program on the same scene.")
@click.option("--against-scene", type=options.PATH, help="Compare with the same program on this SOURCE.")
@click.option(
    "--against-index",
    type=index_or_name,
    metavar="INDEX|NAME",
    help="Which scene of --against-scene.  [default: the same index]",
)
@click.option("-i", "--interactive", is_flag=True, help="Keep SOURCE loaded, and type programs.")
@click.option("--questions", type=options.PATH, help="A question file.")
@click.option("--scenes", type=options.PATH, help="The questions' scenes.")
@question_options.vocabulary
@click.option("--out", type=options.PATH, help="Run the questions' programs, and write the answers here.")
@click.option("--index", type=int, help="Open the question with this question_index.")
@options.model
@click.option("--no-model", is_flag=True, help="Show the question's own program alone.")
@options.world
@source_options.sources
@options.as_json
def command(arguments: tuple[str, ...], sources: Sources, **given: Any) -> None:
    """Run or debug programs.

    A SOURCE is a scene file or an image. A PROGRAM is text, or either list notation as JSON.

    \b
      mgn exec "count(filter_color[red](scene))" SOURCE [--trace]
      mgn exec PROGRAM SOURCE --against-program PROGRAM
      mgn exec PROGRAM SOURCE --against-scene SOURCE
      mgn exec --interactive SOURCE
      mgn exec --questions Q --scenes S --index N
      mgn exec --questions Q --scenes S --out P.jsonl
    """
    from executor.closing import world_of
    from mgn.datasets.worlds import named_worlds

    form = _form(click.get_current_context(), len(arguments))
    worlds = named_worlds(given["world"])
    if form == _INTERACTIVE:
        from mgn.cli.shell import interact

        scene = sources.load(arguments[0], worlds)
        interact(scene, world_of(scene, worlds))
    elif form == _RECORD:
        _open_record(sources, worlds, given)
    elif form == _FILE:
        _run_file(worlds, given)
    else:
        _run_program(arguments[0], arguments[1], sources, worlds, given)


def _form(context: click.Context, arguments: int) -> str:
    """Return which of the command's forms was used. An option that this form would ignore is an error."""
    flags = {p.name: p.opts[-1] for p in context.command.params if isinstance(p, click.Option) and p.name}
    used = {name for name in flags if context.get_parameter_source(name) == ParameterSource.COMMANDLINE}
    form = next(form for form, (_, needed, _) in _FORMS.items() if needed <= used)
    count, needed, allowed = _FORMS[form]
    if arguments != count:
        quotes = " (put the program in quotes)" * (arguments > 2)
        raise click.UsageError(f"give {' or '.join(reversed(_FORMS))}{quotes}")
    if ignored := sorted(used - needed - allowed - {"world"}):
        raise click.UsageError(f"{flags[ignored[0]]} does not go with {form}")
    for first, second in (("against_program", "against_scene"), ("model", "no_model")):
        if {first, second} <= used:
            raise click.UsageError(f"give {flags[first]} or {flags[second]}, not both")
    if "against_index" in used and "against_scene" not in used:
        raise click.UsageError("--against-index needs --against-scene")
    return form


def _check_program(text: str, worlds: "Sequence[World]") -> None:
    """Report a program that no world can parse, before time is spent on parsing the image."""
    from programs.notation import parse_program

    errors = []
    for world in worlds:
        try:
            parse_program(text, world)
        except InputError as error:
            errors.append(error)
    if len(errors) == len(worlds):
        raise errors[0]


def _run_program(
    text: str, source: str, sources: Sources, worlds: "Sequence[World]", given: dict[str, Any]
) -> None:
    from executor.closing import world_of
    from executor.debug.comparison import compare
    from executor.interpreter import execute
    from mgn.perception.sources import is_image
    from mgn.reports.debugging import compare_scenes, execution_json, traced, with_scenes

    if is_image(source):
        _check_program(text, worlds)
    check_source(source, text)
    scene = sources.load(source, worlds)
    world = world_of(scene, worlds)
    execution = execute(text, scene, world)
    comparison = None
    if given["against_program"] is not None:
        try:
            comparison = compare(execution, execute(given["against_program"], execution.scene, world))
        except InputError as error:
            raise InputError(f"--against-program: {error}") from None
    elif against := given["against_scene"]:
        comparison = compare_scenes(execution, sources.load(against, world, given["against_index"]))

    if given["as_json"]:
        fields = comparison.to_json() if comparison else execution_json(execution)
        options.print_json(fields | options.warning_of(execution.scene))
    elif comparison or given["trace"]:
        click.echo(with_scenes(comparison) if comparison else traced(execution))
    elif execution.answer is None:
        raise click.ClickException(str(execution.error))
    else:
        click.echo(execution.answer)
    if comparison is None and execution.answer is None:
        raise click.exceptions.Exit(1)


def _open_record(sources: Sources, worlds: "Sequence[World]", given: dict[str, Any]) -> None:
    import mgn
    from executor.closing import common_world
    from mgn.reports.debugging import find_questions, review

    scenes = mgn.read_scenes(given["scenes"], worlds)
    world = common_world(scenes.values(), worlds)
    questions = find_questions(given["questions"], given["index"], world, given["vocabulary"])
    against = given["against_scene"]
    reviews, model = [], None
    if given["model"] or not (given["no_model"] or (against and all(q.program for q in questions))):
        model = mgn.load(given["model"], sources.device)
    for question in questions:
        scene = scenes.for_question(question)
        same_index = replace(sources, image_index=scene.image_index)
        other = against and same_index.load(against, world, given["against_index"])
        reviews.append(review(question, scene, model, other))
    if given["as_json"]:
        options.print_json([item.to_json() for item in reviews])
    else:
        click.echo("\n\n".join(map(str, reviews)))


def _run_file(worlds: "Sequence[World]", given: dict[str, Any]) -> None:
    from mgn.evaluation.stored_programs import execute_file

    out = given["out"]
    counts = execute_file(
        given["questions"], given["scenes"], out, worlds, given["vocabulary"], [given["world"]]
    )
    question_options.print_written(*counts, out, given["as_json"])
