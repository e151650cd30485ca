"""One fit of Table 1 or Figure 5, described: its data, method, λ, repeat and settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from fairgan_keras.data import Benchmark, load_adult, load_bank
from fairgan_keras.data.celeba import load_celeba
from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.experiments.provenance import data_hash
from fairgan_keras.runtime import fastest_precision

PARITY, ODDS = "demographic_parity", "equalized_odds"
LOADERS: dict[str, Callable[[], Benchmark]] = {
    "adult": load_adult,
    "bank": load_bank,
    "celeba": load_celeba,
}


@dataclass(frozen=True)
class Settings:
    """What all methods share. docs/reproduction.md says where each value comes from."""

    # The paper's.
    learning_rate: float = 1e-4
    critic_steps: int = 10
    # Left open by the paper.
    batch_size: int = 32
    steps: int = 4000
    scaling: str = "standard"
    transform_end: str = "dense2"
    # Shortcuts, all off in the printed algorithm.
    frozen_to: str = ""
    pretraining_steps: int = 0
    falling_rate: bool = False
    shared_draw: bool = False
    precision: str = "float32"

    @property
    def shortcuts(self) -> str:
        taken = {
            f"pretrained and frozen to {self.frozen_to}": self.frozen_to,
            "falling rate": self.falling_rate,
            "shared draw": self.shared_draw,
            f"n_w = {self.critic_steps}": self.critic_steps != Settings.critic_steps,
            "bfloat16": self.precision != "float32",
        }
        return "; ".join(name for name, setting in taken.items() if setting)


def settings_for(dataset: str, as_printed: bool = False) -> Settings:
    if dataset != "celeba":
        return Settings()
    printed = Settings(batch_size=64, steps=1500, transform_end="dense1")
    if as_printed:
        return printed
    return replace(
        printed,
        frozen_to="Flat0",
        pretraining_steps=900,
        falling_rate=True,
        precision=fastest_precision(),
    )


@dataclass(frozen=True)
class Run(Job):
    """`repeat` is the seed of the split, of the first weights and of the draws."""

    dataset: str
    criterion: str
    method: str
    penalty_weight: float
    repeat: int
    settings: Settings
    data_hash: str
    # Score every thousand steps on a part of the training rows, and leave the test rows alone.
    validate: bool = False

    @classmethod
    def of(
        cls,
        dataset: str,
        criterion: str,
        method: str,
        penalty_weight: float,
        repeat: int,
        settings: Settings,
    ) -> "Run":
        if method == "unfair":
            criterion = PARITY  # One fit serves both halves of the table.
        if method.startswith("ours"):
            settings = Settings()  # The estimator chooses its own.
        return cls(dataset, criterion, method, penalty_weight, repeat, settings, _hash(dataset))

    @property
    def pretraining(self) -> "Pretraining":
        settings = self.settings
        return Pretraining(
            self.dataset,
            self.repeat,
            self.validate,
            self.data_hash,
            settings.scaling,
            settings.frozen_to,
            settings.pretraining_steps,
            settings.precision,
        )

    def perform(self) -> Result:
        from fairgan_keras.experiments.fits import benchmarks

        return benchmarks.fit_and_score(self)

    @property
    def seconds(self) -> float:
        settings = self.settings
        if self.method in ("constant", "csvm"):
            return 0.1 if self.method == "constant" else 15
        if self.method.startswith("ours"):
            return 240 if self.dataset == "celeba" else 2
        draws = 0 if self.method == "unfair" else 2 if self.criterion == PARITY else 4
        passes = 3 * max(draws, 1) if settings.shared_draw else 3 + draws * settings.critic_steps
        per_row = _forward_seconds(self.dataset, frozen=bool(settings.frozen_to))
        return settings.steps * settings.batch_size * passes * per_row


@dataclass(frozen=True)
class Pretraining(Job):
    """The frozen layers that all of a repeat's fits share, trained on that repeat's own rows."""

    dataset: str
    repeat: int
    validate: bool
    data_hash: str
    scaling: str
    frozen_to: str
    steps: int
    precision: str
    batch_size: int = 32

    def perform(self) -> Result:
        from fairgan_keras.experiments.fits import benchmarks

        return benchmarks.pretrain(self)

    @property
    def seconds(self) -> float:
        return self.training_seconds + _forward_seconds(self.dataset) * len(
            benchmark(self.dataset).y
        )

    @property
    def training_seconds(self) -> float:
        return 3 * self.steps * self.batch_size * _forward_seconds(self.dataset)


def _forward_seconds(dataset: str, frozen: bool = False) -> float:
    """Roughly what one row costs on one core, in a forward pass. A training pass costs three."""
    if dataset != "celeba":
        return 2.4e-6
    return 1e-5 if frozen else 1e-2


@cache
def benchmark(dataset: str) -> Benchmark:
    return LOADERS[dataset]()


@cache
def _hash(dataset: str) -> str:
    data = benchmark(dataset)
    return data_hash(data.X, data.y, data.s)
