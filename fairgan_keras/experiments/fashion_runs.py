"""One run of section 5's auto-encoder experiment, described."""

from dataclasses import dataclass, field, replace

from fairgan_keras.data.fashion import load_garments
from fairgan_keras.experiments.jobs import Job, Result
from fairgan_keras.experiments.provenance import data_hash
from fairgan_keras.experiments.runs import Settings
from fairgan_keras.runtime import fastest_precision


@dataclass(frozen=True)
class FashionSettings:
    """docs/reproduction.md says where each value comes from."""

    steps: int = 1500
    batch_size: int = 2
    critic_steps: int = 1
    shared_draw: bool = True
    penalty_weight: float = 0.025
    edge_weight: float = 25.0
    learning_rate: float = 5e-4
    critic_learning_rate: float = 5e-4
    classifier_steps: int = 1500
    precision: str = field(default_factory=fastest_precision)

    def as_printed(self) -> "FashionSettings":
        printed = Settings()
        return replace(
            self, critic_steps=printed.critic_steps, shared_draw=False, precision=printed.precision
        )

    @property
    def shortcuts(self) -> str:
        return Settings(
            critic_steps=self.critic_steps, shared_draw=self.shared_draw, precision=self.precision
        ).shortcuts


@dataclass(frozen=True)
class FashionRun(Job):
    seed: int
    settings: FashionSettings
    data_hash: str = field(default_factory=lambda: data_hash(*sum(load_garments(), ())))
    # Score on the last 2,000 training images, and leave the test images alone.
    validate: bool = False

    def perform(self) -> Result:
        from fairgan_keras.experiments.fits import fashion

        return fashion.fit_and_score(self)

    @property
    def seconds(self) -> float:
        return self.training_seconds + 360

    @property
    def training_seconds(self) -> float:
        settings = self.settings
        critic_pass = 0.002 if settings.shared_draw else 0.013
        images = 4 * settings.batch_size * settings.steps
        return images * (0.036 + settings.critic_steps * critic_pass)
