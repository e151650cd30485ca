"""Work in a process of its own, so that its imports and its memory are its own too.

Run with a module's name and arguments, this runs that module and prints its seconds and memory.
"""

import math
import multiprocessing
import re
import runpy
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def isolated(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the process's peak memory in megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def peak_megabytes() -> float:
    """On Linux, and NaN elsewhere. `getrusage` would start from the parent process's peak."""
    if sys.platform != "linux":
        return math.nan
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return round(int(kibibytes) * 1024 / 1e6)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The result, and the processor's seconds over all threads, which other programs sway less."""
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def timed_command(module: str, *arguments: Any) -> tuple[float, float]:
    """The processor's seconds from the interpreter's start, and the peak megabytes."""
    command = [sys.executable, "-m", __name__, module, *map(str, arguments)]
    seconds, peak = subprocess.check_output(command).split()[-2:]
    return float(seconds), float(peak)


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return work(*arguments), peak_megabytes()


if __name__ == "__main__":
    del sys.argv[0]
    try:
        runpy.run_module(sys.argv[0], run_name="__main__")
    finally:
        print(f"\n{time.process_time()} {peak_megabytes()}")
