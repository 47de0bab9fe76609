"""``mgn ask``"""

import atexit
import gc
import sys
from importlib import import_module
from pathlib import Path

import click

import mgn
from mgn.cli import options, source_options
from mgn.cli.source_options import Sources


@click.command()
@click.argument("source", type=options.PATH)
@click.argument("question", nargs=-1, required=True)
@options.model
@source_options.sources
@options.as_json
def command(
    source: Path, question: tuple[str, ...], model: str | None, sources: Sources, as_json: bool
) -> None:
    """Answer one or more questions about an image or a scene file. Put each in quotes."""
    from mgn.io.decoding import without_collection
    from mgn.io.model_folder import model_kind
    from mgn.reasoners.asking import examples_of
    from mgn.reasoners.loading import model_folder, model_for
    from mgn.reports.answer import answers_json, format_answers
    from parsers.text.lexicon import check_question

    # A slip should not wait for the model to load.
    if len(question) > 1 and any(len(text.split()) == 1 for text in question):
        raise click.UsageError("put each question in quotes")
    for text in question:
        check_question(text)
    source.stat()
    # Collecting among all that torch and spaCy import, as they load and again at exit, takes a second.
    atexit.register(gc.freeze)
    with without_collection():
        chosen = model_for(model, source)
        if model_kind(model_folder(chosen)) == "mgn":
            _import_pyg_alone()
        reasoner = mgn.load(chosen, sources.device)
        examples = examples_of(
            reasoner, source, question, sources.image_index, sources.parser, sources.device
        )
        predictions = reasoner.predict(examples)
    if as_json:
        options.print_json(answers_json(question, predictions))
    else:
        click.echo(format_answers(question, predictions, examples[0].scene))


def _import_pyg_alone() -> None:
    """Where transformers is installed, PyG imports it for two type hints, which takes a second."""
    if "transformers" not in sys.modules:
        sys.modules["transformers"] = None  # type: ignore[assignment]
        try:
            import_module("torch_geometric")
        finally:
            del sys.modules["transformers"]
