"""An audit's figures on scores: their distance, their distributions and their calibration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgan_keras.metrics.distances import sorted_samples, widest_distance
from fairgan_keras.metrics.gaps import Interval
from fairgan_keras.metrics.intervals import distance_interval
from fairgan_keras.validation import Categories

Scores = NDArray[np.float64]
_BINS, _CUT_OFFS, _CALIBRATION_BINS = 25, 201, 10
_FEWEST_ROWS_FOR_A_POINT = 20


def score_figures(
    groups: Categories,
    scores: Scores,
    decisions: Categories | None,
    truth: NDArray[np.intp] | None,
    level: float,
) -> dict[str, Any]:
    samples = sorted_samples(scores, groups)
    present = [sample for sample in samples if len(sample)]
    distance = widest_distance(present) if len(present) > 1 else np.nan
    enough = min(map(len, samples)) > 1
    emd = Interval(distance, *(distance_interval(samples, level) if enough else (0, np.nan)))
    probabilities = scores.min() >= 0 and scores.max() <= 1
    ends = (0, 1) if probabilities else (scores.min(), scores.max())
    edges = np.histogram_bin_edges(scores, _BINS, ends)
    cut_offs = np.linspace(ends[0], ends[1], _CUT_OFFS)
    above = [1 - np.searchsorted(sample, cut_offs, "right") / len(sample) for sample in present]
    figures = {
        "emd": emd,
        "emd_in_standard_deviations": Interval(*np.divide(emd, scores.std() or 1)),
        "mean_score": [_mean(sample, level) for sample in samples],
        "histogram": {
            "edges": edges,
            "shares": [np.histogram(each, edges)[0] / max(len(each), 1) for each in samples],
        },
        "gap_by_cut_off": {"cut_offs": cut_offs, "gaps": np.ptp(above, axis=0)},
    }
    if probabilities and decisions is not None and truth is not None and len(decisions.names) == 2:
        # The score is the chance of whichever outcome goes with its higher values.
        pointer = decisions.codes if np.ptp(decisions.codes) else truth
        scored = int(np.mean((pointer - pointer.mean()) * scores) >= 0)
        figures["score_is_chance_of"] = str(decisions.names[scored])
        figures |= _calibration(groups, scores, truth == scored, level)
    return figures


def _calibration(
    groups: Categories, scores: Scores, happened: NDArray[np.bool_], level: float
) -> dict[str, Any]:
    excesses, curves = [], []
    for code in range(len(groups.names)):
        said, seen = scores[groups.codes == code], happened[groups.codes == code]
        excesses.append(_mean(said - seen, level))
        bins = np.minimum(said * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        rows = np.bincount(bins)
        kept = rows >= _FEWEST_ROWS_FOR_A_POINT
        score, rate = (np.bincount(bins, each)[kept] / rows[kept] for each in (said, seen))
        curves.append({"scores": score, "rates": rate})
    return {"score_minus_outcome": excesses, "calibration_curves": curves}


def _mean(values: Scores, level: float) -> Interval:
    if len(values) < 2:
        return Interval(values[0] if len(values) else np.nan, np.nan, np.nan)
    reach = ndtri((1 + level) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return Interval(values.mean(), values.mean() - reach, values.mean() + reach)
