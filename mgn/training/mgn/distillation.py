"""Word vectors for an open world: those of another MGN, or distilled from a pretrained encoder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from scipy.sparse import csr_array
from torch import Tensor

from mgn.io.model_folder import SHIPPED, WEIGHTS
from mgn.reasoners.mgn.reasoner import MGN
from parsers.text.vectors import PIECES, WordVectors, pieces_of
from programs.errors import InputError, require_extra

_BATCH = 512


def word_vectors(source: str, words: Iterable[str], width: int) -> WordVectors:
    """A model's vectors as they are, or an encoder's for ``words`` and for its own whole words."""
    if any((folder / WEIGHTS).is_file() for folder in (Path(source), SHIPPED / source)):
        vectors = MGN.load(source).network.vectors
        if vectors is None or vectors.width != width:
            raise InputError(f"{source}: has no word vectors of the width {width}")
        return vectors
    listed, encoded = _encoded(source, words)
    if width > min(encoded.shape):
        raise InputError(f"{source}: its vectors are too few or too short for the width {width}")
    centred = encoded - encoded.mean(0)
    axes = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -width:]
    table = torch.nn.functional.normalize(centred @ axes, dim=1)
    pieces = _fitted_pieces(listed, table)
    vectors = WordVectors(listed, width)
    vectors.table.copy_((127 * table / table.abs().amax(1, keepdim=True)).round())
    vectors.pieces.copy_((127 * pieces / pieces.abs().max()).round())
    return vectors


@torch.no_grad()
def _encoded(name: str, words: Iterable[str]) -> tuple[list[str], Tensor]:
    """The mean of each word's last hidden states, of length 1."""
    with require_extra("transformers", "distilling word vectors"):
        from transformers import AutoModel, AutoTokenizer
    try:
        tokenizer, encoder = (
            AutoTokenizer.from_pretrained(name),
            AutoModel.from_pretrained(name, use_safetensors=True),
        )
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"{name}: is no model of ours, and cannot be loaded from the hub: {str(error).splitlines()[0]}"
        ) from None
    own = (word for word in tokenizer.get_vocab() if word.isascii() and word.isalpha() and word.islower())
    listed = sorted({*words, *own}, key=lambda word: (len(tokenizer.tokenize(word)), word))  # to pad little
    means = []
    for start in range(0, len(listed), _BATCH):
        batch = tokenizer(listed[start : start + _BATCH], padding=True, return_tensors="pt")
        means.append((encoder.eval()(**batch).last_hidden_state * batch["attention_mask"][:, :, None]).sum(1))
    return listed, torch.nn.functional.normalize(torch.cat(means), dim=1)


def _fitted_pieces(words: list[str], table: Tensor) -> Tensor:
    """Ridge regression from each word's pieces to its vector: [PIECES, width]."""
    cells = np.array([(row, piece) for row, word in enumerate(words) for piece in pieces_of(word)])
    counts = csr_array((np.ones(len(cells), np.float32), cells.T), (len(words), PIECES))
    gram = torch.as_tensor((counts.T @ counts).toarray())
    gram.diagonal().add_(10)
    return torch.cholesky_solve(torch.as_tensor(counts.T @ table.numpy()), torch.linalg.cholesky(gram))
