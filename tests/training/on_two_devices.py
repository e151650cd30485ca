"""Run by test_devices.py: devices must be set up before the backend starts."""

import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import keras
import numpy as np

from fairgan_keras.networks.gans import small_discriminator, small_generator
from fairgan_keras.training import FairGAN, gan_batches
from fairgan_keras.training.building import building

if keras.backend.backend() == "tensorflow":
    import tensorflow as tf

    (processor,) = tf.config.list_physical_devices("CPU")
    halves = [tf.config.LogicalDeviceConfiguration()] * 2
    tf.config.set_logical_device_configuration(processor, halves)
    both = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    assert both.num_replicas_in_sync == 2
else:
    both = keras.distribution.DataParallel()
    assert both.device_mesh.shape == (2,)


def weights_after_a_step():
    with building(seed=0):
        model = FairGAN(small_generator(8, 1), small_discriminator(8, 1), lecam_weight=0.1)
    # Not Adam, which would hide a gradient of twice the size.
    model.compile(keras.optimizers.SGD(0.1))
    images = np.random.default_rng(0).integers(256, size=(20, 8, 8, 3), dtype="uint8")
    model.fit(gan_batches(images, images, steps=1, batch_size=8, reference_batch_size=4), verbose=0)
    return model.get_weights()


on_one = weights_after_a_step()
with both.scope():
    on_two = weights_after_a_step()
for one, two in zip(on_one, on_two, strict=True):
    np.testing.assert_allclose(two, one, atol=2e-5)
