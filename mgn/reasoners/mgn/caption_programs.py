"""A caption as the question whether there is such a thing."""

from collections.abc import Sequence

import torch

from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import candidates
from parsers.graphs.graph import Graph
from parsers.text.lexicon import TextError
from programs.notation import from_tokens
from programs.operations import BOOLEAN
from programs.program import Program
from programs.sketch import anchors, tokens_of
from programs.world import World


@torch.no_grad()
def caption_programs(network: MGNNetwork, texts: Sequence[Graph]) -> list[Program]:
    readings = candidates(network, network(texts, [None] * len(texts)), texts, 1)
    written = (next(readings[row]).program for row in range(len(texts)))
    return [
        program if program and program.steps[-1].output == BOOLEAN else _in_order(text, network.world)
        for program, text in zip(written, texts, strict=True)
    ]


def _in_order(text: Graph, world: World) -> Program:
    """Each phrase narrows the next. Where the tagger found none, all the words are one name."""
    tokens = [token for phrase in anchors(text.phrases) for token in tokens_of(phrase, world)]
    words = " ".join(word for phrase in text.phrases for word in phrase.words)
    if not words:
        raise TextError("the caption has no words")
    return from_tokens(["exist", *(tokens or [f"filter_name[{words}]"]), "scene"], world)
