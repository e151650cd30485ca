import os
import threading
import time
from dataclasses import dataclass

import pytest

import fairgan_keras
from fairgan_keras.experiments import jobs, provenance
from fairgan_keras.experiments.jobs import Job, run_jobs
from fairgan_keras.runtime import device_name


@dataclass(frozen=True)
class Stamp(Job):
    """A job whose result tells each performance of it from any other."""

    setting: int
    seconds = 1

    def perform(self):
        if os.environ.get("FAIL_AT") == str(self.setting):
            raise KeyboardInterrupt
        time.sleep(0.05)
        return {"stamp": time.perf_counter_ns()}


def stamps(*settings):
    return [result["stamp"] for result in run_jobs([*map(Stamp, settings)], "Test", most_workers=1)]


def test_an_interrupted_run_keeps_what_it_finished(monkeypatch, capsys):
    monkeypatch.setenv("FAIL_AT", "2")
    with pytest.raises(KeyboardInterrupt):
        stamps(1, 2, 3)
    first = Stamp(1).stored()["stamp"]
    monkeypatch.delenv("FAIL_AT")
    assert stamps(1, 2, 3)[0] == first
    assert f"(2 fits to do of 3) on {device_name()}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("part", "kept"), [("code_hash", False), ("versions", False), ("release", True)]
)
def test_a_result_is_kept_only_for_the_same_code_and_libraries(monkeypatch, part, kept):
    before = stamps(1)
    changed = {**provenance.environment(Stamp), part: "other"}
    monkeypatch.setattr(jobs, "environment", lambda _: changed)
    assert (stamps(1) == before) == kept


def test_a_result_says_where_it_was_made():
    result = Stamp(1).result()
    assert (result["release"], result["device"]) == (fairgan_keras.__version__, device_name())


def test_progress_is_reported_without_replacing_a_file(monkeypatch):
    monkeypatch.setattr(os, "replace", lambda *_: pytest.fail("Windows would refuse this."))
    job, seen = Stamp(1), []
    for fraction in (0.25, 0.8, 0.1):
        job.report(fraction)
        seen.append(job.fraction_done())
    assert seen == [0.25, 0.8, 0.1]


def test_a_damaged_result_is_made_again():
    before = stamps(1)
    (Stamp(1).folder / "result.json").write_text('{"sta')
    assert stamps(1) > before


def test_two_runs_at_once_perform_a_job_once():
    results = []
    threads = [threading.Thread(target=lambda: results.append(Stamp(1).result())) for _ in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results[0] == results[1]
