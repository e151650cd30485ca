import os
from pathlib import Path

import pytest
from hypothesis import settings

from fairgan_keras.data import DataUnavailableError
from fairgan_keras.data.pretrained import INCEPTION, RESNET, find_weights
from fairgan_keras.runtime import start_backend

start_backend(threads=1)
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRGAN_KERAS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def real_data():
    """Give a path inside $FAIRGAN_KERAS_DATA, or skip the test."""
    folder = os.environ.get("FAIRGAN_KERAS_DATA")

    def find(name):
        if not folder or not Path(folder, name).exists():
            pytest.skip(f"{name} is not in $FAIRGAN_KERAS_DATA")
        return Path(folder, name)

    return find


def weights_or_skip(name):
    try:
        return find_weights(name)
    except DataUnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def inception_weights():
    return weights_or_skip(INCEPTION)


@pytest.fixture(scope="session")
def resnet_weights():
    return weights_or_skip(RESNET)
