import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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


@pytest.fixture
def run_together():
    """Run Python with each list of arguments at once, as the processes of one JAX distribution."""

    def run(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            address = f"127.0.0.1:{unused.getsockname()[1]}"
        alone = {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
        alone |= {**os.environ, **alone, "PYTHONPATH": str(Path(__file__).parents[1])}

        def one(number):
            joining = {"JOB_ADDRESSES": address, "NUM_PROCESSES": len(arguments)}
            joining |= {"PROCESS_ID": number}
            names = {f"KERAS_DISTRIBUTION_{name}": str(value) for name, value in joining.items()}
            return subprocess.run(
                [sys.executable, *arguments[number]],
                env=alone | names if len(arguments) > 1 else alone,
                capture_output=True,
                text=True,
                timeout=200,
            )

        with ThreadPoolExecutor(len(arguments)) as pool:
            finished = list(pool.map(one, range(len(arguments))))
        assert not any(x.returncode for x in finished), "\n".join(x.stderr for x in finished)
        return finished

    return run
