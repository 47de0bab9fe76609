"""The DEAL model, as an implementation of the `Reasoner` protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from executor.scene import SceneError
from mgn.datasets.regions import Regions
from mgn.io.images import ImageError
from mgn.io.model_folder import find_model, read_model, write_model
from mgn.io.output import PathLike
from mgn.nn.devices import find_device
from mgn.nn.equivariance import gradient_weights
from mgn.perception.detectors import open_detector
from mgn.perception.example import Example
from mgn.perception.pipeline import Perception
from mgn.perception.scene_parser import open_parser
from mgn.perception.sources import with_scenes_read
from mgn.reasoners.asking import Asking
from mgn.reasoners.deal.graph_limits import graph_warning
from mgn.reasoners.deal.network import DEALNetwork
from mgn.reasoners.deal.settings import KIND, NO_ANSWER, DEALConfig, scene_reader
from mgn.reasoners.deal.words import TokenisedQuestion, unfamiliar
from mgn.reasoners.interface import Prediction, with_doubt
from parsers.text.lexicon import TextError, check_question
from programs.errors import InputError

_BATCH = 128
_LIKELIEST = 5
_ILL_POSED = (
    "the question seems to speak of something that the model does not find in the scene, or finds twice"
)


@dataclass(frozen=True)
class Weights:
    """The influence of each word and each region on an answer: |λ| of equation 13, normalised per kind."""

    words: tuple[str, ...]
    word_weights: np.ndarray
    regions: Regions
    region_weights: np.ndarray
    answers: dict[str, float]  # the likeliest answers, with their probabilities


class DEAL(Asking):
    """A Transformer that answers questions from words and regions, without a program.

    It encodes both, fuses them, and chooses among the answers that it was trained on. A model with a lexicon
    can also copy a label from the scene graph.
    """

    def __init__(self, config: DEALConfig, device: str = "cpu") -> None:
        self.config = config
        self.world = config.world
        self.device = device
        self.answer_ids = {answer: index for index, answer in enumerate(config.answers)}
        self.word_pairs = frozenset(config.word_pairs)
        self.network = DEALNetwork(config).to(find_device(device)).eval()
        self._read_scene = scene_reader(config.world, config.region_spec.facts, self.network.lexicon)
        self.detector = (
            open_detector(config.region_spec.detector, device) if config.region_spec.detector else None
        )

    @cached_property
    def perception(self) -> Perception:
        parser = None if self.detector else open_parser(None, self.device, self.world)
        return Perception(self.detector, parser, self.device)

    @classmethod
    def load(cls, folder: PathLike, device: str = "cpu") -> Self:
        return read_model(find_model(folder), KIND, DEALConfig, lambda config: cls(config, device))

    def save(self, folder: PathLike) -> None:
        """Write the folder that `load` opens."""
        write_model(folder, KIND, self.config, self.network)

    @property
    def zero_shot(self) -> bool:
        return self.config.zero_shot

    @torch.inference_mode()
    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        """Return a prediction for each example, in order."""
        predictions: dict[int, Prediction] = {}
        inputs: dict[int, tuple[TokenisedQuestion, Regions]] = {}
        examples = self.perception.prepare(with_scenes_read(examples, self.world))
        for index, example in enumerate(examples):
            try:
                inputs[index] = self._read(example.question), self._regions(example)
            except (TextError, SceneError, ImageError) as error:
                predictions[index] = Prediction(None, error=str(error))
        order = sorted(inputs, key=lambda index: len(inputs[index][0].ids))  # to pad little
        for start in range(0, len(order), _BATCH):
            indices = order[start : start + _BATCH]
            readings, pictures = zip(*(inputs[index] for index in indices), strict=True)
            batch = self.network.batch_of(readings, pictures)
            best, answers = self.network(batch).logits.max(1)
            for index, answer, chance in zip(indices, answers.tolist(), best.sigmoid().tolist(), strict=True):
                reading, regions = inputs[index]
                prediction = Prediction(
                    batch.answers[answer],
                    confidence=chance,
                    unknown_words=reading.unknown,
                    warning=self._cut(reading, regions)
                    or unfamiliar(examples[index].question, reading, self.word_pairs),
                )
                said, scene = batch.answers[answer], examples[index].scene
                if said == NO_ANSWER:
                    prediction = replace(prediction, answer=None, confidence=None, error=_ILL_POSED)
                elif self.network.lexicon is not None and scene is not None and not prediction.warning:
                    warning = graph_warning(reading.words, scene, self.world, said, chance)
                    prediction = replace(prediction, warning=warning)
                predictions[index] = prediction
        return [with_doubt(predictions[index], example) for index, example in enumerate(examples)]

    @torch.enable_grad()
    def weigh(self, example: Example) -> Weights:
        """Return how much each word and each region influences the likeliest answer."""
        settings = self.config.settings
        reading, regions = self._read(example.question), self._regions(self.perception.prepare([example])[0])
        result = self.network(batch := self.network.batch_of([reading], [regions]))
        # The logit's gradient is the probability's up to a factor, and does not vanish near 1.
        weights = gradient_weights(result.logits.amax(1), result.both.vectors)[0].abs().cpu().numpy()
        concepts, words = weights[: result.visual_concepts], weights[result.visual_concepts + 1 :]
        seen = Regions(regions.features[: settings.regions], regions.positions[: settings.regions])
        by_region = concepts.reshape(-1, settings.encoders.concepts).sum(1)[: len(seen)]
        chances, answers = result.logits[0].sigmoid().topk(min(_LIKELIEST, len(batch.answers)))
        return Weights(
            tuple(reading.words[: settings.words]),
            words / (words.sum() or 1),
            seen,
            by_region / (by_region.sum() or 1),
            {batch.answers[a]: p for a, p in zip(answers.tolist(), chances.tolist(), strict=True)},
        )

    def _read(self, question: str) -> TokenisedQuestion:
        check_question(question)
        reading = self.network.read(question)
        if not reading.ids:
            raise TextError("the model knows none of the question's words")
        return reading

    def _regions(self, example: Example) -> Regions:
        """Return the example's regions. An input of the wrong kind for this model fails the whole batch."""
        spec, regions = self.config.region_spec, example.regions
        if cause := self.perception.failure(example):
            raise ImageError(cause)
        if regions is None:
            if example.scene is None:
                raise ImageError("the question has no scene or image")
            if self.detector is not None:
                raise InputError("this model was trained on pictures, and needs an image, not a scene")
            if spec.reads == "regions":
                raise InputError("this model was trained on stored regions, and needs such regions to answer")
            regions = self._read_scene(example.scene)
        widths = regions.features.shape[1:], regions.positions.shape[1:]
        if widths != ((spec.features,), (spec.positions,)) or len(regions.positions) != len(regions):
            raise InputError(
                f"the model takes regions of {spec.features} features and {spec.positions} positions, but "
                f"these are {list(regions.features.shape)} and {list(regions.positions.shape)}"
                + ("; it reads scenes, so give it those or images" if spec.reads == "scenes" else "")
            )
        return regions

    def _cut(self, reading: TokenisedQuestion, regions: Regions) -> str | None:
        settings = self.config.settings
        if len(reading.ids) > settings.words:
            return f"the model read only the first {settings.words} words"
        if len(regions) > settings.regions and self.config.region_spec.reads == "scenes":
            return f"the model saw only the first {settings.regions} of {len(regions)} objects"
        return None
