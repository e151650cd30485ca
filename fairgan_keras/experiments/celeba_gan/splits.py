"""What a GAN is tried on: a biased set, a small balanced reference, and images kept back."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from fairgan_keras.data.celeba import load_faces
from fairgan_keras.data.sources import DataUnavailableError
from fairgan_keras.images.sets import Images, Subset, fingerprint

LECTURE_SPLIT = "90:10"
_SEXES = ("female", "male")
# The groups, and each one's images in the biased set, in the reference and among those kept.
SPLITS = {
    LECTURE_SPLIT: (_SEXES, (60_756, 6_751), 3_375, 2_720),
    "80:20": (_SEXES, (54_006, 13_501), 3_375, 2_720),
    # Six tenths of Choi et al.'s biased set.
    "four_groups": (
        (*_SEXES, "female_black_hair", "male_black_hair"),
        (15_730, 14_927, 2_270, 3_073),
        1_500,
        2_000,
    ),
    "discs": (("red", "blue"), (9_000, 1_000), 500, 500),
}


@dataclass(frozen=True)
class Split:
    """`kept` and `labelled` hold a set for each group. No network learns from `kept`."""

    groups: tuple[str, ...]
    biased: Subset
    reference: Subset
    kept: list[Subset]
    labelled: list[Subset]
    description: str

    @cached_property
    def data_hash(self) -> str:
        return fingerprint(self.biased, self.reference, *self.kept)


@cache
def load_split(name: str = LECTURE_SPLIT, shuffle: int = 0) -> Split:
    """Each `shuffle` deals the biased set and the reference afresh, and keeps the same images."""
    names, biased_sizes, reference_size, kept_size = SPLITS[name]
    images, groups, description = _discs() if name == "discs" else _faces(len(names))
    random = np.random.default_rng(0)
    biased, reference, kept, labelled = [], [], [], []
    for group, size in enumerate(biased_sizes):
        rows = random.permutation(np.flatnonzero(groups == group))
        if len(rows) < (needed := kept_size + reference_size + size):
            raise DataUnavailableError(
                f"The split {name} needs {needed:,} {names[group]} faces of CelebA, and only "
                f"{len(rows):,} were found."
            )
        kept.append(Subset(images, np.sort(rows[:kept_size])))
        rows = rows[kept_size:]
        labelled.append(Subset(images, np.sort(rows)))
        rows = np.random.default_rng(shuffle).permutation(rows) if shuffle else rows
        reference.append(rows[:reference_size])
        biased.append(rows[reference_size:][:size])
    # In order of id, so that an image's place does not tell its group.
    unlabelled = (Subset(images, np.sort(np.concatenate(x))) for x in (biased, reference))
    return Split(names, next(unlabelled), next(unlabelled), kept, labelled, description)


def _faces(groups: int) -> tuple[Images, NDArray[np.intp], str]:
    faces = load_faces()
    codes = faces.attributes["Male"].to_numpy(np.intp)
    if groups == 4:
        codes = codes + 2 * faces.attributes["Black_Hair"].to_numpy(np.intp)
    return faces.images, codes, faces.description


def _discs(count: int = 24_000, side: int = 32) -> tuple[Images, NDArray[np.intp], str]:
    """Groups that nobody could confuse: a red or a blue disc of any place, size and shade."""
    random = np.random.default_rng(0)
    groups = random.integers(2, size=count)
    down, across = random.uniform(0.3 * side, 0.7 * side, (2, count, 1, 1)).astype("f")
    radii = random.uniform(0.15 * side, 0.28 * side, (count, 1, 1)).astype("f")
    places = np.arange(side, dtype="f")
    cover = np.clip(radii - np.hypot(places[:, None] - down, places - across), 0, 1)[..., None]
    colours = np.array([[210, 50, 45], [45, 70, 210]])[groups] + random.uniform(-35, 35, (count, 3))
    grounds = random.uniform(170, 240, (count, 1, 1, 1)).astype("f")
    images = grounds + cover * (colours[:, None, None].astype("f") - grounds)
    return images.astype(np.uint8), groups, f"{count:,} discs at {side}×{side}"
