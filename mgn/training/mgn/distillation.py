"""Word vectors for a model with a tagger: those of another MGN, or distilled from pretrained encoders."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize

from mgn.io.hub import revision_of
from mgn.io.model_folder import CONFIG, SHIPPED, model_files
from mgn.reasoners.mgn.reasoner import MGN
from parsers.text.vectors import PIECES, WordVectors, pieces_of
from programs.errors import InputError, require_extra

_BATCH = 512
_LEAST_COUNT = 51  # the dictionary gives 50 to the words that it never met in use


def word_vectors(source: str, words: Collection[str], width: int) -> WordVectors:
    """Load a model's word vectors, or distil them from encoders ("a+b") for ``words`` and a dictionary."""
    if model := model_of(source):
        vectors = model.network.vectors
        if vectors is None or vectors.width != width:
            raise InputError(f"{source}: has no word vectors of the width {width}")
        return vectors
    encoders = [_Encoder(name) for name in source.split("+")]
    listed = sorted({*words, *_dictionary()})
    encoded = torch.cat([encoder.encode(listed) for encoder in encoders], dim=1)
    if width > min(encoded.shape):
        raise InputError(f"{source}: its vectors are too few or too short for the width {width}")
    # The principal components favour the data's own words over the rest of the dictionary.
    ours = encoded[torch.as_tensor(np.isin(listed, list(words)))]
    centre = ours.mean(0)
    spread = torch.cov(ours.T, correction=0) + 0.1 * torch.cov(encoded.T)
    table = normalize((encoded - centre) @ torch.linalg.eigh(spread).eigenvectors[:, -width:], dim=1)
    pieces = _fitted_pieces(listed, table)
    vectors = WordVectors(listed, width)
    vectors.table.copy_((127 * table / table.abs().amax(1, keepdim=True)).round())
    vectors.pieces.copy_((127 * pieces / pieces.abs().max()).round())
    return vectors


def model_of(source: str) -> MGN | None:
    """Load the MGN with this folder or name, or return None. A hub model's weights have another name."""
    for folder in (Path(source), SHIPPED / source):
        if (folder / CONFIG).is_file() and model_files(folder)[-1].is_file():
            return MGN.load(source)
    return None


def from_hub(name: str, auto_class: str) -> tuple[Any, Any]:
    """Load a pretrained tokenizer and model, using the class ``auto_class`` of ``transformers``."""
    with require_extra("transformers", "distilling from a pretrained model"):
        import transformers
    try:
        revision = revision_of(name)
        model = getattr(transformers, auto_class).from_pretrained(
            name, revision=revision, use_safetensors=True
        )
        return transformers.AutoTokenizer.from_pretrained(name, revision=revision), model.eval()
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"{name}: is not an mgn model, and loading it from the hub failed: {str(error).splitlines()[0]}"
        ) from None


def _dictionary() -> list[str]:
    """Return about 42,000 English words, without plurals, which `WordVectors` reads as singulars."""
    with require_extra("transformers", "distilling word vectors"):
        from spellchecker import SpellChecker
    counts = SpellChecker().word_frequency.dictionary
    used = {word for word, count in counts.items() if count >= _LEAST_COUNT and word.isalpha()}
    return [word for word in used if not (word.endswith("s") and word[:-1] in used)]


class _Encoder:
    """A sentence encoder, or the text side of a model such as CLIP."""

    def __init__(self, name: str) -> None:
        self.tokenizer, self.model = from_hub(name, "AutoModel")

    @torch.no_grad()
    def encode(self, words: list[str]) -> Tensor:
        """Return centred unit vectors, [words, the encoder's width]."""
        order = np.argsort([len(self.tokenizer.tokenize(word)) for word in words])  # to pad little
        parts = []
        for start in range(0, len(words), _BATCH):
            some = [words[row] for row in order[start : start + _BATCH]]
            batch = self.tokenizer(some, padding=True, truncation=True, return_tensors="pt")
            if hasattr(self.model, "get_text_features"):
                parts.append(self.model.get_text_features(**batch).pooler_output)
            else:
                parts.append(
                    (self.model(**batch).last_hidden_state * batch["attention_mask"][:, :, None]).sum(1)
                )
        vectors = normalize(torch.cat(parts)[np.argsort(order)], dim=1)
        return normalize(vectors - vectors.mean(0), dim=1)


def _fitted_pieces(words: list[str], table: Tensor) -> Tensor:
    """Fit subword vectors [PIECES, width] by ridge regression from each word's pieces to its vector."""
    cells = np.array([(row, piece) for row, word in enumerate(words) for piece in pieces_of(word)])
    counts = csr_array((np.ones(len(cells), np.float32), cells.T), (len(words), PIECES))
    gram = torch.as_tensor((counts.T @ counts).toarray())
    gram.diagonal().add_(10)
    return torch.cholesky_solve(torch.as_tensor(counts.T @ table.numpy()), torch.linalg.cholesky(gram))
