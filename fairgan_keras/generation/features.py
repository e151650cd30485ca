"""Inception-v3's features of images, each set computed once."""

import hashlib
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
from fairgan_keras.networks.inception import inception_features
from fairgan_keras.storage import cache_dir, replacing
from fairgan_keras.training.building import building

_IMAGES_PER_CACHE_FILE = 500


class Inception:
    """`weights` is a name on the Hugging Face hub, or a folder that holds model.safetensors."""

    def __init__(self, weights: str = INCEPTION, side: int = 299, batch_size: int = 10):
        self.file, self.side, self.batch_size = find_inception_weights(weights), side, batch_size
        self.computed = 0
        name = Path(weights).name if Path(weights).is_dir() else weights
        self.weights = f"{name} (SHA-256 {pooch.file_hash(str(self.file))[:12]})"
        self.resize = f"Pillow bicubic to {side}×{side}"

    def features(self, images: Images) -> NDArray[np.float32]:
        return np.concatenate([self._cached(x) for x in in_chunks(images, _IMAGES_PER_CACHE_FILE)])

    def _cached(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        self.computed += len(images)
        key = hashlib.sha256(f"{self.weights}, {self.resize}, {images.shape}".encode())
        key.update(images.tobytes())
        path = cache_dir() / "features" / f"{key.hexdigest()[:24]}.npz"
        try:
            with np.load(path) as stored:
                return stored["features"]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            batches = map(self._resized, in_chunks(images, self.batch_size))
            features = np.concatenate([self._network.predict_on_batch(x) for x in batches])
        with replacing(path) as draft:
            np.savez(draft, features=features)
        return features

    def _resized(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        size = (self.side, self.side)
        resized = [
            Image.fromarray(image).resize(size, Image.Resampling.BICUBIC) for image in images
        ]
        return to_pixels(np.stack([np.asarray(image) for image in resized]))

    @cached_property
    def _network(self) -> keras.Model:
        try:
            with building(seed=0):
                return inception_features(safetensors.numpy.load_file(self.file), self.side)
        except (KeyError, safetensors.SafetensorError) as error:
            raise ValueError(
                f"{self.file} is not Inception-v3 in timm's layout: {error}."
            ) from None
