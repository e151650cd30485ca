"""Run by test_devices.py, alone or as one of two processes. It saves its last weights."""

import os
import sys

import keras
import numpy as np

from fairgan_keras.networks.gans import small_discriminator, small_generator
from fairgan_keras.training.building import building


class Counted:
    """Images that count how many of them are read."""

    images = np.random.default_rng(0).integers(256, size=(20, 8, 8, 3), dtype="uint8")
    shape, dtype, read = images.shape, images.dtype, 0

    def __len__(self):
        return len(self.images)

    def __getitem__(self, rows):
        self.read += np.size(rows)
        return self.images[rows]


if "KERAS_DISTRIBUTION_JOB_ADDRESSES" in os.environ:
    keras.distribution.initialize()
    keras.distribution.set_distribution(keras.distribution.DataParallel())

from fairgan_keras.training import FairGAN, gan_batches  # noqa: E402

with building(seed=0):
    model = FairGAN(small_generator(8, 1), small_discriminator(8, 1), lecam_weight=0.1)
# Not Adam, which would hide a gradient of twice the size.
model.compile(keras.optimizers.SGD(0.01))
images = Counted()
batches = gan_batches(images, images, steps=2, batch_size=8, reference_batch_size=4)
model.fit(batches, epochs=2, verbose=0)
np.savez(sys.argv[1], *model.get_weights(), read=images.read, steps=model.optimizer.iterations)
