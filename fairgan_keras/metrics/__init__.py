"""The measures of the Wasserstein paper (section 2.1) and of the lecture, for any model.

With more than two groups, each measure is taken between the two groups furthest apart.
"""

from fairgan_keras.metrics.discrepancy import corrected_discrepancy, fairness_discrepancy
from fairgan_keras.metrics.distances import emd, emd_given_label
from fairgan_keras.metrics.frechet import fid
from fairgan_keras.metrics.intervals import emd_interval
from fairgan_keras.metrics.rates import (
    accuracy,
    disparate_impact_difference,
    disparate_impact_given_label,
    disparate_impact_ratio,
)

__all__ = [
    "accuracy",
    "corrected_discrepancy",
    "disparate_impact_difference",
    "disparate_impact_given_label",
    "disparate_impact_ratio",
    "emd",
    "emd_given_label",
    "emd_interval",
    "fairness_discrepancy",
    "fid",
]
