"""Differentiable augmentation (Zhao et al., 2020), which slows a discriminator's memorising.

Real and generated images are changed alike, so the generator does not learn the changes.
"""

from typing import Any

from keras import ops

JITTER_NUMBERS = 5


def augment(images: Any, jitter: Any) -> Any:
    """Vary colour and position. `jitter` holds five uniform numbers for each image."""
    brightness, saturation, contrast = (jitter[:, column, None, None, None] for column in range(3))
    images = images + (brightness - 0.5) / 2
    images = _stretched(images, 0.5 + saturation, axis=3)
    images = _stretched(images, 0.75 + contrast / 2, axis=(1, 2, 3))
    reach = [length // 8 for length in images.shape[1:3]]
    offsets = [ops.cast(jitter[:, 3 + i] * (2 * reach[i] + 1), "int32") - reach[i] for i in (0, 1)]
    return _moved(images, *offsets)


def nudge(images: Any, jitter: Any) -> Any:
    """Move each image by −2 to 1 pixels each way, which is every phase of a stride of 4.

    A strided network's gradient is a checkerboard, which the generator would otherwise learn.
    """
    return _moved(images, *(ops.cast(4 * jitter[:, column], "int32") - 2 for column in (3, 4)))


def _stretched(images: Any, factor: Any, axis: Any) -> Any:
    mean = ops.mean(images, axis=axis, keepdims=True)
    return mean + factor * (images - mean)


def _moved(images: Any, down: Any, across: Any) -> Any:
    images = ops.einsum("bji,biwc->bjwc", _shift(images.shape[1], down), images)
    return ops.einsum("bji,bhic->bhjc", _shift(images.shape[2], across), images)


def _shift(length: int, offsets: Any) -> Any:
    """For each image, the matrix that moves it by its offset, and lets in grey."""
    sources = ops.arange(length) + offsets[:, None]
    return ops.cast(ops.equal(sources[:, :, None], ops.arange(length)), "float32")
