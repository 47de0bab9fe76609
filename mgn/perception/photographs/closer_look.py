"""What the examiner has said of one photograph, as scores for words."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from mgn.perception.photographs.examiner import Examiner, Probe, Reply
from mgn.perception.photographs.vocabulary import Vocabulary

UNSAID = -10.0  # the log-probability of an answer that is not among the likeliest
_REMEMBERED = 4096  # replies about one photograph


class AnswerWords:
    """The vocabulary in the examiner's tokens."""

    def __init__(self, examiner: Examiner, vocabulary: Vocabulary) -> None:
        self.examiner, self._vocabulary = examiner, vocabulary

    def first_tokens(self, words: Sequence[str]) -> Tensor:
        return torch.tensor([tokens[1] for tokens in self.examiner.tokens(words)])

    @cached_property
    def yes_and_no(self) -> Tensor:
        return self.first_tokens(["yes", "no"])

    @cached_property
    def firsts(self) -> Tensor:
        """[words]"""
        return self.first_tokens(self._vocabulary.words)

    @cached_property
    def heads(self) -> Tensor:
        """[words]: of each one's last part, as "table" is of "coffee table"."""
        return self.first_tokens([word.split()[-1] for word in self._vocabulary.words])

    @cached_property
    def are_single(self) -> Tensor:
        """[words]: whether its first token is all of it."""
        return torch.tensor([len(tokens) == 3 for tokens in self.examiner.tokens(self._vocabulary.words)])

    @cached_property
    def meanings(self) -> Tensor:
        """[words, WIDTH], of length 1, and spread about their mean."""
        embeddings = self._vocabulary.embeddings
        return normalize(embeddings - embeddings.mean(0), dim=1)


class CloserLook:
    """Probes wait until a reply is needed, since many together cost little more than one."""

    def __init__(self, picture: Image.Image, words: AnswerWords) -> None:
        self.words, self._picture = words, words.examiner.fitted(picture)
        self._waiting: dict[Probe, None] = {}
        self._replies: dict[Probe, Reply] = {}

    def expect(self, probes: Iterable[Probe]) -> None:
        if len(self._replies) > _REMEMBERED and not self._waiting:
            self._replies.clear()
        self._waiting |= dict.fromkeys(probe for probe in probes if probe not in self._replies)

    def reply(self, probe: Probe) -> Reply:
        if probe not in self._replies:
            probes = list(self._waiting | {probe: None})
            self._replies |= zip(probes, self.words.examiner.answer(self._picture, probes), strict=True)
            self._waiting = {}
        return self._replies[probe]

    def scores(self, probe: Probe, tokens: Tensor) -> Tensor:
        """The log-probability that the answer begins with each token."""
        reply = self.reply(probe)
        return torch.where(tokens[..., None] == reply.tokens, reply.scores, UNSAID).amax(-1).clamp(min=UNSAID)

    def agreement(self, probe: Probe) -> float:
        """The log-odds of "yes" against "no"."""
        yes, no = self.scores(probe, self.words.yes_and_no).tolist()
        return yes - no

    def word_scores(self, probe: Probe) -> Tensor:
        """[words, 3]: the log-probabilities that the answer begins with a word's first part and with its
        last, and the word's likeness in meaning to the expected answer."""
        words = self.words
        firsts, heads = self.scores(probe, words.firsts), self.scores(probe, words.heads)
        expected = firsts.masked_fill(~words.are_single, UNSAID).softmax(0) @ words.meanings
        return torch.stack([firsts, heads, words.meanings @ expected], dim=1)

    def at_least(self, probe: Probe, most: int) -> Tensor:
        """[most]: the probability that the answer is a number of at least 1, 2, and so on. What the likeliest
        number lacks goes to its neighbours, as the examiner's long tail would raise the executor's count."""
        numbers = self.words.first_tokens([str(number) for number in range(most + 1)])
        chance, likeliest = self.scores(probe, numbers).softmax(0).max(0)
        chances = (torch.arange(most + 2) <= likeliest).float()
        chances[likeliest], chances[likeliest + 1] = (1 + chance) / 2, (1 - chance) / 2
        return chances[1:-1]
