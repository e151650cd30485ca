import os
import subprocess
import sys
from pathlib import Path

import numpy as np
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


def test_two_processes_each_read_half_and_make_the_steps_of_one(run_together, tmp_path):
    script = Path(__file__).with_name("on_two_processes.py")
    run_together([script, tmp_path / "alone"])
    run_together([script, tmp_path / "first"], [script, tmp_path / "second"])
    alone = dict(np.load(tmp_path / "alone.npz"))
    assert (alone["steps"], alone["read"]) == (4, 4 * 12)
    for name in ("first", "second"):
        with np.load(tmp_path / f"{name}.npz") as shared:
            for part, values in (alone | {"read": 4 * 6}).items():
                np.testing.assert_allclose(shared[part], values, atol=2e-5, err_msg=part)
