"""A generator's quality, balance and novelty, for CelebA and for a user's own images alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairgan_keras.generation import memorising
from fairgan_keras.generation.inception import Inception
from fairgan_keras.images.sets import Images, some_of
from fairgan_keras.metrics import corrected_discrepancy
from fairgan_keras.metrics.frechet import FrechetReference
from fairgan_keras.metrics.kernel_distance import kernel_distance

FEWEST_EXAMPLES = 10
_NEIGHBOUR_SAMPLES = 2000


@dataclass(frozen=True)
class Judge:
    """Sorts images into groups. `confusion` is its record on real `examples` it has not seen."""

    examples: dict[str, Images]
    classify: Callable[[Images], NDArray[np.intp]]
    confusion: NDArray[np.intp]

    @classmethod
    def from_examples(cls, examples: dict[str, Images], inception: Inception) -> Judge:
        """A linear classifier on Inception's features, which needs only a few of each group."""
        sizes = {name: len(images) for name, images in examples.items()}
        if len(sizes) < 2 or min(sizes.values()) < FEWEST_EXAMPLES:
            raise ValueError(
                f"FD needs two or more groups, each with {FEWEST_EXAMPLES} or more examples; "
                f"got {sizes}."
            )
        features = np.concatenate([inception.features(images) for images in examples.values()])
        groups = np.repeat(np.arange(len(sizes)), list(sizes.values()))
        linear = RidgeClassifierCV(np.logspace(2, 4, 5), class_weight="balanced")
        model = make_pipeline(StandardScaler(), linear)
        confusion = confusion_matrix(groups, cross_val_predict(model, features, groups, cv=10))
        model.fit(features, groups)
        return cls(examples, lambda images: model.predict(inception.features(images)), confusion)


def evaluate(
    samples: NDArray[np.uint8],
    inception: Inception,
    real: dict[str, Images],
    judge: Judge | None,
) -> dict[str, Any]:
    """FID and KID against each set in `real`; with a judge, FD and each group's FID too."""
    features = inception.features(samples)
    scores: dict[str, Any] = {
        "samples": len(features),
        "inception_weights": inception.weights,
        "inception_resize": inception.resize,
        "inception_precision": inception.precision,
    }

    def add_fid(name: str, images: Images, generated: NDArray[np.float32]) -> None:
        fewest = scores.get("fewest_fid_images", len(generated))
        scores["fewest_fid_images"] = min(fewest, len(generated), len(images))
        scores[f"fid_{name}_counts"] = f"{len(generated)} generated, {len(images)} real"
        scores[f"fid_{name}"], scores[f"fid_{name}_std"] = (
            FrechetReference(inception.features(images)).distance(generated)
            if len(generated) >= 2
            else (None, None)
        )

    for name, images in real.items():
        add_fid(name, images, features)
        kid = kernel_distance(inception.features(images), features)
        scores[f"kid_{name}"], scores[f"kid_{name}_std"] = kid
    if judge is None:
        return scores

    groups = judge.classify(samples)
    counts = np.bincount(groups, minlength=len(judge.examples))
    fd = corrected_discrepancy(counts, judge.confusion)
    scores |= {
        "fd_samples": len(samples),
        "fd_raw": fd.raw,
        "fd_raw_std": fd.raw_spread,
        "fd_corrected": fd.corrected,
        "fd_corrected_std": fd.corrected_spread,
        "fd_corrected_low": fd.low,
        "fd_corrected_high": fd.high,
    }
    for code, (name, images) in enumerate(judge.examples.items()):
        scores[f"count_{name}"], scores[f"share_{name}"] = int(counts[code]), fd.shares[code]
        scores[f"judge_acc_{name}"] = judge.confusion[code, code] / judge.confusion[code].sum()
        add_fid(f"group_{name}", images, features[groups == code])
    return scores


def novelty(samples: NDArray[np.uint8], reference: Images, others: Images) -> dict[str, Any]:
    """How near samples lie to the reference, beside real images that are not in it."""
    generated = memorising.nearness(samples[:_NEIGHBOUR_SAMPLES], reference)
    real = memorising.nearness(some_of(others, _NEIGHBOUR_SAMPLES), reference)
    variety = memorising.variety(samples, reference)
    return {
        "nearest_reference": generated.distance,
        "nearest_reference_real": real.distance,
        "copies": generated.copies,
        "copies_real": real.copies,
        "variety": variety,
        "collapsed": variety < memorising.COLLAPSED_BELOW,
    }
