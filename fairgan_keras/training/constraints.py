"""Penalties that find their own weight, so that a gap ends at its limit.

Each holds a Lagrange multiplier for every two groups, which rises while their gap is over the
limit and falls while it is under. A constraint is an `Opponent`, as the critics are: `values` has
shape (strata, groups, rows, outputs), and `shares` (strata, groups, rows). Where all the cells
weigh the same rows, `values` has shape (1, 1, rows, outputs).
"""

from typing import Any, Self

import keras
import numpy as np
from keras import ops
from numpy.typing import ArrayLike

from fairgan_keras.networks.settings import Settings
from fairgan_keras.training.batches import MemberShares

# A limit this wide bounds nothing.
NO_LIMIT = 1e3
# Past this, a constraint that cannot be met would only drown the loss.
_LARGEST_MULTIPLIER = 20.0
# A *push* is a multiplier over its group's share of the rows. A group that the network can tell
# apart needs one of about 2. One that it can hardly sense needs far more, and so rises faster.
_EASY_PUSH, _HARD_PUSH = 3.0, 12.0
_MOST_NOISE_ALLOWED = 1.5
_STRIPS = 32
_SLOPE_GAIN, _SLOPE_STIFFNESS = 0.15, 8.0
_CUT_OFF_GAIN = 0.05


class Constraint(keras.Layer):
    """What stands in a divergence's place when a limit is given, and not λ."""

    # The parts of its configuration that reach a step through variables alone.
    held: tuple[str, ...] = ()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"name": type(self).__name__, **kwargs})

    def _zeros(self, name: str, shape: tuple[int, ...]) -> keras.Variable:
        return self.add_weight(shape, "zeros", trainable=False, name=name)

    def build(self, value_shape: Any) -> None:
        """Its variables do not depend on the network."""

    @property
    def design(self) -> tuple[Any, ...]:
        """Equal for two constraints whose steps differ in nothing but their variables."""
        config = self.get_config()
        return type(self), repr([config[x] for x in config if x not in ("name", *self.held)])

    def penalty(self, values: Any, shares: Any) -> Any:
        """The gaps, each weighed by its multiplier."""
        raise NotImplementedError

    def ascend(self, values: Any, shares: Any) -> None:
        """One step of the multipliers."""
        raise NotImplementedError

    def is_met(self, values: Any, shares: Any) -> bool:
        """Whether no gap is further over its limit than is tolerated."""
        raise NotImplementedError

    def rewind(self, step: int) -> None:
        """Keep the multipliers, and let them move again as fast as they did at this step."""
        raise NotImplementedError


