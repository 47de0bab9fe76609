"""Stages 2 and 3: the generator learns from programs, then the whole flow from answers alone."""

import random
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import ranked_programs
from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import in_parts, whole_batch
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet, scene_rows
from mgn.training.mgn.noise import Slips, WordNoise
from mgn.training.mgn.recombination import Recombiner
from programs.generator.decoding import Decoded, sample

_GROUP = 32


def answer_accuracy(
    network: MGNNetwork, dataset: TrainingSet, examples: list[TrainingExample]
) -> dict[str, float]:
    """Of greedy decoding. The score weighs each right answer by its program's probability, so that it
    still tells checkpoints apart when all answer every question."""

    @torch.no_grad()
    def right_ones(part: slice) -> list[float]:
        some, scenes = examples[part], scene_rows(examples[part])
        probabilities: dict[int, float] = {}
        for group, best in ranked_programs(network.generator, network(*dataset.graphs(some, network)), 1):
            rows = group.tolist()
            answers = dataset.table.run_tokens(network.world_ids(best.tokens[:, 0]), scenes[rows]).answers
            found = zip(rows, answers, best.log_probability[:, 0].exp().tolist(), strict=True)
            probabilities |= {row: chance for row, answer, chance in found if answer == some[row].answer}
        return [probabilities[row] for row in sorted(probabilities)]

    right = in_parts(right_ones, len(examples))
    return {"score": sum(right) / len(examples), "accuracy": len(right) / len(examples)}


class _Answering(Objective):
    def __init__(self, network: MGNNetwork, dataset: TrainingSet, validation: TrainingSet) -> None:
        super().__init__()
        self.network = network
        self.dataset = dataset
        self.validation = validation

    def validate(self) -> Mapping[str, float]:
        return answer_accuracy(self.network, self.validation, self.validation.with_answers[:VALIDATION_SIZE])


class Imitation(_Answering):
    """The negative log-likelihood of the gold programs. The matcher stays as it is.

    Args:
        recombination: the share of each batch that is recombined.
        noise: the rate of word noise, in half of each batch.
    """

    def __init__(
        self,
        network: MGNNetwork,
        dataset: TrainingSet,
        validation: TrainingSet,
        recombination: float,
        noise: float,
    ) -> None:
        super().__init__(network, dataset, validation)
        self.size = len(dataset.with_programs)
        self.recombination = recombination
        self.recombine = Recombiner(dataset) if recombination else None
        self.add_noise = WordNoise(dataset.with_programs, noise) if network.wording is None else Slips(noise)
        if (
            network.wording is not None
        ):  # its sentences differ much in length, and padding would double the cost
            self.lengths = np.array([len(example.sketch or ()) // 4 for example in dataset.with_programs])
        network.requires_grad_(False).generator.requires_grad_(True)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        batch, own = whole_batch(indices)
        examples = self._varied([self.dataset.with_programs[index] for index in batch])
        generator, ids = self.network.generator, self.network.catalogue.ids
        written = {item for example in examples for item in example.sketch or () if not isinstance(item, int)}
        generator.constraints.permit(torch.tensor([ids[item.token] for item in written], dtype=torch.long))

        texts, scenes = self.dataset.graphs(examples[own], self.network)
        inputs = self.network(texts, scenes)
        actions = self.network.actions([example.sketch or () for example in examples[own]], texts)
        # A gold program may leave a mention out, and must not be ruled out for it.
        positions = generator.tokens + torch.arange(inputs.required.shape[1], device=actions.device)
        inputs = inputs._replace(required=inputs.required & (actions[:, :, None] == positions).any(dim=1))
        likelihoods = [
            generator.log_likelihood(generator.encode(inputs.select(rows)), actions[rows])
            for rows in inputs.by_length(_GROUP)
        ]
        return {"loss": -torch.cat(likelihoods).mean()}

    def validate(self) -> Mapping[str, float]:
        """An open world's words need the matcher to be answered, so there the likeliest sketch is scored."""
        if not self.dataset.world.open:
            return super().validate()
        examples = (self.validation.with_programs or self.dataset.with_programs)[:VALIDATION_SIZE]
        texts, scenes = self.validation.graphs(
            [replace(example, scene=-1) for example in examples], self.network
        )
        right = 0
        for rows, best in ranked_programs(self.network.generator, self.network(texts, scenes), 1):
            for row, actions in zip(rows.tolist(), best.actions[:, 0].tolist(), strict=True):
                right += self.network.sketch(actions, texts[row]) == examples[row].sketch
        return dict.fromkeys(("score", "exact_programs"), right / len(examples))

    def _varied(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        rng = random.Random(int(torch.randint(2**62, ())))
        if self.recombine is not None:
            count = round(self.recombination * len(examples))
            examples[:count] = self.recombine(examples[:count], rng)
        examples[::2] = [self.add_noise(example, rng) for example in examples[::2]]
        return examples


class Reinforce(_Answering):
    """REINFORCE through the generator and the matcher. A sampled program earns 1 if it gives the
    answer, and its baseline is the mean reward of the question's other samples."""

    def __init__(
        self, network: MGNNetwork, dataset: TrainingSet, validation: TrainingSet, samples: int
    ) -> None:
        super().__init__(network, dataset, validation)
        self.size = len(dataset.with_answers)
        self.samples = samples
        self.scenes = scene_rows(dataset.with_answers)
        self.answers = dataset.table.encode_answers([example.answer for example in dataset.with_answers])
        network.requires_grad_(True)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        generator = self.network.generator
        generator.dropout.eval()  # the programs must be scored by the policy that drew them
        examples = [self.dataset.with_answers[index] for index in indices]
        encoded = generator.encode(self.network(*self.dataset.graphs(examples, self.network)))
        drawn = sample(generator, encoded, self.samples)
        rewards = self.rewards(drawn, indices)
        advantages = leave_one_out(rewards)
        # Only samples with an advantage add to the gradient, so only they are scored again. The first
        # always is, so that there is a gradient to take when all samples earn the same.
        scored = advantages != 0
        scored[0, 0] = True
        questions, samples = scored.nonzero(as_tuple=True)
        likelihoods = generator.log_likelihood(encoded.select(questions), drawn.actions[questions, samples])
        return {"loss": -(advantages[scored] * likelihoods).sum() / rewards.numel(), "reward": rewards.mean()}

    def rewards(self, drawn: Decoded, indices: np.ndarray) -> Tensor:
        """[questions, samples]"""
        tokens = self.network.world_ids(drawn.tokens.flatten(0, 1))
        codes = self.dataset.table.run_tokens(tokens, self.scenes[indices].repeat(self.samples)).codes
        right = codes.reshape(-1, self.samples) == self.answers[indices, None]
        return torch.as_tensor(right, dtype=torch.float32, device=drawn.tokens.device)


def leave_one_out(rewards: Tensor) -> Tensor:
    """Each reward [questions, samples], less the mean of the others for the same question."""
    return rewards - (rewards.sum(dim=1, keepdim=True) - rewards) / (rewards.shape[1] - 1)
