import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "module",
    [
        "test_steps.py",
        "test_fit.py",
        "test_batches.py",
        "test_fair_gan.py test_constraints.py test_steering.py",
    ],
)
def test_the_same_tests_pass_on_jax_without_tensorflow(module):
    code = (
        "import sys, pytest; sys.modules['tensorflow'] = None; sys.exit(pytest.main(sys.argv[1:]))"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, "-q", *map(Path(__file__).with_name, module.split())],
        # These fits are so short that compiling is most of their time.
        env={**os.environ, "KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
