"""The estimators' own network for images. It is in neither paper."""

from itertools import chain, repeat
from typing import Any

import keras
import numpy as np
from keras import Input, Sequential, ops
from keras.layers import (
    BatchNormalization,
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    RandomTranslation,
    ReLU,
    Rescaling,
    Reshape,
)
from keras.regularizers import L2
from numpy.typing import NDArray

# Channels, kernel size and strides.
_FIRST_CONVOLUTIONS = ((24, 4, 2), (48, 3, 2), (48, 3, 1))


def image_body(images: NDArray[Any], decay: float) -> Sequential:
    """Strided convolutions down to 4×4 or less."""
    sample = np.asarray(images[:: 1 + len(images) // 200], np.float64)
    spread = sample.std() or 1.0
    layers = [Input(images.shape[1:]), Rescaling(1 / spread, -sample.mean() / spread)]
    layers += [Reshape((*images.shape[1:], 1))] * (images.ndim == 3)
    # Shifted a little in training. Not mirrored, which would change the meaning of some images.
    layers += [RandomTranslation(1 / 16, 1 / 16, interpolation="nearest")]
    side = max(images.shape[1:3])
    for channels, size, strides in chain(_FIRST_CONVOLUTIONS, repeat((96, 3, 2))):
        if side <= 4:
            break
        conv = Conv2D(channels, size, strides, "same", use_bias=False, kernel_regularizer=L2(decay))
        layers += [conv, BatchNormalization(momentum=0.9), ReLU()]
        side = -(-side // strides)
    hidden = Dense(64, "relu", kernel_regularizer=L2(decay))
    return Sequential([*layers, Flatten(), Dropout(0.3), hidden])


class WithSideTasks(keras.Model):
    """A network whose last hidden layer also learns, unconstrained, the target and the group.

    A model that is not told the group can close a gap cheaply only if its features show the
    group, and these heads ask for that directly. They exist in training only: `network` holds
    neither.

    Its input is `(images, targets, groups)`. `groups` has a column for each group, with 1 for a
    member, 0 for anyone else, and -1 where that is not known.
    """

    def __init__(self, network: Sequential, groups: int, loss: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        *body, self.head = network.layers
        self.body = Sequential([Input(network.input_shape[1:]), *body])
        self.target_head = Dense(self.head.units, self.head.activation, dtype="float32")
        self.group_head = Dense(groups, dtype="float32")
        self.target_loss = keras.losses.get(loss)
        for head in (self.target_head, self.group_head):
            head.build(self.body.output_shape)
        self.built = True

    def call(self, inputs: Any, training: bool = False) -> Any:
        images, targets, groups = inputs
        features = self.body(images, training=training)
        if training:
            self.add_loss(ops.mean(self.target_loss(targets, self.target_head(features))))
            groups = ops.cast(groups, "float32")
            errors = ops.binary_crossentropy(groups, self.group_head(features), from_logits=True)
            # Halved, because two groups' columns ask the same question twice.
            self.add_loss(ops.mean(ops.sum(ops.where(groups >= 0, errors, 0.0), axis=1)) / 2)
        return self.head(features)
