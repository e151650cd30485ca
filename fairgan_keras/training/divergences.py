"""What measures the gap between two groups.

Every method takes the same two arguments. `values`, of shape (2, rows, ...), holds a sample from
each group. `shares`, of shape (2, rows), holds each row's weight in its group's mean, and is zero
for a row that does not belong to the group.
"""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from fairgan_keras.networks import jensen_adversary, wasserstein_critic


class Divergence(keras.Layer):
    """Subclass this and define `penalty`. One that has weights defines `critic_loss` too."""

    def build(self, value_shape: tuple[int | None, ...]) -> None:
        """`value_shape` is the shape of a batch of the network's outputs."""

    def penalty(self, values: Any, shares: Any) -> Any:
        """The term that the predictor descends."""
        raise NotImplementedError

    def critic_loss(self, values: Any, shares: Any) -> Any:
        """The term that the divergence's own weights descend."""
        raise NotImplementedError


class _Adversarial(Divergence):
    """A divergence that a network A estimates."""

    default_critic: Callable[[int], keras.Model]

    def __init__(self, critic: keras.Model | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.critic = critic

    def build(self, value_shape: tuple[Any, ...]) -> None:
        if self.critic is None:
            self.critic = self.default_critic(math.prod(value_shape[1:]))
            if len(value_shape) != 2:
                self.critic = keras.Sequential([keras.layers.Flatten(), self.critic])
        self.critic(keras.KerasTensor(value_shape))

    def criticise(self, values: Any, training: bool) -> Any:
        """A(values), of shape (2, rows). One pass, so that any normalisation sees both groups."""
        assert self.critic is not None
        outputs = self.critic(ops.reshape(values, (-1, *values.shape[2:])), training=training)
        return ops.reshape(ops.cast(outputs, "float32"), values.shape[:2])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "critic": keras.saving.serialize_keras_object(self.critic)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> _Adversarial:
        return cls(**{**config, "critic": keras.saving.deserialize_keras_object(config["critic"])})


@keras.saving.register_keras_serializable("fairgan_keras")
class Wasserstein(_Adversarial):
    """Equation 3: the supremum of E₀[A] − E₁[A] over a 1-Lipschitz critic A.

    Args:
        critic: A network with one linear output and spectral normalisation throughout.
            The default is appendix C.2's.
    """

    default_critic = staticmethod(wasserstein_critic)

    def penalty(self, values: Any, shares: Any) -> Any:
        return _difference_of_means(self.criticise(values, training=False), shares)

    def critic_loss(self, values: Any, shares: Any) -> Any:
        return -_difference_of_means(self.criticise(values, training=True), shares)


@keras.saving.register_keras_serializable("fairgan_keras")
class Jensen(_Adversarial):
    """The GAN baseline: A tells the groups apart by cross-entropy.

    The predictor descends the cross-entropy with the groups swapped, which unlike the negated
    one keeps its gradient when A is winning: the non-saturating trick.

    Args:
        critic: A network with one sigmoid output. The default is appendix C.2's.
    """

    default_critic = staticmethod(jensen_adversary)

    def penalty(self, values: Any, shares: Any) -> Any:
        return _cross_entropy(self.criticise(values, training=False), shares, labels=(0.0, 1.0))

    def critic_loss(self, values: Any, shares: Any) -> Any:
        return _cross_entropy(self.criticise(values, training=True), shares, labels=(1.0, 0.0))


@keras.saving.register_keras_serializable("fairgan_keras")
class ExactWasserstein(Divergence):
    """Equation 1 on the batch itself, by sorting. It needs no critic, but a scalar output."""

    def build(self, value_shape: tuple[Any, ...]) -> None:
        if math.prod(value_shape[1:]) != 1:
            raise ValueError(
                f"ExactWasserstein needs one number per row, but the network gives shape "
                f"{value_shape[1:]}. Use Wasserstein, whose critic takes vectors."
            )

    def penalty(self, values: Any, shares: Any) -> Any:
        values = ops.reshape(ops.cast(values, "float32"), (-1,))
        order = ops.argsort(values)
        cdf_gaps = ops.cumsum(ops.take(ops.concatenate([shares[0], -shares[1]]), order))
        return ops.sum(ops.abs(cdf_gaps[:-1]) * ops.diff(ops.take(values, order)))


def _difference_of_means(logits: Any, shares: Any) -> Any:
    return ops.sum(logits * shares * ops.array([[1.0], [-1.0]]))


def _cross_entropy(chances: Any, shares: Any, labels: tuple[float, float]) -> Any:
    """The mean cross-entropy, in which the two groups count equally whatever their sizes."""
    targets = ops.broadcast_to(ops.array(labels)[:, None], chances.shape)
    return ops.sum(ops.binary_crossentropy(targets, chances) * shares) / 2
