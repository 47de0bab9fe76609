"""Stages 2 and 3: the generator learns from programs, then the whole flow from answers alone."""

import random
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import ranked_programs
from mgn.training.loop import Objective
from mgn.training.mgn.lessons import VALIDATION_SIZE, Course, Lesson, scene_rows
from mgn.training.mgn.noise import WordNoise
from mgn.training.mgn.recombination import Recombiner
from mgn.training.sharing import in_parts, whole_batch
from programs.generator.decoding import Decoded, sample

_GROUP = 32


def answer_accuracy(network: MGNNetwork, course: Course, lessons: list[Lesson]) -> dict[str, float]:
    """Of greedy decoding. The score weighs each right answer by its program's probability, so that it
    still tells checkpoints apart when all answer every question."""

    @torch.no_grad()
    def right_ones(part: slice) -> list[float]:
        some, scenes = lessons[part], scene_rows(lessons[part])
        probabilities: dict[int, float] = {}
        for group, best in ranked_programs(network.generator, network(*course.graphs(some, network)), 1):
            rows = group.tolist()
            answers = course.table.run_tokens(best.tokens[:, 0].cpu().numpy(), scenes[rows]).answers
            found = zip(rows, answers, best.log_probability[:, 0].exp().tolist(), strict=True)
            probabilities |= {row: chance for row, answer, chance in found if answer == some[row].answer}
        return [probabilities[row] for row in sorted(probabilities)]

    right = in_parts(right_ones, len(lessons))
    return {"score": sum(right) / len(lessons), "accuracy": len(right) / len(lessons)}


class _Answering(Objective):
    def __init__(self, network: MGNNetwork, course: Course, validation: Course) -> None:
        super().__init__()
        self.network = network
        self.course = course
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
        self, network: MGNNetwork, course: Course, validation: Course, recombination: float, noise: float
    ) -> None:
        super().__init__(network, course, validation)
        self.size = len(course.with_programs)
        self.recombination = recombination
        self.recombine = Recombiner(course) if recombination else None
        self.add_noise = WordNoise(course.with_programs, noise)
        network.requires_grad_(False).generator.requires_grad_(True)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        batch, own = whole_batch(indices)
        lessons = self._varied([self.course.with_programs[index] for index in batch])
        generator, ids = self.network.generator, self.course.world.catalogue.ids
        written = {item for lesson in lessons for item in lesson.outline or () if not isinstance(item, int)}
        generator.constraints.permit(torch.tensor([ids[item.token] for item in written], dtype=torch.long))

        texts, scenes = self.course.graphs(lessons[own], self.network)
        inputs = self.network(texts, scenes)
        actions = self.network.actions([lesson.outline or () for lesson in lessons[own]], texts)
        # A gold program may leave a mention out, and must not be ruled out for it.
        positions = generator.tokens + torch.arange(inputs.required.shape[1], device=actions.device)
        inputs = inputs._replace(required=inputs.required & (actions[:, :, None] == positions).any(dim=1))
        likelihoods = [
            generator.log_likelihood(generator.encode(inputs.select(rows)), actions[rows])
            for rows in inputs.by_length(_GROUP)
        ]
        return {"loss": -torch.cat(likelihoods).mean()}

    def _varied(self, lessons: list[Lesson]) -> list[Lesson]:
        rng = random.Random(int(torch.randint(2**62, ())))
        if self.recombine is not None:
            count = round(self.recombination * len(lessons))
            lessons[:count] = self.recombine(lessons[:count], rng)
        lessons[::2] = [self.add_noise(lesson, rng) for lesson in lessons[::2]]
        return lessons


class Reinforce(_Answering):
    """REINFORCE through the generator and the matcher. A sampled program earns 1 if it gives the
    answer, and its baseline is the mean reward of the question's other samples."""

    def __init__(self, network: MGNNetwork, course: Course, validation: Course, samples: int) -> None:
        super().__init__(network, course, validation)
        self.size = len(course.with_answers)
        self.samples = samples
        self.scenes = scene_rows(course.with_answers)
        self.answers = course.table.encode_answers([lesson.answer for lesson in course.with_answers])
        network.requires_grad_(True)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        generator = self.network.generator
        generator.dropout.eval()  # the programs must be scored by the policy that drew them
        lessons = [self.course.with_answers[index] for index in indices]
        encoded = generator.encode(self.network(*self.course.graphs(lessons, self.network)))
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
        tokens = drawn.tokens.flatten(0, 1).cpu().numpy()
        codes = self.course.table.run_tokens(tokens, self.scenes[indices].repeat(self.samples)).codes
        right = codes.reshape(-1, self.samples) == self.answers[indices, None]
        return torch.as_tensor(right, dtype=torch.float32, device=drawn.tokens.device)


def leave_one_out(rewards: Tensor) -> Tensor:
    """Each reward [questions, samples], less the mean of the others for the same question."""
    return rewards - (rewards.sum(dim=1, keepdim=True) - rewards) / (rewards.shape[1] - 1)
