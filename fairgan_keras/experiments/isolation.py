"""Work in a process of its own, so that its imports and its memory are its own too."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

# macOS counts the peak in bytes, and Linux in kilobytes.
_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def isolated(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the process's peak memory in megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _PER_MEGABYTE


def timed_command(module: str, *arguments: Any) -> tuple[float, float]:
    """Seconds from start to exit, and peak megabytes."""
    command, start = [sys.executable, "-m", module, *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise OSError(f"{' '.join(command)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / _PER_MEGABYTE


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return work(*arguments), peak_megabytes()
