"""The examiner's replies about one photograph, and the word scores that they give."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize

from mgn.perception.photographs.examiner import Examiner, Probe, Reply
from mgn.perception.photographs.vocabulary import Vocabulary

UNSAID = -10.0  # the log-probability given to an answer that is not among the top-scoring tokens
_REMEMBERED = 4096  # the number of replies cached per photograph


class AnswerWords:
    """The vocabulary, tokenised for the examiner."""

    def __init__(self, examiner: Examiner, vocabulary: Vocabulary) -> None:
        self.examiner, self._vocabulary = examiner, vocabulary

    def first_tokens(self, words: Sequence[str]) -> Tensor:
        return torch.tensor([tokens[1] for tokens in self.examiner.tokens(words)])

    @cached_property
    def yes_and_no(self) -> Tensor:
        return self.first_tokens(["yes", "no"])

    @cached_property
    def firsts(self) -> Tensor:
        """The first token of each word, [words]."""
        return self.first_tokens(self._vocabulary.words)

    @cached_property
    def heads(self) -> Tensor:
        """The first token of each word's head, such as "table" in "coffee table", [words]."""
        return self.first_tokens([word.split()[-1] for word in self._vocabulary.words])

    @cached_property
    def are_single(self) -> Tensor:
        """Whether each word is a single token, [words]."""
        return torch.tensor([len(tokens) == 3 for tokens in self.examiner.tokens(self._vocabulary.words)])

    @cached_property
    def meanings(self) -> Tensor:
        """The word embeddings, centred and scaled to unit length, [words, WIDTH]."""
        embeddings = self._vocabulary.embeddings
        return normalize(embeddings - embeddings.mean(0), dim=1)


class ExaminerReplies:
    """A cache of the examiner's replies about one photograph.

    Probes are queued until a reply is needed, because a batch costs little more than a single probe.
    """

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
        """Return the log-probability that the answer begins with each token."""
        reply = self.reply(probe)
        return torch.where(tokens[..., None] == reply.tokens, reply.scores, UNSAID).amax(-1).clamp(min=UNSAID)

    def agreement(self, probe: Probe) -> float:
        """Return the log-odds of "yes" against "no"."""
        yes, no = self.scores(probe, self.words.yes_and_no).tolist()
        return yes - no

    def word_scores(self, probe: Probe) -> Tensor:
        """Score each word as the answer to ``probe``, [words, 3].

        The columns are the log-probabilities that the answer begins with the word's first token and with its
        head, and the word's embedding similarity to the expected answer.
        """
        words = self.words
        firsts, heads = self.scores(probe, words.firsts), self.scores(probe, words.heads)
        expected = firsts.masked_fill(~words.are_single, UNSAID).softmax(0) @ words.meanings
        return torch.stack([firsts, heads, words.meanings @ expected], dim=1)

    def at_least(self, probe: Probe, most: int) -> Tensor:
        """Return the probability that the answer is a number of at least 1, 2, and so on, [most].

        All mass outside the likeliest number is moved to its two neighbours, because the examiner's long tail
        would inflate the executor's count.
        """
        numbers = self.words.first_tokens([str(number) for number in range(most + 1)])
        chance, likeliest = self.scores(probe, numbers).softmax(0).max(0)
        chances = (torch.arange(most + 2) <= likeliest).float()
        chances[likeliest], chances[likeliest + 1] = (1 + chance) / 2, (1 - chance) / 2
        return chances[1:-1]
