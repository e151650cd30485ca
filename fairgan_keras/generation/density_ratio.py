"""How much likelier an image is in the reference than in the biased set. No labels are needed.

Two classifiers each learn from half of both sets and score the other half, so that no image is
scored by one that has seen it.
"""

from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from fairgan_keras.data.image_sets import Images, Subset
from fairgan_keras.generation.sorting import logits, train_sorter
from fairgan_keras.networks.sorters import image_sorter
from fairgan_keras.storage import replacing

Scores = NDArray[np.float32]
_FOLDS = 2


@dataclass(frozen=True)
class DensityRatio:
    """`biased` and `reference` hold each image's logit. Image i belongs to fold i mod 2."""

    sorters: list[keras.Model]
    biased: Scores
    reference: Scores

    @classmethod
    def learn(cls, biased: Images, reference: Images, steps: int, seed: int) -> "DensityRatio":
        sets = (biased, reference)
        scores = [np.empty(len(images), np.float32) for images in sets]
        sorters = []
        for fold in range(_FOLDS):
            held = [np.arange(len(images)) % _FOLDS == fold for images in sets]
            first, second = (Subset(x, np.flatnonzero(~h)) for x, h in zip(sets, held, strict=True))
            sorters.append(train_sorter(first, second, steps, seed + fold))
            for images, rows, into in zip(sets, held, scores, strict=True):
                into[rows] = logits(sorters[-1], Subset(images, np.flatnonzero(rows)))
        return cls(sorters, *scores)

    def of_biased(self) -> NDArray[np.float64]:
        """r(x) = P_ref(x) / P_biased(x) for each biased image, after Platt's calibration."""
        scores = np.concatenate([self.biased, self.reference])[:, None]
        in_reference = np.arange(len(scores)) >= len(self.biased)
        platt = LogisticRegression(class_weight="balanced").fit(scores, in_reference)
        ratios = np.exp(platt.decision_function(self.biased[:, None]).astype(np.float64))
        return ratios / ratios.mean()

    def ranks(self, images: Images) -> NDArray[np.float64]:
        """Where each image's score falls among the reference's, from 0 to 1.

        The mean is one half for images that follow the reference, and less for biased ones.
        """
        by_fold = []
        for fold, sorter in enumerate(self.sorters):
            known = np.sort(self.reference[fold::_FOLDS])
            by_fold.append(np.interp(logits(sorter, images), known, np.linspace(0, 1, len(known))))
        return np.mean(by_fold, axis=0)

    def save(self, path: Path) -> None:
        weights = [weight for sorter in self.sorters for weight in sorter.get_weights()]
        with replacing(path) as draft:
            np.savez(draft, *weights, biased=self.biased, reference=self.reference)

    @classmethod
    def load(cls, path: Path, side: int) -> "DensityRatio":
        sorters = [image_sorter(side) for _ in range(_FOLDS)]
        with np.load(path) as stored:
            for index, weight in enumerate(w for sorter in sorters for w in sorter.weights):
                weight.assign(stored[f"arr_{index}"])
            return cls(sorters, stored["biased"], stored["reference"])
