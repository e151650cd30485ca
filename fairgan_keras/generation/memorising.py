"""Does a generator copy the reference, or keep repeating itself? Both by nearest neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from fairgan_keras.images.sets import Images, in_chunks, some_of

_SIDE = 32
_MOST_REFERENCE_IMAGES = 20_000
# Gu et al.'s (2023) rule: a copy is three times nearer to one image than to any other.
_COPY_RATIO = 1 / 3
COLLAPSED_BELOW = 0.35


class Nearness(NamedTuple):
    """The median distance to the reference, in root-mean-square bytes, and the share of copies."""

    distance: float
    copies: float


def nearness(images: Images, reference: Images) -> Nearness:
    index = NearestNeighbors(n_neighbors=2).fit(
        np.unique(_thumbnails(some_of(reference, _MOST_REFERENCE_IMAGES)), axis=0)
    )
    nearest, second = index.kneighbors(_thumbnails(images))[0].T
    return Nearness(float(np.median(nearest)), float(np.mean(nearest < _COPY_RATIO * second)))


def variety(samples: Images, real: Images) -> float:
    """How far samples lie from their nearest fellows, as a share of the same for real images."""
    count = min(len(samples), len(real), 500)

    def spacing(images: Images) -> float:
        index = NearestNeighbors(n_neighbors=1).fit(_thumbnails(some_of(images, count)))
        return float(index.kneighbors()[0].mean())

    return spacing(samples) / max(spacing(real), 1e-9)


def _thumbnails(images: Images) -> NDArray[np.float32]:
    """Flat and scaled, so that a Euclidean distance is a root-mean-square difference."""
    side = min(images.shape[1], _SIDE)
    blocks = (-1, side, images.shape[1] // side, side, images.shape[1] // side, 3)
    means = [x.reshape(blocks).mean(axis=(2, 4), dtype=np.float32) for x in in_chunks(images, 250)]
    return np.concatenate(means).reshape(len(images), -1) / np.float32(side * np.sqrt(3))
