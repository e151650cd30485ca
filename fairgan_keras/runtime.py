"""Process-wide settings for the commands. Importing the library never applies them."""

import functools
import gc
import importlib
import io
import logging
import os
import platform
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_IMPORTING = threading.Lock()


def start_backend(threads: int, shared: bool = False) -> None:
    """Set the switches that TensorFlow reads on import, and import it. The user's values win.

    Work that can be `shared` joins the other processes that Keras' variables name, if any.
    """
    joining = shared and "KERAS_DISTRIBUTION_JOB_ADDRESSES" in os.environ
    switches = {
        "KERAS_BACKEND": "jax" if joining else "tensorflow",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "TF_NUM_INTRAOP_THREADS": str(threads),
        # A layer's two gradients are independent, and small layers cannot each fill the cores.
        "TF_NUM_INTEROP_THREADS": str(min(threads, 2)),
        # Several workers may share one GPU.
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    if platform.machine() in ("x86_64", "AMD64"):
        # Off by default on AMD processors, where it speeds up convolutions just as well.
        switches["TF_ENABLE_ONEDNN_OPTS"] = "1"
    for name, value in switches.items():
        os.environ.setdefault(name, value)

    if joining:
        _join_processes()
    import_backend_quietly()
    logging.getLogger("tensorflow").addFilter(_is_not_about_retracing)


def is_first_process() -> bool:
    """Of several that share a run, the one that writes it. A lone process is the first."""
    return int(os.environ.get("KERAS_DISTRIBUTION_PROCESS_ID", 0)) == 0


def _join_processes() -> None:
    with _native_logs_muted():
        import keras

    if keras.backend.backend() != "jax":
        raise ValueError("Several processes can share a run only with KERAS_BACKEND=jax.")
    # JAX allows this only before its first operation.
    keras.distribution.initialize()


def print_utf8() -> None:
    """Output that is redirected on Windows, or in an ASCII locale, could not show a table."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def import_backend_quietly() -> None:
    """Import Keras and TensorFlow without their start-up notices, and change no setting."""
    # Standard error is the whole process's: two threads that muted it at once would not restore it.
    with _IMPORTING:
        _import_backend()


@functools.cache
def _import_backend() -> None:
    # oneDNN announces itself whatever the log level: on import, and at the first operation.
    with _native_logs_muted(), without_collecting():
        import keras

        keras.ops.matmul(keras.ops.ones((1, 1)), keras.ops.ones((1, 1)))


@contextmanager
def without_collecting() -> Iterator[None]:
    """A large import makes a million lasting objects, which the collector would keep visiting."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def without_retracing_warnings() -> Iterator[None]:
    own_filter = functools.partial(_is_not_about_retracing)
    logging.getLogger("tensorflow").addFilter(own_filter)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(own_filter)


def _is_not_about_retracing(record: logging.LogRecord) -> bool:
    # TensorFlow takes several models in a row for one function that is traced too often.
    return "retracing" not in str(record.msg)


def gpus() -> list[str]:
    """The name of each GPU that the backend will use."""
    import keras

    if keras.backend.backend() == "jax":
        devices = importlib.import_module("jax").devices()
        return [device.device_kind for device in devices if device.platform != "cpu"]
    config = importlib.import_module("tensorflow").config
    details = map(config.experimental.get_device_details, config.get_visible_devices("GPU"))
    return [each.get("device_name", "GPU") for each in details]


def has_gpu() -> bool:
    return bool(gpus())


def evenly_loaded[Device](devices: list[Device], slices: int) -> list[Device]:
    """The most devices that can each take as many of a batch's slices, or none if that is one."""
    count = max((n for n in range(2, len(devices) + 1) if slices % n == 0), default=0)
    return devices[:count]


def device_name() -> str:
    """What the backend computes on. A GPU that it cannot reach is named, not passed over."""
    if found := gpus():
        return found[0] if len(found) == 1 else f"{len(found)} × {found[0]}"
    processor = _processor().get("model name") or platform.processor() or platform.machine()
    unused = shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
    advice = "; NVIDIA's driver is here, but the backend finds no GPU: install the `gpu` extra"
    return f"{processor} (CPU{advice if unused else ''})"


def fastest_precision() -> str:
    """The Keras policy for convolutions: bfloat16 only where the processor computes in it."""
    flags = set(_processor().get("flags", "").split())
    return "mixed_bfloat16" if flags & {"avx512_bf16", "amx_bf16"} else "float32"


def convolution_precision() -> str:
    """The same for the device that the backend uses, which this imports."""
    return "mixed_bfloat16" if has_gpu() else fastest_precision()


def _processor() -> dict[str, str]:
    """What Linux says of it. Elsewhere, nothing."""
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    return {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}


@contextmanager
def _native_logs_muted() -> Iterator[None]:
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
