"""Penalties that find their own weight, so that a gap ends at its limit.

Each holds a Lagrange multiplier for every two groups, which rises while their gap is over the
limit and falls while it is under. A constraint is an `Opponent`, as the critics are.
"""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import ArrayLike

# Past this, a constraint that cannot be met would only drown the loss.
_LARGEST_MULTIPLIER = 20.0
_CUT_OFFS = 32
_SLOPE_GAIN, _SLOPE_STIFFNESS = 0.15, 8.0


class Constraint(keras.Layer):
    """
    Args:
        slack: Of shape (strata, groups, outputs). Two groups may differ by the sum of theirs.
        proportions: Each cell's share of all rows, of shape (strata, groups).
        steps: The length of the fit. The multipliers slow down along a cosine, as the network's
            learning rate must: if only the network slowed, they would overshoot.
        threshold: The cut-off of a single output. Of several, the largest is the decision.
    """

    # How fast the multipliers rise, and how hard a gap is pushed on before they have.
    gain, stiffness = 0.4, 15.0
    # What a gap of this size counts as.
    unit = 1.0

    def __init__(
        self,
        slack: ArrayLike,
        proportions: ArrayLike,
        steps: int,
        threshold: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.slack = np.asarray(slack, "float32")
        self.proportions, self.threshold = np.asarray(proportions, "float32"), threshold
        self.steps, self.slowing = steps, keras.optimizers.schedules.CosineDecay(1.0, steps)
        self.step = self.add_weight((), "zeros", trainable=False)
        self.limits = self.slack[:, :, None] + self.slack[:, None]
        self.multipliers = self.add_weight(self.limits.shape, "zeros", trainable=False)
        self.recent_excess = self.add_weight(self.limits.shape, "zeros", trainable=False)

    def decisions(self, values: Any) -> Any:
        if values.shape[-1] == 1:
            return ops.cast(values > self.threshold, "float32")
        return ops.one_hot(ops.argmax(values, axis=-1), values.shape[-1])

    def gap_weights(self) -> Any:
        """As in an augmented Lagrangian, the recent excess adds to the multiplier.

        That damps the swings that the network's slow answer would cause.
        """
        return ops.relu(self.multipliers.value + self.stiffness * self.recent_excess.value)

    def ascend(self, values: Any, shares: Any) -> None:
        """Only a distance has variables beside the multipliers."""

    def raise_multipliers(self, excess: Any, proportions: np.ndarray) -> None:
        """A step of ascent on how far each gap is over its limit."""
        # A multiplier moves a small group's rate further than a large one's.
        sizes = proportions[..., None] + 1e-12
        pace = 1 / (1 / sizes[:, :, None] + 1 / sizes[:, None]) / (sizes.shape[1] - 1) ** 0.5
        push = ops.stop_gradient(excess) * (pace / self.unit)
        recent = 0.9 * self.recent_excess.value + 0.1 * push
        gain = self.gain * self.slowing(self.step.value)
        raised = ops.clip(self.multipliers.value + gain * push, 0, _LARGEST_MULTIPLIER)
        self.step.assign(self.step.value + 1)
        self.recent_excess.assign(recent)
        self.multipliers.assign(raised)

    def get_config(self) -> dict[str, Any]:
        arrays = {"slack": self.slack.tolist(), "proportions": self.proportions.tolist()}
        return {**super().get_config(), **arrays, "steps": self.steps, "threshold": self.threshold}


@keras.saving.register_keras_serializable("fairgan_keras")
class RateConstraint(Constraint):
    """Bounds the differences between the groups' rates of each decision.

    The multipliers follow the hard decisions, and the network descends the probabilities. With
    cross-entropy, the best such network cuts where the best fair classifier does.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # The classes' constraints pull against each other, and so need larger multipliers.
        self.unit = 1.0 if len(self.slack) == 1 else 0.5

    def penalty(self, values: Any, shares: Any) -> Any:
        gaps = _differences(_means(ops.cast(values, "float32"), shares))
        return ops.sum(self.gap_weights() * gaps)

    def reweigh(self, values: Any, shares: Any) -> None:
        gaps = _differences(_means(self.decisions(ops.cast(values, "float32")), shares))
        self.raise_multipliers(gaps - self.limits, self.proportions)


@keras.saving.register_keras_serializable("fairgan_keras")
class RatioConstraint(Constraint):
    """Keeps each group's rate of the favourable decision above `ratio` times any other's.

    The rates are over all strata together, so `slack` has shape (1, groups, 1). `favourable`
    is the class's number, and `base_rate` its share of the labels.
    """

    def __init__(self, *args: Any, ratio: float, favourable: int, base_rate: float, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.ratio, self.favourable, self.base_rate = ratio, favourable, base_rate
        # A rare decision has small gaps, which would raise the multipliers slowly.
        self.unit = max(2 * base_rate * (1 - base_rate), 0.02)

    def penalty(self, values: Any, shares: Any) -> Any:
        return ops.sum(self.gap_weights() * self._shortfalls(ops.cast(values, "float32"), shares))

    def reweigh(self, values: Any, shares: Any) -> None:
        excess = self._shortfalls(self.decisions(ops.cast(values, "float32")), shares) - self.limits
        self.raise_multipliers(excess, self.proportions.sum(axis=0, keepdims=True))

    def _shortfalls(self, chances: Any, shares: Any) -> Any:
        sizes = self.proportions.sum(axis=0, keepdims=True)
        rates = _means(chances, shares) * (self.proportions / sizes)[..., None]
        rates = ops.sum(rates, axis=0, keepdims=True)
        rates = ops.concatenate([1 - rates, rates], -1) if rates.shape[-1] == 1 else rates
        rates = rates[..., self.favourable, None]
        return self.ratio * rates[:, :, None] - rates[:, None]

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("ratio", "favourable", "base_rate")}
        return {**super().get_config(), **own}


@keras.saving.register_keras_serializable("fairgan_keras")
class DistanceConstraint(Constraint):
    """Bounds the Wasserstein distance between the groups' scores, and so the gap at any cut-off.

    For one number no critic network is needed. The distance is the area between the two
    distribution functions, each strip of it signed by which lies higher. The signs are learnt
    over many batches: a single one shows a distance even between equal groups, and the network
    would shrink its scores to be rid of it.

    With `standardized`, the distance is in the outputs' own standard deviations. Without, the
    outputs are probabilities.
    """

    def __init__(self, *args: Any, standardized: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.standardized = standardized
        if standardized:
            # The loss is a mean over the outputs, so each of several yields more easily.
            self.unit = 8.0 * self.slack.shape[-1]
        shape = (*self.limits.shape, _CUT_OFFS)
        self.slopes = self.add_weight(shape, "zeros", trainable=False)
        self.recent_heights = self.add_weight(shape, "zeros", trainable=False)

    def penalty(self, values: Any, shares: Any) -> Any:
        # Each pair is here twice.
        return ops.sum(self.gap_weights() * self._distances(values, shares)) / 2

    def reweigh(self, values: Any, shares: Any) -> None:
        self.raise_multipliers(self._distances(values, shares) - self.limits, self.proportions)

    def ascend(self, values: Any, shares: Any) -> None:
        areas, widths = self._areas(values, shares)
        heights = areas / widths
        rise = _SLOPE_GAIN * self.slowing(self.step.value - 1) * heights
        self.slopes.assign(ops.clip(self.slopes.value + rise, -1, 1))
        self.recent_heights.assign(0.9 * self.recent_heights.value + 0.1 * heights)

    def _distances(self, values: Any, shares: Any) -> Any:
        slopes = ops.clip(self.slopes.value + _SLOPE_STIFFNESS * self.recent_heights.value, -1, 1)
        return ops.sum(slopes * self._areas(values, shares)[0], axis=-1)

    def _areas(self, values: Any, shares: Any) -> tuple[Any, Any]:
        values = ops.cast(values, "float32")
        edges = np.linspace(*((-4, 4) if self.standardized else (0, 1)), _CUT_OFFS + 1, dtype="f")
        widths = np.diff(edges)
        if self.standardized:
            weights = (shares * self.proportions[..., None])[..., None]
            values -= ops.sum(weights * values, axis=(0, 1, 2))
            values *= ops.rsqrt(ops.sum(weights * values**2, axis=(0, 1, 2)) + 1e-8)
        # The mean of a ramp is the area under the survival function between two edges.
        floors, ceilings = np.r_[-1e9, 0 * widths[1:]], np.r_[widths[:-1], 1e9]
        ramps = ops.clip(values[..., None] - edges[:-1], floors.astype("f"), ceilings.astype("f"))
        return _differences(_means(ramps, shares)), widths

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "standardized": self.standardized}


@keras.saving.register_keras_serializable("fairgan_keras")
class AllOf(keras.Layer):
    """Several constraints at once."""

    def __init__(self, constraints: list[Constraint], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.constraints = constraints

    def penalty(self, values: Any, shares: Any) -> Any:
        return sum(constraint.penalty(values, shares) for constraint in self.constraints)

    def reweigh(self, values: Any, shares: Any) -> None:
        for constraint in self.constraints:
            constraint.reweigh(values, shares)

    def ascend(self, values: Any, shares: Any) -> None:
        for constraint in self.constraints:
            constraint.ascend(values, shares)

    def get_config(self) -> dict[str, Any]:
        constraints = keras.saving.serialize_keras_object(list(self.constraints))
        return {**super().get_config(), "constraints": constraints}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "AllOf":
        return cls(**keras.saving.deserialize_keras_object(config))


def _means(values: Any, shares: Any) -> Any:
    return ops.sum(values * ops.reshape(shares, (*shares.shape, *[1] * (values.ndim - 3))), axis=2)


def _differences(by_group: Any) -> Any:
    """Group i's less group j's, with i and j on the second and third axes."""
    return by_group[:, :, None] - by_group[:, None]
