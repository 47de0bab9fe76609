"""DEAL's objective: equations 16 and 17."""

import random
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from mgn.nn.equivariance import Equivariance, gradient_weights
from mgn.nn.tokens import Tokens
from mgn.reasoners.deal.network import DEALBatch, DEALNetwork, DEALOutputs
from mgn.reasoners.deal.reasoner import DEAL
from mgn.training.deal.concepts import find_attributes
from mgn.training.deal.examples import VALIDATION_SIZE, DEALExample, as_tensors, grouped
from mgn.training.deal.grounded import GroundedLosses
from mgn.training.deal.presets import DEALRecipe
from mgn.training.engine.loop import Objective
from mgn.training.engine.sharing import batch_mean, in_parts, split_modules, split_rows, whole_batch

_BATCH = 128
_TRANSFORMERS = (
    "encoders.vision",
    "encoders.language",
    "encoders.cross",
    "vision_decoding.decoder",
    "language_decoding.decoder",
)


def answer_loss(logits: Tensor, credits: Tensor) -> Tensor:
    """Compute equation 16 on [batch, answers]: a sum over answers, as in LXMERT, and a batch mean."""
    return nn.functional.binary_cross_entropy_with_logits(logits, credits, reduction="sum") / len(logits)


def weighed(
    network: DEALNetwork, features: Tokens, visual_concepts: int, credits: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the outputs o [batch, width], and the weights λ [batch, length] for the true answers."""
    with torch.enable_grad():
        vectors = features.vectors.detach().requires_grad_()
        outputs = network.fuse(vectors, features.mask, visual_concepts)
        best, answers = credits.max(1, keepdim=True)
        # If the model lacks the true answer there is no score, and so the features count equally.
        scores = network.head(outputs).sigmoid().gather(1, answers) * (best > 0)
        return outputs.detach(), gradient_weights(scores, vectors)


class DEALObjective(Objective):
    """DEAL's loss, L_vqa + α L_dis + β L_equi. An example is a group of questions about one picture."""

    def __init__(
        self,
        model: DEAL,
        recipe: DEALRecipe,
        examples: Sequence[DEALExample],
        validation: Sequence[DEALExample],
    ) -> None:
        super().__init__()
        self.network, self.recipe = model.network, recipe
        self.as_tensors = partial(as_tensors, model)
        self.equivariance = Equivariance(recipe.eta, recipe.one_round)
        self.grounded = None
        if recipe.losses == "grounded" and (recipe.alpha or recipe.beta):
            self.grounded = GroundedLosses(model, find_attributes(one.question for one in examples))
        self.groups = grouped(examples, recipe.group)
        self.size = len(self.groups)
        self.lengths = np.array([100 * (some[-1].length // 2) + len(some[0].regions) for some in self.groups])
        chosen = random.Random(0).sample(validation, min(len(validation), VALIDATION_SIZE))
        self.validation = sorted(chosen, key=lambda example: example.length)

    def forward(self, indices: np.ndarray) -> Mapping[str, Tensor]:
        if not (self.recipe.alpha or self.recipe.beta):
            return self._losses(indices)
        # The added losses mix the examples of a batch, so every process takes the whole batch. They divide
        # the Transformer layers among them, which are the expensive part.
        with split_modules([self.network.get_submodule(name) for name in _TRANSFORMERS]):
            return self._losses(whole_batch(indices)[0])

    def _losses(self, indices: np.ndarray) -> dict[str, Tensor]:
        groups = [self.groups[index] for index in indices]
        batch, credits = self.as_tensors([example for some in groups for example in some])
        result: DEALOutputs = self.network(batch)
        terms = {"answers": batch_mean(answer_loss(result.logits, credits), len(credits))}
        if self.grounded is None:
            terms |= self._published_terms(result, credits, [len(some) for some in groups])
        else:
            terms |= self._grounded_terms(self.grounded, batch, result, credits)
        alpha, beta = self.recipe.alpha, self.recipe.beta
        disentangling = sum(terms.get(name, 0) for name in ("naming", "reconstruction", "intervention"))
        loss = terms["answers"] + alpha * disentangling + beta * terms.get("equivariance", 0)
        return terms | {"loss": loss + terms.get("probe", 0)}

    def _grounded_terms(
        self, grounded: GroundedLosses, batch: DEALBatch, result: DEALOutputs, credits: Tensor
    ) -> dict[str, Tensor]:
        network, embeddings = self.network, result.vision_embeddings
        if self.recipe.alpha:
            concepts = grounded.classify(embeddings)
            terms = {"naming": grounded.naming(concepts, batch, credits)}
            if self.recipe.intervention:
                terms |= grounded.autoencoding(network, concepts, batch)
        else:
            # Equivariance still needs the slots' concepts, so train the classifier as a detached probe.
            concepts = grounded.classify(Tokens(embeddings.vectors.detach(), embeddings.mask))
            terms = {"probe": grounded.naming(concepts, batch, credits)}
        if self.recipe.beta:
            features, answers = grounded.exchanged(network, concepts, batch, result, credits)
            terms["equivariance"] = credits.new_zeros(())
            if len(answers):
                logits = network.head(network.fuse(*features, result.visual_concepts))
                terms["equivariance"] = answer_loss(logits, answers)
        return terms

    def _published_terms(
        self, result: DEALOutputs, credits: Tensor, group_sizes: list[int]
    ) -> dict[str, Tensor]:
        """Estimate the paper's two losses on one question of each group."""
        sizes = torch.tensor(group_sizes)
        chosen = (torch.rand(len(sizes)) * sizes).long()
        rows = (sizes.cumsum(0) - sizes + chosen).to(credits.device)
        terms = self._disentanglement(result, rows) if self.recipe.alpha else {}
        if self.recipe.beta:
            features, concepts = result.both.take(rows), result.visual_concepts
            weigh = split_rows(lambda tokens, wanted: weighed(self.network, tokens, concepts, wanted))
            outputs, weights = weigh(features, credits[rows])
            fuse = partial(self.network.fuse, visual_concepts=concepts)
            terms["equivariance"] = self.equivariance(fuse, features, outputs, weights)
        return terms

    def _disentanglement(self, result: DEALOutputs, rows: Tensor) -> dict[str, Tensor]:
        """Return the terms of L_dis, each summed over vision and language."""
        network = self.network
        modalities = [
            (network.vision_decoding, network.encoders.vision, result.vision_embeddings, result.vision),
            (
                network.language_decoding,
                network.encoders.language,
                result.language_embeddings.take(rows),
                result.language.take(rows),
            ),
        ]
        reconstruction = [part.reconstruction(given, made.vectors) for part, _, given, made in modalities]
        terms = {"reconstruction": torch.stack(reconstruction).sum()}
        if self.recipe.intervention:
            intervention = [part.intervention(encoder, made) for part, encoder, _, made in modalities]
            terms["intervention"] = torch.stack(intervention).sum()
        return terms

    def validate(self) -> Mapping[str, float]:
        def earned(part: slice) -> Iterator[float]:
            examples = self.validation[part]
            for start in range(0, len(examples), _BATCH):
                batch, credits = self.as_tensors(examples[start : start + _BATCH])
                yield credits.gather(1, self.network(batch).logits.argmax(1, keepdim=True)).sum().item()

        return {"score": sum(in_parts(earned, len(self.validation))) / len(self.validation)}
