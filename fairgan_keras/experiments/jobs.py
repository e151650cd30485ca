"""Running many fits: on all cores, with progress, and only those not finished already."""

import gc
import hashlib
import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import joblib
from filelock import FileLock

from fairgan_keras.experiments.provenance import RESULT_CODE, environment
from fairgan_keras.reports.progress import watching
from fairgan_keras.runtime import start_backend
from fairgan_keras.storage import cache_dir, write_text

Result = dict[str, Any]
PROVENANCE = ("data_hash", "code_hash", "versions", "seconds")


@dataclass(frozen=True)
class Job:
    """A piece of work. A subclass's fields must name all that its result depends on."""

    # The files and folders of the package whose change makes a stored result stale.
    code: ClassVar[tuple[str, ...]] = RESULT_CODE

    def perform(self) -> Result:
        raise NotImplementedError

    @property
    def seconds(self) -> float:
        """A rough time on one core. It weighs the job in the estimate of the time left."""
        raise NotImplementedError

    @property
    def record(self) -> Result:
        return {**asdict(self), **environment(self.code)}

    @property
    def folder(self) -> Path:
        """The job's place in the cache. Other settings, data, code or versions give another."""
        key = hashlib.sha256(json.dumps(self.record, sort_keys=True).encode()).hexdigest()
        return cache_dir() / "runs" / key[:20]

    def stored(self) -> Result | None:
        try:
            return json.loads((self.folder / "result.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def result(self) -> Result:
        """Perform the job unless that is done. A second process waits for the first."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            if (stored := self.stored()) is not None:
                return stored
            start = time.perf_counter()
            result = {**self.record, **self.perform()}
            result["seconds"] = round(time.perf_counter() - start, 1)
            write_text(self.folder / "result.json", json.dumps(result))
            shutil.rmtree(self.scratch, ignore_errors=True)
            return result

    @property
    def scratch(self) -> Path:
        """A place for checkpoints, which goes once the result is stored."""
        return self.folder / "scratch"

    def report(self, fraction_done: float) -> None:
        write_text(self.scratch / "progress", str(fraction_done))

    def fraction_done(self) -> float:
        try:
            return float((self.scratch / "progress").read_text())
        except (FileNotFoundError, ValueError):
            return float((self.folder / "result.json").exists())


def run_jobs(jobs: Sequence[Job], title: str, most_workers: int = 8) -> list[Result]:
    """Return the jobs' results, in order. Small fits run best with one process to a core."""
    pending = [job for job in dict.fromkeys(jobs) if job.stored() is None]
    if pending:
        cores = joblib.cpu_count()
        workers = min(cores, len(pending), most_workers)
        seconds = sum(job.seconds for job in pending)
        with watching(
            f"{title} ({len(pending)} fits to do of {len(set(jobs))})",
            lambda: sum(job.seconds * job.fraction_done() for job in pending) / seconds,
            expected_seconds=seconds / cores,
        ):
            joblib.Parallel(workers, batch_size=1)(
                joblib.delayed(_work)(job, cores // workers) for job in pending
            )
    return [job.result() for job in jobs]


def _work(job: Job, threads: int) -> None:
    start_backend(threads)
    job.result()
    # A fit's data hangs in TensorFlow's reference cycles, which Python is slow to notice.
    gc.collect()
