"""What the page's buttons do. Each gives HTML in which the user's text is escaped."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from mgn.captions.checker import CaptionChecker, judges_captions
from mgn.datasets.worlds import GQA
from mgn.experiments.demo import GRAPH, GRAPH_QUESTIONS, PICTURE, QUESTIONS
from mgn.io.model_folder import SHIPPED, find_model
from mgn.io.networks.files import read_network
from mgn.matching.graphs import match
from mgn.perception.example import Example
from mgn.reasoners.asking import Asking, examples_of
from mgn.reasoners.interface import Prediction
from mgn.reasoners.loading import DEFAULT_MODEL, load
from mgn.reasoners.mgn.reasoner import MGN
from mgn.reports.alignment import (
    COLUMNS,
    describe_network,
    pairs_of,
    pairs_table,
    summary,
    with_display_names,
)
from mgn.reports.explain import Explanation, explain_example, explain_program, image_of
from mgn.reports.pages import fill
from parsers.graphs.exchange import GraphError
from parsers.text.lexicon import check_question
from programs.errors import InputError

SAMPLES = {
    "A picture of shapes": (PICTURE, QUESTIONS[0]),
    "A living room's scene graph": (GRAPH, GRAPH_QUESTIONS[0]),
}
STAGES = 3  # that a job reports, at most
_SHIPPED = (DEFAULT_MODEL, GQA, "clevr", "clevr-exact", "deal", "deal-gqa")
_PAIRS_SHOWN = 200

Report = Callable[[str], object]  # is told each stage of long work


class Subject(NamedTuple):
    """What is asked about, and which model is asked."""

    source: Path
    image_index: int | None
    model: str


class Jobs:
    """``models`` are offered beside the shipped ones. The page can name no others."""

    def __init__(self, models: Sequence[str], device: str) -> None:
        self.models = {name: SHIPPED / name for name in _SHIPPED}
        self.models |= {name: find_model(name) for name in models}
        self.first, self.device = models[0] if models else DEFAULT_MODEL, device
        self._load = lru_cache(8)(lambda folder: load(folder, device))
        self._checker = lru_cache(8)(lambda folder: CaptionChecker.load(folder, device))
        self._look = lru_cache(8)(self._example)  # a photograph takes seconds
        self._asked = ""  # a photograph's graph depends on it
        for name in models:
            self._load(self.models[name])

    def ask(self, subject: Subject, question: str, report: Report) -> Explanation:
        check_question(question)
        model, example, image = self._open(subject, report)
        report("Answering")
        self._asked = question
        return explain_example(model, replace(example, question=question), image)

    def check(self, subject: Subject, caption: str, report: Report) -> Explanation:
        check_question(caption)
        model, example, image = self._open(subject, report)
        if example.scene is None or not (isinstance(model, MGN) and judges_captions(model.config)):
            raise InputError(f"{subject.model} judges no captions; choose {DEFAULT_MODEL} or {GQA}")
        report("Judging")
        verdict = self._checker(self.models[subject.model]).check(example.scene, caption)
        example = replace(example, question=caption)
        # A caption of several sentences, or whose "the" fits several objects, has no one program to show.
        (asked,) = model.predict([example])
        shown = asked if asked.answer == ("yes" if verdict.truth else "no") else Prediction(None)
        prediction = replace(
            shown,
            answer=str(verdict.truth).lower(),
            confidence=max(verdict.probability, 1 - verdict.probability),
            unknown_words=verdict.unknown_words,
            corrections=verdict.corrections,
            warning=verdict.warning,
        )
        return explain_example(model, example, image, prediction)

    def run(self, subject: Subject, program: str, report: Report) -> Explanation:
        model, example, image = self._open(subject, report)
        return explain_program(model, replace(example, question=self._asked), image, program)

    def _open(self, subject: Subject, report: Report) -> tuple[Asking, Example, Image.Image | None]:
        report("Loading the model")
        model = self._load(self.models[subject.model])
        report(f"Reading {subject.source.name}")
        return model, self._look(subject), image_of(subject.source)

    def _example(self, subject: Subject) -> Example:
        model = self._load(self.models[subject.model])
        return examples_of(model, subject.source, ["What?"], subject.image_index, None, self.device)[0]


def match_files(
    paths: Sequence[Path], out: Path, report: Report, directed: bool, node_label: str, weight: str
) -> str:
    """The match of two networks as HTML. Its pairs are written to ``out``, with commas."""
    report("Reading the graphs")
    first, second = graphs = [with_display_names(read_network(path, directed or None)) for path in paths]
    report(f"Matching {len(first):,} nodes to {len(second):,}")
    result = match(first, second, node_label=node_label or None, weight=weight or None)
    out.write_text(pairs_table(result, ","), encoding="utf-8")
    report("Drawing")
    drawing = ""
    with suppress(GraphError):  # too large
        drawing = b64encode(result.draw().encode()).decode()
    return fill(
        "alignment.html",
        graphs=[
            (path.name, describe_network(graph, node_label, weight))
            for path, graph in zip(paths, graphs, strict=True)
        ],
        summary=summary(result) + (f". Warning: {result.warning}" if result.warning else ""),
        drawing=drawing,
        columns=COLUMNS,
        pairs=pairs_of(result),
        most=_PAIRS_SHOWN,
    )