class GapConstraint(Constraint):
    """Bounds a gap between every two groups in every stratum.

    Args:
        slack: Of shape (strata, groups, outputs): two groups may differ by the sum of theirs.
            Or each pair's own limit, of shape (strata, groups, groups, outputs).
        proportions: Each cell's share of all rows, of shape (strata, groups).
        steps: The length of the fit. The multipliers slow down along a cosine, as the network's
            learning rate must: if only the network slowed, they would overshoot.
        threshold: The cut-off of a single output. Of several, the largest is the decision.
        tolerance: How far over its limit a gap may end, for `is_met`.
        noise: What a limit gives way by under a hard push, since a small group's gap may be
            sampling noise that no network can remove.
        hardest: The hardest push for each gap. Few rows can teach a network only so much.
        members: Each member of a cross-fitted network has multipliers of its own. They lie
            side by side on the last axis.
    """

    # How fast the multipliers rise, and how hard a gap is pushed on before they have.
    gain, stiffness = 0.4, 15.0
    held: tuple[str, ...] = ("slack", "proportions", "tolerance", "noise", "hardest")

    def __init__(
        self,
        slack: ArrayLike,
        proportions: ArrayLike,
        steps: int,
        threshold: float = 0.5,
        tolerance: ArrayLike = 0.0,
        noise: ArrayLike = 0.0,
        hardest: ArrayLike = 1e6,
        members: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.slack, self.tolerance = np.asarray(slack, "float32"), np.asarray(tolerance, "float32")
        self.proportions, self.threshold = np.asarray(proportions, "float32"), threshold
        self.steps, self.slowing = steps, keras.optimizers.schedules.CosineDecay(1.0, steps)
        self.step = self._zeros("step", ())
        by_pair = self.slack.ndim == 4
        limits = self.slack if by_pair else self.slack[:, :, None] + self.slack[:, None]
        self.noise, self.hardest = np.asarray(noise, "float32"), np.asarray(hardest, "float32")
        self.members, self.limits = members, np.tile(limits, members)
        self.multipliers = self._zeros("multipliers", self.limits.shape)
        self.recent_excess = self._zeros("recent_excess", self.limits.shape)
        noise, pairs, unit = self._for_each_member(self.noise), self._pair_sizes(), self._unit()
        self.settings = Settings(
            f"{self.name}_settings",
            limits=self.limits,
            tolerance=self.tolerance,
            noise=noise,
            push_scale=1 / _HARD_PUSH / self._sizes(),
            # A gap that may be mere noise is not chased any faster.
            haste=(noise == 0) / _EASY_PUSH / unit,
            least_pace=pairs / unit,
            ceilings=np.minimum(self._for_each_member(self.hardest) * pairs, _LARGEST_MULTIPLIER),
        )

    def gaps(self, values: Any, shares: Any) -> Any:
        """Group i's figure less group j's, in the shape of `limits`."""
        raise NotImplementedError

    def excess(self, values: Any, shares: Any) -> Any:
        """The multipliers follow the hard decisions, and the network descends the probabilities.

        With cross-entropy, the best such network cuts where the best fair classifier does.
        """
        if values.shape[-1] == 1:
            decisions = ops.cast(values > self.threshold, "float32")
        else:
            decisions = ops.one_hot(ops.argmax(values, axis=-1), values.shape[-1])
        return self.gaps(decisions, shares) - self._limits_now()

    def penalty(self, values: Any, shares: Any) -> Any:
        # As in an augmented Lagrangian, the recent excess adds to the multiplier. That damps the
        # swings that the network's slow answer would cause.
        weights = ops.relu(self.multipliers.value + self.stiffness * self.recent_excess.value)
        return ops.sum(weights * self.gaps(ops.cast(values, "float32"), shares)) / self.members

    def ascend(self, values: Any, shares: Any) -> None:
        multipliers = self.multipliers.value
        pace = ops.maximum(multipliers * self.settings["haste"], self.settings["least_pace"])
        excess = self.excess(ops.cast(values, "float32"), shares) * pace
        raised = multipliers + self.gain * self.slowing(self.step.value) * excess
        self.multipliers.assign(ops.minimum(ops.relu(raised), self.settings["ceilings"]))
        self.recent_excess.assign(0.9 * self.recent_excess.value + 0.1 * excess)
        self.step.assign(self.step.value + 1)

    def is_met(self, values: Any, shares: Any) -> bool:
        ceilings, tolerance = (np.asarray(self.settings[x]) for x in ("ceilings", "tolerance"))
        can_rise = self.multipliers.numpy() < 0.9 * ceilings
        excess = np.asarray(self.excess(values, shares)) * can_rise
        return bool(np.all(np.mean(np.split(excess, self.members, -1), axis=0) <= tolerance))

    def rewind(self, step: int) -> None:
        self.step.assign(step)

    def _means(self, values: Any, shares: Any) -> Any:
        means = _means(values, shares)
        alike = self.members > 1 and not isinstance(shares, MemberShares)
        return ops.concatenate([means] * self.members, axis=2) if alike else means

    def _limits_now(self) -> Any:
        multipliers = self.multipliers.value
        net = ops.sum(multipliers, axis=2) - ops.sum(multipliers, axis=1)
        pushes = ops.square(net * self.settings["push_scale"])
        pushes = ops.minimum(ops.maximum(pushes[:, :, None], pushes[:, None]), _MOST_NOISE_ALLOWED)
        return pushes * self.settings["noise"] + self.settings["limits"]

    def _unit(self) -> float:
        """What a gap of this size counts as."""
        return 1.0

    def _for_each_member(self, setting: Any) -> Any:
        return np.tile(setting, self.members) if setting.ndim else setting

    def _sizes(self) -> Any:
        sizes = self.proportions[..., None] + 1e-9
        return sizes.sum(axis=0, keepdims=True) if len(self.limits) == 1 else sizes

    def _pair_sizes(self) -> Any:
        """A multiplier moves a small group's rate further than a large one's."""
        sizes = self._sizes()
        others = ~np.eye(sizes.shape[1], dtype=bool)[..., None]
        partners = np.sum(others & (self.limits < NO_LIMIT), axis=2, keepdims=True).clip(min=1)
        return np.float32(1 / (1 / sizes[:, :, None] + 1 / sizes[:, None]) / partners**0.5)

    def get_config(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in GapConstraint.held}
        numbers = {name: getattr(self, name) for name in ("steps", "threshold", "members")}
        return {**super().get_config(), **arrays, **numbers}


@keras.saving.register_keras_serializable("fairgan_keras")
class RateConstraint(GapConstraint):
    """Bounds the differences between the groups' rates of each decision."""

    def _unit(self) -> float:
        # The classes' constraints pull against each other, and so need larger multipliers.
        return 1.0 if len(self.slack) == 1 else 0.5

    def gaps(self, values: Any, shares: Any) -> Any:
        return _differences(self._means(values, shares))


@keras.saving.register_keras_serializable("fairgan_keras")
class RatioConstraint(GapConstraint):
    """Keeps each group's rate of the favourable decision above `ratio` times any other's.

    The rates are over all strata together, so `slack` has one stratum and one output. `ratio` is
    a number, or one for each pair. `favourable` is the class's number, and `base_rate` about the
    share who get it.
    """

    held = (*GapConstraint.held, "ratio", "base_rate")

    def __init__(
        self, *args: Any, ratio: ArrayLike, favourable: int, base_rate: float, **kwargs: Any
    ) -> None:
        self.favourable, self.base_rate = favourable, base_rate
        super().__init__(*args, **kwargs)
        self.ratio = np.asarray(ratio, "float32")
        strata = self.proportions / (self.proportions.sum(axis=0) + 1e-12)
        self.settings.hold(ratio=self.ratio, strata=strata[..., None])

    def _unit(self) -> float:
        # A rare decision has small gaps, which would raise the multipliers slowly. But many
        # rows then lie close to the cut-off, and much faster multipliers would swing.
        return max(2 * self.base_rate * (1 - self.base_rate), 0.35)

    def gaps(self, values: Any, shares: Any) -> Any:
        rates = ops.sum(
            self._means(values, shares) * self.settings["strata"], axis=0, keepdims=True
        )
        if values.shape[-1] > 1:
            rates = rates[..., self.favourable :: values.shape[-1]]
        elif self.favourable == 0:
            rates = 1 - rates
        return rates[:, :, None] * self.settings["ratio"] - rates[:, None]

    def get_config(self) -> dict[str, Any]:
        own = {"favourable": self.favourable, "base_rate": self.base_rate}
        return {**super().get_config(), **own, "ratio": self.ratio.tolist()}


@keras.saving.register_keras_serializable("fairgan_keras")
class DistanceConstraint(GapConstraint):
    """Bounds the Wasserstein distance between the groups' scores: the mean gap over all cut-offs.

    For one number no critic network is needed. The distance is the area between the two
    distribution functions, each strip of it signed by which lies higher. The signs are learnt
    over many batches: a single one shows a distance even between equal groups, and the network
    would shrink its scores to be rid of it.

    With `standardized`, the distance is in the outputs' own standard deviations. Without, the
    outputs are probabilities.
    """

    def __init__(self, *args: Any, standardized: bool = False, **kwargs: Any) -> None:
        self.standardized = standardized
        super().__init__(*args, **kwargs)
        self.settings.hold(sizes=self.proportions / self.proportions.sum() / self.members)
        self.edges = np.linspace(*((-4, 4) if standardized else (0, 1)), _STRIPS + 1, dtype="f")
        shape = (*self.limits.shape, _STRIPS)
        self.slopes = self._zeros("slopes", shape)
        self.recent_heights = self._zeros("recent_heights", shape)

    def _unit(self) -> float:
        # The loss is a mean over the outputs, so each of several yields more easily.
        return 8.0 * self.slack.shape[-1] if self.standardized else 1.0

    def gaps(self, values: Any, shares: Any) -> Any:
        slopes = ops.clip(self.slopes.value + _SLOPE_STIFFNESS * self.recent_heights.value, -1, 1)
        return ops.sum(slopes * self._areas(values, shares), axis=-1)

    def excess(self, values: Any, shares: Any) -> Any:
        return self.gaps(values, shares) - self._limits_now()

    def penalty(self, values: Any, shares: Any) -> Any:
        # Each pair is here twice.
        return super().penalty(values, shares) / 2

    def ascend(self, values: Any, shares: Any) -> None:
        heights = self._areas(ops.cast(values, "float32"), shares) / np.diff(self.edges)
        rise = _SLOPE_GAIN * self.slowing(self.step.value) * heights
        super().ascend(values, shares)
        self.slopes.assign(ops.clip(self.slopes.value + rise, -1, 1))
        self.recent_heights.assign(0.9 * self.recent_heights.value + 0.1 * heights)

    def _areas(self, values: Any, shares: Any) -> Any:
        if self.standardized:
            sizes = self.settings["sizes"][..., None, None]

            def overall(figures: Any) -> Any:
                means = ops.reshape(
                    self._means(figures, shares), (*sizes.shape[:2], self.members, -1)
                )
                return ops.sum(sizes * means, axis=(0, 1, 2))

            values -= overall(values)
            values *= ops.rsqrt(ops.relu(overall(values**2)) + 1e-8)
        # The mean of a ramp is the area under the survival function between two edges.
        widths = np.diff(self.edges)
        floors, ceilings = np.r_[-1e9, 0 * widths[1:]], np.r_[widths[:-1], 1e9]
        ramps = values[..., None] - self.edges[:-1]
        ramps = ops.clip(ramps, floors.astype("f"), ceilings.astype("f"))
        return _differences(self._means(ramps, shares))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "standardized": self.standardized}


