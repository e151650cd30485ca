"""What Algorithms 1 and 2 share: the critics, their loop, and the penalised descent."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple, Self

import keras
from keras import ops
from keras.saving import deserialize_keras_object, serialize_keras_object

from fairgan_keras.training import backend
from fairgan_keras.training.building import fresh_copy
from fairgan_keras.training.divergences import Divergence

Draws = dict[str, Any]


class Batch(NamedTuple):
    draws: Draws
    y: Any
    sample_weight: Any


class Outputs(NamedTuple):
    """What the loss is taken on, and what the critics judge."""

    prediction: Any
    judged: Any


class PenalizedModel(keras.Model):
    """A network, with a copy of the divergence for every two groups in every stratum.

    The penalty sums over the strata, as equation 5 does, and averages over the pairs of groups,
    so that λ means the same however many groups there are.
    """

    def __init__(
        self,
        divergence: Divergence | None,
        penalty_weight: float,
        num_strata: int,
        num_groups: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if self.dtype_policy.compute_dtype == "float16":
            raise ValueError("float16 would lose the critics' gradients. Use mixed_bfloat16.")
        if not 0 <= penalty_weight < math.inf or num_groups < 2:
            raise ValueError(
                "penalty_weight must be zero or more, and num_groups at least 2; "
                f"got {penalty_weight} and {num_groups}."
            )
        self.num_strata, self.num_groups = num_strata, num_groups
        self.divergences = []
        if divergence is not None:
            copies = num_strata * math.comb(num_groups, 2) - 1 if divergence.pairwise else 0
            self.divergences = [divergence, *(fresh_copy(divergence) for _ in range(copies))]
        # A variable, so that a new λ needs no new compilation.
        self.penalty_weight = self.add_weight(
            shape=(),
            initializer=keras.initializers.Constant(penalty_weight),
            trainable=False,
            autocast=False,
            name="penalty_weight",
        )
        self.penalty_tracker = keras.metrics.Mean(name="penalty")
        self.critic_optimizer: Any = None

    @property
    def networks(self) -> list[keras.Model]:
        """The predictor's parts, in order. The critics look at the output of the first."""
        raise NotImplementedError

    def call(self, inputs: Any, training: bool = False) -> Any:
        values = _without_draws(inputs)
        for network in self.networks:
            values = network(values, training=training)
        return values

    def build(self, input_shape: Any) -> None:
        first, *rest = self.networks
        values = first(keras.tree.map_shape_structure(_placeholder, _without_draws(input_shape)))
        for divergence in self.divergences:
            if not divergence.built:
                divergence.build(values.shape)
        for network in rest:
            values = network(values)
        self._build_optimizers()

    def build_if_shape_is_known(self) -> None:
        """Callbacks that restore weights need them to exist before the first step."""
        if getattr(self.networks[0], "inputs", None):
            self.build(self.networks[0].input_shape)

    def compile(
        self,
        optimizer: Any = "adam",
        loss: Any = None,
        *,
        critic_optimizer: Any = None,
        **kwargs: Any,
    ) -> None:
        """As Keras' `compile`. The critics get a copy of `optimizer` unless given their own."""
        # XLA fuses the many tiny operations of dense layers, but its CPU convolutions are slow.
        dense = self.built and all(weight.ndim <= 2 for weight in self.weights)
        if dense and not kwargs.get("run_eagerly"):
            kwargs.setdefault("jit_compile", True)
        super().compile(optimizer=optimizer, loss=loss, **kwargs)
        self.critic_optimizer = (
            keras.optimizers.get(critic_optimizer)
            if critic_optimizer
            else fresh_copy(self.optimizer)
        )
        if self.built:
            self._build_optimizers()

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras' `fit`, on `group_batches(X, y, s)`, whose draws need no shuffling."""
        backend.prepare_to_fit(self, x)
        return super().fit(x, *args, **{"shuffle": False, **kwargs})

    @property
    def predictor_variables(self) -> list[keras.Variable]:
        return [variable for network in self.networks for variable in network.trainable_variables]

    @property
    def critic_variables(self) -> list[keras.Variable]:
        return [variable for each in self.divergences for variable in each.trainable_variables]

    @property
    def non_trainable_variables(self) -> list[keras.Variable]:
        # JAX carries one optimiser from step to step. The second travels with this list.
        extra = self.critic_optimizer.variables if self.critic_optimizer else []
        return super().non_trainable_variables + extra

    def unpack(self, data: Any) -> Batch:
        """Check that a batch comes from `group_batches` and suits this model."""
        draws, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        if not _is_draws(draws):
            raise ValueError("Train this model with `model.fit(group_batches(X, y, s))`.")
        if not self.built:
            self.build(keras.tree.map_structure(lambda x: tuple(x.shape), draws["inputs"]))
        strata, groups = draws["shares"].shape[:2]
        if self.divergences and groups != self.num_groups:
            raise ValueError(f"The data has {groups} groups, but num_groups={self.num_groups}.")
        if self.divergences and strata != self.num_strata:
            raise ValueError(
                f"The batches compare the groups within {strata} set(s) of rows, and this "
                f"{type(self).__name__} within {self.num_strata}. EqualizedOddsModel, and it "
                "alone, takes group_batches(criterion='equalized_odds') and the right num_classes."
            )
        if self.critic_variables and "critic_shares" not in draws:
            raise ValueError("This model has a critic, so critic_steps must be at least 1.")
        return Batch(draws, y, sample_weight)

    def train_critics(self, network: keras.Model, draws: Draws) -> None:
        """Make n_w steps for every critic, each on `network`'s output for fresh draws."""
        if "critic_inputs" not in draws:
            return

        def fresh_values(step: Any) -> Any:
            inputs = keras.tree.map_structure(
                lambda x: ops.reshape(x[step], (-1, *x.shape[4:])), draws["critic_inputs"]
            )
            # Not in training mode: batch normalisation would then use the statistics of this
            # even mix of the groups, and write them into the network.
            values = network(inputs, training=False)
            return ops.reshape(values, (*draws["critic_shares"].shape[1:], *values.shape[1:]))

        self._ascend(fresh_values, draws["critic_shares"])

    def descend(self, forward: Callable[[], Outputs], batch: Batch) -> dict[str, Any]:
        """Make the predictor's step on loss(prediction) + λ·divergence(judged)."""
        draws, y, sample_weight = batch

        def objective() -> tuple[Any, Any]:
            prediction, judged = forward()
            loss = self.compute_loss(draws["inputs"], y, prediction, sample_weight)
            by_cell = ops.take(judged, draws["rows"], axis=0)
            if self.divergences and not self.divergences[0].pairwise:
                penalty = self.divergences[0].penalty(by_cell, draws["shares"])
            else:
                penalty = self._summed("penalty", by_cell, draws["shares"])
                penalty /= math.comb(self.num_groups, 2)
            total = loss + self.penalty_weight * penalty
            return total, (prediction, by_cell, loss, penalty)

        variables = self.predictor_variables
        gradients, extras = backend.gradients(self, objective, variables)
        self.optimizer.apply(gradients, variables)

        prediction, by_cell, loss, penalty = extras
        if "critic_shares" in draws and "critic_inputs" not in draws:
            # A shared draw. The critics learn from it only now: had they seen it before, the
            # penalty would measure its sampling noise, and the predictor would blur to lower it.
            self._ascend(lambda step: by_cell, draws["critic_shares"])

        next(metric for metric in self.metrics if metric.name == "loss").update_state(loss)
        self.penalty_tracker.update_state(penalty)
        return self.compute_metrics(draws["inputs"], y, prediction, sample_weight)

    def test_step(self, *args: Any) -> Any:
        """As Keras' own, without the penalty: test data does not say who is in which group."""
        result = super().test_step(*args)
        (result[0] if isinstance(result, tuple) else result).pop("penalty")
        return result

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        # A loss on images has a value per pixel, over which Keras does not spread row weights.
        if sample_weight is not None and len(sample_weight.shape) == 1 and len(y_pred.shape) > 2:
            loss = keras.losses.get(self.loss)
            rank = len(getattr(loss, "call", loss)(ops.cast(y, y_pred.dtype), y_pred).shape)
            sample_weight = ops.reshape(sample_weight, (-1,) + (1,) * (rank - 1))
        return super().compute_loss(x, y, y_pred, sample_weight, training)

    def _ascend(self, values_at: Callable[[Any], Any], shares: Any) -> None:
        variables = self.critic_variables
        if not variables:
            return

        def critic_step(step: Any) -> None:
            values = values_at(step)
            # The critics share no weights, so a step on their sum is a step for each.
            gradients, _ = backend.gradients(
                self, lambda: (self._summed("critic_loss", values, shares[step]), ()), variables
            )
            self.critic_optimizer.apply(gradients, variables)

        backend.repeat(self, shares.shape[0], critic_step)

    def _summed(self, term: str, values: Any, shares: Any) -> Any:
        pairs = list(combinations(range(self.num_groups), 2))
        total = ops.zeros((), "float32")
        for index, divergence in enumerate(self.divergences):
            stratum, pair = index // len(pairs), pairs[index % len(pairs)]
            its_values = ops.stack([values[stratum, group] for group in pair])
            its_shares = ops.stack([shares[stratum, group] for group in pair])
            # Each group's shares sum to 1, or to 0 if it is missing. Then there is no gap.
            both_present = ops.prod(ops.sum(its_shares, axis=1))
            total += getattr(divergence, term)(its_values, its_shares * both_present)
        return total

    def _build_optimizers(self) -> None:
        if self.critic_optimizer is None:
            return
        for optimizer, variables in (
            (self.optimizer, self.trainable_variables),
            (self.critic_optimizer, self.critic_variables),
        ):
            if not optimizer.built:
                optimizer.build(variables)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "dtype": keras.dtype_policies.serialize(self.dtype_policy),
            "divergence": serialize_keras_object(next(iter(self.divergences), None)),
            "penalty_weight": float(self.penalty_weight.numpy()),
            "num_groups": self.num_groups,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**deserialize_keras_object(config))

    def get_compile_config(self) -> dict[str, Any]:
        critic_optimizer = serialize_keras_object(self.critic_optimizer)
        config = super().get_compile_config()
        return config and {**config, "critic_optimizer": critic_optimizer}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**deserialize_keras_object(config))


def _is_draws(inputs: Any) -> bool:
    return isinstance(inputs, dict) and {"inputs", "rows", "shares"} <= inputs.keys()


def _without_draws(inputs: Any) -> Any:
    return inputs["inputs"] if _is_draws(inputs) else inputs


def _placeholder(shape: tuple[int | None, ...]) -> keras.KerasTensor:
    return keras.KerasTensor((None, *shape[1:]))
