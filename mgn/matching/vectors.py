"""Fixed vectors for nodes and edges, which need no training and no vocabulary."""

import zlib
from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from mgn.matching.attributed import AttributeTable

LABEL_WIDTH = 32


def vectors(marks: AttributeTable) -> np.ndarray:
    """Return the features followed by the label's code, [count, width], or ones if there are neither."""
    parts = [] if marks.features is None else [marks.features]
    if marks.labels is not None:
        parts.append(np.array([_code(label) for label in marks.labels]).reshape(-1, LABEL_WIDTH))
    return np.hstack(parts or [np.ones((marks.count, 1))])


@lru_cache(maxsize=4096, typed=True)
def _code(label: Hashable) -> np.ndarray:
    """A random vector that depends on the label alone, so that labels need no vocabulary."""
    return np.random.default_rng(zlib.crc32(repr(label).encode())).standard_normal(LABEL_WIDTH)
