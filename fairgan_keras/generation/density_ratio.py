"""How much likelier an image is in the reference than in the biased set. No labels are needed."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from fairgan_keras.generation.sorting import logits, train_sorter
from fairgan_keras.images.sets import Images, Subset

_FOLDS = 2


def density_ratios(biased: Images, reference: Images, steps: int, seed: int) -> NDArray[np.float64]:
    """r(x) = P_ref(x) / P_biased(x) for each biased image, after Platt's calibration.

    Two classifiers each learn from half of both sets and score the other half, so that no image
    is scored by one that has seen it.
    """
    sets = (biased, reference)
    scores = [np.empty(len(images), np.float32) for images in sets]
    for fold in range(_FOLDS):
        held = [np.arange(len(images)) % _FOLDS == fold for images in sets]
        first, second = (Subset(x, np.flatnonzero(~h)) for x, h in zip(sets, held, strict=True))
        sorter = train_sorter(first, second, steps, seed + fold)
        for images, rows, into in zip(sets, held, scores, strict=True):
            into[rows] = logits(sorter, Subset(images, np.flatnonzero(rows)))
    in_reference = np.repeat([False, True], [len(biased), len(reference)])
    platt = LogisticRegression(class_weight="balanced")
    platt.fit(np.concatenate(scores)[:, None], in_reference)
    ratios = np.exp(platt.decision_function(scores[0][:, None]).astype(np.float64))
    return ratios / ratios.mean()
