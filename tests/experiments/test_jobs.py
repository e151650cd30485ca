import os
import threading
import time
from dataclasses import dataclass

import pytest

from fairgan_keras.experiments import jobs, provenance
from fairgan_keras.experiments.jobs import Job, run_jobs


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
    assert "2 fits to do of 3" in capsys.readouterr().err


@pytest.mark.parametrize("part", ["code_hash", "versions"])
def test_a_result_of_other_code_is_not_taken_for_this_one(monkeypatch, part):
    before = stamps(1)
    monkeypatch.setattr(jobs, "environment", lambda _: {**provenance.environment(), part: "other"})
    assert stamps(1) != before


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
