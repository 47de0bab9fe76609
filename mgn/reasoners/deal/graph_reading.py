"""The three modules with which DEAL reads a scene graph. None of them has label-specific weights."""

import torch
from torch import Tensor, nn

from mgn.nn.settings import EncoderSettings
from mgn.reasoners.deal.graph_inputs import GraphInputs

_CUES = 2  # the number of features from `SharedLexicon.cues`
_GAIN = 4.0  # scores must move by several units, which would be too slow at the shared learning rate
_TINY = 1e-20


class WordMatching(nn.Module):
    """A layer that exchanges information between words and the regions that they match.

    A region receives the encoded words that match its name, its other labels and its edges. A word receives a
    signal of whether anything in the graph matches it.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = 2 * _CUES + 2
        self.to_regions = nn.Linear(width, channels * width)
        self.to_words = nn.Linear(channels, width)

    def forward(self, words: Tensor, graphs: GraphInputs) -> tuple[Tensor, Tensor]:
        """Return the updates to the regions and to ``words`` [questions, length, width].

        The first is [questions, regions, width], and the second is shaped like ``words``.
        """
        implied = graphs.relation_cues[..., 0]
        by_edges = [(graphs.adjacency.amax(end).mT @ implied).clamp(max=1)[..., None] for end in (3, 2)]
        by_name, by_label = graphs.label_cues[:, :, 0], graphs.label_cues[:, :, 1:].amax(2)
        fits = torch.cat([by_name, by_label, *by_edges], 3)  # [questions, regions, length, channels]
        offered = self.to_regions(words).view(len(words), -1, words.shape[2])
        return fits.flatten(2) @ offered, self.to_words(fits.amax(1))


class EdgeAttention(nn.Module):
    """An attention bias that lets a region attend to its neighbours in the scene graph.

    Each head scores an edge by its direction, its label, and the words that match the label.
    """

    def __init__(self, settings: EncoderSettings, vector_width: int) -> None:
        super().__init__()
        self.shape = 2, settings.cross_layers, settings.heads  # outgoing edges, then incoming ones
        scores = 2 * settings.cross_layers * settings.heads
        self.by_label = nn.Linear(vector_width, scores)
        self.by_word = nn.Linear(settings.width, _CUES * scores)
        self.unlinked = nn.Parameter(torch.zeros(self.shape[1:]))
        with torch.no_grad():
            for weight in (*self.by_label.parameters(), *self.by_word.parameters()):
                weight.mul_(0.1)
            # Two heads of each layer start by following the edges that the question names, one each way.
            for head in range(min(2, settings.heads)):
                self.by_word.bias.view(_CUES, *self.shape)[0, head, :, head] = 1.0
                self.unlinked[:, head] = -0.75

    def forward(self, words: Tensor, graphs: GraphInputs) -> Tensor:
        """Return the bias for the attention scores, [layers, questions, heads, regions, regions]."""
        gates = self.by_word(words).view(len(words), words.shape[1] * _CUES, -1)
        scores = graphs.relation_cues.flatten(2) @ gates + self.by_label(graphs.relation_vectors) / _GAIN
        scores = torch.cat(scores.chunk(2, 2), 1)  # [questions, 2 × relations, layers × heads]
        both_ways = torch.cat([graphs.adjacency, graphs.adjacency.mT], 1)
        bias = torch.baddbmm(_GAIN * self.unlinked.view(-1, 1), _GAIN * scores.mT, both_ways.flatten(2))
        return bias.view(len(words), *self.shape[1:], *both_ways.shape[2:]).transpose(0, 1)


class LabelPointer(nn.Module):
    """A pointer network that answers by copying a region's label.

    An answer's odds are the classifier's odds plus those of every region that has it as a label.
    """

    def __init__(self, width: int, vector_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.by_region = nn.Linear(width, 2)  # for its name, and for its other labels
        self.by_meaning = nn.Linear(width, vector_width)
        self.by_word = nn.Linear(width, 2 * _CUES)
        nn.init.constant_(self.by_region.bias, -4.0)
        for weight in (self.by_meaning.weight, self.by_word.weight):
            nn.init.zeros_(weight)

    def forward(
        self, logits: Tensor, output: Tensor, regions: Tensor, words: Tensor, graphs: GraphInputs
    ) -> Tensor:
        """Add copying to the classifier's ``logits``, giving [questions, `GraphInputs.answers`].

        ``output`` is the paper's vector o, and ``regions`` are the fused region vectors.
        """
        kinds = (torch.arange(graphs.labels.shape[2], device=logits.device) > 0).long()
        meanings = self.by_meaning(output) @ graphs.label_vectors.T / graphs.label_vectors.shape[1] ** 0.5
        gates = self.by_word(words).unflatten(2, (2, _CUES))[:, :, kinds]
        scores = self.by_region(self.norm(regions))[:, :, kinds]
        scores = scores + torch.einsum("qnklc,qlkc->qnk", graphs.label_cues, gates)
        labels = graphs.labels.flatten(1)
        copied = _odds(scores.flatten(1) + meanings.gather(1, labels)) * (labels > 0)
        odds = nn.functional.pad(_odds(logits), (0, len(graphs.answers) - logits.shape[1]))
        return (odds.scatter_add(1, graphs.columns[labels], copied) + _TINY).log()


def _odds(logits: Tensor) -> Tensor:
    return logits.float().clamp(-40, 40).exp()
