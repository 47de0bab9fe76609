"""The examiner: BLIP (Li et al., 2022), which answers a short question about one region of a picture."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from mgn.perception.photographs.attention import replace_attention
from mgn.perception.photographs.hub_models import EXAMINER_MEGABYTES, HubModel

Box = tuple[float, float, float, float]  # left, top, right, bottom, from 0 to 1
WHOLE: Box = 0.0, 0.0, 1.0, 1.0
# Pixels and patches along each side. BLIP learned to answer at this size, though the hub's files give 384.
_SIDE, _GRID = 480, 30
_MARGIN = 1.0  # patches around a box that are seen with it
_LONGEST = 32  # tokens of a question
_PACKED = 400  # tokens per forward pass; the cost of self-attention is quadratic in this
_KEPT = 100  # the number of top-scoring tokens kept in a reply


class Probe(NamedTuple):
    """A short question for the examiner, and the region of the picture that it may attend to."""

    question: str
    region: Box = WHOLE


class Reply(NamedTuple):
    """The likeliest first tokens of the answer, and their log-probabilities: [_KEPT] each."""

    tokens: Tensor
    scores: Tensor


class Examiner(HubModel):
    """BLIP for visual question answering, which scores only the first token of each answer."""

    name, megabytes = "Salesforce/blip-vqa-base", EXAMINER_MEGABYTES
    files = (*HubModel.files, "tokenizer.json", "tokenizer_config.json")
    _last: tuple[Image.Image, Tensor] | None = None  # a picture and its patches

    @staticmethod
    def fitted(picture: Image.Image) -> Image.Image:
        """Resize the picture to the model's input size."""
        return picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)

    def _encode(self, picture: Image.Image) -> dict[str, Tensor]:
        """Encode the picture as a class token and then its patches row by row, [1 + patches, width]."""
        processor, model = self._loaded
        pixels = processor.image_processor(images=picture, do_resize=False, return_tensors="pt").pixel_values
        encoded = model.vision_model(pixels.to(model.device, model.dtype), interpolate_pos_encoding=True)
        return {"patches": encoded.last_hidden_state[0].half()}

    def _patches(self, picture: Image.Image) -> Tensor:
        """Return the encoded picture, [1, 1 + patches, width], reusing the tensor for `CrossAttention`."""
        last, model = self._last, self._loaded[1]
        if last is None or last[0] is not picture:
            patches = self.cached(picture, self._encode)["patches"]
            last = self._last = picture, patches[None].to(model.device, model.dtype)
        return last[1]

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        tokenizer = self._loaded[0].tokenizer
        return tokenizer(list(texts), truncation=True, max_length=_LONGEST).input_ids

    @torch.no_grad()
    def answer(self, picture: Image.Image, probes: Sequence[Probe]) -> Iterator[Reply]:
        """Yield a reply to each probe. ``picture`` must have been resized by `fitted`."""
        patches = self._patches(picture)
        questions = self.tokens([probe.question for probe in probes])
        start = 0
        while start < len(probes):
            end, total = start, 0
            while end < len(probes) and total < _PACKED:
                total += len(questions[end])
                end += 1
            regions = torch.tensor([probe.region for probe in probes[start:end]])
            scores, tokens = self._first_tokens(patches, questions[start:end], regions).topk(_KEPT)
            yield from map(Reply, tokens.cpu(), scores.cpu())
            start = end

    def _first_tokens(self, patches: Tensor, questions: list[list[int]], regions: Tensor) -> Tensor:
        """Return the log-probabilities of each answer's first token, [questions, vocabulary].

        The questions are packed into one sequence, and attention masks keep them apart.
        """
        model = self._loaded[1]
        numbers = torch.arange(len(questions))
        owners = numbers.repeat_interleave(torch.tensor(list(map(len, questions))))  # [tokens]

        def mask(allowed: Tensor) -> Tensor:
            added = torch.zeros(allowed.shape).masked_fill(~allowed, -torch.inf)
            return added[None, None].to(model.device, model.dtype)

        def row(values: list[int]) -> Tensor:
            return torch.tensor([values], device=model.device)

        encoded = model.text_encoder(
            row([token for own in questions for token in own]),
            attention_mask=mask(owners[:, None] == owners),
            position_ids=row([place for own in questions for place in range(len(own))]),
            encoder_hidden_states=patches,
            encoder_attention_mask=mask(_visible(regions)[owners]),
        ).last_hidden_state
        logits = model.text_decoder(
            row([model.config.text_config.bos_token_id] * len(questions)),
            attention_mask=mask(numbers[:, None] == numbers),
            position_ids=row([0] * len(questions)),
            encoder_hidden_states=encoded,
            encoder_attention_mask=mask(numbers[:, None] == owners),
            use_cache=False,
        ).logits
        return logits[0].float().log_softmax(1)

    def _adapt(self, network: Any) -> None:
        replace_attention(network)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        model = self.load_network("BlipForQuestionAnswering")
        return self.load_processor("BlipProcessor", backend="pil"), model


def _visible(regions: Tensor) -> Tensor:
    """Mask the class token and the patches in and near each region: [regions, 4] → [regions, 1 + patches]."""
    middles = torch.arange(_GRID) + 0.5
    low, high = _GRID * regions[:, :2, None] - _MARGIN, _GRID * regions[:, 2:, None] + _MARGIN
    across, down = ((low <= middles) & (middles <= high)).unbind(1)
    inside = (down[:, :, None] & across[:, None]).flatten(1)
    return torch.nn.functional.pad(inside, (1, 0), value=True)
