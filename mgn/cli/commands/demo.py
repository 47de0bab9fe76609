"""``mgn demo``"""

from textwrap import indent

import click

from mgn.cli import options


@click.command()
@options.model
@options.device
@options.as_json
def command(model: str | None, device: str, as_json: bool) -> None:
    """Answer a few questions about a built-in picture."""
    from mgn.experiments.demo import PICTURE, demo
    from mgn.reports.answer import answer_json, format_answer

    scene, predictions = demo(model, device)
    objects = [scene.describe(index) for index in range(len(scene.objects))]
    if as_json:
        answers = [{"question": question, **answer_json(answer)} for question, answer in predictions.items()]
        options.print_json({"image": PICTURE, "objects": objects, "answers": answers})
        return
    click.echo(f"In {PICTURE}, the image parser sees:\n" + indent("\n".join(objects), "  "))
    for question, prediction in predictions.items():
        click.echo(f"\n{question}\n{indent(format_answer(prediction, scene), '  ')}")
    click.echo('\nTry your own: mgn ask IMAGE_OR_SCENE_FILE "QUESTION"')
