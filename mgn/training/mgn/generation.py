"""The generator's supervised stage on programs, and the validation of all its stages."""

import random
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from mgn.reasoners.mgn.inputs import Fusion
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import generate, ranked_programs
from mgn.reasoners.mgn.settings import UNKNOWN
from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import gathered, in_parts, per_example, split_rows, whole_batch
from mgn.training.mgn.examples import VALIDATION_SIZE, TrainingExample, TrainingSet
from mgn.training.mgn.noise import FunctionWordNoise, WordNoise
from mgn.training.mgn.recombination import Recombination
from mgn.training.mgn.rewards import AnsweredText, gives_answers
from programs.generator.inputs import PLAIN, Inputs
from programs.phrase import Phrases

_GROUP = 32
_WITHOUT_SCENE = 0.15  # the share of examples whose h_st is hidden, so that the wording alone decides most
_HIDDEN_SYMBOLS = 0.05  # the share of words that are given only by their vector, as unknown words are


def answer_accuracy(network: MGNNetwork, dataset: TrainingSet) -> dict[str, float]:
    """Measure the answer accuracy of greedy decoding.

    The score weights each right answer by its program's probability, so that it still distinguishes
    checkpoints that answer every question correctly.
    """
    examples = dataset.with_answers[:VALIDATION_SIZE]

    @torch.no_grad()
    def right_ones(part: slice) -> list[float]:
        texts, scenes = dataset.batch(examples[part], network)
        best = [own[0] for own in generate(network, network(texts, scenes), texts, scenes, 1)]
        pairs = zip(examples[part], scenes, strict=True)
        answered = [AnsweredText(one.text, one.phrases, [scene], [one.answer]) for one, scene in pairs]
        return [one.probability for one in compress(best, gives_answers(network, best, answered, 0))]

    right = in_parts(right_ones, len(examples))
    return {"score": sum(right) / len(examples), "accuracy": len(right) / len(examples)}


def sketch_accuracy(network: MGNNetwork, examples: Sequence[TrainingExample]) -> dict[str, float]:
    """Measure how often the likeliest sketch is the gold one. This is for data without answers."""
    texts, right = [example.phrases for example in examples], 0
    for rows, best in ranked_programs(network.generator, network(texts, [None] * len(texts)), 1):
        for row, actions in zip(rows.tolist(), best.actions[:, 0].tolist(), strict=True):
            right += network.inputs.sketch(actions, texts[row]) == examples[row].sketch
    return dict.fromkeys(("score", "exact_programs"), right / len(examples))


class GeneratorObjective(Objective):
    """The base class of the generator's objectives, which holds their data and validates them."""

    def __init__(self, network: MGNNetwork, dataset: TrainingSet, validation: TrainingSet) -> None:
        super().__init__()
        self.network = network
        self.dataset = dataset
        self.validation = validation

    def batch_inputs(self, texts: Sequence[Phrases], fusion: Fusion | None) -> Inputs:
        """Build the generator's inputs for the whole batch, from this process's part of the fusion."""
        whole = None if fusion is None else Fusion._make(map(gathered, fusion))
        return self.network.inputs(texts, whole, self.network.device)

    def validate(self) -> Mapping[str, float]:
        if self.validation.with_answers:
            return answer_accuracy(self.network, self.validation)
        examples = self.validation.with_programs or self.dataset.with_programs or self.dataset.with_answers
        return sketch_accuracy(self.network, examples[:VALIDATION_SIZE])


