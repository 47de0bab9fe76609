"""MGN's training pipeline, from a list of corpora to a trained and calibrated model."""

import random
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import torch

from executor.scene import Scene
from mgn.io.decoding import without_collection
from mgn.matching.encoders import EncoderFactory
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.training.engine.loop import Run
from mgn.training.engine.progress import progress_bar
from mgn.training.mgn.annotation import Annotator, TagAnnotator, graph_counts
from mgn.training.mgn.building import grown_model, new_model, token_counts, writable
from mgn.training.mgn.calibration import calibrate, with_followers
from mgn.training.mgn.corpora import Corpus, Split
from mgn.training.mgn.distillation import word_vectors
from mgn.training.mgn.entailments import entailments_of, with_sayings
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.presets import MGNRecipe
from mgn.training.mgn.stages import Figures, run_stages
from mgn.training.mgn.synonyms import Synonyms
from parsers.text.words import split_words


def tag_annotator(
    config: MGNConfig, texts: Iterable[str], scenes: Sequence[Scene], start: MGN | None
) -> TagAnnotator:
    """Build an annotator with the word vectors of ``start``, or else those that the settings name."""
    vectors = start.network.vectors if start else None
    if vectors is None:
        labels, relations = graph_counts(scenes)
        words = {word.text for text in texts for word in split_words(text, config.lexicon.equivalents)}
        vectors = word_vectors(
            config.settings.features, {*words, *labels, *relations}, config.settings.vector_width
        )
    return TagAnnotator(config.worlds, config.lexicon, vectors, scenes)


@without_collection()
def read_corpora(corpora: Sequence[Corpus], annotate: Annotator, run: Run) -> Split:
    """Read all corpora. Each has its own seed, so that a change to one does not affect the others."""
    split = Split([], [])
    for number, corpus in enumerate(progress_bar(corpora, "corpora", run.progress, leave=False)):
        training, validation = corpus(annotate, random.Random(f"{run.seed} {number}"))
        split.training.extend(training)
        split.validation.extend(validation)
    random.Random(0).shuffle(split.validation)  # validation uses only the first examples
    return split


def follow_recipe(
    recipe: MGNRecipe,
    config: MGNConfig,
    corpora: Sequence[Corpus],
    annotate: Annotator,
    run: Run,
    device: str,
    record: Callable[[Figures], dict[str, object]],
    start: MGN | None = None,
    encoder: EncoderFactory | None = None,
) -> MGN:
    """Train a model into the run's folder.

    Args:
        config: the model's config. A new model's vocabulary is taken from the corpora.
        record: builds the model's provenance entry from the validation metrics.
        start: the model to fine-tune.
    """
    dataset, validation = (TrainingSet(part, config.world) for part in read_corpora(corpora, annotate, run))
    vectors, reword = None, None
    if isinstance(annotate, TagAnnotator):
        vectors, labels = annotate.vectors, annotate.labels
        if start is None:
            source, world = config.settings.entailments, config.world
            entailments = entailments_of(source, annotate.scenes, vectors, world, run.progress)
            config = replace(
                config,
                world=replace(world, aliases=annotate.option_spellings() | world.aliases),
                label_counts=dict(sorted(labels.items())),
                relation_counts=dict(sorted(annotate.edges.items())),
                entailments=with_sayings(entailments, annotate.sayings),
            )
        if recipe.matcher.steps:
            reword = Synonyms(annotate.sayings, labels, annotate.relations, vectors, config, recipe.synonyms)
    torch.manual_seed(run.seed)
    if start is None:
        model = new_model(config, dataset, vectors, device, encoder)
    else:
        model = grown_model(start, config, dataset, device, encoder)
    network, config = model.network, model.config
    own = token_counts(dataset.with_given_programs)
    if start is not None and recipe.programs.steps and (lacking := own.keys() - network.catalogue.ids.keys()):
        message = f"the model cannot write {', '.join(sorted(lacking)[:5])}, so such programs are skipped"
        warnings.warn(message, stacklevel=3)
    dataset, validation = (writable(part, network.catalogue.ids) for part in (dataset, validation))

    figures = run_stages(model, recipe, dataset, validation, run, reword, tuning=start is not None)
    if start is None:
        calibration = calibrate(network.eval(), dataset, validation)
    elif (calibration := config.calibration).followers:
        calibration = with_followers(calibration, network, dataset)
    if matcher := network.matcher:
        labels_learned, relations_learned = matcher.label_offsets.table(), matcher.relation_offsets.table()
        config = replace(config, label_offsets=labels_learned, relation_offsets=relations_learned)
    model.config = replace(config, calibration=calibration, provenance=(*config.provenance, record(figures)))
    run.processes.once(model.save, run.folder)
    return model
