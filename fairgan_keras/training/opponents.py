"""The other player of the saddle point: the paper's critics, or a constraint's multipliers."""

import math
from itertools import combinations
from typing import Any, Protocol

import keras
from keras import ops

from fairgan_keras.training import backend
from fairgan_keras.training.divergences import Divergence


class Opponent(Protocol):
    """What the predictor plays against. Both methods see all the cells at once.

    `values`, of shape (strata, groups, rows, ...), holds the network's outputs in each cell.
    `shares`, of shape (strata, groups, rows), holds each row's weight in its cell's mean.
    """

    def penalty(self, values: Any, shares: Any) -> Any:
        """The term that the predictor descends. It changes no variable."""

    def ascend(self, values: Any, shares: Any) -> None:
        """One step of the opponent's own variables."""


class Critics:
    """A model's copies of its divergence: one for every two groups in every stratum.

    The penalty sums over the strata, as equation 5 does, and averages over the pairs of groups,
    so that λ means the same however many groups there are.
    """

    def __init__(self, model: keras.Model, divergences: list[Divergence]) -> None:
        self.model, self.divergences = model, divergences

    def penalty(self, values: Any, shares: Any) -> Any:
        return self._summed("penalty", values, shares) / math.comb(self.model.num_groups, 2)

    def ascend(self, values: Any, shares: Any) -> None:
        if variables := self.model.critic_variables:
            # The critics share no weights, so a step on their sum is a step for each.
            gradients, _ = backend.gradients(
                self.model, lambda: (self._summed("critic_loss", values, shares), ()), variables
            )
            self.model.critic_optimizer.apply(gradients, variables)

    def _summed(self, term: str, values: Any, shares: Any) -> Any:
        pairs = list(combinations(range(self.model.num_groups), 2))
        total = ops.zeros((), "float32")
        for index, divergence in enumerate(self.divergences):
            stratum, pair = index // len(pairs), pairs[index % len(pairs)]
            its_values = ops.stack([values[stratum, group] for group in pair])
            its_shares = ops.stack([shares[stratum, group] for group in pair])
            # Each group's shares sum to 1, or to 0 if it is missing. Then there is no gap.
            both_present = ops.prod(ops.sum(its_shares, axis=1))
            total += getattr(divergence, term)(its_values, its_shares * both_present)
        return total
