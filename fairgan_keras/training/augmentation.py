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
    down, across = _shift(images.shape[1], jitter[:, 3]), _shift(images.shape[2], jitter[:, 4])
    return ops.einsum("bji,bhic->bhjc", across, ops.einsum("bji,biwc->bjwc", down, images))


def _stretched(images: Any, factor: Any, axis: Any) -> Any:
    mean = ops.mean(images, axis=axis, keepdims=True)
    return mean + factor * (images - mean)


def _shift(length: int, uniform: Any) -> Any:
    """For each image, the matrix that moves it by up to an eighth, and lets in grey."""
    reach = length // 8
    offsets = ops.cast(uniform * (2 * reach + 1), "int32") - reach
    sources = ops.arange(length) + offsets[:, None]
    return ops.cast(ops.equal(sources[:, :, None], ops.arange(length)), "float32")
