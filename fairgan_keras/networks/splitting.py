"""Cutting a network in two, as Algorithm 2 cuts the classifier into T and F."""

import keras


def split_after(network: keras.Sequential, name: str) -> tuple[keras.Sequential, keras.Sequential]:
    """Return the layers up to the named one, and the rest. Both share the network's weights."""
    last = network.get_layer(name)
    cut = network.layers.index(last) + 1
    head = keras.Sequential([keras.Input(network.input_shape[1:]), *network.layers[:cut]])
    tail = keras.Sequential([keras.Input(head.output_shape[1:]), *network.layers[cut:]])
    return head, tail
