import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

from fairgan_keras.data.benchmarks import Benchmark
from fairgan_keras.experiments.benchmark import trials
from fairgan_keras.experiments.benchmark.__main__ import main
from fairgan_keras.experiments.benchmark.report import accuracy_at
from fairgan_keras.experiments.benchmark.tasks import ODDS, OPPORTUNITY, PARITY, Task
from fairgan_keras.experiments.peers.classifiers import Problem


@pytest.mark.parametrize(
    ("criterion", "independent"),
    [
        (PARITY, metrics.demographic_parity_difference),
        (ODDS, metrics.equalized_odds_difference),
        (OPPORTUNITY, metrics.equal_opportunity_difference),
    ],
)
def test_a_fit_is_judged_as_fairlearn_would(criterion, independent):
    random = np.random.default_rng(0)
    s, y = random.choice(["a", "b", "c"], 5000, p=[0.5, 0.4, 0.1]), random.integers(2, size=5000)
    decisions = (random.random(5000) < 0.3 + 0.3 * y - 0.2 * (s == "c")).astype(int)
    rows = Problem(pd.DataFrame(), y, s, criterion)
    found, large = trials.judged(decisions, rows, rows), s != "c"
    assert found["gap"] == pytest.approx(independent(y, decisions, sensitive_features=s))
    assert found["gap_large_groups"] == pytest.approx(
        independent(y[large], decisions[large], sensitive_features=s[large])
    )
    assert found["ratio"] == pytest.approx(
        metrics.demographic_parity_ratio(y, decisions, sensitive_features=s)
    )


def test_accuracy_at_an_equal_gap_is_never_extrapolated():
    curve = pd.DataFrame({"gap_large_groups": [0.02, 0.06], "acc": [70, 80]})
    assert accuracy_at(0.03, curve) == pytest.approx(72.5)
    assert accuracy_at(0.1, curve) == 80
    assert np.isnan(accuracy_at(0.01, curve))


def test_no_patient_is_both_learnt_from_and_judged():
    stays = pd.DataFrame({"x": range(300)}, index=np.arange(300) // 3)
    data = Benchmark(stays, np.zeros(300), np.zeros(300), "")
    ((train, test),) = Task("volume", "", "", lambda: data, clustered=True).drawn(1)
    assert len(train.y) + len(test.y) == 300
    assert not set(train.X["x"] // 3) & set(test.X["x"] // 3)


def test_the_command_writes_its_results_and_repeats_no_finished_trial(tmp_path, monkeypatch):
    arguments = ["--datasets", "adult", "--methods", "lightgbm", "--repeats=1", f"--out={tmp_path}"]
    monkeypatch.setattr(trials, "isolated", lambda work, *given: (work(*given), 1.0))
    monkeypatch.setattr(trials.logging, "disable", lambda _: None)
    assert main(arguments) == 0
    first = pd.read_csv(tmp_path / "benchmark.csv")
    assert list(first["criterion"]) == [PARITY, ODDS]
    assert first["acc"].between(86, 88).all()
    assert first["gap"][0] > 0.15
    assert (tmp_path / "benchmark.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setattr(trials, "isolated", lambda *_: pytest.fail("It was fitted again."))
    assert main(arguments) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "benchmark.csv"), first)
