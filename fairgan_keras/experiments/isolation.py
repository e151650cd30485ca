"""Work in a process of its own, so that its imports and its memory are its own too."""

import multiprocessing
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


def peak_megabytes(whose: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(whose).ru_maxrss / _PER_MEGABYTE


def timed_command(module: str, *arguments: Any) -> tuple[float, float]:
    """Seconds from start to exit, and peak megabytes."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    # Through a small process, because on Linux a child's peak starts from its parent's.
    seconds, peak = subprocess.check_output([sys.executable, __file__, *command]).split()
    return float(seconds), float(peak)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return work(*arguments), peak_megabytes()


if __name__ == "__main__":
    print(timed(subprocess.check_call, sys.argv[1:], stdout=subprocess.DEVNULL)[1])
    print(peak_megabytes(resource.RUSAGE_CHILDREN))
