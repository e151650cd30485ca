"""tests/stored/torchvision_features.npy is `features_by_torchvision` of this file."""

from pathlib import Path

import numpy as np
import pytest

from fairgan_keras.data import DataUnavailableError
from fairgan_keras.generation.features import Inception

IMAGE = np.random.default_rng(0).integers(256, size=(1, 23, 23, 3), dtype="uint8")
IMAGE = IMAGE.repeat(13, axis=1).repeat(13, axis=2)


def features_by_torchvision(weights):
    import safetensors.torch
    import torch
    from torchvision.models import Inception3

    network = Inception3(aux_logits=False, init_weights=False).eval()
    network.load_state_dict(safetensors.torch.load_file(weights))
    network.fc = torch.nn.Identity()
    return network(torch.tensor(IMAGE).permute(0, 3, 1, 2) / 127.5 - 1).detach().numpy()


def test_the_features_are_torchvisions(inception_weights):
    expected = np.load(Path(__file__).parents[1] / "stored" / "torchvision_features.npy")
    np.testing.assert_allclose(Inception().features(IMAGE), expected, atol=1e-4)


def test_neither_the_batch_size_nor_a_damaged_cache_changes_them(inception_weights, cache):
    images = np.random.default_rng(0).integers(256, size=(7, 16, 16, 3), dtype="uint8")
    inception = Inception(side=75, batch_size=7)
    whole = inception.features(images)
    (stored,) = (cache / "features").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    inception.batch_size = 3
    np.testing.assert_allclose(inception.features(images), whole, atol=1e-4)


def test_missing_weights_are_explained(tmp_path):
    with pytest.raises(DataUnavailableError, match="--inception"):
        Inception(str(tmp_path))
