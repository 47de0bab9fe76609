"""The stage in which the generator learns from answers alone, by REINFORCE."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from mgn.reasoners.mgn.network import MGNNetwork
from mgn.training.engine.sharing import whole_batch
from mgn.training.mgn.examples import TrainingSet
from mgn.training.mgn.generation import GeneratorObjective, Imitation
from mgn.training.mgn.rewards import AnsweredText, answered_texts, are_right
from programs.catalogue import END
from programs.generator.decoding import sample
from programs.generator.network import Encoded
from programs.sketch import Sketch

_REMEMBERED = 2**17  # the size of the cache of rewards


class Reinforce(GeneratorObjective):
    """The REINFORCE loss. A sampled program earns 1 if it gives the right answer on all its text's scenes.

    Its baseline is the mean reward of the text's other samples. With exact grounding, the gradient also
    reaches the matcher, through h_st.

    Args:
        rehearsal: an objective whose loss is added, so that the generator keeps what programs taught it.

    Attributes:
        found: for some ``texts``, right programs from a search. The loss also has the negative logarithm of
            their total probability, whose gradient is REINFORCE's on those programs, divided by the reward.
    """

    def __init__(
        self,
        network: MGNNetwork,
        dataset: TrainingSet,
        validation: TrainingSet,
        samples: int,
        rehearsal: Imitation | None = None,
    ) -> None:
        super().__init__(network, dataset, validation)
        self.texts = answered_texts(dataset, network)
        self.size, self.samples = len(self.texts), samples
        self.found: dict[AnsweredText, list[Sketch]] = {}
        # A submodule would put the network's weights into each checkpoint twice.
        self._rehearse = rehearsal and rehearsal.on_random_batch
        self.remembered: dict[tuple[AnsweredText, Sketch], bool] = {}
        learner = network if network.matcher is None else network.generator
        network.requires_grad_(False)
        learner.requires_grad_(True)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        loss = self._rehearse(len(indices)) if self._rehearse else 0.0
        generator = self.network.generator
        generator.dropout.eval()  # the programs must be scored by the policy that drew them
        batch, own = whole_batch(indices)
        texts = [self.texts[index] for index in indices]
        turn = torch.initial_seed()  # `fit` seeds each step anew, so any of a text's scenes may give h_st
        scenes = [one.scenes[turn % len(one.scenes)] for one in texts]
        fusion = self.network.fuse([one.phrases for one in texts], scenes)
        encoded = generator.encode(self.batch_inputs([self.texts[index].phrases for index in batch], fusion))
        # Every process samples for the whole batch, so that it draws the programs that a single one would.
        # It then executes and scores only those of its own texts.
        drawn = sample(generator, encoded, self.samples).actions[own]
        encoded = encoded.select(torch.arange(len(batch), device=drawn.device)[own])
        rewards = self.rewards(drawn, texts)
        advantages = leave_one_out(rewards)
        # Only samples with an advantage add to the gradient, so only they are scored again. The first
        # always is, so that there is a gradient to take when all samples earn the same.
        scored = advantages != 0
        scored[0, 0] = True
        rows, samples = scored.nonzero(as_tuple=True)
        # Where no action fits a program, the generator takes any, even one that points at padding.
        ends = generator.tokens + encoded.inputs.mask.sum(1)[rows, None]
        actions = drawn[rows, samples]
        likelihoods = generator.log_likelihood(
            encoded.select(rows), actions.masked_fill(actions >= ends, END)
        )
        loss = loss - (advantages[scored] * likelihoods).sum() / rewards.numel()
        return {"loss": loss - self._log_found(encoded, texts) / len(texts), "reward": rewards.mean()}

    def rewards(self, actions: Tensor, texts: Sequence[AnsweredText]) -> Tensor:
        """Map actions [texts, samples, steps] to rewards [texts, samples], which are cached."""
        drawn = [
            [(text, self.network.inputs.sketch(own, text.phrases)) for own in samples]
            for text, samples in zip(texts, actions.tolist(), strict=True)
        ]
        if len(self.remembered) > _REMEMBERED:
            self.remembered.clear()
        new = list(dict.fromkeys(key for samples in drawn for key in samples if key not in self.remembered))
        self.remembered |= zip(new, are_right(self.network, new), strict=True)
        rewards = [[self.remembered[key] for key in samples] for samples in drawn]
        return torch.tensor(rewards, device=actions.device).float()

    def _log_found(self, encoded: Encoded, texts: Sequence[AnsweredText]) -> Tensor | float:
        """Sum, over the texts, the log-probability of writing one of their found programs."""
        found = [self.found.get(text, []) for text in texts]
        rows = [row for row, own in enumerate(found) for _ in own]
        if not rows:
            return 0.0
        network = self.network
        sketches = [sketch for own in found for sketch in own]
        actions = network.inputs.actions(sketches, [texts[row].phrases for row in rows], network.device)
        likelihoods = network.generator.log_likelihood(encoded.select(actions.new_tensor(rows)), actions)
        parts = likelihoods.split([len(own) for own in found if own])
        return torch.stack([part.logsumexp(0) for part in parts]).sum()


def leave_one_out(rewards: Tensor) -> Tensor:
    """Subtract from each reward [texts, samples] the mean of the others for the same text."""
    return rewards - (rewards.sum(dim=1, keepdim=True) - rewards) / (rewards.shape[1] - 1)
