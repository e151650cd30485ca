"""Sample images laid out side by side."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fairgan_keras.storage import replacing


def tiled(images: NDArray[np.uint8], columns: int) -> NDArray[np.uint8]:
    """One picture of as many full rows as the images fill."""
    rows = len(images) // columns
    _, height, width, channels = images.shape
    grid = images[: rows * columns].reshape(rows, columns, height, width, channels)
    return grid.swapaxes(1, 2).reshape(rows * height, columns * width, channels)


def save_grid(images: NDArray[np.uint8], path: Path) -> None:
    with replacing(path) as draft:
        Image.fromarray(tiled(images, math.isqrt(len(images)))).save(draft)
