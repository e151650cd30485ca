"""The two arrays in tests/stored come from `features_by_torchvision` and `stages_by_pytorch`."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from fairgan_keras.data import DataUnavailableError, pretrained
from fairgan_keras.generation.inception import Inception
from fairgan_keras.networks.backbones import resnet_stages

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


def stages_by_pytorch(weights):
    """ResNet-18 up to layer3, with PyTorch's own padding, pooling and batch normalisation."""
    import safetensors.torch
    import torch
    from torch.nn import functional as F

    w = safetensors.torch.load_file(weights)

    def conv(x, name, norm, stride=1):
        x = F.conv2d(x, w[f"{name}.weight"], None, stride, w[f"{name}.weight"].shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return F.batch_norm(x, *(w[f"{norm}.{part}"] for part in parts))

    x = (IMAGE[:, :64, :64] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = F.max_pool2d(conv(torch.Tensor(x).permute(0, 3, 1, 2), "conv1", "bn1", 2).relu(), 3, 2, 1)
    for at in (f"layer{stage}.{block}" for stage in (1, 2, 3) for block in (0, 1)):
        stride = 1 + (f"{at}.downsample.0.weight" in w)
        skip = conv(x, f"{at}.downsample.0", f"{at}.downsample.1", 2) if stride == 2 else x
        x = conv(x, f"{at}.conv1", f"{at}.bn1", stride).relu()
        x = (conv(x, f"{at}.conv2", f"{at}.bn2") + skip).relu()
    return x.permute(0, 2, 3, 1).numpy()


def test_the_frozen_stages_are_pytorchs(resnet_weights):
    expected = np.load(Path(__file__).parents[1] / "stored" / "pytorch_stages.npy")
    stages = resnet_stages(safetensors.numpy.load_file(resnet_weights), 64)
    twice = IMAGE[[0, 0], :64, :64] / 127.5 - 1
    np.testing.assert_allclose(stages(twice)[-1][:1], expected, atol=1e-3)


def test_the_features_are_torchvisions(inception_weights):
    expected = np.load(Path(__file__).parents[1] / "stored" / "torchvision_features.npy")
    np.testing.assert_allclose(Inception(precision="float32").features(IMAGE), expected, atol=1e-4)


def test_neither_the_batch_size_nor_a_damaged_cache_changes_them(inception_weights, cache):
    images = np.random.default_rng(0).integers(256, size=(7, 16, 16, 3), dtype="uint8")
    inception = Inception(side=75, batch_size=7, precision="float32")
    whole = inception.features(images)
    (stored,) = (cache / "features").iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    inception.batch_size = 3
    np.testing.assert_allclose(inception.features(images), whole, atol=1e-4)


def test_weights_with_the_classes_of_2015_get_its_resize_and_pooling(inception_weights, tmp_path):
    state = safetensors.numpy.load_file(inception_weights) | {"fc.bias": np.zeros(1008, "f")}
    safetensors.numpy.save_file(state, tmp_path / "model.safetensors")
    inception = Inception(str(tmp_path), side=75, precision="float32")
    assert inception.resize == "Pillow bilinear to 75×75"
    # The mean of a flat image stays flat up to the border only if the padding does not count.
    pools = [x for x in inception._network.layers if "average_pooling" in x.name]
    assert {getattr(x, "padding", "same") for x in pools} == {"same"}
    np.testing.assert_allclose(pools[0](np.ones((1, 7, 7, 192), "f")), 1)
    assert len(pools) == 8 + 1


@pytest.mark.parametrize("failure", [RuntimeError("broke off"), None])
def test_a_broken_or_altered_download_ends_in_one_sentence(failure, tmp_path, monkeypatch):
    def download(name, file, revision):
        assert len(revision) == 40
        if failure:
            raise failure
        (tmp_path / file).write_bytes(b"other weights")
        return tmp_path / file

    monkeypatch.setattr(pretrained, "hf_hub_download", download)
    with pytest.raises(DataUnavailableError, match="--inception"):
        Inception()


def test_missing_weights_are_explained(tmp_path):
    with pytest.raises(DataUnavailableError, match="--inception"):
        Inception(str(tmp_path))
