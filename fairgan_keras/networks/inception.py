"""Inception-v3 (Szegedy et al., 2016) up to its 2,048 pooled features, on torchvision's weights.

Keras' own InceptionV3 pools differently at the borders, so it cannot take these weights. A
convolution's size and channels are read from its kernel, and its batch normalisation is folded in.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from keras import Input, Model
from keras.layers import (
    AveragePooling2D,
    Conv2D,
    GlobalAveragePooling2D,
    MaxPooling2D,
    ZeroPadding2D,
    concatenate,
)

Weights = Mapping[str, np.ndarray]


def inception_features(weights: Weights, side: int = 299) -> Model:
    """From images between −1 and 1. `weights` is a PyTorch state dict of NumPy arrays."""
    images = Input((side, side, 3))
    conv = partial(_conv, weights)
    x = conv("Conv2d_1a_3x3", images, "valid", strides=2)
    x = _halved(conv("Conv2d_2b_3x3", conv("Conv2d_2a_3x3", x, "valid")))
    x = _halved(conv("Conv2d_4a_3x3", conv("Conv2d_3b_1x1", x), "valid"))

    def branch(block: str, name: str, x: Any, depth: int = 0, halving: bool = False) -> Any:
        names = [f"{name}_{layer + 1}" for layer in range(depth)] or [name]
        for inner in names[:-1]:
            x = conv(f"Mixed_{block}.branch{inner}", x)
        ending: dict[str, Any] = {"padding": "valid", "strides": 2} if halving else {}
        return conv(f"Mixed_{block}.branch{names[-1]}", x, **ending)

    for block in ("5b", "5c", "5d"):
        part = partial(branch, block)
        x = concatenate(
            [part("1x1", x), part("5x5", x, 2), part("3x3dbl", x, 3), part("_pool", _blurred(x))]
        )
    part = partial(branch, "6a", halving=True)
    x = concatenate([part("3x3", x), part("3x3dbl", x, 3), _halved(x)])
    for block in ("6b", "6c", "6d", "6e"):
        part = partial(branch, block)
        x = concatenate(
            [part("1x1", x), part("7x7", x, 3), part("7x7dbl", x, 5), part("_pool", _blurred(x))]
        )
    part = partial(branch, "7a", halving=True)
    x = concatenate([part("3x3", x, 2), part("7x7x3", x, 4), _halved(x)])
    for block in ("7b", "7c"):
        part = partial(branch, block)
        single, double = part("3x3", x, 1), part("3x3dbl", x, 2)
        forks = [part("3x3_2a", single), part("3x3_2b", single)]
        forks += [part("3x3dbl_3a", double), part("3x3dbl_3b", double)]
        x = concatenate([part("1x1", x), *forks, part("_pool", _blurred(x))])
    return Model(images, GlobalAveragePooling2D()(x))


def _conv(weights: Weights, name: str, x: Any, padding: str = "same", strides: int = 1) -> Any:
    scale = weights[f"{name}.bn.weight"] / np.sqrt(weights[f"{name}.bn.running_var"] + 1e-3)
    kernel = weights[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * scale
    bias = weights[f"{name}.bn.bias"] - weights[f"{name}.bn.running_mean"] * scale
    layer = Conv2D(
        len(bias), kernel.shape[:2], strides, padding, activation="relu", kernel_initializer="zeros"
    )
    x = layer(x)
    layer.set_weights([kernel, bias])
    return x


def _halved(x: Any) -> Any:
    return MaxPooling2D(3, strides=2)(x)


def _blurred(x: Any) -> Any:
    # PyTorch counts the padding in the mean.
    return AveragePooling2D(3, strides=1)(ZeroPadding2D(1)(x))
