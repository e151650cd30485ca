"""Inception-v3's features of images, each set computed once."""

import zipfile
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import pooch
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from fairgan_keras.data.pretrained import INCEPTION, find_inception_weights
from fairgan_keras.images.sets import Images, in_chunks, to_pixels
from fairgan_keras.networks.backbones import inception_features, is_inception_of_2015, predict
from fairgan_keras.runtime import convolution_precision, has_gpu
from fairgan_keras.storage import cache_dir, digest, replacing
from fairgan_keras.training.building import building

_IMAGES_PER_CACHE_FILE = 500


class Inception:
    """`weights` is a name on the Hugging Face hub, or a folder that holds model.safetensors."""

    def __init__(
        self, weights: str = INCEPTION, side: int = 299, batch_size: int = 10, precision: str = ""
    ):
        self.file, self.side = find_inception_weights(weights), side
        self.batch_size = 100 if has_gpu() else batch_size
        self.precision, self.computed = precision or convolution_precision(), 0
        name = Path(weights).name if Path(weights).is_dir() else weights
        self.weights = f"{name} (SHA-256 {pooch.file_hash(str(self.file))[:12]})"
        try:
            self.state = safetensors.numpy.load_file(self.file)
            # The FIDs published with the weights of 2015 follow a bilinear resize.
            self.filter = "bilinear" if is_inception_of_2015(self.state) else "bicubic"
        except (KeyError, safetensors.SafetensorError) as error:
            raise self._not_inception(error) from None
        self.resize = f"Pillow {self.filter} to {side}×{side}"

    def features(self, images: Images) -> NDArray[np.float32]:
        return np.concatenate([self._cached(x) for x in in_chunks(images, _IMAGES_PER_CACHE_FILE)])

    def _cached(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        self.computed += len(images)
        key = digest(
            [self.weights, self.resize, self.precision, repr(images.shape), images.tobytes()]
        )
        path = cache_dir() / "features" / f"{key}.npz"
        try:
            with np.load(path) as stored:
                return stored["features"]
        except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
            batches = map(self._resized, in_chunks(images, self.batch_size))
            features = np.concatenate([predict(self._network, to_pixels(x)) for x in batches])
        with replacing(path) as draft:
            np.savez(draft, features=features)
        return features

    def _resized(self, images: NDArray[np.uint8]) -> NDArray[np.uint8]:
        size, method = (self.side, self.side), Image.Resampling[self.filter.upper()]
        return np.stack([np.asarray(Image.fromarray(x).resize(size, method)) for x in images])

    @cached_property
    def _network(self) -> keras.Model:
        try:
            with building(0, self.precision):
                return inception_features(self.state, self.side)
        except KeyError as error:
            raise self._not_inception(error) from None

    def _not_inception(self, error: Exception) -> ValueError:
        return ValueError(f"{self.file} is not Inception-v3 in PyTorch's layout: {error}.")
