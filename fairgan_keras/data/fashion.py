"""Section 5's data: Fashion-MNIST's T-shirts and shirts, coloured to give the class away."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairgan_keras.data.sources import BUNDLED

CLASSES = ("T-shirt", "shirt")
# In this order, each class's usual colour has the class's own number.
COLOURS = {"yellow": (255, 255, 0), "turquoise": (64, 224, 208)}
FILE = BUNDLED / "fashion_shirts.npz"


class Garments(NamedTuple):
    """Grey images of shape (rows, 28, 28, 1) between 0 and 1, and their classes."""

    grey: NDArray[np.float32]
    labels: NDArray[np.uint8]

    def painted(self, colours: NDArray[np.integer] | int) -> NDArray[np.float32]:
        palette = np.array(list(COLOURS.values()), np.float32) / 255
        return self.grey * palette[colours].reshape(-1, 1, 1, 3)


def load_garments() -> tuple[Garments, Garments]:
    """The 12,000 training images and the 2,000 test images."""
    with np.load(FILE) as arrays:
        train, test = (
            Garments(
                arrays[f"{part}_images"][..., None] / np.float32(255), arrays[f"{part}_labels"]
            )
            for part in ("train", "test")
        )
    return train, test


def biased_colours(
    labels: NDArray[np.uint8], random: np.random.Generator, bias: float = 0.9
) -> NDArray[np.uint8]:
    """P(yellow | T-shirt) = P(turquoise | shirt) = `bias`."""
    return np.where(random.random(len(labels)) < bias, labels, 1 - labels)
