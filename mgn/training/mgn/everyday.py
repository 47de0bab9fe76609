"""Training the general model, `everyday`, on corpora from CLEVR and from real scene graphs."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from mgn.datasets.gqa.caption_pairs import CaptionPair
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.datasets.worlds import GQA, read_world
from mgn.io.output import PathLike
from mgn.migrations.runs import set_aside_replaced_run
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.training.engine.defaults import Defaults
from mgn.training.engine.loop import open_run
from mgn.training.engine.provenance import describe_with, refuse_tests, training_record
from mgn.training.mgn import preparation
from mgn.training.mgn.corpora import Corpus
from mgn.training.mgn.corpora import humans as people
from mgn.training.mgn.corpora.clevr import EVERYDAY_CLEVR, ClevrCorpus
from mgn.training.mgn.corpora.gqa import graph_corpora
from mgn.training.mgn.corpora.grammar import ATTACHMENT_FILE, CLEVR_FILES, GRAPH_FILES
from mgn.training.mgn.corpora.paraphrases import ClevrParaphrases
from mgn.training.mgn.corpora.questions import QuestionCorpus, caption_questions, hold_out_images
from mgn.training.mgn.presets import make_recipe
from mgn.training.mgn.recipe import follow_recipe, tag_annotator
from parsers.text.lexicon import tagger_lexicon
from programs.clevr import CLEVR
from programs.errors import InputError


def train_everyday(
    humans: Sequence[Question],
    questions: Sequence[Question],
    scenes: Scenes,
    out: PathLike,
    *,
    graphs: tuple[Sequence[Question], Scenes] | None = None,
    captions: Sequence[CaptionPair] = (),
    settings: Mapping[str, object] | None = None,
    init: PathLike | None = None,
    seed: int = 0,
    device: str = "cpu",
    devices: int | None = None,
    precision: str = "auto",
    progress: bool = True,
    command: str | None = None,
) -> MGN:
    """Train a model that reads everyday wording into the folder ``out``. A repeated call resumes the run.

    Args:
        humans: CLEVR-Humans' training questions. Those without a scene teach only by their labels.
        questions: CLEVR's training questions, with programs.
        scenes: CLEVR's training scenes.
        graphs: questions about real scene graphs, read in the world "gqa", and the graphs. Without them, the
            model learns only about CLEVR's scenes.
        captions: true and false phrases about those graphs, from `read_caption_pairs`.
        init: a general model to train further. The settings may remove parts of it.
    """
    set_aside_replaced_run(Path(out))
    defaults = Defaults(out)
    recipe = make_recipe("everyday", settings, defaults=defaults)
    if recipe.model.parser != "tagger":
        raise InputError("the everyday model needs a tagger; leave the setting model.parser out")
    asked, real_scenes = graphs or ((), Scenes(()))
    refuse_tests([*humans, *questions, *asked])
    if not any(people.find_labels(humans)):
        raise InputError(
            "none of the human questions has a program label; give the training file of CLEVR-Humans"
        )
    preparation.check_programs(questions, CLEVR.catalogue.tokens)
    clevr = preparation.shuffle([one for one in questions if one.program])[: recipe.clevr]
    if len(clevr) < 2:
        raise InputError("CLEVR's questions must come with their programs")
    clevr, held, _ = preparation.split(clevr, scenes, None, None, seed)
    asked, held_asked = hold_out_images(asked, real_scenes) if graphs else ([], [])
    phrases = caption_questions(captions, real_scenes)

    sources = people.LABELS, *CLEVR_FILES, *GRAPH_FILES, ATTACHMENT_FILE
    data = {
        "people": describe_with(humans, scenes),
        "training": describe_with(clevr, scenes),
        "graphs": describe_with([*asked, *phrases], real_scenes),
        "labels and grammars": hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest(),
    }
    config = MGNConfig(
        defaults.keep("world gqa", read_world(GQA)),
        recipe.model,
        (),
        zero_shot=False,
        other_worlds=(defaults.keep("everyday world", EVERYDAY_CLEVR),),
        lexicon=defaults.keep("lexicon", tagger_lexicon()),
    )
    start = None if init is None else MGN.load(init)
    if start is not None:
        if start.network.tagger is None:
            raise InputError(f"{init}: has no tagger; start from a general model such as everyday")
        config = replace(start.config, settings=recipe.model)
    wanted = recipe, data, *config.provenance
    with open_run(out, wanted, seed, device, progress, devices=devices, precision=precision) as run:
        run.record(defaults)
        texts = (question.question for question in (*humans, *asked))
        annotate = tag_annotator(config, texts, [*scenes.values(), *real_scenes.values()], start)
        real = QuestionCorpus(asked, real_scenes, held_asked)
        on_graphs, vocabulary = graph_corpora(real, phrases, recipe, annotate) if graphs else ([], None)
        corpora: list[Corpus] = [
            people.HumansCorpus(humans, scenes, recipe.repeats, vocabulary),
            ClevrCorpus(QuestionCorpus(clevr, scenes, held), recipe.recombined, vocabulary),
            *on_graphs,
            ClevrParaphrases(recipe.paraphrases, list(scenes.values()), vocabulary),
        ]
        record = partial(training_record, command, seed, data, recipe)
        return follow_recipe(recipe, config, corpora, annotate, run, device, record, start)
