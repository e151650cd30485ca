"""What Keras asks of Algorithms 1 and 2 beside their step: building, compiling and saving."""

import math
from typing import Any, NamedTuple, Self

import keras
from keras import ops
from keras.saving import deserialize_keras_object, serialize_keras_object

from fairgan_keras.training import backend
from fairgan_keras.training.batches import Batch
from fairgan_keras.training.building import fresh_copy
from fairgan_keras.training.constraints import Constraint
from fairgan_keras.training.divergences import Divergence
from fairgan_keras.training.opponents import Critics, Opponent


class Terms(NamedTuple):
    """What the predictor's step computed."""

    loss: Any
    penalty: Any
    prediction: Any
    representation: Any = None


class PenalizedModel(keras.Model):
    """A network and its opponent: a constraint, or copies of a divergence."""

    def __init__(
        self,
        divergence: Divergence | Constraint | None,
        penalty_weight: float,
        num_strata: int,
        num_groups: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        _refuse_float16(self)
        if not 0 <= penalty_weight < math.inf or num_groups < 2:
            raise ValueError(
                "penalty_weight must be zero or more, and num_groups at least 2; "
                f"got {penalty_weight} and {num_groups}."
            )
        self.num_strata, self.num_groups = num_strata, num_groups
        pairs = num_strata * math.comb(num_groups, 2) if isinstance(divergence, Divergence) else 1
        # Saved models hold a constraint under this name too.
        self.divergences: list[Any] = []
        if divergence is not None:
            self.divergences = [divergence, *(fresh_copy(divergence) for _ in range(pairs - 1))]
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

    @property
    def opponent(self) -> Opponent:
        if all(isinstance(each, Divergence) for each in self.divergences):
            return Critics(self, self.divergences)
        return self.divergences[0]

    def call(self, inputs: Any, training: bool = False) -> Any:
        values = _without_draws(inputs)
        for network in self.networks:
            values = network(values, training=training)
        return values

    def build(self, input_shape: Any) -> None:
        _refuse_float16(self)
        first, *rest = self.networks
        values = first(keras.tree.map_shape_structure(_placeholder, _without_draws(input_shape)))
        for divergence in self.divergences:
            if not divergence.built:
                divergence.build(values.shape)
        for network in rest:
            values = network(values)
        self._build_optimizers()

    def build_if_shape_is_known(self) -> None:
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
        # Callbacks that restore weights need them to exist before the first step.
        spec = getattr(x, "element_spec", None)
        if not self.built and isinstance(spec, tuple) and _is_draws(spec[0]):
            self._build_for(spec[0])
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
            self._build_for(draws)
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
        return Batch(y, sample_weight, **draws)

    def ascend_on(self, outputs: Any, batch: Batch) -> None:
        """The opponent's steps on a shared draw.

        They follow the predictor's. Had a critic seen the draw before, the penalty would measure
        its sampling noise, and the predictor would blur to lower it.
        """
        opponent, by_cell = self.opponent, batch.by_cell(outputs)
        if self.critic_variables:
            shares = batch.critic_shares
            backend.repeat(self, shares.shape[0], lambda j: opponent.ascend(by_cell, shares[j]))
        else:
            opponent.ascend(by_cell, batch.unseen_shares)

    def logs(self, terms: Terms, batch: Batch) -> dict[str, Any]:
        next(metric for metric in self.metrics if metric.name == "loss").update_state(terms.loss)
        self.penalty_tracker.update_state(terms.penalty)
        return self.compute_metrics(batch.inputs, batch.y, terms.prediction, batch.sample_weight)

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

    def _build_for(self, draws: dict[str, Any]) -> None:
        self.build(keras.tree.map_structure(lambda x: tuple(x.shape), draws["inputs"]))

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


def _refuse_float16(layer: keras.Layer) -> None:
    if layer.compute_dtype == "float16":
        raise ValueError(
            f"{layer.name!r} computes in float16, which would lose the penalty's small gradients. "
            "Use mixed_bfloat16 or float32."
        )
    for part in getattr(layer, "layers", ()):
        _refuse_float16(part)


def _is_draws(inputs: Any) -> bool:
    return isinstance(inputs, dict) and {"inputs", "shares"} <= inputs.keys()


def _without_draws(inputs: Any) -> Any:
    return inputs["inputs"] if _is_draws(inputs) else inputs


def _placeholder(shape: tuple[int | None, ...]) -> keras.KerasTensor:
    return keras.KerasTensor((None, *shape[1:]))
