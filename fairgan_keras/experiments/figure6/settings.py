"""What the auto-encoder is trained with, as printed and in the quick form."""

from dataclasses import dataclass

from fairgan_keras.experiments.table1.settings import Settings
from fairgan_keras.runtime import fastest_precision


@dataclass(frozen=True)
class AutoencoderSettings:
    """The defaults are as printed. docs/reproduction.md says where each value comes from."""

    # The paper's.
    learning_rate: float = Settings.learning_rate
    critic_steps: int = Settings.critic_steps
    # Left open by the paper.
    steps: int = 2000
    batch_size: int = 2
    penalty_weight: float = 0.008
    # Shortcuts, all off in the printed algorithm.
    shared_draw: bool = False
    falling_rate: bool = False
    low_momentum: bool = False
    equal_cells: bool = False
    edge_weight: float = 0.0
    precision: str = "float32"

    @property
    def shortcuts(self) -> str:
        taken = {
            "shared draw": self.shared_draw,
            f"n_w = {self.critic_steps}": self.critic_steps != Settings.critic_steps,
            f"Adam at {self.learning_rate:g}": self.learning_rate != Settings.learning_rate,
            "falling rate": self.falling_rate,
            "low momentum": self.low_momentum,
            "equal cells": self.equal_cells,
            "edge loss": self.edge_weight,
            "bfloat16": self.precision != "float32",
        }
        return "; ".join(name for name, setting in taken.items() if setting)


def quick_settings() -> AutoencoderSettings:
    """What one core can train in a quarter of an hour."""
    return AutoencoderSettings(
        learning_rate=5e-4,
        critic_steps=1,
        steps=1500,
        batch_size=2,
        penalty_weight=0.025,
        shared_draw=True,
        falling_rate=True,
        low_momentum=True,
        equal_cells=True,
        edge_weight=25.0,
        precision=fastest_precision(),
    )