class Imitation(GeneratorObjective):
    """The negative log-likelihood of the gold programs. The matcher is frozen.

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
        self.recombine = Recombination(dataset) if recombination else None
        self.add_noise: WordNoise | FunctionWordNoise
        if network.settings.parser == "rules":
            self.add_noise = WordNoise(dataset.with_programs, noise)
        else:
            self.add_noise = FunctionWordNoise(noise, network.vectors.words if network.vectors else ())
            # People's sentences differ much in length, and padding would double the cost.
            self.lengths = np.array([len(example.sketch or ()) // 4 for example in dataset.with_programs])
        self.remembered: dict[int, np.ndarray] = {}  # an example's `mention_vectors`, by its identity
        network.requires_grad_(False).generator.requires_grad_(True)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        batch, own = whole_batch(indices)
        given = [self.dataset.with_programs[index] for index in batch]
        examples = self._varied(list(given))
        network, generator = self.network, self.network.generator
        written = {item.token for one in examples for item in one.sketch or () if not isinstance(item, int)}
        generator.constraints.permit(torch.tensor([network.catalogue.ids[token] for token in written]).long())

        texts = [example.phrases for example in examples]
        inputs = self.batch_inputs(texts, self._fusion(given[own], examples[own]))
        actions = network.inputs.actions(
            [example.sketch or () for example in examples], texts, network.device
        )
        # A gold program may leave a mention out, and must not be ruled out for it.
        positions = generator.tokens + torch.arange(inputs.required.shape[1], device=actions.device)
        inputs = inputs._replace(required=inputs.required & (actions[:, :, None] == positions).any(dim=1))
        if network.vectors is not None:
            inputs = self._with_hidden_symbols(inputs)

        def log_likelihood(rows: Tensor) -> Tensor:
            return generator.log_likelihood(generator.encode(inputs.select(rows)), actions[rows])

        groups = inputs.by_length(_GROUP if actions.device.type == "cpu" else len(actions))
        likelihoods = list(map(split_rows(log_likelihood, generator.dropout), groups))
        return {"loss": -torch.cat(likelihoods).mean()}

    def on_random_batch(self, size: int) -> Tensor:
        """Return the loss on a random batch, for another stage to add to its own."""
        return self(per_example(lambda count: torch.randint(self.size, (count,)), size).numpy())["loss"]

    def _fusion(self, given: list[TrainingExample], varied: list[TrainingExample]) -> Fusion | None:
        """Fuse texts and scenes. Noise changes no mention, so a soft matcher's vectors are cached."""
        network = self.network
        if network.matcher is None or not network.joint_width:
            return network.fuse(*self.dataset.batch(varied, network))
        if self.recombine is None:
            self.remember([example for example in given if id(example) not in self.remembered])
            vectors = [self.remembered[id(example)] for example in given]
            flat = torch.as_tensor(np.concatenate(vectors), device=network.device).float()
            fusion = network.fusion_of(flat.split([len(own) for own in vectors]))
        else:
            fusion = network.fusion_of(self._mention_vectors(varied))
        shown = (per_example(torch.rand, len(given)) >= _WITHOUT_SCENE).to(network.device)
        return Fusion(fusion.joint * shown[:, None], fusion.mentions * shown[:, None, None])

    def remember(self, examples: Sequence[TrainingExample]) -> None:
        for example, vectors in zip(examples, self._mention_vectors(examples), strict=True):
            self.remembered[id(example)] = vectors.half().cpu().numpy()

    @torch.no_grad()
    def _mention_vectors(self, examples: Sequence[TrainingExample]) -> list[Tensor]:
        scenes = [self.dataset.prepared(one.scene, self.network) if one.scene else None for one in examples]
        return self.network.mention_vectors([one.phrases for one in examples], scenes) if examples else []

    def _with_hidden_symbols(self, inputs: Inputs) -> Inputs:
        drawn = torch.rand(inputs.roles.shape, device=inputs.roles.device)
        hidden = (drawn < _HIDDEN_SYMBOLS) & (inputs.roles == PLAIN) & inputs.mask
        symbols = inputs.symbols.clone()
        symbols[:, :, 0] = symbols[:, :, 0].masked_fill(hidden, self.network.inputs.rows[UNKNOWN])
        return inputs._replace(symbols=symbols)

    def _varied(self, examples: list[TrainingExample]) -> list[TrainingExample]:
        rng = random.Random(int(torch.randint(2**62, ())))
        if self.recombine is not None:
            count = round(self.recombination * len(examples))
            examples[:count] = self.recombine(examples[:count], rng)
        examples[::2] = [self.add_noise(example, rng) for example in examples[::2]]
        return examples