@keras.saving.register_keras_serializable("fairgan_keras")
class AllOf(Constraint):
    """Several constraints at once."""

    held: tuple[str, ...] = ("constraints",)

    def __init__(self, constraints: list[Constraint], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.constraints = constraints

    @property
    def design(self) -> tuple[Any, ...]:
        return super().design, *(each.design for each in self.constraints)

    def penalty(self, values: Any, shares: Any) -> Any:
        return sum((each.penalty(values, shares) for each in self.constraints), ops.zeros(()))

    def ascend(self, values: Any, shares: Any) -> None:
        for constraint in self.constraints:
            constraint.ascend(values, shares)

    def is_met(self, values: Any, shares: Any) -> bool:
        return all(constraint.is_met(values, shares) for constraint in self.constraints)

    def rewind(self, step: int) -> None:
        for constraint in self.constraints:
            constraint.rewind(step)

    def get_config(self) -> dict[str, Any]:
        constraints = keras.saving.serialize_keras_object(list(self.constraints))
        return {**super().get_config(), "constraints": constraints}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))


@keras.saving.register_keras_serializable("fairgan_keras")
class AtCutOff(AllOf):
    """Constraints that work on the rows near one probability's cut-off.

    They see its log-odds measured from the cut-off, and doubled. Pushed on the probability
    itself, a group with a rare outcome would be lifted whole to the cut-off, and lose its order.

    Args:
        threshold: The cut-off, or with `rate` its first value.
        rate: The share of all rows that must lie above it. The cut-off then follows the scores.
        everyone: With `rate`, each stratum's share of the rows. The last group must hold them all.
    """

    held = (*AllOf.held, "threshold", "everyone")

    def __init__(
        self,
        constraints: list[Constraint],
        threshold: float,
        rate: float | None = None,
        everyone: ArrayLike = (1.0,),
        **kwargs: Any,
    ) -> None:
        super().__init__(constraints, **kwargs)
        self.threshold, self.rate, self.everyone = threshold, rate, np.asarray(everyone, "float32")
        start = keras.initializers.Constant(float(np.log(threshold / (1 - threshold))))
        self.log_odds = self.add_weight(
            (), start, dtype="float32", trainable=False, autocast=False, name="log_odds"
        )
        self.settings = Settings(f"{self.name}_settings", everyone=self.everyone)

    def penalty(self, values: Any, shares: Any) -> Any:
        # The further the cut-off is from a half, the more easily the log-odds near it yield.
        scale = ops.sqrt(ops.sigmoid(self.log_odds.value) * ops.sigmoid(-self.log_odds.value))
        return scale * super().penalty(self._shifted(values), shares)

    def ascend(self, values: Any, shares: Any) -> None:
        values = self._shifted(values)
        super().ascend(values, shares)
        if self.rate is not None:
            rates = ops.mean(_means(ops.cast(values > 0.5, "float32"), shares)[:, -1], axis=-1)
            selected = ops.sum(rates * self.settings["everyone"])
            excess = (selected - self.rate) / (self.rate * (1 - self.rate))
            self.log_odds.assign(self.log_odds.value + _CUT_OFF_GAIN * ops.clip(excess, -2, 2))

    def is_met(self, values: Any, shares: Any) -> bool:
        return super().is_met(self._shifted(values), shares)

    def _shifted(self, values: Any) -> Any:
        values = ops.cast(values, "float32")
        above, below = ops.square(values), ops.square((1 - values) * ops.exp(self.log_odds.value))
        return above / (above + below)

    def get_config(self) -> dict[str, Any]:
        own = {"threshold": self.threshold, "rate": self.rate, "everyone": self.everyone.tolist()}
        return {**super().get_config(), **own}


def _means(values: Any, shares: Any) -> Any:
    if isinstance(shares, MemberShares):
        values, shares = shares.merge(values), shares.shares
    if values.shape[1] > 1:
        spread = ops.reshape(shares, (*shares.shape, *[1] * (len(values.shape) - 3)))
        return ops.sum(values * spread, axis=2)
    rows = shares.shape[2]
    means = ops.matmul(ops.reshape(shares, (-1, rows)), ops.reshape(values, (rows, -1)))
    return ops.reshape(means, (*shares.shape[:2], *values.shape[3:]))


def _differences(by_group: Any) -> Any:
    """Group i's less group j's, with i and j on the second and third axes."""
    return by_group[:, :, None] - by_group[:, None]
