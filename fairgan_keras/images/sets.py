"""Parts and unions of mapped image arrays, which read only the images asked for."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An array of bytes of shape (images, side, side, 3), or one of the views below.
Images = Any


class Subset:
    """`images[rows]`, without the copy."""

    def __init__(self, images: Images, rows: NDArray[np.intp]) -> None:
        self.images, self.rows = images, rows
        self.shape, self.dtype = (len(rows), *images.shape[1:]), images.dtype

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> NDArray[np.uint8]:
        return self.images[self.rows[rows]]


class Pooled:
    """`np.concatenate([first, second])`, without the copy."""

    def __init__(self, first: Images, second: Images) -> None:
        self.first, self.second = first, second
        self.shape, self.dtype = (len(first) + len(second), *first.shape[1:]), first.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> NDArray[np.uint8]:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        images = np.empty((*rows.shape, *self.shape[1:]), self.dtype)
        in_first = rows < len(self.first)
        images[in_first] = self.first[rows[in_first]]
        images[~in_first] = self.second[rows[~in_first] - len(self.first)]
        return images


def some_of(images: Images, count: int) -> Subset:
    """At most `count` of the images, chosen at random, and the same ones each time."""
    rows = np.random.default_rng(0).permutation(len(images))[:count]
    return Subset(images, np.sort(rows))


def in_chunks(images: Images, size: int) -> Iterator[NDArray[Any]]:
    return (np.asarray(images[start : start + size]) for start in range(0, len(images), size))


def fingerprint(*sets: Images) -> str:
    digest = hashlib.sha256(repr([images.shape for images in sets]).encode())
    for images in sets:
        for chunk in in_chunks(images, 256):
            digest.update(chunk.tobytes())
    return digest.hexdigest()[:16]


def to_pixels(stored: NDArray[np.uint8]) -> NDArray[np.float32]:
    """From bytes to the networks' range of −1 to 1."""
    return stored.astype(np.float32) / 127.5 - 1


def to_bytes(pixels: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.rint((np.clip(pixels, -1, 1) + 1) * 127.5).astype(np.uint8)
