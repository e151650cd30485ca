"""Networks pretrained on ImageNet, from PyTorch's state dicts, for images between −1 and 1.

A convolution's shape is read from its kernel, and its batch normalisation is folded in.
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
    ReLU,
    Rescaling,
    ZeroPadding2D,
    concatenate,
)

Weights = Mapping[str, np.ndarray]
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def resnet_stages(weights: Weights, side: int) -> Model:
    """The outputs of ResNet-18's (He et al., 2016) first three stages, at strides 4, 8 and 16."""

    def conv(name: str, norm: str, x: Any, strides: int = 1, relu: bool = False) -> Any:
        reach = weights[f"{name}.weight"].shape[-1] // 2
        if strides == 1:
            return _folded(weights, name, norm, x, 1e-5, 1, "same", relu)
        # At a stride of 2, Keras' "same" pads one side more than the other, and PyTorch does not.
        x = ZeroPadding2D(reach)(x) if reach else x
        return _folded(weights, name, norm, x, 1e-5, strides, "valid", relu)

    images, stages = Input((side, side, 3)), []
    scale, offset = 0.5 / _IMAGENET_SPREAD, (0.5 - _IMAGENET_MEAN) / _IMAGENET_SPREAD
    x = conv("conv1", "bn1", Rescaling(scale.tolist(), offset.tolist())(images), 2, relu=True)
    x = _halved(ZeroPadding2D(1)(x))
    for stage in (1, 2, 3):
        for block in (0, 1):
            name, halving = f"layer{stage}.{block}", stage > 1 and block == 0
            skip = conv(f"{name}.downsample.0", f"{name}.downsample.1", x, 2) if halving else x
            x = conv(f"{name}.conv1", f"{name}.bn1", x, 1 + halving, relu=True)
            x = ReLU()(conv(f"{name}.conv2", f"{name}.bn2", x) + skip)
        stages.append(x)
    return Model(images, stages, trainable=False)


def inception_features(weights: Weights, side: int = 299) -> Model:
    """Inception-v3 (Szegedy et al., 2016) up to its 2,048 pooled features.

    Keras' own InceptionV3 pools differently at the borders, so it cannot take these weights.
    Those of 2015 get the pooling of the graph that they come from.
    """
    of_2015 = is_inception_of_2015(weights)
    blurred = partial(_blurred, counting_padding=not of_2015)

    def conv(name: str, x: Any, padding: str = "same", strides: int = 1) -> Any:
        names = f"{name}.conv", f"{name}.bn"
        return _folded(weights, *names, x, 1e-3, strides=strides, padding=padding, relu=True)

    images = Input((side, side, 3))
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
            [part("1x1", x), part("5x5", x, 2), part("3x3dbl", x, 3), part("_pool", blurred(x))]
        )
    part = partial(branch, "6a", halving=True)
    x = concatenate([part("3x3", x), part("3x3dbl", x, 3), _halved(x)])
    for block in ("6b", "6c", "6d", "6e"):
        part = partial(branch, block)
        x = concatenate(
            [part("1x1", x), part("7x7", x, 3), part("7x7dbl", x, 5), part("_pool", blurred(x))]
        )
    part = partial(branch, "7a", halving=True)
    x = concatenate([part("3x3", x, 2), part("7x7x3", x, 4), _halved(x)])
    for block in ("7b", "7c"):
        part = partial(branch, block)
        single, double = part("3x3", x, 1), part("3x3dbl", x, 2)
        forks = [part("3x3_2a", single), part("3x3_2b", single)]
        forks += [part("3x3dbl_3a", double), part("3x3dbl_3b", double)]
        pooled = MaxPooling2D(3, 1, "same")(x) if of_2015 and block == "7c" else blurred(x)
        x = concatenate([part("1x1", x), *forks, part("_pool", pooled)])
    return Model(images, GlobalAveragePooling2D(dtype="float32")(x))


def predict(network: Model, images: np.ndarray) -> Any:
    """`predict_on_batch`, for a network with one output, and quick for a single image too."""
    # On AVX2, oneDNN convolves one image a thousand times more slowly than two.
    batch = np.repeat(images, 2, axis=0) if len(images) == 1 else images
    return network.predict_on_batch(batch)[: len(images)]


def is_inception_of_2015(weights: Weights) -> bool:
    """The weights behind published FIDs have 1,008 classes, and torchvision's 1,000."""
    return len(weights["fc.bias"]) == 1008


def _folded(
    weights: Weights,
    conv: str,
    norm: str,
    x: Any,
    epsilon: float,
    strides: int,
    padding: str,
    relu: bool,
) -> Any:
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + epsilon)
    kernel = weights[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    options = {"activation": "relu" if relu else None, "kernel_initializer": "zeros"}
    layer = Conv2D(len(bias), kernel.shape[:2], strides, padding, trainable=False, **options)
    x = layer(x)
    layer.set_weights([kernel, bias])
    return x


def _halved(x: Any) -> Any:
    return MaxPooling2D(3, strides=2)(x)


def _blurred(x: Any, counting_padding: bool) -> Any:
    if counting_padding:
        return AveragePooling2D(3, strides=1)(ZeroPadding2D(1)(x))
    return AveragePooling2D(3, strides=1, padding="same")(x)
