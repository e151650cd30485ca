"""Algorithms 1 and 2 of "Fairness with Wasserstein Adversarial Networks".

Both printed algorithms leave λ out of the predictor's gradient. It is here, as in equations 4
and 5.
"""

from typing import Any

import keras
from keras.saving import serialize_keras_object

from fairgan_keras.training import backend
from fairgan_keras.training.constraints import Constraint
from fairgan_keras.training.divergences import Divergence
from fairgan_keras.training.penalized_model import PenalizedModel, Terms


@keras.saving.register_keras_serializable("fairgan_keras")
class DemographicParityModel(PenalizedModel):
    """Algorithm 1: minimise E[l(F(X), Y)] + λ·W(L₀(F(X)), L₁(F(X))), which is equation 4.

    Train it with `fit(group_batches(X, y, s))`. For equal opportunity, add
    `criterion="equal_opportunity"` there: the critic then sees the favourable class only.

    Args:
        predictor: The network F, with a scalar or a vector output.
        divergence: What stands for W: `Wasserstein()`, `Jensen()` or `ExactWasserstein()`.
            `None` gives the unconstrained classifier. A `Constraint` finds its own weight.
        penalty_weight: λ.
        num_groups: How many groups there are. Every two get a critic of their own.

    Example:
        >>> model = DemographicParityModel(network, Wasserstein(), penalty_weight=0.9)
        >>> model.compile("adam", "binary_crossentropy")
        >>> model.fit(group_batches(X, y, s), epochs=6)
    """

    def __init__(
        self,
        predictor: keras.Model,
        divergence: Divergence | Constraint | None,
        penalty_weight: float = 1.0,
        *,
        num_groups: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(divergence, penalty_weight, 1, num_groups, **kwargs)
        self.predictor = predictor
        self.build_if_shape_is_known()

    @property
    def networks(self) -> list[keras.Model]:
        return [self.predictor]

    @backend.train_step
    def train_step(self, data: Any) -> dict[str, Any]:
        batch, critics = self.unpack(data), self.opponent

        # Lines 2 to 6: n_w steps of gradient ascent for A, each on m new rows of each group.
        def critic_step(j: Any) -> None:
            scores = batch.fresh_draw(j, through=self.predictor)
            critics.ascend(scores, batch.critic_shares[j])

        if not batch.shared_draw:
            backend.repeat(self, batch.critic_steps, critic_step)

        # Lines 7 and 8: one step of gradient descent for F, on m rows of all the data.
        def objective() -> tuple[Any, Terms]:
            prediction = self.predictor(batch.inputs, training=True)
            loss = self.compute_loss(batch.inputs, batch.y, prediction, batch.sample_weight)
            penalty = critics.penalty(batch.by_cell(prediction), batch.learnt_shares)
            return loss + self.penalty_weight * penalty, Terms(loss, penalty, prediction)

        gradients, terms = backend.gradients(self, objective, self.predictor_variables)
        self.optimizer.apply(gradients, self.predictor_variables)

        # Not in the paper: with a shared draw, A learns last, from the scores that F just gave.
        if batch.shared_draw:
            self.ascend_on(terms.prediction, batch)
        return self.logs(terms, batch)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "predictor": serialize_keras_object(self.predictor)}


@keras.saving.register_keras_serializable("fairgan_keras")
class EqualizedOddsModel(PenalizedModel):
    """Algorithm 2: minimise E[l(F(T(X)), Y)] + λ·Σ_y W(L₀ʸ(T(X)), L₁ʸ(T(X))), equation 5.

    Train it with `fit(group_batches(X, y, s, criterion="equalized_odds"))`.

    Args:
        transform: The network T, whose output the critics see.
        classifier: The network F behind it. With `None`, the loss is on T's own output, as
            for an auto-encoder.
        divergence: What stands for W.
        penalty_weight: λ.
        num_groups: How many groups there are.
        num_classes: How many classes there are. Each has a critic for every two groups.

    Example:
        >>> transform, classifier = split_after(network, "dense2")
        >>> model = EqualizedOddsModel(transform, classifier, Wasserstein())
        >>> model.compile("adam", "binary_crossentropy")
        >>> model.fit(group_batches(X, y, s, criterion="equalized_odds"))
    """

    def __init__(
        self,
        transform: keras.Model,
        classifier: keras.Model | None,
        divergence: Divergence | Constraint | None,
        penalty_weight: float = 1.0,
        *,
        num_groups: int = 2,
        num_classes: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(divergence, penalty_weight, num_classes, num_groups, **kwargs)
        self.transform = transform
        self.classifier = keras.layers.Identity() if classifier is None else classifier
        self.build_if_shape_is_known()

    @property
    def networks(self) -> list[keras.Model]:
        return [self.transform, self.classifier]

    @backend.train_step
    def train_step(self, data: Any) -> dict[str, Any]:
        batch, critics = self.unpack(data), self.opponent

        # Lines 2 to 7: n_w steps for A₀ and A₁, each on m new rows of each group in its class.
        def critic_step(j: Any) -> None:
            z = batch.fresh_draw(j, through=self.transform)
            critics.ascend(z, batch.critic_shares[j])

        if not batch.shared_draw:
            backend.repeat(self, batch.critic_steps, critic_step)

        # Lines 8 and 9: one step of gradient descent for T and F, on m rows of all the data.
        def objective() -> tuple[Any, Terms]:
            representation = self.transform(batch.inputs, training=True)
            prediction = self.classifier(representation, training=True)
            loss = self.compute_loss(batch.inputs, batch.y, prediction, batch.sample_weight)
            penalty = critics.penalty(batch.by_cell(representation), batch.learnt_shares)
            return loss + self.penalty_weight * penalty, Terms(
                loss, penalty, prediction, representation
            )

        gradients, terms = backend.gradients(self, objective, self.predictor_variables)
        self.optimizer.apply(gradients, self.predictor_variables)

        # Not in the paper: with a shared draw, A₀ and A₁ learn last, from the Z that T just gave.
        if batch.shared_draw:
            self.ascend_on(terms.representation, batch)
        return self.logs(terms, batch)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "transform": serialize_keras_object(self.transform),
            "classifier": serialize_keras_object(self.classifier),
            "num_classes": self.num_strata,
        }
