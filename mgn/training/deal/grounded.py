"""Our versions of DEAL's two losses, in which each concept slot of a region is tied to one attribute.

Below, C is the number of concepts, such as "red" and "cube", over all attributes.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mgn.nn.tokens import Tokens
from mgn.reasoners.deal.network import DEALBatch, DEALNetwork, DEALOutputs
from mgn.reasoners.deal.reasoner import DEAL
from programs.errors import InputError

_SURE = 0.7  # the probability above which a slot counts as holding a concept
_DECODER_GAIN = 5.0  # lets the decoder, which starts at zero, reach the features' scale in a short run
_TINY = 1e-4


class GroundedLosses(nn.Module):
    """The terms of L_dis, and the transformed samples of L_equi. Its weights are used only in training.

    Args:
        attributes: the concepts of each slot. Those for which the model has no slot are left out.
    """

    slot_of: Tensor  # [C]
    word_of: Tensor  # [C], ids
    answer_of: Tensor  # [C], columns of the answers
    rivals: Tensor  # [C, C], true for two concepts of one attribute

    def __init__(self, model: DEAL, attributes: Sequence[Sequence[str]]) -> None:
        super().__init__()
        sizes = model.config.settings.encoders
        self.slots = sizes.concepts
        known = [[name for name in group if _is_known(model, name)] for group in attributes]
        known = [group for group in known if len(group) > 1][: self.slots]
        if not known:
            raise InputError(
                "the grounded losses need a question that has different words as its answer in different "
                "pictures; give more questions, or set losses=published"
            )
        names = [name for group in known for name in group]
        slot_of = torch.tensor([slot for slot, group in enumerate(known) for _ in group])
        tables = {
            "slot_of": slot_of,
            "word_of": torch.tensor([_word_id(model.network, name) for name in names]),
            "answer_of": torch.tensor([model.answer_ids[name] for name in names]),
            "rivals": slot_of[:, None] == slot_of,
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)
        self.classifier = nn.Linear(sizes.width, len(names))
        self.decoder = nn.Parameter(torch.zeros(len(names), model.config.region_spec.features))

    def classify(self, embeddings: Tokens) -> Tensor:
        """Return each concept's probability within its attribute, [pictures, regions, C].

        It is computed from the concept's slot of S_v, and is zero for padding. Z_v would not do, because a
        slot there also carries information about the other regions.
        """
        slots = embeddings.vectors.unflatten(1, (-1, self.slots))[:, :, self.slot_of]
        scores = (slots * self.classifier.weight).sum(3) + self.classifier.bias
        among_rivals = torch.where(self.rivals, scores[:, :, None], -torch.inf).logsumexp(3)
        return (scores - among_rivals).exp() * embeddings.mask[:, :: self.slots, None]

    def naming(self, concepts: Tensor, batch: DEALBatch, credits: Tensor) -> Tensor:
        """Return the naming loss: for the answer "red", −log of the share of regions that are red."""
        shares = concepts.sum(1) / batch.mask.sum(1, keepdim=True).clamp(min=1)  # [pictures, C]
        answered = credits[:, self.answer_of]
        return -(answered * (shares[batch.picture_of] + _TINY).log()).sum() / answered.sum().clamp(min=1)

    def autoencoding(self, network: DEALNetwork, concepts: Tensor, batch: DEALBatch) -> dict[str, Tensor]:
        """Compute equations 3 and 7 on region features, with a decoder that adds one vector per concept.

        The intervention gives each slot of a region the concept of a random region of the batch. It keeps
        what the decoder cannot explain, and the concepts must be read back from the new features.
        """
        concepts, mask = concepts.detach(), batch.mask
        regions, decoder = mask.sum().clamp(min=1), _DECODER_GAIN * self.decoder
        residual = network.features(batch.features) - concepts @ decoder
        reconstruction = residual[mask].square().mean(1).sum() / regions

        donors = _draw(mask.flatten(), mask.numel() * self.slots).view(*mask.shape, self.slots)
        mixed = concepts.flatten(0, 1).gather(0, donors[..., self.slot_of].flatten(0, 1)).view_as(concepts)
        features = (residual + mixed @ decoder).detach()
        again = self.classify(network.embed_regions(features, network.positions(batch.positions), mask))
        intervention = -(mixed * (again + _TINY).log())[mask].sum() / regions / self.slots
        return {"reconstruction": reconstruction, "intervention": intervention}

    def draw_pairs(self, words: Tensor, credits: Tensor) -> tuple[Tensor, Tensor]:
        """Pick the questions [n] whose words or answer hold a concept, and draw a pair for each.

        A pair [n, 2] is one such concept and another value of the same attribute.
        """
        named = (words[:, :, None] == self.word_of).any(1) | (credits[:, self.answer_of] > 0)
        rows = named.any(1).nonzero()[:, 0]
        first = _draw(named[rows], 1)[:, 0]
        others = self.rivals & ~torch.eye(len(self.rivals), dtype=torch.bool, device=words.device)
        return rows, torch.stack([first, _draw(others[first], 1)[:, 0]], 1)

    def exchanged(
        self, network: DEALNetwork, concepts: Tensor, batch: DEALBatch, result: DEALOutputs, credits: Tensor
    ) -> tuple[Tokens, Tensor]:
        """Return T_i(Z_c) and T_o(answer) of equation 9, by swapping two concepts of one attribute.

        They are swapped in the regions, the words and the answer, so "What shape is the red thing?" then asks
        about a blue thing of that shape. A question is left out unless each of its two concepts is
        confidently found in some region of the batch.
        """
        holds = concepts.detach() > _SURE  # [pictures, regions, C]
        rows, pairs = self.draw_pairs(batch.words, credits)
        possible = holds.flatten(0, 1).any(0)[pairs].all(1)
        rows, pairs = rows[possible], pairs[possible]
        pictures = batch.picture_of[rows]

        slots = result.vision.vectors.unflatten(1, (-1, self.slots))  # [pictures, regions, slots, width]
        slot = self.slot_of[pairs[:, 0]]
        is_slot = nn.functional.one_hot(slot, self.slots).bool()[:, None]  # [n, 1, slots]
        seen = slots[pictures]
        for old, new in (pairs.T, pairs.flip(1).T):
            donors = _draw(holds.flatten(0, 1).T[new], holds.shape[1])  # [n, regions]
            donated = slots.flatten(0, 1)[donors, slot[:, None]]  # [n, regions, width]
            replaced = (concepts[pictures, :, old] > 0.5)[:, :, None] & is_slot
            seen = torch.where(replaced[..., None], donated[:, :, None], seen)

        words = network.embed_words(_traded(batch.words[rows], self.word_of[pairs]))
        vectors = torch.cat([seen.flatten(1, 2), network.encoders.language(*words)], 1)
        both = result.both.take(rows)
        positions = both.vectors[:, :, vectors.shape[2] :]  # appended to Z_c in a directed model
        columns = torch.arange(credits.shape[1], device=credits.device).expand(len(rows), -1)
        answers = credits[rows].gather(1, _traded(columns, self.answer_of[pairs]))
        return Tokens(torch.cat([vectors, positions], 2), both.mask), answers


def _traded(values: Tensor, pairs: Tensor) -> Tensor:
    """Swap the two values of each row's ``pairs`` [n, 2] wherever they occur in ``values`` [n, length]."""
    first, second = pairs[:, :1], pairs[:, 1:]
    return torch.where(values == first, second, torch.where(values == second, first, values))


def _draw(allowed: Tensor, count: int) -> Tensor:
    """Draw random indices [..., count] at which ``allowed`` [..., length] is true."""
    return torch.multinomial(allowed + 1e-12, count, replacement=True)


def _is_known(model: DEAL, name: str) -> bool:
    """Return whether ``name`` is both an answer and a single word token of the model."""
    return name in model.answer_ids and name in model.network.read(name).words


def _word_id(network: DEALNetwork, name: str) -> int:
    reading = network.read(name)
    return reading.ids[reading.words.index(name)]
