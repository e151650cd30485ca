"""The constraints that hold an estimator to its limits. Only fitting imports this."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgan_keras.estimators.cells import Aims, Cells
from fairgan_keras.estimators.plans import Problem
from fairgan_keras.training.constraints import (
    NO_LIMIT,
    AllOf,
    AtCutOff,
    Constraint,
    DistanceConstraint,
    RateConstraint,
    RatioConstraint,
)

# Equal groups of n rows show an EMD of about this many standard deviations over √n each.
_NOISE_OF_A_DISTANCE = 1.3


@dataclass(frozen=True)
class DecisionLimits:
    """A classifier's settings, as they apply to the network's outputs.

    Attributes:
        favourable: The class that people want, if it is known.
        rates: The share of the rows that is expected to get each class.
        cut_off: Of a single output, which is the second class's chance.
        fixed_rate: Whether the cut-off moves, so that `rates` hold.
    """

    criterion: str
    max_gap: float | None
    min_ratio: float | None
    whole_scores: bool
    favourable: int | None
    rates: NDArray[np.float64]
    cut_off: float
    fixed_rate: bool

    def constraint(self, cells: Cells, problem: Problem) -> Constraint:
        parts: list[Constraint] = []
        on_scores: list[Constraint] = []
        if self.max_gap is not None:
            aims = self._gap_aims(cells, self.max_gap)
            parts.append(RateConstraint(**_arguments(aims, cells, problem)))
            if self.whole_scores:
                on_scores.append(DistanceConstraint(**_arguments(aims, cells, problem)))
        if self.min_ratio is not None:
            parts.append(self._ratio(cells, problem, self.min_ratio))
        if self.fixed_rate:
            parts = [AtCutOff(parts, self.cut_off, float(self.rates[1]), cells.proportions[:, -1])]
        elif self.cut_off != 0.5 or (self.min_ratio is not None and len(self.rates) == 2):
            parts = [AtCutOff(parts, self.cut_off)]
        return AllOf(parts + on_scores)

    def _gap_aims(self, cells: Cells, limit: float) -> Aims:
        classes = len(self.rates)
        outputs = slice(1, None) if classes == 2 else slice(None)
        if self.criterion == "demographic_parity":
            return cells.aims(limit, _spread(self.rates[None, outputs]))
        # Within a class the rates are not known beforehand. A fair guess is half-way from
        # chance to always right.
        rates = (self.rates + np.eye(classes)) / 2
        aims = cells.aims(limit, _spread(rates[:, outputs]))
        if self.criterion == "equalized_odds":
            return aims
        wanted = np.arange(classes) == self.favourable
        held = wanted[:, None] & (wanted | (classes == 2))[outputs]
        return aims._replace(gaps=np.where(held[:, None, None], aims.gaps, np.inf))

    def _ratio(self, cells: Cells, problem: Problem, least: float) -> Constraint:
        assert self.favourable is not None
        rate = self.rates[self.favourable]
        whole = replace(
            cells,
            proportions=cells.proportions.sum(axis=0, keepdims=True),
            effective=cells.effective.sum(axis=0, keepdims=True),
            bounded=np.atleast_2d(cells.bounded.any(axis=0)),
        )
        aims = whole.aims((1 - least) * rate, _spread(np.array([[rate]])))
        bounded = np.isfinite(aims.gaps)
        return RatioConstraint(
            **_arguments(aims._replace(gaps=np.where(bounded, 0, np.inf)), cells, problem),
            ratio=np.where(bounded, 1 - aims.gaps / rate, 0).clip(min=0),
            favourable=self.favourable,
            base_rate=float(rate),
        )


def distance_limit(cells: Cells, problem: Problem, limit: float, outputs: int) -> Constraint:
    """For a regressor, in standard deviations of its predictions."""
    aims = cells.aims(limit, np.full((1, outputs), _NOISE_OF_A_DISTANCE))
    return DistanceConstraint(**_arguments(aims, cells, problem), standardized=True)


def _arguments(aims: Aims, cells: Cells, problem: Problem) -> dict[str, Any]:
    return {
        "slack": aims.gaps.clip(max=NO_LIMIT),
        "tolerance": aims.tolerances,
        "noise": aims.noise,
        "hardest": aims.hardest,
        "proportions": cells.proportions,
        "steps": problem.plan.steps,
        "members": problem.members,
    }


def _spread(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt(rates * (1 - rates))
