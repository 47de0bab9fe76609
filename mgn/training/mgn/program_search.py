"""Searching for programs that give a text's answers, which sampling alone would seldom find."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch

from mgn.reasoners.mgn.network import MGNNetwork
from mgn.training.engine.progress import progress_bar
from mgn.training.mgn.rewards import AnsweredText, are_right
from programs.generator.decoding import beam
from programs.generator.network import Generator
from programs.sketch import Sketch, anchors

_ROWS = 1024  # programs that are decoded together
_CHUNK = 8  # a text's candidates that are run together
_UNREAD = 5.0  # the log-probability penalty for each phrase or number that a program leaves out
_MARGIN = 2.0  # how far a program's score may be below that of the best correct program


class Candidate(NamedTuple):
    """A program sketch from the beam, with its score."""

    score: float
    sketch: Sketch


@torch.no_grad()
def find_programs(
    network: MGNNetwork, texts: Sequence[AnsweredText], width: int, progress: bool = False
) -> list[list[Sketch]]:
    """Find, for each text, the best of the generator's likeliest programs that give all its answers."""
    found: list[list[Sketch]] = []
    size = max(_ROWS // width, 1)
    with progress_bar(None, "search", progress, len(texts), leave=False) as bar:
        for start in range(0, len(texts), size):
            some = texts[start : start + size]
            found += _best_right(network, some, _candidates(network.eval(), some, width))
            bar.update(len(some))
    return found


def _candidates(network: MGNNetwork, texts: Sequence[AnsweredText], width: int) -> list[list[Candidate]]:
    """Rank the candidates of two beam searches, of which the second must point at every phrase."""
    generator = network.generator
    encoded = generator.encode(network([one.phrases for one in texts], [one.scenes[0] for one in texts]))
    beams = [beam(generator, encoded, width // 2)]
    with _covering(generator):
        beams.append(beam(generator, encoded, width - width // 2))
    ranked = []
    for row, text in enumerate(texts):
        scores: dict[Sketch, float] = {}
        for actions, log_probabilities in beams:
            for own, score in zip(actions[row].tolist(), log_probabilities[row].tolist(), strict=True):
                if sketch := network.inputs.sketch(own, text.phrases):  # an abandoned program has none
                    scores.setdefault(sketch, score - _UNREAD * _unread(sketch, text, network))
        own_candidates = (Candidate(score, sketch) for sketch, score in scores.items())
        ranked.append(sorted(own_candidates, key=lambda candidate: -candidate.score))
    return ranked


@contextmanager
def _covering(generator: Generator) -> Iterator[None]:
    before, generator.constraints.coverage = generator.constraints.coverage, True
    try:
        yield
    finally:
        generator.constraints.coverage = before


def _unread(sketch: Sketch, text: AnsweredText, network: MGNNetwork) -> int:
    """Count the phrases that the sketch leaves out, and the numbers in which it differs from the text."""
    generic = network.inputs.generic
    phrases = {
        anchor
        for anchor, phrase in enumerate(anchors(text.phrases))
        if not phrase.values or any(value not in generic for _, value, _ in phrase.values)
    }
    said = {phrase.words[0] for phrase in text.phrases if phrase.words[0].isdecimal()}
    written = {item.value for item in sketch if not isinstance(item, int) and item.operation == "number"}
    return len(phrases.difference(sketch)) + len((said ^ written) - {"1"})  # "a" and "one" may also be 1


def _best_right(
    network: MGNNetwork, texts: Sequence[AnsweredText], ranked: list[list[Candidate]]
) -> list[list[Sketch]]:
    """Run candidates from the best down, until the rest score too far below a correct one."""
    right: list[list[Candidate]] = [[] for _ in texts]
    while batch := [(row, one) for row, own in enumerate(ranked) for one in own[:_CHUNK]]:
        outcomes = are_right(network, [(texts[row], one.sketch) for row, one in batch])
        for (row, one), is_right in zip(batch, outcomes, strict=True):
            if is_right and _is_near(one, right[row]):
                right[row].append(one)
        ranked = [
            [one for one in own[_CHUNK:] if _is_near(one, right[row])] for row, own in enumerate(ranked)
        ]
    return [[one.sketch for one in own] for own in right]


def _is_near(candidate: Candidate, right: Sequence[Candidate]) -> bool:
    return not right or candidate.score >= right[0].score - _MARGIN
