"""Running many fits: on all cores, with progress, and only those not finished already."""

import gc
import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
from filelock import FileLock

from fairgan_keras.experiments.provenance import ORIGIN, environment
from fairgan_keras.reports.progress import watching
from fairgan_keras.runtime import device_name, start_backend
from fairgan_keras.storage import cache_dir, digest, write_text

Result = dict[str, Any]
PROVENANCE = (*ORIGIN, "versions", "data_hash", "code_hash", "seconds")
_PROGRESS_BYTES = 1000


@dataclass(frozen=True)
class Job:
    """A piece of work, whose result is stored under its fields and the code that its class uses.

    So a subclass's fields must name all the settings and data that its result depends on.
    """

    def perform(self) -> Result:
        raise NotImplementedError

    @property
    def seconds(self) -> float:
        """A rough time on one core. It weighs the job in the estimate of the time left."""
        raise NotImplementedError

    @cached_property
    def record(self) -> Result:
        return {**asdict(self), **environment(type(self))}

    @property
    def folder(self) -> Path:
        """The job's place in the cache. Other settings, data, code or versions give another."""
        # A new release that leaves this job's code alone keeps its result.
        key = json.dumps({**self.record, "release": None}, sort_keys=True)
        return cache_dir() / "runs" / digest([type(self).__name__, key])

    def stored(self) -> Result | None:
        try:
            return json.loads((self.folder / "result.json").read_bytes())
        except FileNotFoundError, ValueError:
            return None

    def result(self) -> Result:
        """Perform the job unless that is done. A second process waits for the first."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            if (stored := self.stored()) is not None:
                return stored
            start = time.perf_counter()
            result = {**self.record, **self.perform(), "device": device_name()}
            result["seconds"] = round(time.perf_counter() - start, 1)
            write_text(self.folder / "result.json", json.dumps(result))
            shutil.rmtree(self.scratch, ignore_errors=True)
            return result

    @property
    def scratch(self) -> Path:
        """A place for checkpoints, which goes once the result is stored."""
        return self.folder / "scratch"

    def report(self, fraction_done: float) -> None:
        """Keep the progress as a file's length. Windows cannot replace a file being read."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        with (self.scratch / "progress").open("ab") as file:
            file.truncate(round(fraction_done * _PROGRESS_BYTES))

    def fraction_done(self) -> float:
        try:
            return (self.scratch / "progress").stat().st_size / _PROGRESS_BYTES
        except OSError:
            return float((self.folder / "result.json").exists())


def run_jobs(jobs: Sequence[Job], title: str, most_workers: int = 8) -> list[Result]:
    """Return the jobs' results, in order. Small fits run best with one process to a core."""
    pending = [job for job in dict.fromkeys(jobs) if job.stored() is None]
    if pending:
        cores = joblib.cpu_count()
        workers = min(cores, len(pending), most_workers)
        threads, seconds = cores // workers, sum(job.seconds for job in pending)
        with joblib.Parallel(workers, batch_size=1) as parallel:
            # The workers say what they compute on, so that this process needs no backend.
            device = parallel(joblib.delayed(_start)(threads) for _ in range(workers))[0]
            with watching(
                f"{title} ({len(pending)} fits to do of {len(set(jobs))}) on {device}",
                lambda: sum(job.seconds * job.fraction_done() for job in pending) / seconds,
                expected_seconds=seconds / cores,
            ):
                parallel(joblib.delayed(_work)(job, threads) for job in pending)
    return [job.result() for job in jobs]


def _start(threads: int) -> str:
    start_backend(threads)
    return device_name()


def _work(job: Job, threads: int) -> None:
    start_backend(threads)
    job.result()
    # A fit's data hangs in TensorFlow's reference cycles, which Python is slow to notice.
    gc.collect()
