import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_a_gan_step_on_two_devices_equals_the_step_on_one(backend):
    here = Path(__file__)
    done = subprocess.run(
        [sys.executable, here.with_name("on_two_devices.py")],
        env={**os.environ, "KERAS_BACKEND": backend, "PYTHONPATH": str(here.parents[2])},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr[-3000:]
