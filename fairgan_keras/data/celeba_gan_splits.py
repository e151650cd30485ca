"""The lecture's split of CelebA: a biased set, a small balanced reference, and faces kept back."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fairgan_keras.data.celeba import load_faces
from fairgan_keras.data.sources import DataUnavailableError
from fairgan_keras.images.sets import Subset

GROUPS = ("female", "male")
_BIASED, _REFERENCE, _KEPT = (60_756, 6_751), (3_375, 3_375), (2_720, 2_720)


@dataclass(frozen=True)
class GanSplits:
    """`kept` and `labelled` hold a set for each group. No network learns from `kept`."""

    biased: Subset
    reference: Subset
    kept: list[Subset]
    labelled: list[Subset]
    description: str


@cache
def load_gan_splits() -> GanSplits:
    faces, random = load_faces(), np.random.default_rng(0)
    male = faces.attributes["Male"].to_numpy()
    biased, reference, kept, labelled = [], [], [], []
    for group, name in enumerate(GROUPS):
        rows = random.permutation(np.flatnonzero(male == group))
        ends = np.cumsum([_KEPT[group], _REFERENCE[group], _BIASED[group]])
        if len(rows) < ends[-1]:
            raise DataUnavailableError(
                f"The lecture's split needs {ends[-1]:,} {name} faces of CelebA, and only "
                f"{len(rows):,} were found."
            )
        kept.append(Subset(faces.images, np.sort(rows[: ends[0]])))
        reference.append(rows[ends[0] : ends[1]])
        biased.append(rows[ends[1] : ends[2]])
        labelled.append(Subset(faces.images, np.sort(rows[ends[0] :])))
    # In order of id, so that an image's place does not tell its group.
    unlabelled = (Subset(faces.images, np.sort(np.concatenate(x))) for x in (biased, reference))
    return GanSplits(next(unlabelled), next(unlabelled), kept, labelled, faces.description)
