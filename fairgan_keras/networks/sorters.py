"""A small classifier that sorts images into two sets, for weighting and for judging a GAN."""

from keras import Input, Sequential
from keras.layers import AveragePooling2D, BatchNormalization, Conv2D, Dense, Flatten, ReLU


def image_sorter(side: int, coarse_side: int = 32, width: int = 24) -> Sequential:
    """From images between −1 and 1 to a logit. It sees them shrunk to `coarse_side`."""
    layers = [Input((side, side, 3)), AveragePooling2D(max(side // coarse_side, 1))]
    for channels, strides in ((1, 2), (2, 1), (2, 2), (4, 1), (4, 2)):
        layers += [
            Conv2D(channels * width, 3, strides, "same", use_bias=False),
            BatchNormalization(momentum=0.9),
            ReLU(),
        ]
    return Sequential([*layers, Flatten(), Dense(1, kernel_initializer="zeros")])
