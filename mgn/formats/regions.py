"""What DEAL sees of a picture."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True, eq=False)
class Regions:
    """A picture's regions, the most important first.

    Args:
        features: [regions, width].
        positions: [regions, 4]: left, top, right and bottom, as shares of the picture's width and height.
            Regions made from a scene have instead one column for each relation of its world.
    """

    features: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.features)
