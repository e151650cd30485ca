"""The score of a model that the user already has, as log-odds for a network to correct."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from fairgan_keras.tabular.schema import Table

Floats = NDArray[np.float64]
# A chance of exactly 0 or 1 has no log-odds.
_SUREST = 1e-6


@dataclass(frozen=True)
class BaseScore:
    """The second class's log-odds are `slope` times the score, or a chance's logit, + `intercept`.

    `schema` reads the column.
    """

    schema: Any
    column: Any
    is_chance: bool
    slope: float
    intercept: float

    @classmethod
    def learn(
        cls, schema: Any, column: Any, table: Table, second: NDArray[Any], scored: int, weights: Any
    ) -> Self:
        """Chances of class `scored` are taken as they are. Any other score is calibrated."""
        values = _numbers(schema, column, table)
        centre, spread = values.mean(), values.std()
        if spread == 0:
            raise ValueError(f"base_score {column!r} is the same in every row.")
        standard = (values - centre) / spread
        if values.min() >= 0 and values.max() <= 1 and (values % 1).any():
            sign = 1 if scored else -1
            if sign * np.mean(standard * second) < -3 * second.std() / len(values) ** 0.5:
                raise ValueError(
                    f"base_score {column!r} falls as pos_label gets likelier, so it is the other "
                    "outcome's chance. Pass 1 minus it, or set pos_label to that outcome."
                )
            return cls(schema, column, True, float(sign), 0.0)
        line = LogisticRegression().fit(standard[:, None], second, sample_weight=weights)
        slope = line.coef_.item() / spread
        return cls(schema, column, False, slope, line.intercept_.item() - slope * centre)

    def log_odds(self, table: Table) -> Floats:
        values = _numbers(self.schema, self.column, table)
        if self.is_chance:
            if values.min() < 0 or values.max() > 1:
                raise ValueError(
                    f"base_score {self.column!r} held chances from 0 to 1 in training, and now "
                    f"runs from {values.min():g} to {values.max():g}."
                )
            values = logit(values.clip(_SUREST, 1 - _SUREST))
        return self.slope * values + self.intercept

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "schema"}


def _numbers(schema: Any, column: Any, table: Table) -> Floats:
    values = schema.numbers(table, column)
    if (missing := np.isnan(values)).any():
        raise ValueError(
            f"base_score {column!r} is missing in {missing.sum():,} rows, and every row needs "
            "the existing model's score."
        )
    return values
